//! The steps of a build: the programs that have no plugin, rustc's parts, and who waited for whom.

use crate::support::*;

#[test]
fn gcc_and_a_generator_are_steps_with_their_outputs() {
    let place = Place::new();
    place.write(
        "a.cpp",
        "#include <regex>\n#include \"table.h\"\nint main() { return std::regex(\"a\").mark_count(); }\n",
    );
    place.write("shim", "/bin/true; /bin/true; exec python3 \"$@\"");
    place.write("Makefile", "a.o: table.h\ntable.h:\n\tsh shim -c 'import time; time.sleep(1)' >$@\n");
    place.run("passtat run -q -- make -j4 CXX=g++ a.o");
    let report = place.json("passtat report");
    let (generator, compile) =
        (row(&report["steps"], "output", "table.h"), row(&report["steps"], "output", "a.o"));
    assert_eq!((&generator["tool"], &compile["tool"]), (&"python3".into(), &"g++".into()));
    assert!(generator["alone_time_ns"].as_u64() > Some(500_000_000));
    // cc1plus does the work, and is a part of g++'s step.
    assert!(compile["peak_memory_bytes"].as_u64() > Some(50 << 20));
    assert!(!report["steps"].to_string().contains("cc1plus"));
    assert_eq!(report["directories"][0]["directory"], ".");
    assert_has(&place.run("passtat explain").out, &["g++ took"]);
    assert_has(&place.exits(2, "passtat histogram").err, &["only steps"]);
}

#[test]
fn a_script_that_becomes_the_program_of_its_own_name_is_that_program() {
    let place = Place::new();
    place.write("a.cpp", "#include <regex>\nint main() { return std::regex(\"a\").mark_count(); }\n");
    place.write("g++", "#!/bin/sh\nsleep 0.3\nexec g++ \"$@\"\n");
    place.run("chmod +x g++; passtat run -q -- ./g++ -c a.cpp");
    let tools = Vec::from_iter(place.run_file("passtat-out").steps.iter().map(|step| step.tool.to_string()));
    assert!(tools.contains(&"g++".into()) && !tools.contains(&"cc1plus".into()), "{tools:?}");
}

#[test]
fn a_compiler_with_the_plugin_is_one_step_and_appending_draws_no_warning() {
    let place = Place::new();
    place.run("passtat run -q -- clang -O2 -c $INPUTS/lua/lvm.c; passtat run -q --append -- clang -O2 -c $INPUTS/lua/ldo.c");
    let report = place.json("passtat report");
    let outputs: Vec<_> = report["steps"].as_array().unwrap().iter().map(|step| &step["output"]).collect();
    assert_eq!(outputs, ["lvm.o", "ldo.o"]);
    assert_eq!(report["warnings"], serde_json::json!([]));
}

#[test]
fn a_crate_is_split_and_kept_apart_from_its_test_harness() {
    let place = Place::new();
    place
        .write("Cargo.toml", "[package]\nname = \"app\"\nedition = \"2021\"\n")
        .write("src/main.rs", "fn main() {}");
    place.run(
        "passtat run -q -o built -- cargo build --all-targets; passtat run -q -o checked -- cargo check",
    );
    let report = place.json("passtat report built");
    for (kind, target) in [("bin", "app"), ("test", "app (test)")] {
        let step = row(&report["steps"], "crate_type", kind);
        let parts =
            ["frontend_time_ns", "llvm_time_ns", "link_time_ns"].map(|key| step[key].as_u64().unwrap());
        assert!(parts.iter().all(|&part| part > 0), "{step}");
        assert_eq!(
            (&step["target"], &step["cpu_time_ns"]),
            (
                &target.into(),
                &(parts.iter().sum::<u64>() + step["unexplained_time_ns"].as_u64().unwrap()).into()
            )
        );
    }
    assert_eq!(place.json("passtat report checked")["files"][0]["file"], "app");
    assert_has(
        &place.run("rm target/.rustc_info.json; passtat run -q -- cargo build").err,
        &["is the build up to date"],
    );
}

#[test]
fn a_compile_without_the_front_end_is_split_by_its_logs_and_counted_once() {
    let place = Place::new();
    place.write("a.cpp", "#include <regex>\nint f() { return std::regex(\"a\").mark_count(); }\n");
    place.write("b.rs", "fn main() {}");
    let build = "PASSTAT_COLLECT=-frontend passtat run -- sh -c 'clang++ -c a.cpp; rustc b.rs'";
    assert_has(&place.run(build).err, &["recorded 2 compiles;"]);
    let report = place.json("passtat report");
    let mut in_steps = 0;
    for tool in ["clang", "rustc"] {
        let step = row(&report["steps"], "tool", tool);
        assert_eq!(step["watched"], false, "{step}");
        assert!(step["llvm_time_ns"].as_u64().unwrap() > 0, "{step}");
        in_steps += step["cpu_time_ns"].as_u64().unwrap();
    }
    assert_eq!(report["cpu_time_ns"], in_steps);
    let findings = &place.json("passtat explain")["findings"];
    assert!(findings.as_array().unwrap().iter().all(|finding| finding["kind"] != "tool"), "{findings}");
    for table in ["header", "include", "macro"] {
        assert_has(&place.run(&format!("passtat report --by {table}")).out, &["PASSTAT_COLLECT"]);
    }
}

#[test]
fn full_lto_has_its_share_of_the_step_and_a_crate_that_it_merged_is_said_to_be() {
    let place = Place::new();
    place.write("dep.rs", "#![no_std] #[inline(never)] pub fn f(x: usize) -> usize { x / 3 }");
    place.write(
        "app.rs",
        "#![no_std] #[panic_handler] fn p(_: &core::panic::PanicInfo) -> ! { loop {} }
         #[no_mangle] pub fn g(x: usize) -> usize { dep::f(x) }",
    );
    place.run(
        "passtat run -q -- rustc -O -Cpanic=abort -Clinker-plugin-lto --crate-type lib dep.rs
         passtat run -q --append -- rustc -O -Cpanic=abort -Clto --edition 2021 --crate-type staticlib --extern dep=libdep.rlib app.rs",
    );
    let steps = &place.json("passtat report")["steps"];
    let (app, dep) = (row(steps, "input", "app"), row(steps, "input", "dep"));
    assert!(
        (1..app["llvm_time_ns"].as_u64().unwrap()).contains(&app["lto_time_ns"].as_u64().unwrap()),
        "{app}"
    );
    assert_eq!(dep["lto_time_ns"], 0);
    for command in ["report", "histogram"] {
        assert_has(
            &place.run(&format!("passtat {command} --file dep")).out,
            &["full LTO merged dep into app"],
        );
    }
    assert_has(&place.run("passtat report --by function").out, &["compiled in"]);
}

#[test]
fn a_crate_that_holds_up_the_build_with_lto_is_not_told_to_split() {
    let place = Place::new();
    let ns = |seconds: u64| seconds * 1_000_000_000;
    let took = |seconds| format!("Time[ns]:{0} CpuTime[ns]:{0}", ns(seconds));
    place.write(
        "out/0000000000000000.run",
        format!("Run /b format:1 id:r status:0 #Lines:1 #Processors:4 {}\n", took(11)),
    );
    for (name, start, seconds) in [("dep", 0, 1), ("app", 1, 10)] {
        let keys =
            format!("format:1 process:{name} tool:rustc input:{name} crate-type:bin start:{}", ns(start));
        place.write(
            format!("out/{start:016}.step"),
            format!("Step {name} {keys} #Lines:1 {}\n", took(seconds)),
        );
    }
    for (phase, advice) in
        [("lto", "80.0% of its processor time was link-time"), ("compile", "split the crate")]
    {
        let keys = format!("format:1 id:a host:rustc crate:app process:app phase:{phase} #Lines:1");
        place.write("out/statistics.log", format!("Module app {keys} Time[ns]:{}\n", ns(8)));
        assert_has(&place.json("passtat explain out")["findings"].to_string(), &[advice]);
    }
}

#[test]
fn a_linker_has_the_lto_of_its_logs_and_is_not_told_to_use_what_it_has() {
    let place = Place::new();
    place.write(
        "out/0000000000000000.run",
        "Run /b format:1 id:r status:0 #Lines:3 #Processors:4 Time[ns]:11000000000 CpuTime[ns]:11000000000\n\
         Step /b pid:1 tool:gcc output:a.o start:0 Time[ns]:1000000000 CpuTime[ns]:1000000000\n\
         Step /b pid:2 tool:lld output:app start:1000000000 Time[ns]:10000000000 CpuTime[ns]:10000000000\n",
    );
    for (phase, advice) in [("lto", "Untried: -flto=thin"), ("thinlto", "Untried: no LTO")] {
        let keys = format!("format:1 id:a host:lld pid:2 process:p phase:{phase} #Lines:1");
        place.write("out/statistics.log", format!("Module a.c {keys} Time[ns]:8000000000\n"));
        let said = place.json("passtat explain out")["findings"].to_string();
        assert!(said.contains(advice) && !said.contains("no plugin"), "{said}");
    }
}

#[test]
fn a_program_that_nobody_waited_for_still_kept_a_processor_busy() {
    let place = Place::new();
    place.attempt("passtat run -q -- timeout -s KILL 2 sh -c 'while :; do :; done'");
    let report = place.json("passtat report");
    assert!(
        report["build_cpu_time_ns"].as_u64().unwrap() >= report["steps"][0]["cpu_time_ns"].as_u64().unwrap(),
        "{report}"
    );
}

#[test]
fn a_step_is_alone_while_no_other_works() {
    let place = Place::new();
    let step = |name: &str, start: u64, length: u64, more: &str| {
        format!("Step /b pid:{start} directory:/b tool:t output:{name} {more} start:{start} Time[ns]:{length} CpuTime[ns]:{length}\n")
            .replace("  ", " ")
    };
    let steps = [
        step("CMakeFiles/one.dir/a.o", 10, 50, ""),
        step("CMakeFiles/two.dir/a.o", 20, 20, ""),
        step("libone.a", 70, 30, ""),
        step("all", 0, 100, "coordinates:1"),
    ];
    let run = "Run /b format:1 id:r status:0 #Lines:5 #Processors:4 Time[ns]:100 CpuTime[ns]:200\n";
    place.write("out/0000000000000000.run", run.to_owned() + &steps.concat());
    let report = place.json("passtat report out");
    let alone = |output| row(&report["steps"], "path", output)["alone_time_ns"].as_u64().unwrap();
    assert_eq!(
        ["/b/CMakeFiles/one.dir/a.o", "/b/CMakeFiles/two.dir/a.o", "/b/libone.a", "/b/all"].map(alone),
        [30, 0, 30, 0]
    );
    assert_eq!(row(&report["targets"], "target", "one")["cpu_time_ns"], 80);
    assert_has(&place.run("passtat report out").out, &["kept 2.00 of 4 processors busy"]);
}

#[test]
fn a_crate_that_failed_was_only_checked_or_was_not_asked_for_is_not_removed() {
    let place = Place::new();
    let package = |name: &str| format!("[package]\nname = \"{name}\"\nedition = \"2021\"\n");
    place.write("Cargo.toml", "[workspace]\nmembers = [\"crates/*\"]\nresolver = \"2\"\n");
    for name in ["a", "b"] {
        place.write(format!("crates/{name}/Cargo.toml"), package(name));
        place.write(format!("crates/{name}/src/lib.rs"), "pub fn f(x: u32) -> u32 { x / 3 }");
    }
    let record = |to: &str, build: &str| {
        place.run(&format!("rm -rf target; CARGO_INCREMENTAL=0 passtat run -q -o {to} -- sh -c '{build}'"));
        format!("passtat diff whole {to} --budget 'instructions<=+0'")
    };
    place.run(&record("whole", "cargo build"));
    place.exits(2, &record("checked", "cargo check"));
    place.exits(2, &record("part", "cargo build -p a"));
    place.write("crates/b/src/lib.rs", "oops");
    place.exits(2, &(record("failed", "cargo build --keep-going | cat") + " --missing unchanged"));
    place.run("rm -r crates/b");
    place.run(&record("removed", "cargo build"));
}

#[test]
fn a_generated_source_that_make_deletes_is_not_removed() {
    let place = Place::new();
    place.write("a.c", "int a(void) { return 1; }").write("g.in", "int g(void) { return 1; }");
    place.write("Makefile", "all: a.o g.o\n%.c: %.in\n\tcp $< $@\n");
    place.run("passtat run -q -o old -- make CC=clang; rm a.o; passtat run -q -o new -- make CC=clang; test ! -e g.c");
    assert_has(&place.exits(2, "passtat diff old new --budget 'instructions<=+0'").out, &["g.c"]);
}
