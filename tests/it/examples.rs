//! The examples run, and what earlier releases stored still opens.

use crate::export::query;
use crate::support::*;

#[test]
fn the_scripts_run() {
    let place = Place::new();
    assert_has(&place.run("$ROOT/examples/opt.sh").out, &["SROAPass", "after-sroa"]);
    assert_has(&place.run("$ROOT/examples/clang.sh").out, &["Which passes?", "opcode"]);
    let slowest =
        place.json("passtat run -q -- clang -O2 -c $ROOT/examples/hello.c; passtat report")["passes"].clone();
    let pass = row(&slowest, "name", "InstCombinePass");
    assert_has(
        &place.run("awk -f $ROOT/examples/slowest-passes.awk passtat-out/*.log").out,
        &[&format!("{} InstCombinePass\n", pass["time_ns"])],
    );
    assert_has(
        &place.run("$(dirname $(command -v passtat))/examples/read_log passtat-out/*.log").out,
        &["hello.c", "InstCombinePass"],
    );
}

#[test]
fn the_corpus_has_no_false_proof() {
    let totals = Place::new()
        .json("passtat pairs $ROOT/examples/pairs/pairs.csv -o out --flags=-O0 --flags=-O2")["totals"]
        .clone();
    let sum =
        |key: &str| totals.as_array().unwrap().iter().map(|row| row[key].as_u64().unwrap()).sum::<u64>();
    assert_eq!([sum("neq_eq"), sum("errors"), sum("neq_neq")], [0, 0, 12]);
    assert!(sum("eq_eq") >= 6);
}

#[test]
fn the_suite_builds() {
    let place = Place::new();
    let suite = std::fs::read_to_string(format!("{ROOT}/examples/suite.toml")).unwrap();
    place.write("examples/suite.toml", suite.replace("*.cpp", "allocator.cpp").replace("*.c", "lzio.c"));
    place.run("mkdir target; ln -s $INPUTS target/inputs; passtat bench examples/suite.toml -i 1 -o out");
    assert_has(&place.run("passtat compare out/llvm-19.csv out/llvm-22.csv").out, &["lua", "meshopt"]);
}

#[test]
fn results_of_format_1_open_whole() {
    let place = Place::new();
    place.run("cp -r $ROOT/tests/fixtures/results-1/. .; cp -r $ROOT/tests/fixtures/format-1 logs");
    let comparison = place.json("passtat compare bench/O1.csv bench/O1.csv");
    assert_eq!([&comparison["projects"][0]["old_samples"], &comparison["passes"][0]["old_samples"]], [1, 1]);
    assert_eq!(
        place.json("passtat pairs pairs")["totals"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["neq_neq"].as_u64().unwrap())
            .sum::<u64>(),
        6
    );
    assert_has(&place.run("passtat export logs -o export").err, &["1 were already there"]);
    assert_eq!(
        query(&place, "export", "SELECT instructions_after FROM module")[0]["instructions_after"],
        place.json("passtat report logs")["instructions_after"].as_u64().unwrap()
    );
}

#[test]
fn a_program_that_embeds_llvm_records_as_opt_does() {
    let place = Place::new();
    place.run(
        "clang++ $(llvm-config-22 --cxxflags) $ROOT/examples/embed.cpp $(llvm-config-22 --ldflags --libs) -o embed
         echo 'int f(int a) { int b = a; return b + 0; }' >a.c; clang -O2 -Xclang -disable-llvm-passes -S -emit-llvm a.c
         PASSTAT_DIR=embedded ./embed $PLUGIN a.ll; PASSTAT_DIR=opt opt -load-pass-plugin=$PLUGIN -O2 -disable-output a.ll",
    );
    let opcodes = |directory: &str| place.json(&format!("passtat histogram {directory}"))["opcodes"].clone();
    assert_eq!(row(&opcodes("embedded"), "opcode", "alloca")["delta"], -2);
    assert_eq!(opcodes("embedded"), opcodes("opt"));
}
