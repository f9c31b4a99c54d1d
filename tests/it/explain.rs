//! `explain` and `reproduce` on inputs with known answers.

use serde_json::Value as Json;

use crate::support::*;

fn first_finding(place: &Place, compile: &str) -> Json {
    place.json(&format!("passtat run -q -- {compile}; passtat explain"))["findings"][0].clone()
}

#[test]
fn a_pass_that_is_slow_on_its_own() {
    let place = Place::new();
    let finding = first_finding(
        place.write("a.ll", cases::select_chain(300)),
        "opt -passes='default<O2>' -disable-output a.ll",
    );
    assert_eq!(
        [&finding["kind"], &finding["name"], &finding["function"]],
        ["slow_pass", "InstCombinePass", "any_flag"]
    );
    let text = place.run("passtat explain").out;
    assert_has(&text, &["slow on its own", "passtat reproduce --pass InstCombinePass --function any_flag"]);
}

#[test]
fn a_victim_of_unrolling() {
    let place = Place::new();
    let finding = first_finding(place.write("a.c", cases::forced_unroll(1000)), "clang -O2 -c a.c");
    assert_eq!(
        [&finding["kind"], &finding["cause"], &finding["function"]],
        ["growth", "LoopFullUnrollPass", "smear"]
    );
    assert_eq!(finding["name"], "Machine Instruction Scheduler");
    assert!(
        finding["instructions_before"].as_u64() < Some(50)
            && finding["instructions_after"].as_u64() > Some(3000)
    );
    let text = place.run("passtat explain").out;
    assert_has(&text, &["victim", "load +", "pragma"]);
    assert!(!text.contains("bystander") && !text.contains("inline"));
}

#[test]
fn victims_of_inlining_and_unswitching() {
    let doubling = |attribute: &str| {
        let level =
            |i| format!("static inline {attribute} void f{i}(int *p) {{ f{0}(p); f{0}(p + {i}); }}\n", i - 1);
        format!(
            "void sink(int *); static inline {attribute} void f0(int *p) {{ sink(p + *p); }}\n{}",
            (1..=10).map(level).collect::<String>()
        )
    };
    let forced = doubling("__attribute__((always_inline))") + "void top(int *p) { f10(p); }";
    let helpers =
        (0..400).map(|i| format!("static void h{i}(int *p) {{ if (p[{i}] > 3) sink(p + p[{i}] * {i}); }}\n"));
    let calls: String = (0..400).map(|i| format!("h{i}(p);")).collect();
    let ordinary =
        format!("void sink(int *);\n{}void top(int *p) {{ {calls} }}", helpers.collect::<String>());
    let tests: String =
        (0..8).map(|i| format!("if (flags & {}) p[i] += sink(p[i + {i}]);", 1 << i)).collect();
    let switched = format!(
        "int sink(int); void top(int *p, int n, int flags) {{ for (int i = 0; i < n; i++) {{ {tests} }} }}"
    );
    let unswitch = "-O3 -mllvm -unswitch-threshold=2000 -mllvm -enable-unswitch-cost-multiplier=false";
    for (source, options, cause) in [
        (forced, "-O2", "AlwaysInlinerPass"),
        (ordinary, "-O2", "InlinerPass"),
        (switched, unswitch, "SimpleLoopUnswitchPass"),
    ] {
        let place = Place::new();
        let finding = first_finding(place.write("a.c", source), &format!("clang {options} -c a.c"));
        assert_eq!([&finding["cause"], &finding["function"]], [cause, "top"], "{finding}");
    }
}

#[test]
fn time_outside_the_passes() {
    let place = Place::new();
    place.write("a.cpp", "constexpr long spin(long n) { long x = 1; for (long i = 0; i < n; i++) x = (x * 31 + i) % 1000003; return x; }
                          long answer() { constexpr long value = spin(500000); return value; }");
    let finding = first_finding(&place, "clang++ -O2 -fconstexpr-steps=100000000 -c a.cpp");
    assert_eq!(finding["kind"], "outside");
    assert_has(finding["text"].as_str().unwrap(), &["outside LLVM's passes", "-ftime-trace"]);
}

#[test]
fn nothing_stands_out_in_lua() {
    let place = Place::new();
    assert_eq!(first_finding(&place, "clang -O2 -c $INPUTS/lua/*.c"), Json::Null);
    assert_has(&place.run("passtat explain").out, &["Nothing stands out"]);
    assert_has(&place.run("passtat explain --function luaV_execute").out, &["luaV_execute in lvm.c took"]);
}

#[test]
fn a_run_that_never_ends_reproduces() {
    let place = Place::new();
    let ran = place.write("a.ll", cases::select_chain(3000)).run(
        "passtat reproduce --pass instcombine --function any_flag --time-limit 2 -o repro -- opt -passes='default<O2>' -disable-output a.ll",
    );
    assert_has(&ran.out, &["had not ended", "-passes=instcombine", "It reproduced"]);
    assert_has(&place.read("repro/before.ll"), &["@any_flag"]);
    place.exits(124, "timeout 1 repro/replay.sh");
}

#[test]
fn finished_runs_are_saved_for_opt_and_llc() {
    for version in VERSIONS {
        let place = Place::on(version);
        place.write("a.cpp", cases::forced_unroll(400));
        // Whether the replay is as slow is a matter of timing, so either verdict will do.
        let reproduce = |pass: &str, directory: &str| {
            let ran = place.attempt(&format!(
                "passtat reproduce --pass '{pass}' --function smear -o {directory} -- clang++ -O2 -c a.cpp"
            ));
            assert!(
                ran.status <= 1 && ran.out.contains("in the replay"),
                "LLVM {version}: {}{}",
                ran.out,
                ran.err
            );
            place.run(&format!("{directory}/replay.sh"));
            count_printed(&place.read(&format!("{directory}/before.ll")))["store"]
        };
        assert_eq!(reproduce("LoopFullUnroll", "unroll"), 1);
        assert_eq!(reproduce("Machine Instruction Scheduler", "backend"), 400);
        assert_has(&place.read("backend/replay.sh"), &["llc -O2"]);
    }
    let place = Place::new();
    let ran = place
        .write("a.c", "int f(void) { return 1; }")
        .exits(2, "passtat reproduce --pass GNV --function f -o repro -- clang -O2 -c a.c");
    assert_has(&ran.err, &["nearest", "GVNPass"]);
}
