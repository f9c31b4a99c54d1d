//! `explain` and `reproduce` on inputs with known answers.

use serde_json::Value as Json;

use crate::report::log;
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
    assert_has(
        &text,
        &["slow on its own", "passtat investigate -- opt '-passes=default<O2>' -disable-output a.ll"],
    );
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
        finding["instructions_before"].as_u64().unwrap() < 50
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
    let helpers = (0..2000)
        .map(|i| format!("static void h{i}(int *p) {{ if (p[{i}] > 3) sink(p + p[{i}] * {i}); }}\n"));
    let calls: String = (0..2000).map(|i| format!("h{i}(p);")).collect();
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
    assert_eq!([&finding["kind"], &finding["location"]], ["declaration", "a.cpp:2"]);
    let without_the_front_end = place.json("PASSTAT_COLLECT=-frontend passtat run -q -o other -- clang++ -O2 -fconstexpr-steps=100000000 -c a.cpp; passtat explain other");
    assert_has(
        row(&without_the_front_end["findings"], "kind", "outside")["text"].as_str().unwrap(),
        &["outside LLVM's passes"],
    );
}

#[test]
fn nothing_stands_out_in_lua() {
    let place = Place::new();
    let explained = place.json("passtat run -q -- clang -O2 -c $INPUTS/lua/*.c; passtat explain");
    // One clang compiles its files in turn, which is a true finding.
    let is_of_the_steps = |row: &Json| row["kind"] == "serial" || row["kind"] == "alone";
    assert!(explained["findings"].as_array().unwrap().iter().all(is_of_the_steps), "{explained}");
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

#[test]
fn a_replay_has_one_function_and_a_fast_pass_confirms_nothing() {
    let place = Place::new();
    place.write("a.c", cases::forced_unroll(4));
    let ran = place.exits(1, "passtat reproduce --pass DSE --function smear -o one -- clang -O2 -c a.c");
    assert_has(&ran.out, &["that function's IR", "the pass was not slow"]);
    assert!(!place.read("one/before.ll").contains("@bystander"));
    let ran = place.exits(1, "passtat reproduce --pass GlobalOpt -o all -- clang -O2 -c a.c");
    assert_has(&ran.out, &["GlobalOpt on the module", "-passes=globalopt"]);
    assert_has(&place.read("all/before.ll"), &["@bystander", "@smear"]);
}

#[test]
fn reproduce_compiles_a_crate_that_is_up_to_date() {
    let place = Place::new();
    place.write("Cargo.toml", "[package]\nname = 'my-app'\nedition = '2021'\n[workspace]\n");
    place.write("src/lib.rs", "#[inline(never)] pub fn triple(x: u32) -> u32 { x * 3 }");
    let ran = place.exits(
        1,
        "cargo build --release --offline
         passtat reproduce --pass InstCombine --function triple -o repro -- cargo build --release --offline",
    );
    assert_has(&ran.out, &["InstCombine on my_app::triple", "in the replay"]);
}

const MS: u64 = 1_000_000;

/// A function's line, and that of its slowest pass. Times are in milliseconds.
fn function(symbol: &str, [before, after]: [u64; 2], [all, slowest]: [u64; 2]) -> Vec<String> {
    vec![
        format!(
            "Function function:{symbol} #InstructionsBefore:{before} #InstructionsAfter:{after} Time[ns]:{}",
            all * MS
        ),
        format!(
            "Hotspot name:GVNPass stage:optimizer function:{symbol} #Order:90 #Runs:1 #InstructionsBefore:{after} \
             #InstructionsAfter:{after} #Delta:0 Time[ns]:{}",
            slowest * MS
        ),
    ]
}

fn grown(mut lines: Vec<String>, pass: &str, opcode: &str, [before, after]: [u64; 2]) -> Vec<String> {
    let symbol = lines[0].split(' ').nth(1).unwrap();
    lines.push(format!(
        "Hotspot name:{pass} stage:optimizer {symbol} #Order:50 #Runs:1 #InstructionsBefore:{before} \
         #InstructionsAfter:{after} #Delta:{0} #op.{opcode}:{0} Time[ns]:1000",
        after - before
    ));
    lines
}

fn module(place: &Place, source: &str, milliseconds: u64, lines: &[String]) {
    let first = format!("id:{source} process:{source} host:clang Time[ns]:{}", milliseconds * MS);
    let lines: Vec<&str> = lines.iter().map(String::as_str).collect();
    place.write(format!("out/{source}-statistics.log"), log(source, &first, &lines));
}

fn step(place: &Place, source: &str, tool: &str, more: &str, command: &str) {
    let line = format!(
        "Step {source} format:1 directory:/src tool:{tool} {more} command:{}, start:10 #Lines:1 Time[ns]:100 CpuTime[ns]:1\n",
        command.replace(' ', ",")
    );
    place.write(format!("out/{source}-0123456789abcdef.step"), line);
}

/// `a.c`, with one slow function, and the command that compiled it.
fn slow_compile(lines: &[String], command: &str) -> Place {
    let place = Place::new();
    module(&place, "a.c", 1000, lines);
    step(&place, "a.c", "clang", "process:a.c input:a.c", command);
    place
}

/// Each finding's kind, function and cause.
fn verdicts(place: &Place) -> Vec<String> {
    let findings = place.json("passtat explain out")["findings"].clone();
    let words =
        |row: &Json| ["kind", "function", "cause"].map(|key| row[key].as_str().unwrap_or("-")).join(" ");
    findings.as_array().unwrap().iter().map(words).collect()
}

fn said(place: &Place) -> String {
    place.run("passtat explain out").out
}

#[test]
fn what_fills_its_compile_is_found_among_ordinary_files() {
    let place = Place::new();
    for number in 0..12 {
        let lines: Vec<_> =
            (0..20).flat_map(|i| function(&format!("f{number}_{i}"), [900, 900], [50, 5])).collect();
        module(&place, &format!("plain{number}.c"), 1000, &lines);
    }
    assert_eq!(verdicts(&place), [""; 0]);
    let smear = grown(function("smear", [20, 9000], [900, 600]), "LoopFullUnrollPass", "load", [20, 9000]);
    module(&place, "smear.c", 920, &smear);
    module(&place, "long.c", 800, &function("long", [20_000, 20_000], [784, 80]));
    let instances = (0..50).flat_map(|i| function(&format!("_ZN3app5parse17h{i:016x}E"), [99, 99], [5, 1]));
    module(&place, "app.c", 1000, &instances.collect::<Vec<_>>());
    assert_eq!(verdicts(&place), ["growth smear LoopFullUnrollPass", "large long -", "generic app::parse -"]);
    assert_has(&said(&place), &["98.0% of the passes' time", "50 instances of app::parse took 250 ms"]);
}

#[test]
fn growth_is_judged_by_what_lasted_and_what_it_can_account_for() {
    let inlined = |size, times| grown(function("f", [25, size], times), "InlinerPass", "call", [25, size]);
    let with_phis = |pass| {
        let mut lines = grown(inlined(4000, [900, 100]), pass, "phi", [4000, 14_000]);
        lines.push("Histogram at:after function:f #op.call:3990 #op.phi:10".to_owned());
        lines
    };
    for (lines, verdict) in [
        (with_phis("LCSSAPass"), "growth f InlinerPass"),
        (with_phis("AnyOtherPass"), "growth f InlinerPass"),
        (inlined(150, [900, 60]), "growth f InlinerPass"),
        (inlined(150, [900, 890]), "slow_pass f InlinerPass"),
    ] {
        assert_eq!(verdicts(&slow_compile(&lines, "clang -O2 -c a.c")), [verdict]);
    }
}

#[test]
fn one_sample_or_one_odd_copy_raises_no_alarm() {
    let place = Place::new();
    let mut lines = function("f", [30, 30], [200, 190]);
    module(&place, "a.c", 210, &lines);
    assert_eq!(verdicts(&place), ["slow_pass f -"]);
    lines[1] = lines[1].replace("stage:optimizer", "stage:backend #Samples:1");
    module(&place, "a.c", 210, &lines);
    assert_eq!(verdicts(&place), [""; 0]);
    module(&place, "a.c", 210, &function("f", [30, 30], [200, 190]));
    module(&place, "b.c", 3, &function("f", [30, 30], [2, 1]));
    assert_eq!(verdicts(&place), [""; 0]);
    assert_has(&place.run("passtat explain out --function f").out, &["the same code took 2.00 ms"]);
}

#[test]
fn advice_is_untried_and_can_apply() {
    let slow = |symbol, size| function(symbol, [size, size], [990, 900]);
    let inlined = |symbol| grown(function(symbol, [20, 9000], [990, 90]), "InlinerPass", "call", [20, 9000]);
    for (lines, options, advice) in [
        (slow("f", 9000), "-O0", "if it has many statements, split the function"),
        (
            slow("f", 8),
            "-O2",
            "put __attribute__((optnone)) on the function; or build the file at a lower -O level",
        ),
        (slow("__cxx_global_var_init", 9000), "-O1", "build the file at a lower -O level"),
        (slow("__cxx_global_var_init", 9000), "-O2 -O0", ""),
        (
            slow("_GLOBAL__sub_I_a.c", 8),
            "-g",
            "-gline-tables-only. Debug records cost time, and are in no count",
        ),
        (inlined("_ZNSt6vectorIiSaIiEE9push_backERKi"), "-O2", "build the file with -fno-inline"),
        (inlined("f"), "-O2 -fno-inline", "move what it repeats into a noinline function of your own"),
    ] {
        let text = said(&slow_compile(&lines, &format!("clang {options} -c a.c")));
        let given =
            text.lines().find_map(|line| line.trim_start().strip_prefix("Untried: ")?.strip_suffix('.'));
        assert_eq!(given.unwrap_or_default(), advice, "{text}");
    }
}

#[test]
fn only_ones_own_crate_is_to_be_split() {
    let place = Place::new();
    let took = |seconds: u64| format!("Time[ns]:{0} CpuTime[ns]:{0}", seconds * 1000 * MS);
    for (root, is_own) in [("src/lib.rs", true), ("/c/registry/src/x/big-1.0/src/lib.rs", false)] {
        let run = format!("Run /b format:1 id:r status:0 #Lines:3 #Processors:4 {}", took(11));
        let first = format!("Step /b pid:1 tool:rustc input:dep crate-type:lib start:0 {}", took(1));
        let keys = format!("pid:2 tool:rustc input:big crate-type:lib crate-root:{root} start:{}", 1000 * MS);
        place.write("out/0000000000000000.run", format!("{run}\n{first}\nStep /b {keys} {}\n", took(10)));
        let text = place.json("passtat explain out")["findings"].to_string();
        assert_eq!(
            (text.contains("split the crate"), text.contains("features")),
            (is_own, !is_own),
            "{text}"
        );
    }
}

#[test]
fn the_investigate_line_is_whole_and_only_for_whoever_recorded_it() {
    let place = Place::new();
    place.write("a.c", cases::forced_unroll(300)).write("b.c", "int main(void) {}").write("flags", "-O2");
    let explained = |build: &str| {
        place.run(&format!("rm -rf out; passtat run -q -o out -- {build}; passtat explain out")).out
    };
    let ours = "-fpass-plugin=$PLUGIN -Xclang -load -Xclang $PLUGIN";
    let said = explained(&format!("env CCACHE_DIR=cache ccache clang {ours} @flags '-DKEY=se cret' -c a.c"));
    assert_has(&said, &["  passtat investigate -- clang -O2 '-DKEY=se cret' -c a.c\n"]);
    assert!(!place.run("passtat explain out --format html").out.contains("-DKEY"));
    let elsewhere = place.run("XDG_CACHE_HOME=$PWD/other passtat explain out").out;
    assert!(elsewhere.contains("No command that can be run again") && !elsewhere.contains("investigate --"));

    let said = explained("clang -O2 b.c ./a.c -o app -lm");
    assert_has(&said, &["investigate -- clang -c -Qunused-arguments -O2 ./a.c -lm\n"]);

    place.write("Cargo.toml", "[package]\nname = 'app'\nedition = '2021'\n");
    let mut source = "fn f0(x: *mut u32) { unsafe { x.write_volatile(*x * 3 + 1) } }".to_owned();
    for n in 0..10 {
        source += &format!("#[inline(always)] fn f{}(x: *mut u32) {{ f{n}(x); f{n}(x) }}", n + 1);
    }
    place.write("src/lib.rs", source + "pub fn f(x: &mut u32) { f10(x) }");
    assert_has(
        &explained("cargo build -q --release"),
        &["  passtat investigate --file app -- ", "cargo build -q --release"],
    );
}

#[test]
fn a_large_compile_is_not_cycling() {
    let place = Place::new();
    let line = "Progress a.c format:1 id:1 directory:/src pid:1 state:running stage:optimizer name:GVNPass function:f \
                grower:LCSSAPass #Runs:90 #InstructionsBefore:40 #Instructions:90000 PassTime[ns]:200000000 \
                FunctionTime[ns]:60000000000 Time[ns]:61000000000\n";
    let text = said(place.write("out/a-1.progress", line));
    assert!(text.contains("moving on") && !text.contains("cycling") && !text.contains("LCSSA"), "{text}");
}

#[test]
fn report_and_diff_lead_with_growth_that_lasted() {
    let place = Place::new();
    let record = |directory: &str, [came, phis, calls, removed]: [i64; 4]| {
        let after = came + calls - removed;
        let lines = [
            format!("Pass name:LCSSAPass stage:optimizer #Delta:{phis} #op.phi:{phis} Time[ns]:1"),
            format!("Pass name:InlinerPass stage:optimizer #Delta:{calls} #op.load:{calls} Time[ns]:1"),
            format!("Pass name:InstCombinePass stage:optimizer #Delta:-{phis} #op.phi:-{phis} Time[ns]:1"),
            format!("Pass name:SROAPass stage:optimizer #Delta:-{removed} #op.load:-{removed} Time[ns]:1"),
            format!("Histogram at:before #op.load:{came}"),
            format!("Histogram at:after #op.load:{after}"),
        ];
        let first = format!("id:1 #InstructionsBefore:{came} #InstructionsAfter:{after} Time[ns]:4");
        place.write(
            format!("{directory}/a-statistics.log"),
            log("a.c", &first, &lines.each_ref().map(String::as_str)),
        );
    };
    record("old", [1000, 10, 10, 900]);
    record("phis", [1000, 5000, 210, 900]);
    record("leaner", [200, 10, 210, 100]);
    record("no-sroa", [1000, 10, 10, 1]);
    let growth = &place.json("passtat report phis")["growth"];
    assert_eq!(
        [&growth[0]["lasting_delta"], &growth[1]["delta"], &growth[1]["lasting_delta"]],
        [210, 5000, 0]
    );
    for (new, pass) in [("phis", "InlinerPass"), ("leaner", "InlinerPass"), ("no-sroa", "SROAPass")] {
        assert_has(&place.run(&format!("passtat diff old {new}")).out, &[&format!("comes from {pass}")]);
    }
}

#[test]
fn compare_takes_a_moved_sample_for_no_change() {
    let place = Place::new();
    for (side, few, many) in [("old", 1, 100), ("new", 3, 200)] {
        let mut csv = "index,time,memory,iteration,project\n".to_owned();
        for i in 0..10 {
            csv += &format!("{i},1.{i},100,{i},p\n");
            let pass = |name, samples: u64| {
                format!("Pass name:{name} stage:backend #Samples:{samples} Time[ns]:{}", samples * MS + i)
            };
            let lines = [pass("Few", few), pass("Many", many)];
            place.write(
                format!("{side}/p/{i}/a-statistics.log"),
                log("a.c", "id:1", &[&lines[0], &lines[1]]).replace("opcodes,functions,", ""),
            );
        }
        place.write(format!("{side}.csv"), csv);
    }
    let text = place.run("passtat compare old.csv new.csv").out;
    assert!(text.contains("Many") && !text.contains("Few"), "{text}");
}
