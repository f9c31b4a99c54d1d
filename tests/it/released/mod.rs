//! What a release promised still holds: its files give the same figures, and the flags, fields and
//! Rust items that its manual showed exist. Each view also has a golden text; `INSTA_UPDATE=always` accepts a change.

mod program;

use std::fs;

use serde_json::Value as Json;

use crate::common::{PASSTAT, ROOT, command};

/// Results that were wrong, or are sentences for people. They must exist, and may differ.
const CORRECTED: [&str; 3] = ["report.share", "explain.text", "size.advice"];
/// Its bytes counted lld's padding. Its golden text has the right ones.
const PADDED: &str = "size released-2/cargo";
/// Tables whose ranking was wrong. Each row must still be there.
const REORDERED: [&str; 2] = [".growth", WITH_MORE_ROWS];
/// It lacked gcc's sources.
const WITH_MORE_ROWS: &str = ".files";

fn stored(name: &str) -> String {
    fs::read_to_string(format!("{ROOT}/tests/fixtures/{name}")).unwrap()
}

/// Each command that a release was given, and where its output is, less the ending.
fn commands() -> Vec<(String, String)> {
    let mut all = Vec::new();
    for release in ["released-1", "released-2"] {
        for (line, number) in stored(&format!("{release}/commands.txt")).lines().zip(1..) {
            all.push((line.to_owned(), format!("{release}/outputs/{number}")));
        }
    }
    all
}

fn passtat(line: &str) -> String {
    let mut passtat = command(PASSTAT);
    passtat.args(line.split(' ')).current_dir(format!("{ROOT}/tests/fixtures")).env("COLUMNS", "100");
    let output = passtat.output().unwrap();
    assert!(
        matches!(output.status.code(), Some(0 | 1)),
        "{line}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn assert_kept(old: &Json, new: &Json, line: &str) {
    let time_in = |rows: &Json| -> u64 {
        rows.as_array().unwrap().iter().filter_map(|row| row["cpu_time_ns"].as_u64()).sum()
    };
    match old {
        Json::Array(_) if line.starts_with(PADDED) => assert!(new.is_array(), "{line}"),
        // Some of its rows were named after a password, and scripts are no longer among the directories.
        Json::Array(_) if old.to_string().contains("SECRET") => {
            assert!(
                !new.to_string().contains("SECRET")
                    && (time_in(old) == time_in(new) || line.ends_with(".directories")),
                "{line}"
            )
        }
        Json::Object(fields) => {
            for (key, old) in fields {
                let new = new.get(key).unwrap_or_else(|| panic!("{line}: {key} is gone"));
                if !CORRECTED.contains(&&*format!("{}.{key}", line.split(' ').next().unwrap())) {
                    assert_kept(old, new, &format!("{line} .{key}"));
                }
            }
        }
        Json::Array(rows) => {
            assert!(rows.len() == new.as_array().unwrap().len() || line.ends_with(WITH_MORE_ROWS), "{line}");
            for (index, old) in rows.iter().enumerate() {
                let is_it = |row: &&Json| ["name", "file"].iter().all(|key| row[key] == old[key]);
                let moved = new.as_array().unwrap().iter().find(is_it);
                let moved = moved.filter(|_| REORDERED.iter().any(|table| line.ends_with(table)));
                assert_kept(old, moved.unwrap_or(&new[index]), line);
            }
        }
        Json::Number(_) if line.starts_with(PADDED) => assert!(new.is_number(), "{line}"),
        Json::Number(figure) if figure.is_f64() => {
            let (old, new) = (figure.as_f64().unwrap(), new.as_f64().unwrap());
            assert!((old - new).abs() <= 1e-9 * old.abs(), "{line}: {old} is now {new}");
        }
        _ => assert_eq!(old, new, "{line}"),
    }
}

#[test]
fn stored_files_give_the_same_fields_figures_and_columns() {
    for (line, output) in &commands() {
        let parse = |text: String| serde_json::from_str::<Json>(&text).unwrap();
        let json = passtat(&format!("{line} --format json"));
        assert_kept(&parse(stored(&format!("{output}.json"))), &parse(json), line);
        let csv = passtat(&format!("{line} --format csv"));
        let columns = Vec::from_iter(csv.lines().next().unwrap().split(','));
        for column in stored(&format!("{output}.csv")).trim_end().split(',') {
            assert!(columns.contains(&column), "{line} has lost {column}");
        }
    }
}

#[test]
fn flags_and_their_values_exist() {
    for line in stored("released-1/flags.txt").lines() {
        let (name, words) = line.split_once(' ').unwrap();
        let help = passtat(&format!("{name} --help"));
        let help: Vec<&str> = help.split([' ', '\n', ',', ':', ']']).collect();
        words.split(' ').for_each(|word| assert!(help.contains(&word), "{name} has lost {word}"));
    }
}

#[test]
fn each_view_reads_as_before() {
    for (line, _) in &commands() {
        let words: Vec<&str> = line.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
        insta::assert_snapshot!(words.join("-"), passtat(line), line);
    }
    insta::assert_snapshot!("report-markdown", passtat("report released-1/new --format markdown"));
}

#[test]
fn stacks_open_and_a_check_that_needs_every_step_cannot_tell() {
    assert!(passtat("report released-2/stacks --by stack").contains("clang"));
    let place = crate::support::Place::new();
    let check =
        "passtat diff $ROOT/tests/fixtures/released-2/new new --missing removed --budget 'time<=+10%'";
    let ran = place.exits(2, &format!("echo 'int x;' >a.c; passtat run -q -o new -- clang -c a.c; {check}"));
    assert!(ran.out.contains("missed short steps"), "{}", ran.out);
}
