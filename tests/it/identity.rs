//! Two things have two names, and each table adds up to the same totals.

use serde_json::Value as Json;

use crate::support::*;

fn column(table: &Json, key: &str) -> Vec<String> {
    let mut all =
        Vec::from_iter(table.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap().to_owned()));
    all.sort();
    all
}

fn sum(table: &Json, key: &str) -> u64 {
    table.as_array().unwrap().iter().map(|row| row[key].as_u64().unwrap()).sum()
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
