//! Two things have two names, and each table adds up to the same totals.

use passtat::format::Phase;
use serde_json::Value as Json;

use crate::made_up::Noise;
use crate::support::*;

fn column(table: &Json, key: &str) -> Vec<String> {
    let mut all =
        Vec::from_iter(table.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap().to_owned()));
    all.sort();
    all
}

fn sum(table: &Json, key: &str) -> u64 {
    table.as_array().unwrap().iter().map(|row| row.get(key).unwrap().as_u64().unwrap_or(0)).sum()
}

#[test]
fn versions_targets_and_build_scripts_are_crates_of_their_own() {
    let place = Place::new();
    let package = |name: &str, version: &str| {
        format!("[package]\nname = '{name}'\nversion = '{version}'\nedition = '2021'\n")
    };
    let needs = "[workspace]\nexclude = ['one', 'two']\n[dependencies]\na = { path = 'one', package = 'dup' }\nb = { path = 'two', package = 'dup' }\n";
    place.write("Cargo.toml", package("app", "0.1.0") + needs);
    place.write("src/lib.rs", "pub fn f() { a::f(); b::f() }").write("src/main.rs", "fn main() { app::f() }");
    for (directory, version) in [("one", "1.0.0"), ("two", "2.0.0")] {
        place.write(format!("{directory}/Cargo.toml"), package("dup", version));
        place.write(format!("{directory}/src/lib.rs"), "pub fn f() {}");
    }
    place.write("two/build.rs", "fn main() {}").run("passtat run -q -- cargo build --all-targets");
    let report = place.json("passtat report");
    let expected =
        ["app", "app (bin)", "app (test)", "build_script_build of dup 2.0.0", "dup 1.0.0", "dup 2.0.0"];
    assert_eq!(column(&report["files"], "file"), expected);
    assert_eq!(column(&place.json("passtat report --file dup")["files"], "file"), expected[4..]);
    for table in ["files", "directories"] {
        assert_eq!(sum(&report[table], "cpu_time_ns"), report["cpu_time_ns"], "{table}");
    }
}

#[test]
fn gccs_sources_and_opts_inputs_are_files_and_a_directory_is_the_projects_own() {
    let place = Place::new();
    place.write("src/app/src/a.c", "int a(void) { return 1; }").write("src/app/tests/b.c", "int b;").run(
        "cd src/app; clang -O1 -c -emit-llvm src/a.c -o one.bc; cp one.bc two.bc
         passtat run -q -o ../../out -- sh -c 'clang -c src/a.c; gcc -c tests/b.c; for it in one two; do opt -O1 -disable-output $it.bc; done'",
    );
    assert_eq!(
        column(&place.json("passtat report out")["files"], "file"),
        ["one.bc", "src/a.c", "tests/b.c", "two.bc"]
    );
    assert_eq!(place.json("passtat report out --file src")["modules"], 1);
}

/// A function of about `size` calls, whose name is `helper` in every file.
fn helper(size: u64) -> String {
    let calls = "x = puts(\"\") + x * x;".repeat(size as usize);
    format!(
        "int puts(const char *);\n__attribute__((noinline)) static int helper(int x) {{ {calls} return x; }}\n"
    )
}

#[test]
fn namesakes_stay_apart_and_a_headers_function_is_one() {
    let place = Place::new();
    place.write("all.h", "__attribute__((noinline)) static int twice(int x) { return x * x; }\n");
    for (name, size) in [("a", 1), ("b", 9)] {
        let main = "int main(int count, char **words) { return helper(twice(count)); }";
        place.write(format!("{name}.c"), format!("#include \"all.h\"\n{}{main}", helper(size)));
    }
    for options in ["", "-gline-tables-only", "-flto=thin -fuse-ld=lld"] {
        let compile =
            |name| format!("clang -O1 {options} -c {name}.c && clang -O1 {options} {name}.o -o {name}");
        place.run(&format!(
            "rm -rf out; passtat run -q -o out -- sh -c '{}; {}'",
            compile("a"),
            compile("b")
        ));
        let functions = &place.json("passtat report out --by function")["functions"];
        assert_eq!(column(functions, "function"), ["helper", "helper", "main", "main", "twice"], "{options}");
        assert_eq!(row(functions, "function", "twice")["copies"], 2);
        let helpers = functions.as_array().unwrap().iter().filter(|row| row["function"] == "helper");
        for helper in helpers {
            let is_small = helper["file"].as_str().unwrap().ends_with("a.c");
            assert_eq!(helper["instructions_after"].as_u64().unwrap() < 10, is_small, "{helper}");
            assert!(helper["instructions_after"].as_u64().unwrap() > 0);
        }
        assert_has(&place.run("passtat report out --by hotspot --top 0").out, &["helper (b.c)"]);
        if !options.contains("lto") {
            let symbols = place.json("passtat size out --function helper")["symbols"].take();
            assert_eq!(column(&symbols, "name"), ["helper", "helper"]);
            assert!(symbols[0]["file"].as_str().unwrap().ends_with("b.c"));
        }
    }
}

#[test]
fn under_thinlto_a_function_runs_from_its_compile_to_its_link() {
    let place = Place::new();
    let body = "_Pragma(\"unroll\") for (int i = 0; i < 40; i++) x = far(x) + rand();";
    place.write("a.c", format!("int rand(void), far(int); int main(int x, char **y) {{ {body} return x; }}"));
    place.write("b.c", "int far(int x) { return x * x ^ x >> 3; }");
    place.run("passtat run -q -- clang -O2 -flto=thin -fuse-ld=lld a.c b.c");
    let sizes =
        |row: &Json| ["instructions_before", "instructions_after"].map(|key| row[key].as_u64().unwrap());
    let in_stage = |phase| {
        let logs = place.logs("passtat-out").into_iter().filter(|log| log.module.phase == phase);
        logs.flat_map(|log| log.functions).find(|function| function.function == "main").unwrap()
    };
    let ends = [in_stage(Phase::Prelink).instructions_before, in_stage(Phase::ThinLto).instructions_after];
    assert!(ends[0] < in_stage(Phase::ThinLto).instructions_before);
    assert_eq!(sizes(row(&place.json("passtat report")["functions"], "function", "main")), ends);
    let symbols = place.json("passtat size")["symbols"].take();
    assert_eq!(sizes(row(&symbols, "name", "main")), ends);
    let page = place.run("passtat report --format html").out;
    let curves = page.split("\"curves\"").nth(1).unwrap();
    assert_has(curves, &[&format!(",{},{},[[", ends[0], ends[1]), "LoopFullUnrollPass", "InlinerPass"]);
}

#[test]
fn every_table_adds_up_to_the_same_totals() {
    for (seed, options) in ["-O0", "-O2 -g", "-O1 -flto=thin", "-O2 -flto"].into_iter().enumerate() {
        let (place, mut noise) = (Place::new(), Noise(seed as u64 + 1));
        place.write("all.h", "template <class T> T square(T x) { return x * x; }\n");
        let mut calls = String::new();
        for file in 0..noise.around(4) {
            let (kind, directory) =
                (["int", "long", "double"][noise.around(1000) as usize % 3], noise.around(1000) % 2);
            let own = format!("int f{file}(int x) {{ return helper(x) + square<{kind}>(x); }}");
            let helper = helper(noise.around(1000) % 7).replace("int puts", "extern \"C\" int puts");
            place.write(format!("d{directory}/f{file}.cpp"), format!("#include \"../all.h\"\n{helper}{own}"));
            calls += &format!("int f{file}(int); x += f{file}(x);");
        }
        place.write("main.cpp", format!("int main(int x, char **) {{ {calls} return x; }}"));
        place.run(&format!("passtat run -q -- sh -c 'clang++ {options} -c *.cpp d*/*.cpp && clang++ {options} -fuse-ld=lld *.o'"));

        let report = place.json("passtat report");
        let total = |key: &str| report[key].as_u64().unwrap();
        for key in ["optimizer_cpu_time_ns", "backend_cpu_time_ns"] {
            for table in ["files", "directories", "targets"] {
                assert_eq!(sum(&report[table], key), total(key), "{options}: {key} by {table}");
            }
        }
        let in_passes = total("optimizer_cpu_time_ns") + total("backend_cpu_time_ns");
        assert_eq!(sum(&report["steps"], "llvm_time_ns"), in_passes, "{options}");
        let by_pass = sum(&report["passes"], "cpu_time_ns") + total("overhead_cpu_time_ns");
        assert!(by_pass.abs_diff(in_passes) <= in_passes / 1000, "{options}: {by_pass} of {in_passes}");
        for end in ["before", "after"] {
            let key = &format!("instructions_{end}");
            assert_eq!(
                [sum(&report["files"], key), sum(&report["functions"], key)],
                [total(key); 2],
                "{options}"
            );
            for by in ["", "--by file", "--by function"] {
                let opcodes = &place.json(&format!("passtat histogram {by}"))["opcodes"];
                assert_eq!(sum(opcodes, &format!("count_{end}")), total(key), "{options} {by}");
            }
        }
        let size = place.json("passtat size");
        let loaded = |table: &str| {
            Json::from_iter(
                size[table].as_array().unwrap().iter().filter(|row| row["loaded"] != false).cloned(),
            )
        };
        for table in ["outputs", "files", "sections", "kinds"] {
            assert_eq!(sum(&loaded(table), "bytes"), size["bytes"], "{options}: bytes by {table}");
        }
    }
}

#[test]
fn a_broken_budget_names_the_dependency_that_grew() {
    let place = Place::new();
    let package = |name: &str| format!("[package]\nname = '{name}'\nversion = '0.1.0'\nedition = '2021'\n");
    place.write("Cargo.toml", package("app") + "[workspace]\n[dependencies]\nfat = { path = 'fat' }\n");
    place.write("fat/Cargo.toml", package("fat")).write("src/main.rs", "fn main() { fat::all(1) }");
    for (side, count) in [("old", 1), ("new", 30)] {
        let functions: String =
            (0..count).map(|n| format!("fn f{n}(x: u8) {{ assert!(x != {n} + 2); }}\n")).collect();
        let calls: String = (0..count).map(|n| format!("f{n}(x);")).collect();
        place.write("fat/src/lib.rs", format!("{functions} pub fn all(x: u8) {{ {calls} }}"));
        place.run(&format!("rm -rf target; passtat run -q -o {side} -- cargo build"));
    }
    let diff = place.json_of(
        "passtat diff old new --budget 'bytes<=+0' --budget 'instructions<=+0' --format json || true",
    );
    for verdict in diff["budgets"].as_array().unwrap() {
        assert!(
            verdict["contributors"].as_str().unwrap().starts_with("crate fat (most in fat::"),
            "{verdict}"
        );
    }
    assert_eq!(column(&diff["budgets"], "verdict"), ["broken"; 2]);
}
