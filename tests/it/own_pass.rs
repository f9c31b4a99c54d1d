//! Someone works on a pass of their own.

use std::collections::BTreeMap;
use std::fs;
use std::sync::{Mutex, PoisonError};

use passtat::format::Stage;

use crate::support::*;

const BUILD: &str = "clang++ $(llvm-config --cxxflags) -std=c++17 -fno-rtti -shared -fPIC";

fn with_own_passes(version: u32) -> Place {
    let place = Place::on(version);
    let body = String::from_iter((0..600).map(|n| format!("  %v{} = mul i32 %v{n}, 3\n", n + 1)));
    place.write("a.ll", format!("define i32 @f(i32 %v0) {{\n{body}  ret i32 %v600\n}}\n"));
    // The headers make this slow to compile, so the tests share it.
    static BUILT: Mutex<BTreeMap<u32, Vec<u8>>> = Mutex::new(BTreeMap::new());
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    let library = built.entry(version).or_insert_with(|| {
        place.run(&format!("{BUILD} $ROOT/tests/it/programs/own_passes.cpp -o own.so"));
        fs::read(place.path("own.so")).unwrap()
    });
    place.write("own.so", library);
    place
}

fn record(place: &Place, collect: &str, passes: &str) {
    place.run(&format!(
        "PASSTAT_COLLECT={collect} passtat run -q -- opt -load-pass-plugin=./own.so -passes='{passes}' -disable-output a.ll"
    ));
}

fn column(table: &serde_json::Value, key: &str) -> Vec<String> {
    table.as_array().unwrap().iter().map(|row| row[key].to_string().replace('"', "")).collect()
}

#[test]
fn positions_requests_and_false_claims_name_the_users_passes() {
    for version in [14, 22] {
        let place = with_own_passes(version);
        record(&place, "+timeline", "pad<1>,fib,pad<20>,dce,pad<3>");
        let rows = &place.json("passtat report --by pipeline --pass pad")["pipeline"];
        assert_eq!(
            [column(rows, "text"), column(rows, "delta")],
            [["pad<1>", "pad<20>", "pad<3>"], ["1", "20", "3"]]
        );
        assert_has(&place.run("passtat trace -o t.json; cat t.json").out, &["\"text\":\"pad<20>\""]);

        // dce keeps the dominator tree that `pad<20>` had thrown away.
        let requests = &place.json("passtat report --by analysis --pass domtree")["requests"];
        let again = row(requests, "invalidator", "Filler");
        assert_eq!((&again["requester"], &again["runs"]), (&"Filler".into(), &2.into()), "LLVM {version}");

        record(&place, "+stacks", "fib,instnamer,pad<2>");
        assert_has(&place.run("grep -h ^Library passtat-out/*.stacks").out, &["/own.so"]);
        let changers = &place.json("passtat histogram --opcode freeze")["passes"];
        assert_eq!([column(changers, "name"), column(changers, "delta")], [["Quiet", "Filler"], ["7", "2"]]);
        assert_has(
            &place.run("passtat report").out,
            &["Quiet changed the IR in 1 run", "preserved everything"],
        );
    }
}

#[test]
fn a_pass_inside_llvm_that_fibs_is_unattributed_until_verified() {
    let place = with_own_passes(22);
    let changers = |collect: &str| {
        place.run(&format!(
            "rm -rf passtat-out; cp own.so libLLVMOwn.so; PASSTAT_COLLECT={collect} passtat run -q -- \
             opt -load-pass-plugin=./libLLVMOwn.so -passes=fib,instnamer -disable-output a.ll"
        ));
        assert_books_balance(&place.log("passtat-out"));
        column(&place.json("passtat histogram --opcode freeze")["passes"], "name")
    };
    assert_eq!(changers(""), ["(unattributed)"]);
    assert_has(&place.run("passtat report").out, &["PASSTAT_COLLECT=+verify"]);
    assert_eq!(changers("+verify"), ["Quiet"]);
}

#[test]
fn experiments_load_the_plugin_and_keep_its_parameters() {
    let place = with_own_passes(22);
    let opt = "opt -load-pass-plugin ./own.so -pad-spins=3000000 -passes='pad<1>,sroa,pad<60>' -disable-output a.ll";
    place.run(&format!("passtat reproduce --pass pad -o repro -- {opt}; cd /; $OLDPWD/repro/replay.sh"));
    assert_has(&place.read("repro/replay.sh"), &["pad<60>", "-pad-spins=3000000"]);
    let found = place.run(&format!("passtat investigate -o bug -- {}", opt.replace("60", "120"))).out;
    assert_has(&found, &["Filler", "not LLVM's", "own.so"]);
    assert_has(&place.read("bug/replay.sh"), &["pad<120>", "own.so"]);
    // A compile that is stopped leaves no log.
    let stopped = place
        .run(&format!("passtat investigate --time-limit 0.5 -- {}", opt.replace("3000000", "60000000")))
        .out;
    assert_has(&stopped, &["stopped", "Filler", "not LLVM's", "own.so"]);
    for mode in ["duplicate", "loop"] {
        let cost = format!(
            "passtat cost a.ll --cc opt --mode {mode} --passes 'pad<2>' -- -load-pass-plugin=./own.so"
        );
        assert_has(&place.run(&cost).out, &["Filler"]);
    }
    place
        .write("p.csv", "benchmark,program,expected,old,new\nb,p,Eq,a.c,a.c\n")
        .write("a.c", "int f(int x) { return x; }");
    let totals = place.json_of(
        "passtat pairs p.csv -o pairs --passes 'pad<2>' --format json -- -load-pass-plugin=./own.so",
    );
    assert_eq!(totals["totals"][0]["eq_eq"], 1);
}

#[test]
fn positions_add_up_to_their_passes_and_spell_llvms_parameters() {
    for version in VERSIONS {
        let place = Place::on(version);
        place.run(
            "PASSTAT_COLLECT=+pipeline,+verify passtat run -q -- clang -O2 -c $INPUTS/lua/{lzio,ltable}.c",
        );
        for log in place.logs("passtat-out") {
            for pass in log.passes.iter().filter(|pass| pass.runs.is_some()) {
                let positions = || log.positions.iter().filter(|position| position.name == pass.name);
                let sums = (positions().map(|it| it.runs).sum(), positions().map(|it| it.delta).sum());
                assert_eq!(
                    (Some(sums.0), Some(sums.1), None),
                    (pass.runs, pass.delta, pass.unreported),
                    "{}",
                    pass.name
                );
            }
            for analysis in &log.analyses {
                let requests = log.requests.iter().filter(|request| request.name == analysis.name);
                assert_eq!(requests.map(|request| request.runs).sum::<u64>(), analysis.runs);
            }
        }
        if version >= 19 {
            // Ours are LLVM's own, in order, less those that never ran and those that adaptors add.
            let printed = place.run("clang -O2 -c $INPUTS/lua/lzio.c -mllvm -print-pipeline-passes").out;
            let mut printed = printed.trim().split([',', '(', ')']);
            let log = place.logs("passtat-out").remove(0);
            let texts = log.positions.iter().map(|position| position.text.to_string());
            // The inliner's wrapper and the manager of extra loop passes don't print all that they run.
            let unprinted = [
                "loop-simplify",
                "lcssa",
                "inliner-wrapper",
                "simple-loop-unswitch",
                "function",
                "invalidate<should-not-run-function-passes>",
            ];
            for text in texts.filter(|text| !unprinted.contains(&&**text)) {
                assert!(printed.any(|element| element == text), "LLVM {version}: {text}");
            }
        }
    }
}

#[test]
fn tools_that_a_script_calls_are_recorded_and_other_builds_keep_their_path() {
    let place = Place::new();
    place.write("go.sh", "opt -O1 a.ll -o b.bc && llc b.bc -o b.s\n").write("a.c", cases::forced_unroll(40));
    place.run(
        "clang -O2 -S -emit-llvm a.c; sh go.sh; mv b.s plain.s; passtat run -q -- sh go.sh; cmp b.s plain.s",
    );
    let mut hosts = Vec::from_iter(place.logs("passtat-out").iter().map(|log| log.module.host.to_string()));
    hosts.sort();
    assert_eq!(hosts, ["llc", "opt"]);
    place.run("test \"$(passtat run -q -- sh -c 'echo $PATH')\" = $PATH");
    place.run("test \"$(passtat run -q -- sh -c 'dirname $(command -v opt)')\" = /usr/lib/llvm-22/bin");
}

#[test]
fn llc_and_every_back_end_have_passes() {
    for version in VERSIONS {
        let place = Place::on(version);
        place.write("a.c", cases::forced_unroll(300)).write("tiny.ll", "@x = global i8 0\n");
        place
            .run("clang -O2 -S -emit-llvm a.c; llc -load=$PLUGIN -enable-ipra a.ll; passtat doctor --cc llc");
        let log = place.log("passtat-out");
        assert_eq!(log.functions.iter().max_by_key(|function| function.samples).unwrap().function, "smear");
        let managers =
            log.passes.iter().filter(|pass| pass.stage == Stage::Backend && pass.name == "(pass-manager)");
        assert!(4 * managers.filter_map(|pass| pass.samples).sum::<u64>() < log.module.samples.unwrap());
        place.run("PASSTAT_DIR=tiny llc -load=$PLUGIN tiny.ll");
        assert_eq!(place.log("tiny").source, "tiny.ll");
    }
}

#[test]
fn flang_is_recorded_by_its_sources() {
    let place = Place::new();
    place.write("a.f90", "subroutine s(a)\nreal a(99)\na = a * 2\nend\n");
    let build = "flang-22 -Werror -O2 -c a.f90 && flang-22 -Werror -shared a.o -o a.so";
    place.run(&format!("{build}; mv a.so plain.so; passtat run -q -- sh -c '{build}'; cmp a.so plain.so"));
    let log = place.log("passtat-out");
    assert_eq!([log.source, log.module.host, log.functions[0].function.clone()], ["a.f90", "flang", "s_"]);
}

#[test]
fn the_example_pass_is_slow_in_its_helper_and_its_fix_keeps_the_code() {
    let place = Place::new();
    place.run(&format!(
        "{BUILD} -O1 $ROOT/examples/pass/twins.cpp -o slow.so; {BUILD} -DFAST $ROOT/examples/pass/twins.cpp -o fast.so
         clang -O2 -Xclang -disable-llvm-passes -c -emit-llvm $INPUTS/lua/lvm.c
         for version in slow fast; do PASSTAT_COLLECT=+stacks,+fingerprints passtat run -q -o $version -- \
         opt -load-pass-plugin=./$version.so -passes=sroa,twins,gvn,twins -disable-output lvm.bc; done
         passtat diff slow fast --same-code; cp $ROOT/examples/pass/suite.toml .; passtat bench suite.toml -i 1 -o results"
    ));
    assert_has(&place.run("passtat report slow --by stack --pass twins --top 3").out, &["findTwin"]);
    assert_has(&place.run("passtat report results/slow --by pass --top 0").out, &["TwinsPass"]);
}

#[test]
fn a_clone_is_its_makers_and_each_pipeline_adds_up_by_itself() {
    for version in [14, 22] {
        let place = with_own_passes(version);
        record(&place, "+pipeline", "dce,clone,pad<1>,pad<20>");
        let passes = place.json("passtat report --by pass")["passes"].clone();
        assert_eq!(row(&passes, "name", "CloningPassAdaptor")["delta"], 601);
        let (idle, busy) = (row(&passes, "name", "DCEPass"), row(&passes, "name", "Filler"));
        assert!(idle["idle_cpu_time_ns"].as_u64() > Some(0) && busy["idle_cpu_time_ns"] == 0, "{passes}");
        assert_eq!(
            column(&place.json("passtat report --by pipeline --pass 'pad<20>'")["pipeline"], "delta"),
            ["40"]
        );
        assert_has(
            &place.exits(2, "passtat report --by pipeline --pass 'pad<2>'").err,
            &["never ran with 2"],
        );

        place.write("b.ll", "define internal i32 @g() {\n ret i32 1\n}\ndefine i32 @f() {\n %b = call i32 @g()\n ret i32 %b\n}\n");
        place.run("PASSTAT_COLLECT=+pipeline passtat run -q -o two -- sh -c 'opt -passes=inline,dce -disable-output b.ll; opt -passes=inline,gvn -disable-output b.ll'");
        let rows = place.json("passtat report two --by pipeline")["pipeline"].clone();
        for pipeline in ["opt compile inline,dce", "opt compile inline,gvn"] {
            let own = rows.as_array().unwrap().iter().filter(|row| row["pipeline"] == pipeline);
            assert_eq!(own.map(|row| row["delta"].as_i64().unwrap_or(0)).sum::<i64>(), -2, "{rows}");
        }
    }
}

#[test]
fn stacks_keep_their_names_when_the_plugin_is_rebuilt() {
    let place = with_own_passes(22);
    let opt = "opt -load-pass-plugin=./own.so -load-pass-plugin=$PLUGIN -passes='pad<1>' -pad-spins=200000000 -disable-output a.ll";
    place.run(&format!("export PASSTAT_COLLECT=+stacks; passtat run -q -- {opt}; PASSTAT_DIR=by-hand {opt}"));
    let has_it = |directory: &str| {
        place.run(&format!("passtat report {directory} --by stack")).out.contains("Filler::run")
    };
    assert!(has_it("passtat-out") && has_it("by-hand"));
    place.run("touch -d tomorrow own.so");
    assert!(has_it("passtat-out") && !has_it("by-hand"));
}

#[test]
fn types_and_intrinsics_come_to_the_opcodes_and_show_a_vectorizer() {
    for version in VERSIONS {
        let place = Place::on(version);
        place.write("a.c", "void e(int *);\nvoid f(float *restrict a, float *restrict b) { int x; e(&x); for (int i = 0; i < 999; i++) a[i] += b[i]; }\n");
        place.run("PASSTAT_COLLECT=+types passtat run -q -- clang -O2 -c a.c $INPUTS/lua/lzio.c");
        let (types, opcodes) = (place.json("passtat histogram --by type"), place.json("passtat histogram"));
        for opcode in opcodes["opcodes"].as_array().unwrap() {
            for end in ["before", "after"] {
                let own =
                    types["types"].as_array().unwrap().iter().filter(|row| row["opcode"] == opcode["opcode"]);
                assert_eq!(
                    own.map(|row| row[end].as_u64().unwrap()).sum::<u64>(),
                    opcode[format!("count_{end}")],
                    "{opcode}"
                );
            }
        }
        let added = place.json("passtat histogram --by type --pass loop-vectorize --opcode fadd");
        assert!(row(&added["types"], "type", "<4 x float>")["delta"].as_i64() > Some(0));
        let intrinsics = place.json("passtat histogram --by intrinsic --function f");
        let marker = row(&intrinsics["intrinsics"], "name", "llvm.lifetime.start");
        assert_eq!((&marker["before"], &marker["after"]), (&2.into(), &1.into()));
    }
}

#[test]
fn a_failed_verifier_keeps_the_log_and_names_the_function_and_its_last_changer() {
    for version in [14, 22] {
        let place = with_own_passes(version);
        place.write("a.ll", "define i32 @whole(i32 %a) {\n ret i32 %a\n}\n".to_owned() + &place.read("a.ll"));
        let opt = "opt -load-pass-plugin=./own.so -passes='pad<2>,break' -disable-output a.ll";
        let [plain, recorded] = ["", "passtat run -q --"]
            .map(|run| place.attempt(&format!("LLVM_DISABLE_SYMBOLIZATION=1 {run} {opt}")));
        assert!(plain.status != 0 && recorded.status == plain.status, "{}", recorded.err);
        let report = place.json_of("passtat report --format json");
        let crash = &report["unfinished"][0];
        assert_eq!(
            [&crash["state"], &crash["function"], &crash["changer"]],
            ["crashed", "f", "Breaker"],
            "{report}"
        );
        assert_eq!(
            (&report["modules"], &row(&report["passes"], "name", "Filler")["delta"]),
            (&1.into(), &4.into())
        );
        let verifier = row(&report["passes"], "name", "VerifierPass");
        assert!(verifier["cpu_time_ns"].as_u64() > Some(0), "{verifier}");
        let gate = place.exits(2, "passtat diff passtat-out passtat-out --budget 'instructions<=+1%'");
        assert_has(&(gate.out + &gate.err), &["crashed"]);
    }
}
