//! The plugin is safe in any host, and its times are the compiler's own work.

use passtat::format::names::{EMISSION, UNDIVIDED};
use passtat::format::{Log, Statistic};

use crate::support::*;

#[test]
fn a_host_may_free_its_modules_and_send_many_through_one_builder() {
    let place = Place::new();
    for size in 1..=6 {
        let loads = "  load volatile i32, ptr %p\n".repeat(size);
        place.write(
            format!("{size}.ll"),
            format!("define void @f(ptr %p) {{\n  add i8 0, 0\n{loads}  ret void\n}}\n"),
        );
    }
    place.write("7.ll", "").run(
        "g++ $(llvm-config --cxxflags) -w $ROOT/tests/it/programs/host.cpp $(llvm-config --ldflags --libs) -o tool",
    );
    for (name, collect) in [("tool", "all"), ("my-opt", "all"), ("clang", "all"), ("opt", "opcodes")] {
        let settings = format!("MALLOC_PERTURB_=165 PASSTAT_DIR={name}-out PASSTAT_COLLECT={collect}");
        assert_eq!(
            place.run(&format!("cp -n tool {name} || true; {settings} ./{name} $PLUGIN ?.ll 2>&1")).out,
            ""
        );
        let logs = place.logs(&format!("{name}-out"));
        let sizes: Vec<_> = logs.iter().map(|log| log.module.instructions_after).collect();
        assert_eq!(sizes, [2, 3, 4, 5, 6, 7, 0], "{name}");
        // The real clang keeps its module, so a look at the end is left until then.
        let has_last_look = collect == "all" && name != "clang";
        for log in &logs {
            assert_eq!(log.module.collect.has(Statistic::Fingerprints), has_last_look, "{name}");
            assert_eq!(log.fingerprints.is_empty(), !has_last_look);
        }
        logs.iter().filter(|_| collect == "all").for_each(assert_books_balance);
    }
}

#[test]
fn signal_handlers_allocate_nothing_and_take_no_lock() {
    for version in VERSIONS {
        let ran = Place::on(version).run(
            "cc -shared -fPIC $ROOT/tests/it/programs/handler_guard.c -o guard.so
             LD_PRELOAD=./guard.so clang -O2 -fpass-plugin=$PLUGIN -c $INPUTS/lua/lvm.c",
        );
        assert!(ran.out.trim().parse::<u32>().unwrap() > 20, "{}", ran.out);
    }
}

#[test]
fn a_stopped_compile_waits_and_does_not_work() {
    for stage in ["optimizer", "backend"] {
        let place = Place::new();
        place.run(&format!(
            "( clang -O2 -fpass-plugin=$PLUGIN -c $INPUTS/lua/lvm.c &
               until grep -qs stage:{stage} passtat-out/*.progress; do kill -0 $!; sleep 0.01; done
               kill -STOP $!; sleep 2; kill -CONT $!; wait $! )"
        ));
        let (log, report) = (place.log("passtat-out"), place.json("passtat report"));
        assert_books_balance(&log);
        let figure = |row: &serde_json::Value, key: &str| row[key].as_u64().unwrap();
        let waited = |row: &serde_json::Value| figure(row, "time_ns") - figure(row, "cpu_time_ns");
        assert!(waited(&report) > 1_900_000_000);
        assert_eq!(Some(figure(&report, "cpu_time_ns")), log.module.process_cpu_time_ns);
        let waits = log.module.wait_ns.unwrap_or(0) + log.module.backend_wait_ns.unwrap_or(0);
        assert!(waits > 1_900_000_000, "{stage}");
        let passes = report["passes"].as_array().unwrap();
        assert!(passes.is_sorted_by_key(|row| std::cmp::Reverse(figure(row, "cpu_time_ns"))));
        let parts = passes.iter().map(|row| figure(row, "cpu_time_ns")).sum::<u64>()
            + figure(&report, "overhead_cpu_time_ns")
            + figure(&report, "outside_cpu_time_ns");
        assert!(parts.abs_diff(figure(&report, "cpu_time_ns")) < 10_000);
        assert_has(&place.run("passtat report").out, &["of processor time", "of waiting"]);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn a_wrappers_work_before_exec_is_not_the_compilers() {
    for version in VERSIONS {
        let place = Place::on(version);
        place.write("a.c", "int f(void) { return 1; }").run(
            "python3 -c 'import os, sys, time\nwhile time.process_time() < 1.5: pass\nos.execvp(sys.argv[1], sys.argv[1:])' \
             clang -fpass-plugin=$PLUGIN -c a.c",
        );
        assert!(place.log("passtat-out").module.process_cpu_time_ns.unwrap() < 1_000_000_000);
    }
}

fn has_instruction_selection(log: &Log) -> bool {
    log.passes.iter().any(|pass| pass.name.to_string().contains("Instruction Selection"))
}

#[test]
fn a_back_end_without_samples_is_called_undivided() {
    let blocked = "python3 -c 'import os, signal, sys; signal.pthread_sigmask(signal.SIG_BLOCK, range(34, 65)); \
                   os.execvp(sys.argv[1], sys.argv[1:])'";
    for prefix in ["prlimit --sigpending=0", blocked] {
        let place = Place::new();
        place
            .write("a.c", cases::forced_unroll(400))
            .run(&format!("{prefix} clang -O2 -fpass-plugin=$PLUGIN -c a.c"));
        let log = place.log("passtat-out");
        assert_eq!(
            log.passes.last().map(|pass| (pass.name.to_string(), pass.time_ns)),
            Some((UNDIVIDED.into(), log.module.backend_time_ns.unwrap()))
        );
        for command in ["passtat report", "passtat explain"] {
            let text = place.run(command).out;
            assert!(text.contains("couldn't be divided") && !text.contains(EMISSION), "{text}");
        }
    }
}

#[test]
fn a_back_end_in_a_process_of_its_own_keeps_its_time_and_counts_nothing_twice() {
    for version in VERSIONS {
        let place = Place::on(version);
        place.run("export PASSTAT_COLLECT=+fingerprints; clang -O2 -emit-llvm -fpass-plugin=$PLUGIN -c $INPUTS/lua/lvm.c
             clang -O2 -Xclang -fembed-bitcode=all -Xclang -disable-llvm-passes -fpass-plugin=$PLUGIN -c lvm.bc");
        let (mut logs, report) = (place.logs("passtat-out"), place.json("passtat report"));
        logs.sort_by_key(|log| log.module.start);
        assert!(logs.len() == 2 && has_instruction_selection(&logs[1]));
        assert_eq!(report["instructions_after"], logs[0].module.instructions_after);
        let slowest = &report["functions"][0];
        assert!(
            slowest["function"] == "luaV_execute"
                && slowest["copies"] == 1
                && slowest["backend_time_ns"].as_u64().unwrap() > 0
        );
        place.run("passtat diff passtat-out passtat-out --same-code --budget 'instructions<=+0'");
    }
}

#[test]
fn both_back_ends_of_rustcs_assembly_and_object_are_recorded() {
    let place = Place::new();
    place.write(
        "a.rs",
        "fn main() { let mut v: Vec<_> = std::env::args().collect(); v.sort(); println!(\"{v:?}\"); }",
    );
    place.run("passtat run -q -- rustc -O -Ccodegen-units=1 --emit=asm,link a.rs");
    let logs = place.logs("passtat-out");
    let log = logs.iter().max_by_key(|log| log.module.instructions_after).unwrap();
    // The first back end runs on a copy, whose functions we don't know.
    let on_functions: u64 = log.functions.iter().filter_map(|function| function.samples).sum();
    assert!(
        has_instruction_selection(log) && (1..log.module.samples.unwrap() * 4 / 5).contains(&on_functions)
    );
}

#[test]
fn a_slow_start_of_the_back_end_is_the_back_ends_time() {
    let place = Place::new();
    // The parsing of top-level assembly comes before the first pass.
    place.write("a.c", "__asm__(\".rept 400000\\nnop\\n.endr\"); int f(void) { return 1; }");
    place.run("clang -O1 -fpass-plugin=$PLUGIN -c a.c");
    let report = place.json("passtat report");
    assert_eq!(report["passes"][0]["name"], EMISSION);
    assert!(report["passes"][0]["share"].as_f64() > Some(0.6), "{report}");
}
