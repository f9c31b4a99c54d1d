//! Why a build ran, what an edit costs, what it waited for, and what an include and a dependency are worth.

use serde_json::Value as Json;

use crate::support::{Place, assert_has, row};

/// Some columns of each row, with only the last part of a path.
fn rows(table: &Json, columns: &str) -> Vec<String> {
    let cell = |value: &Json| {
        value.as_str().map_or(value.to_string(), |it| it.rsplit('/').next().unwrap().to_owned())
    };
    let line = |row: &Json| Vec::from_iter(columns.split(' ').map(|it| cell(row.get(it).unwrap()))).join(" ");
    table.as_array().unwrap().iter().map(line).collect()
}

fn sorted(mut rows: Vec<String>) -> Vec<String> {
    rows.sort();
    rows
}

/// Runs a rebuild after a change.
fn reasons(place: &Place, change: &str, build: &str) -> Vec<String> {
    assert!(
        !place
            .run(&format!("sleep .02; {change}; passtat run -q -o out -- {build}"))
            .err
            .contains("incremental")
    );
    sorted(rows(
        &place.json("passtat report out --by reason")["reasons"],
        "reason path name steps wasted_steps",
    ))
}

fn c_project(compiler: &str) -> Place {
    let place = Place::new();
    place
        .write("both.h", "#define BOTH 1\n")
        .write("table.txt", "int t;\n")
        .write("main.c", "#include \"made.h\"\nextern int a, b; int main(void) { return a + b; }");
    place
        .write("a.c", "#include \"both.h\"\nint a = BOTH;")
        .write("b.c", "#include \"both.h\"\nint b = BOTH;");
    let rules = "CFLAGS=-MMD $(MORE)\napp: main.o l.a\n\t$(CC) $^ -o $@\nl.a: a.o b.o\n\trm -f $@; ar qc $@ $^ && ranlib $@\n\
                 main.o: made.h\nmade.h: table.txt\n\tgrep int table.txt >$@\n-include *.d\n";
    place.write("Makefile", format!("CC={compiler}\n{rules}"));
    place
}

#[test]
fn a_rebuild_is_traced_to_its_root_and_runs_what_was_predicted() {
    for compiler in ["clang", "gcc"] {
        let (place, make) = (c_project(compiler), "make -s -j8");
        assert_eq!(reasons(&place, "true", make), ["clean null null 6 0"]);
        assert_eq!(
            sorted(rows(&place.json("passtat report out --by edit")["edits"], "path steps commits")),
            ["a.c 3 null", "b.c 3 null", "both.h 4 null", "main.c 2 null", "table.txt 3 null"]
        );
        assert_eq!(reasons(&place, "sed -i s/1/2/ both.h", make), ["edited both.h null 4 0"]);
        assert_has(
            place.json("passtat explain out")["findings"][0]["text"].as_str().unwrap(),
            &["4 steps", "both.h was edited"],
        );
        assert_has(&place.run("passtat report out --by edit").out, &["up to date, such as main.o"]);
        assert_eq!(
            reasons(&place, "touch a.c; rm main.o", make),
            ["missing main.o null 2 1", "touched a.c null 3 3"]
        );
        assert_eq!(
            reasons(&place, "echo more >>table.txt", make),
            ["edited table.txt null 1 1", "rewritten made.h null 2 2"]
        );
        assert_eq!(
            sorted(rows(&place.json("passtat report out --by reason")["wasted"], "output")),
            ["app", "made.h", "main.o"]
        );
        assert_eq!(reasons(&place, "true", "make -sB a.o MORE=-DKEY=hunter2"), ["option null -DKEY 1 1"]);
        place.exits(1, "grep -r hunter2 out");
        place.exits(2, "sleep .02; echo wrong >>b.c; passtat run -q -o out -- make -s b.o");
        assert_eq!(
            rows(&place.json("passtat report out --by reason")["reasons"], "reason path"),
            ["edited b.c"]
        );
        assert_eq!(reasons(&place, "sed -i 's/wrong/;int c;/' b.c", "make -s b.o"), ["edited b.c null 1 0"]);
    }
}

#[test]
fn a_pipe_passes_its_inputs_on_and_a_change_that_was_passed_over_is_no_reason() {
    let place = c_project("gcc");
    let rules = "app: main.c a.o | b.o\n\tgcc $^ b.o -o $@\na.o: Makefile\n\
                 made.h: table.txt\n\tcat table.txt | sort >$@\n";
    place.write("Makefile", format!("CC=gcc\n{rules}"));
    let make = "make -s made.h app";
    reasons(&place, "true", make);
    assert_eq!(reasons(&place, "echo 'int u;' >>table.txt", "make -s made.h"), ["edited table.txt null 1 0"]);
    assert_eq!(reasons(&place, "touch b.c", make), ["touched b.c null 1 1"]);
    assert_eq!(reasons(&place, "echo >>Makefile", make), ["edited Makefile null 2 1"]);
}

#[test]
fn a_base_or_an_earlier_run_completes_the_graph() {
    let place = c_project("gcc");
    let edits = |directory| {
        sorted(rows(&place.json(&format!("passtat report {directory} --by edit"))["edits"], "path"))
    };
    let path = |directory| {
        rows(
            &place.json(&format!("passtat report {directory} --by critical-path"))["critical_path"],
            "output",
        )
    };
    place.run("passtat run -q -o out -- make -s; cp -r out clean; sleep .02; touch a.c b.c main.c");
    place.run("passtat run -q --base clean -o based -- make -s a.o b.o main.o; passtat run -q --append -o out -- make -sB");
    assert_eq!([edits("based"), edits("out")], [edits("clean"), edits("clean")]);
    assert_eq!(path("based").last().unwrap(), "app");
    assert_eq!(
        row(
            &place.json("passtat report out --by edit --file both.h")["edits"],
            "path",
            place.path("both.h").to_str().unwrap()
        )["steps"],
        4
    );
}

#[test]
fn the_bookkeeping_of_cmakes_makefiles_is_no_step_of_an_edit() {
    let place = Place::new();
    place
        .write("a.c", "int main(void) {}")
        .write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.13)\nproject(a C)\nadd_executable(a a.c)");
    place.run("cmake -B b; passtat run -q -o out -- make -sC b");
    assert_eq!(rows(&place.json("passtat report out --by edit")["edits"], "path steps"), ["a.c 2"]);
    assert_eq!(reasons(&place, "touch a.c", "make -sC b"), ["touched a.c null 2 2"]);
}

#[test]
fn a_first_recording_knows_which_file_was_newer() {
    let place = c_project("clang");
    assert_eq!(reasons(&place, "make -s; sleep .02; touch both.h", "make -s"), ["newer both.h null 4 0"]);

    let place = Place::new();
    place
        .write("Cargo.toml", "[package]\nname = 'c'\nversion = '0.1.0'")
        .write("src/main.rs", "fn main() {}");
    place.write("build.rs", r#"fn main() { println!("cargo:rerun-if-env-changed=KIND"); }"#);
    assert_eq!(reasons(&place, "KIND=a cargo build -q", "cargo build -q"), ["variable null KIND 2 0"]);
    assert_has(
        &reasons(&place, "true", "env RUSTFLAGS=-Copt-level=1 cargo run -q").join("; "),
        &["option null -Copt-level=1 1 0"],
    );
}

#[test]
fn edits_are_weighed_by_their_commits() {
    let place = c_project("gcc");
    let commit = "git -c user.name=a -c user.email=a@example.org commit -qam";
    place.run(&format!(
        "git init -q; git add .; {commit} 0; for n in $(seq 30); do echo >>main.c; {commit} $n; done"
    ));
    place.run("passtat run -q -o out -- make -s");
    let edits = rows(&place.json("passtat report out --by edit")["edits"], "path commits");
    assert_eq!(edits[0], "main.c 31");
    assert_eq!(
        rows(&place.json("passtat report out --by edit --file both.h")["edits"], "path commits"),
        ["both.h 1"]
    );
}

/// Each step has its tool, start, wall and processor time in seconds, and its other keys.
fn made_up(files: &[&str], steps: &[(&str, u64, u64, u64, &str)]) -> Place {
    let (place, lines) = (Place::new(), 1 + files.len() + steps.len());
    let mut text = format!(
        "Run /p format:1 id:0 status:0 exact:1 #Processors:2 #MemoryBytes:250 #Lines:{lines} Time[ns]:1 CpuTime[ns]:1\n"
    );
    for file in files {
        text += &format!("File /p own:1 modified:1 path:/p/{file}\n");
    }
    for ((tool, start, wall, cpu, rest), pid) in steps.iter().zip(1..) {
        let [start, wall, cpu] = [start, wall, cpu].map(|seconds| seconds * 1_000_000_000);
        text += &format!(
            "Step /p pid:{pid} directory:/p tool:{tool} start:{start} Time[ns]:{wall} CpuTime[ns]:{cpu} #PeakBytes:100 {rest}\n"
        );
    }
    place.write("out/0000000000000000.run", text);
    place
}

#[test]
fn the_path_has_a_generators_sleep_and_no_wait_for_a_processor() {
    let compile = |file| format!("parent:0 role:compile output:{file}.o writes:{file}");
    let place = made_up(
        &["made.h", "1.o", "2.o", "3.o", "4.o", "app"],
        &[
            ("make", 0, 30, 0, "coordinates:1"),
            ("curl", 0, 5, 0, "parent:0 output:made.h writes:0 unseen:1"),
            ("cc", 5, 20, 4, &(compile(1) + " reads:0")),
            ("cc", 5, 20, 6, &compile(2)),
            ("cc", 5, 20, 6, &compile(3)),
            ("cc", 5, 20, 6, &compile(4)),
            ("ld", 25, 1, 1, "parent:0 role:link output:app reads:1-4 writes:5"),
        ],
    );
    let path = place.json("passtat report out --by critical-path");
    assert_eq!(
        rows(&path["critical_path"], "output time_ns"),
        ["made.h 5000000000", "1.o 4000000000", "app 1000000000"]
    );
    assert_eq!(
        [&path, &place.json("passtat report out")].map(|it| it["critical_path_ns"].as_u64()),
        [Some(10_000_000_000); 2]
    );
    let jobs = rows(&place.json("passtat report out --by jobs")["jobs"], "jobs time_ns peak_memory_bytes");
    assert_eq!(jobs[..3], ["1 28000000000 100", "2 16000000000 200", "4 10000000000 400"]);
    let text = place.run("passtat report out --by jobs | tr '\\n' ' '").out;
    assert_has(&text, &["up to 2 jobs fit", "An edge may be unknown", "(curl)"]);
    assert_has(
        &place.run("passtat trace out -o t.json; cat t.json").out,
        &["critical path", "\"on the path\":\"4.00 s\""],
    );
    assert_has(&place.exits(2, "passtat report out --by jobs --file 1.o").err, &["narrowed"]);
}

#[test]
fn a_library_starts_once_the_metadata_of_its_dependency_is_written() {
    let place = made_up(
        &["low.rmeta modified:2000000000", "low.rlib", "mid.rlib", "app"],
        &[
            ("cargo", 0, 30, 0, "coordinates:1"),
            ("rustc", 0, 8, 8, "parent:0 role:compile output:low writes:0-1"),
            ("rustc", 8, 7, 7, "parent:0 role:compile output:mid reads:0 writes:2"),
            ("rustc", 15, 1, 1, "parent:0 role:compile output:app reads:1-2 writes:3"),
        ],
    );
    let path = rows(&place.json("passtat report out --by critical-path")["critical_path"], "output time_ns");
    assert_eq!(path, ["low 2000000000", "mid 7000000000", "app 1000000000"]);
}

#[test]
fn explain_says_when_a_rebuild_is_mostly_linking() {
    let steps = |link| {
        [
            ("make", 0, 30, 0, "coordinates:1"),
            (
                "gcc",
                0,
                2,
                2,
                "parent:0 role:compile options:-g, input:a.c output:a.o reads:0 newer:0 writes:1",
            ),
            ("ld", 2, link, link, "parent:0 role:link output:app reads:1 newer:1 writes:2"),
        ]
    };
    let findings = |link| {
        made_up(&["a.c same:0", "a.o", "app"], &steps(link)).json("passtat explain out")["findings"].clone()
    };
    assert_eq!(rows(&findings(3), "kind")[..2], ["reason", "linking"]);
    assert_has(
        findings(3)[1]["text"].as_str().unwrap(),
        &["3.00 s of the rebuild's 5.00 s", "-fuse-ld=lld", "-gsplit-dwarf"],
    );
    assert!(!rows(&findings(1), "kind").contains(&"linking".to_owned()));
}

#[test]
fn cargo_has_its_scripts_variables_and_packages() {
    let place = Place::new();
    let package = |directory: &str, name: &str, version: &str, rest: &str| {
        place.write(
            format!("{directory}/Cargo.toml"),
            format!("[package]\nname = '{name}'\nversion = '{version}'\nedition = '2021'\n{rest}"),
        );
    };
    package(
        "app",
        "app",
        "0.1.0",
        "[dependencies]\nthin.path = '../thin'\ntwin = { path = '../two', features = ['x'] }",
    );
    package("thin", "thin", "0.1.0", "[dependencies]\ntwin.path = '../one'");
    package("one", "twin", "1.0.0", "");
    package("two", "twin", "2.0.0", "exclude = ['/data']\n[features]\nx = []");
    place
        .write("one/src/lib.rs", "#[inline(never)] pub fn f(x: u8) -> u8 { x / 3 }")
        .write("two/src/lib.rs", "");
    place
        .write(
            "thin/src/lib.rs",
            "pub use twin::f; pub const V: Option<&str> = option_env!(\"OF_THE_CRATE\");",
        )
        .write("thin/watched.txt", "");
    place.write("thin/build.rs", r#"fn main() { println!("cargo:rerun-if-env-changed=OF_THE_SCRIPT\ncargo:rerun-if-changed=watched.txt"); }"#);
    place.write("app/src/main.rs", "fn main() { thin::f(9); }");
    place.write("two/build.rs", "fn main() {}").write("two/notes.txt", "").write("two/data/left-out.txt", "");
    let cargo = "cargo build -q --manifest-path app/Cargo.toml";
    assert_eq!(reasons(&place, "true", cargo), ["clean null null 8 0"]);

    let table = &place.json("passtat report out --by dependency")["dependencies"];
    assert_eq!(
        sorted(rows(table, "package version features other_versions asked_for_by exclusive_packages")),
        ["app 0.1.0    4", "thin 0.1.0   app 2", "twin 1.0.0  2.0.0 thin 1", "twin 2.0.0 x 1.0.0 app 1"]
    );
    let (thin, one) = (row(table, "package", "thin"), row(table, "version", "1.0.0"));
    let figure = |row: &Json, key| row[key].as_u64().unwrap();
    assert_eq!(
        figure(thin, "exclusive_cpu_time_ns"),
        figure(thin, "cpu_time_ns") + figure(one, "cpu_time_ns")
    );
    assert!(figure(one, "bytes") > 0 && figure(thin, "bytes") == figure(one, "bytes"));
    let edits = &place.json("passtat report out --by edit")["edits"];
    assert_eq!(
        sorted(rows(edits, "path steps")),
        [
            "Cargo.toml 3",
            "build.rs 4",
            "build.rs 4",
            "lib.rs 2",
            "lib.rs 3",
            "lib.rs 3",
            "main.rs 1",
            "notes.txt 3",
            "watched.txt 3"
        ]
    );
    let page = place.run("passtat export out -o tables; passtat report out --format html; ls tables").out;
    assert_has(&page, &["What is a dependency worth?", "\ncritical_path\n", "\ndependencies\n", "\nedits\n"]);

    let why = |change: &str, variables: &str| {
        let all = reasons(&place, change, &format!("env {variables} {cargo}"));
        Vec::from_iter(all.iter().map(|row| row.rsplit_once(' ').unwrap().0.to_owned()))
    };
    assert_eq!(why("true", "OF_THE_SCRIPT=hunter2"), ["variable null OF_THE_SCRIPT 3"]);
    assert_eq!(why("true", "OF_THE_SCRIPT=hunter2 OF_THE_CRATE=hunter2"), ["variable null OF_THE_CRATE 2"]);
    assert_eq!(
        why("echo >thin/watched.txt", "OF_THE_SCRIPT=hunter2 OF_THE_CRATE=hunter2"),
        ["edited watched.txt null 3"]
    );
    assert_eq!(
        why("sed -i s/0.1.0/0.1.1/ app/Cargo.toml", "OF_THE_SCRIPT=hunter2 OF_THE_CRATE=hunter2"),
        ["edited Cargo.toml null 1"]
    );
    place.exits(1, "grep -r hunter2 out");
}

#[test]
fn an_include_is_worth_what_only_it_brings_and_is_marked_if_nothing_uses_that() {
    for version in [14, 22] {
        let place = Place::on(version);
        let slow = |name: &str| {
            String::from_iter(
                (0..1500).map(|n| format!("struct {name}{n} {{ int a, b; int f() {{ return a + b; }} }};\n")),
            )
        };
        for (name, more) in [
            ("unused", ""),
            ("named", ""),
            ("passed_on", ""),
            ("shared", ""),
            ("kept", ""),
            ("of_an_operator", "inline int operator+(Known, Known) { return 1; }"),
            ("defined", "struct Declared { int a; };"),
            ("of_a_macro", "#define MACRO 1"),
            ("of_an_effect", "int registered = 1;"),
        ] {
            place.write(format!("{name}.h"), format!("#pragma once\n{}{more}\n", slow(name)));
        }
        place.write(
            "first.h",
            "#pragma once\nstruct Known {}; struct Declared; Declared make();\n#include \"shared.h\"\n",
        );
        let headers =
            "first unused named passed_on shared of_an_operator defined of_a_macro of_an_effect".split(' ');
        let lines = String::from_iter(headers.map(|name| format!("#include \"{name}.h\"\n")));
        let lines = lines + "#include \"kept.h\" // IWYU pragma: export\n";
        place
            .write("api.h", lines + "inline int f(named1 *) { make(); return Known() + Known() + MACRO; }\n");
        place.write("a.cpp", "#include \"api.h\"\npassed_on1 p; int g() { return f(0); }");
        place.write(
            "system/library.h",
            "template <class T> struct Shown; template <class T> int show(T) { return Shown<T>::a + MODE; }",
        );
        place.write("system/more.h", slow("more") + "template <class T> struct Shown<T *> { enum { a }; };");
        place.write("mode.h", slow("mode") + "#define MODE 2");
        place.write(
            "b.cpp",
            "#include \"mode.h\"\n#include <library.h>\n#include <more.h>\nint b = show(&b);",
        );
        place.run("passtat run -q -o out -- clang++ -isystem system -c a.cpp b.cpp");
        let table = place.json("passtat report out --by include")["include_lines"].clone();
        let mut found = sorted(rows(&table, "included_at header used_by"));
        found.retain(|row| !row.contains("first.h") && !row.contains("library.h"));
        let expected = [
            "a.cpp:1 api.h file",
            "api.h:10 kept.h file",
            "api.h:2 unused.h nobody",
            "api.h:3 named.h file",
            "api.h:4 passed_on.h others",
            "api.h:6 of_an_operator.h file",
            "api.h:7 defined.h file",
            "api.h:8 of_a_macro.h file",
            "api.h:9 of_an_effect.h others",
            "b.cpp:1 mode.h file",
            "b.cpp:3 more.h others",
        ];
        assert_eq!(found, expected);
        assert!(!rows(&table, "header").contains(&"shared.h".to_owned()));
    }
}
