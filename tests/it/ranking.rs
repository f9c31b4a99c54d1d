//! Ranking by IR: functions, their instances and files, and the lines that pull library code in.

use serde_json::Value as Json;

use crate::support::{Place, assert_has, count_printed, row};

const TEMPLATES: &str = "\
template <int N> __attribute__((noinline)) int work(const int *p) { int s = 0;
#pragma unroll
for (int i = 0; i < N; i++) s = s * 31 + p[i] / (i + 3); return s; }
int g(const int *p) { return work<1>(p) + work<2>(p) + work<30>(p); }
";

fn templates() -> Place {
    let place = Place::new();
    place.write("a.cpp", TEMPLATES).write("b.cpp", "int tiny() { return 1; }");
    place.run("passtat run -- clang++ -O2 -c a.cpp b.cpp");
    place
}

fn column<'a>(table: &'a Json, key: &str) -> Vec<&'a Json> {
    table.as_array().unwrap().iter().map(|row| &row[key]).collect()
}

fn sum(table: &Json, key: &str) -> i64 {
    column(table, key).iter().map(|figure| figure.as_i64().unwrap()).sum()
}

fn ends_with(text: &Json, ending: &str) -> bool {
    text.as_str().unwrap().ends_with(ending)
}

#[test]
fn functions_and_files_rank_by_ir() {
    let place = templates();
    let report = place.json("passtat report --by function --sort size");
    let rows = &report["functions"];
    assert_eq!(column(rows, "function"), ["work<>", "g(int const*)", "tiny()"]);
    assert_eq!((&rows[0]["copies"], &rows[0]["symbol"]), (&3.into(), &"_Z4workILi30EEiPKi".into()));
    let share =
        rows[0]["instructions_before"].as_f64().unwrap() / report["instructions_before"].as_f64().unwrap();
    assert!((rows[0]["size_share"].as_f64().unwrap() - share).abs() < 1e-9);
    assert_eq!(rows[0]["running_size_share"], rows[0]["size_share"]);
    assert_eq!(rows[2]["running_size_share"], 1.0);
    assert_eq!(
        column(&place.json("passtat report --by file --sort size")["files"], "file"),
        ["a.cpp", "b.cpp"]
    );

    for by in ["function", "file"] {
        let header = |sort| {
            let csv = place.run(&format!("passtat report --by {by} --sort {sort} --format csv")).out;
            csv.lines().next().unwrap().to_owned()
        };
        assert_eq!(header("size"), header("time") + ",size_share,running_size_share");
    }
    for width in [50, 100] {
        let text = place.run(&format!("COLUMNS={width} passtat report --by function --sort size")).out;
        assert!(text.lines().any(|line| line.ends_with("  work<>")), "{text}");
    }
}

#[test]
fn instances_add_up_to_their_template() {
    let place = templates();
    let folded = place.json("passtat report --by function --sort size");
    let rows =
        &place.json("passtat report --by function --sort size --instances --function work")["functions"];
    assert_eq!(
        column(rows, "function"),
        [30, 2, 1].map(|n| Json::from(format!("work<{n}>(int const*)"))).each_ref()
    );
    for key in ["instructions_before", "instructions_after", "time_ns", "copies"] {
        assert_eq!(folded["functions"][0][key], sum(rows, key), "{key}");
    }
}

#[test]
fn rust_has_the_counts_of_its_unoptimized_ir_and_instances_that_differ_only_by_hash() {
    let place = Place::new();
    place.write("app.rs", "fn same<T>(x: T) -> T { x }\npub fn both() -> (u8, u64) { (same(1), same(2)) }");
    place.run("rustc --crate-type=lib --emit=llvm-ir -Cno-prepopulate-passes app.rs");
    place.write(
        "Cargo.toml",
        "[package]\nname = 'app'\nedition = '2021'\n[lib]\npath = 'app.rs'\n[profile.dev]\ndebug = 1",
    );
    place.run("CARGO_INCREMENTAL=0 passtat run -- cargo build --offline --target-dir target");
    let rows = &place.json("passtat report --by function --sort size")["functions"];
    assert_eq!(sum(rows, "instructions_before"), count_printed(&place.read("app.ll")).values().sum::<i64>());
    let rows = &place.json("passtat report --by function --instances --function same")["functions"];
    assert_eq!(column(rows, "copies"), [1, 1]);
    assert_ne!(rows[0]["function"].as_str().unwrap(), rows[1]["function"].as_str().unwrap());
    assert!(ends_with(&rows[0]["file"], "/app.rs") && rows[0]["line"] == 1, "{rows}");
}

#[test]
fn a_function_has_its_definition_or_else_the_first_of_its_sources() {
    let place = Place::new();
    place.write("include/twice.h", "\ninline int twice(int x) { return 2 * x; }");
    for name in ["a", "b"] {
        place.write(
            format!("src/{name}.cpp"),
            format!("#include \"../include/twice.h\"\nint {name}(int x) {{ return twice(x); }}"),
        );
    }
    place.run("cd src; for f in a b; do PASSTAT_DIR=../$f clang++ -fpass-plugin=$PLUGIN -c $f.cpp; done");
    place.run("cd src; PASSTAT_DIR=../lines clang++ -fpass-plugin=$PLUGIN -gline-tables-only -c b.cpp");
    let twice = |places| {
        row(&place.json(&format!("passtat report {places}"))["functions"], "symbol", "_Z5twicei").clone()
    };
    for places in ["a b", "b a"] {
        let twice = twice(places);
        assert!(ends_with(&twice["file"], "/src/a.cpp") && twice["line"].is_null(), "{twice}");
    }
    assert_eq!(place.run("passtat histogram a b --by function").out.matches("twice(int)").count(), 1);
    let twice = twice("a lines");
    assert_eq!(twice["file"], place.path("include/twice.h").canonicalize().unwrap().to_str().unwrap());
    assert_eq!(twice["line"], 2);
    assert_has(
        &place.run("passtat report lines --by function").out,
        &["defined at", " include/twice.h:2", " src/b.cpp:2"],
    );
    assert!(!place.run("passtat report lines").out.contains("defined at"));
}

#[test]
fn a_histogram_by_function_has_one_row_each_for_people() {
    let place = templates();
    let rows_of_g = |flags| {
        let text = place.run(&format!("passtat histogram --by function {flags}")).out;
        text.lines().filter(|line| line.contains("g(int const*)")).count()
    };
    assert_eq!(rows_of_g(""), 1);
    assert!(rows_of_g("--function g") > 3);
    assert_eq!(rows_of_g("--format csv"), rows_of_g("--function g"));
    assert_has(
        &place.run("passtat histogram --by function --top 1").out,
        &["(1 of 5)", "work<30>", "load 30"],
    );
}

#[test]
fn inlined_library_code_is_charged_to_the_line_that_called_it() {
    let place = Place::new();
    place.write(
        "system/lib.h",
        "\
static inline void one(volatile int *p) { *p = 1; }
static inline void three(volatile int *p) { one(p); one(p); one(p); }
",
    );
    place.write(
        "a.c",
        "#include <lib.h>\nvoid f(int *p) {\none(p);\none(p); three(p);\n}\nvoid g(int *p) { three(p); }",
    );
    place.write(
        "b.c",
        "#include <lib.h>\nvoid f(int *); void g(int *); int x;\nint main() { f(&x); g(&x); one(&x); }",
    );
    let record = "PASSTAT_COLLECT=+origins passtat run -- clang -O2 -isystem";
    let lines = |flags| {
        let rows = &place.json(&format!("passtat histogram --inlined --by line {flags}"))["lines"];
        let line =
            |row: &Json| format!("{} {} {}", row["location"], row["callee"], row["inlined"]).replace('"', "");
        rows.as_array().unwrap().iter().map(line).collect::<Vec<_>>()
    };
    place.run(&format!("{record} system -gline-tables-only -c a.c b.c"));
    assert_eq!(lines(""), ["a.c:4 three 4", "a.c:6 three 3", "a.c:3 one 1", "b.c:3 one 1"]);
    assert_eq!(lines("--function g"), ["a.c:6 three 3"]);
    assert_eq!(lines("--file b.c"), ["b.c:3 one 1"]);
    assert_eq!(place.json("passtat histogram --inlined --by line --function g")["lines"][0]["share"], 0.75);
    assert_has(&place.run("passtat histogram --inlined").out, &["is library code", "--by line"]);

    // Neither the compile before the link nor an imported body counts. A linker knows libraries only by path.
    place.run("mkdir usr; cp -r system usr/include");
    place.run(&format!("{record} usr/include -gline-tables-only -flto=thin -fuse-ld=lld a.c b.c"));
    let total =
        |flags, table| sum(&place.json(&format!("passtat histogram --inlined {flags}"))[table], "inlined");
    assert_eq!((total("--by line", "lines"), total("", "inlined")), (17, 17));

    place.run(&format!("{record} system -c a.c"));
    assert_has(&place.run("passtat histogram --inlined --by line").out, &["none", "-gline-tables-only"]);
}

#[test]
fn an_order_or_view_that_does_not_apply_is_refused() {
    let place = Place::new();
    for (line, reason) in [
        ("report --sort size", "--by function or --by file"),
        ("report --by pass --sort size", "--by function or --by file"),
        ("report --by file --instances", "--instances goes with"),
        ("histogram --by line", "goes with --inlined"),
        ("histogram --inlined --by file", "goes with --by line"),
        ("histogram --inlined --by line --at before", "after optimization"),
    ] {
        assert_has(&place.exits(2, &format!("passtat {line}")).err, &[reason]);
    }
}
