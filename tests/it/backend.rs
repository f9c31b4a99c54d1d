//! The back end's samples, and compiles that don't finish.

use passtat::format::Stage;

use crate::support::*;

#[test]
fn the_top_passes_agree_with_llvms_own_timers() {
    for version in VERSIONS {
        let place = Place::on(version);
        // Both measure the same compiles, and processor time doesn't depend on the machine's load.
        place.run("for _ in 1 2 3; do clang -O2 -fpass-plugin=$PLUGIN -ftime-report -c $INPUTS/lua/lvm.c; done 2>timers");
        let (logs, timers) = (place.logs("passtat-out"), place.read("timers"));
        let passes = || logs.iter().flat_map(|log| &log.passes).filter(|pass| pass.stage == Stage::Backend);
        let sampled = |name: &str| {
            passes().filter(|pass| pass.name == name).map(|pass| pass.samples.unwrap()).sum::<u64>() as f64
        };
        let timed = |name: &str| -> f64 {
            let lines =
                timers.lines().filter(|line| line.trim_end_matches(" #2").ends_with(&format!("%)  {name}")));
            lines
                .map(|line| {
                    line.rsplit(")  ")
                        .nth(2)
                        .unwrap()
                        .split_whitespace()
                        .next()
                        .unwrap()
                        .parse::<f64>()
                        .unwrap()
                })
                .sum()
        };
        let names = [
            "X86 DAG->DAG Instruction Selection",
            "Greedy Register Allocator",
            "CodeGen Prepare",
            "X86 Assembly Printer",
        ];
        let (all_sampled, all_timed): (f64, f64) =
            (names.map(sampled).iter().sum(), names.map(timed).iter().sum());
        for name in names {
            let (ours, theirs) = (sampled(name) / all_sampled, timed(name) / all_timed);
            assert!((ours - theirs).abs() < 0.15, "LLVM {version}, {name}: {ours} against {theirs}");
        }
        let slowest = logs[0].functions.iter().max_by_key(|function| function.samples).unwrap();
        assert_eq!(slowest.function, "luaV_execute");
    }
}

#[test]
fn a_blocked_write_is_not_disturbed() {
    let place = Place::new();
    place.run(
        "clang -O1 -S $INPUTS/lua/lvm.c -o a.s
         clang -O1 -S $INPUTS/lua/lvm.c -o - -fpass-plugin=$PLUGIN | { read -r -N 1 first; sleep 0.3; printf %s \"$first\"; cat; } >b.s; cmp a.s b.s",
    );
    assert_books_balance(&place.log("passtat-out"));
}

/// Starts a compile, and waits until its progress file matches.
fn start_and_await(compile: &str, pattern: &str) -> String {
    format!(
        "{compile} & for _ in $(seq 1200); do grep -qsE '{pattern}' passtat-out/*.progress && break; sleep 0.05; done"
    )
}

#[test]
fn a_stuck_compile_is_seen_running_and_then_killed() {
    let place = Place::new();
    let compile = "opt -load-pass-plugin=$PLUGIN -passes='default<O2>' -disable-output a.ll";
    let started = start_and_await(compile, r"InstCombine.*PassTime.ns.:[0-9]{10}");
    let ran = place
        .write("a.ll", cases::select_chain(3000))
        .run(&format!("{started}; passtat report || true; kill -KILL $!; wait"));
    assert_has(&ran.out, &["a.ll is still running", "InstCombinePass on any_flag", "stuck"]);
    let report = place.json("passtat report");
    let compile = &report["unfinished"][0];
    assert_eq!(
        [&compile["state"], &compile["name"], &compile["function"], &compile["pattern"]],
        ["killed", "InstCombinePass", "any_flag", "stuck"]
    );
    assert_eq!(report["modules"], 0);
}

#[test]
fn a_compile_killed_in_the_back_end_is_not_counted() {
    let place = Place::new();
    let started =
        start_and_await("clang -O2 -fpass-plugin=$PLUGIN -c a.c", "stage:backend name:.* function:smear");
    place.write("a.c", cases::forced_unroll(1500)).run(&format!("{started}; kill -KILL $!; wait"));
    assert_eq!(place.files("passtat-out").len(), 2);
    let report = place.json("passtat report");
    assert_eq!((&report["modules"], &report["unfinished"][0]["stage"]), (&0.into(), &"backend".into()));
    assert_has(&place.run("passtat report").out, &["was killed", "smear", "had grown", "Unroll"]);
}

#[test]
fn a_cycle_is_told_from_a_stuck_pass() {
    let place = Place::new();
    let line = "Progress a.c format:1 id:1 directory:/src pid:1 state:running stage:optimizer name:GVNPass function:f \
                grower:InlinerPass #Runs:9000 #InstructionsBefore:40 #Instructions:90000 PassTime[ns]:200000000 \
                FunctionTime[ns]:60000000000 Time[ns]:61000000000\n";
    let text = place.write("out/a-1.progress", line).run("passtat report out").out;
    assert_has(
        &text,
        &["cycling on a growing function", "9,000 pass runs", "from 40 to 90,000", "InlinerPass"],
    );
}

#[test]
fn a_crash_names_its_pass_and_ends_as_without_us() {
    let place = Place::new();
    place.write("a.ll", "define void @f() {\n ret void\n}\n");
    let crash = "opt -passes=trigger-crash-function -disable-output a.ll";
    let (plain, watched) =
        (place.attempt(crash), place.attempt(&format!("{crash} -load-pass-plugin=$PLUGIN")));
    assert!(plain.status != 0 && plain.status == watched.status);
    assert_has(&watched.err, &["Stack dump", "Running pass \"trigger-crash-function\" on function \"f\""]);
    assert_has(&place.run("passtat report").out, &["a.ll crashed", "TriggerCrashFunctionPass on f"]);

    // clang outlives the crash, to write its report.
    for version in VERSIONS {
        let place = Place::on(version);
        let started = start_and_await(
            "TMPDIR=. clang -O2 -fpass-plugin=$PLUGIN -c a.c",
            r"stage:backend name:.* function:smear .*PassTime.ns.:[0-9]{9}",
        );
        let ran = place
            .write("a.c", cases::forced_unroll(1000))
            .attempt(&format!("{started}; kill -SEGV $!; wait $!"));
        assert_ne!(ran.status, 0);
        assert_has(&ran.err, &["Stack dump", "'@smear'"]);
        assert_has(&place.run("passtat report").out, &["a.c crashed", "the back end's", " on smear"]);
    }
}

#[test]
fn code_generation_on_the_new_pass_manager_is_the_back_end() {
    let place = Place::new();
    let body =
        String::from_iter((0..3000).map(|n| format!("%v{} = mul i32 %v{n}, %v{}\n", n + 1, n.max(1) - 1)));
    place.write("a.ll", format!("define i32 @f(i32 %v0) {{\n{body}ret i32 %v3000\n}}\n"));
    place.run("passtat run -q -- llc-22 -mtriple=amdgcn -enable-new-pm -filetype=null a.ll");
    let report = place.json("passtat report");
    let passes = report["passes"].as_array().unwrap();
    assert!(passes.iter().all(|pass| pass["stage"] == "backend"), "{report}");
    assert!(row(&report["passes"], "name", "SelectionDAGISelPass")["samples"].as_u64() > Some(0));
    assert_eq!(report["functions"][0]["function"], "f");
}
