//! rustc's own work: its phases and macros under `run`, and its items under `investigate`.

use serde_json::Value;

use crate::support::*;

fn derives(count: usize) -> String {
    let each = |index| {
        format!("#[derive(Debug, Clone, PartialEq, PartialOrd)]\npub struct S{index}(pub u8, pub String);\n")
    };
    (0..count).map(each).collect()
}

fn package(place: &Place, directory: &str, name: &str, more: &str) {
    let manifest = format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n{more}\n");
    place.write(format!("{directory}/Cargo.toml"), manifest);
}

/// A program that uses `busy!` at line 2 and `idle!` at line 3.
fn with_macros(rounds: u64, sleep_ms: u64) -> Place {
    let place = Place::new();
    package(&place, ".", "app", "[workspace]\n[dependencies]\nmac = { path = \"mac\" }");
    package(&place, "mac", "mac", "[lib]\nproc-macro = true");
    let library = format!(
        "use proc_macro::TokenStream;
         #[proc_macro] pub fn busy(t: TokenStream) -> TokenStream {{ for i in 0..{rounds}u64 {{ std::hint::black_box(i); }} t }}
         extern \"C\" {{ fn usleep(micros: u32) -> i32; }}
         #[proc_macro] pub fn idle(t: TokenStream) -> TokenStream {{ assert_eq!(unsafe {{ usleep({sleep_ms}_000) }}, 0); t }}"
    );
    place
        .write("mac/src/lib.rs", library)
        .write("src/main.rs", "fn main() {\n mac::busy!(());\n mac::idle!(());\n}\n");
    place
}

fn sum(rows: &Value, column: &str) -> u64 {
    rows.as_array().unwrap().iter().map(|row| row[column].as_u64().unwrap()).sum()
}

#[test]
fn the_phases_add_up_and_leave_no_stacks_behind() {
    let place = Place::new();
    package(&place, ".", "top", "[workspace]\n[dependencies]\nlow = { path = \"low\" }");
    package(&place, "low", "low", "");
    place
        .write("src/lib.rs", "")
        .write("low/src/lib.rs", derives(400))
        .run("passtat run -q -- cargo build -q");
    assert!(place.files("passtat-out").iter().all(|path| path.extension().unwrap() != "stacks"));
    let report = place.json("passtat report --by phase --file low");
    assert_eq!(sum(&report["phases"], "cpu_time_ns"), report["cpu_time_ns"]);
    assert!(report["cpu_time_ns"].as_u64() < place.json("passtat report")["cpu_time_ns"].as_u64());
    for phase in ["type checking", "borrow check", "MIR", "expansion"] {
        assert_eq!(row(&report["phases"], "phase", phase)["compiler"], "rustc");
    }
    assert!(
        report["unexplained_time_ns"].as_u64().unwrap() < report["frontend_time_ns"].as_u64().unwrap() / 4
    );

    // cargo has nothing to compile, and the other crate would be no answer. Any run of it may rewrite its own two notes.
    let listing = "find target low -type f -printf '%p %T@\\n' | grep -v -e rustc_info -e libtop.d | sort";
    let before = place.run(listing).out;
    let found = place.json_of("passtat investigate --file low --format json -- cargo build -q");
    assert_eq!(found["findings"][0]["kind"], "macro", "{found}");
    assert_has(found["findings"][0]["text"].as_str().unwrap(), &["1,600 derives", "low/src/lib.rs:"]);
    assert_eq!(place.run(listing).out, before);
    assert_has(
        &place.exits(2, "passtat investigate --file lo -- cargo check -q -p top").err,
        &["compiled lo "],
    );
}

#[test]
fn a_procedural_macro_has_its_work_and_its_wait_which_no_signal_cuts_short() {
    let place = with_macros(50_000_000, 900);
    place.run("passtat run -q -- cargo check -q");
    let macros = &place.json("passtat report --by macro")["macros"];
    let (busy, idle) = (row(macros, "macro", "mac::busy"), row(macros, "macro", "mac::idle"));
    assert!(busy["cpu_time_ns"].as_u64() > idle["cpu_time_ns"].as_u64() && busy["wait_ns"] == 0, "{macros}");
    assert!(idle["wait_ns"].as_u64() > Some(0) && idle["crate"] == "app", "{macros}");
    let said = place.run("passtat explain").out;
    assert_has(&said, &["macro mac::idle", "passtat investigate --file app -- ", "cargo check -q"]);
    assert!(!said.contains("macro_rules"), "{said}");
    let linted = place.run("passtat run -q -o linted -- cargo clippy -q; passtat explain linted").out;
    assert_has(&linted, &["clippy -q\n"]);
}

#[test]
fn a_macro_that_waits_is_found_with_its_line() {
    let place = with_macros(0, 2000);
    let found = place.json_of("passtat investigate --file app --format json -- cargo check -q");
    let finding = &found["findings"][0];
    assert_eq!(
        (&finding["name"], &finding["location"]),
        (&"mac::idle".into(), &"src/main.rs:3".into()),
        "{found}"
    );
}

#[test]
fn an_item_a_macro_and_a_trait_get_their_lines_and_advice() {
    let arms: String = (0..9000).map(|arm| format!("{arm} => {},\n", arm % 7)).collect();
    let entries: String = (0..1200).map(|entry| format!("k{entry},\n")).collect();
    let impls: String =
        (0..5000).map(|it| format!("pub struct R{it}; impl Mark for Wrap<R{it}> {{}}\n")).collect();
    for (source, name, line, words) in [
        (
            format!(
                "pub struct T;\nimpl T {{\npub fn width(x: u32) -> u8 {{\nmatch x {{ {arms} _ => 0 }} }} }}"
            ),
            "<impl T>::width",
            Some("a.rs:3"),
            ["exhaustive", "9,001 arms", "Untried: "],
        ),
        (
            format!(
                "#![recursion_limit = \"9999\"]\nmacro_rules! eat {{ ([$($done:tt)*]) => {{ 0 }};\n\
                 ([$($done:tt)*] $one:ident, $($rest:tt)*) => {{ eat!([$($done)* ($one, $one),] $($rest)*) }} }}\n\
                 pub const N: u8 = eat! {{ [] {entries} }};"
            ),
            "eat!",
            Some("a.rs:4"),
            ["defined at a.rs:2", "1,201 times", "repetition"],
        ),
        (
            format!("pub trait Mark {{}}\npub struct Wrap<T>(T);\n{impls}"),
            "Mark",
            None,
            ["impls of Mark", "a.rs:", "generic one"],
        ),
    ] {
        let place = Place::new();
        let found = place
            .write("a.rs", source)
            .json_of("passtat investigate --format json -- rustc --crate-type=lib --emit=metadata a.rs");
        let finding = &found["findings"][0];
        assert!(finding["name"] == name && line.is_none_or(|line| finding["location"] == line), "{found}");
        assert_has(finding["text"].as_str().unwrap(), &words);
    }
}

#[test]
fn instances_have_their_types_and_stacks_their_crate() {
    let place = Place::new();
    place.write(
        "a.rs",
        derives(100) + "fn show<T: std::fmt::Debug>(t: T) { dbg!(t); } fn main() { show(1u8); show(true); }",
    );
    place.write("b.rs", "fn main() {}");
    place.run("PASSTAT_COLLECT=+stacks passtat run -q -- sh -c 'rustc -Cdebuginfo=line-tables-only a.rs && rustc b.rs'");
    let functions = &place.json("passtat report --by function --instances --function show")["functions"];
    let mut names = Vec::from_iter(
        functions.as_array().unwrap().iter().map(|row| row["function"].as_str().unwrap().replace("::<", "<")),
    );
    names.sort();
    assert_eq!(names, ["a::show<bool>", "a::show<u8>"]);
    let samples = |options: &str| {
        sum(&place.json(&format!("passtat report --by stack {options}"))["stacks"], "samples")
    };
    assert!(samples("--file a") > 0 && samples("--file a") + samples("--file b") == samples(""));
}
