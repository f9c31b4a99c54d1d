//! What a release promised still holds: its files give the same figures, and its flags, fields and
//! Rust items exist. Each view also has a golden text; `INSTA_UPDATE=always` accepts a change.

mod program;

use std::fs;

use serde_json::Value as Json;

use crate::common::{PASSTAT, ROOT, command};

/// Results that were wrong, or are sentences for people. They must exist, and may differ.
const CORRECTED: [&str; 2] = ["report.share", "explain.text"];
/// Tables whose ranking was wrong. Each row must still be there.
const REORDERED: [&str; 1] = [".growth"];

fn stored(name: &str) -> String {
    fs::read_to_string(format!("{ROOT}/tests/fixtures/released-1/{name}")).unwrap()
}

fn passtat(line: &str) -> String {
    let mut passtat = command(PASSTAT);
    passtat.args(line.split(' ')).current_dir(format!("{ROOT}/tests/fixtures")).env("COLUMNS", "100");
    let output = passtat.output().unwrap();
    assert!(output.status.code() < Some(2), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn assert_kept(old: &Json, new: &Json, line: &str) {
    match old {
        Json::Object(fields) => {
            for (key, old) in fields {
                let new = new.get(key).unwrap_or_else(|| panic!("{line}: {key} is gone"));
                if !CORRECTED.contains(&&*format!("{}.{key}", line.split(' ').next().unwrap())) {
                    assert_kept(old, new, &format!("{line} .{key}"));
                }
            }
        }
        Json::Array(rows) => {
            assert_eq!(rows.len(), new.as_array().unwrap().len(), "{line}");
            for (index, old) in rows.iter().enumerate() {
                let moved = new.as_array().unwrap().iter().find(|row| row["name"] == old["name"]);
                let moved = moved.filter(|_| REORDERED.iter().any(|table| line.ends_with(table)));
                assert_kept(old, moved.unwrap_or(&new[index]), line);
            }
        }
        _ => assert_eq!(old, new, "{line}"),
    }
}

#[test]
fn stored_files_give_the_same_fields_figures_and_columns() {
    for (line, number) in stored("commands.txt").lines().zip(1..) {
        let parse = |text: String| serde_json::from_str::<Json>(&text).unwrap();
        let json = passtat(&format!("{line} --format json"));
        assert_kept(&parse(stored(&format!("outputs/{number}.json"))), &parse(json), line);
        let csv = passtat(&format!("{line} --format csv"));
        let header = format!("{},", csv.lines().next().unwrap());
        assert!(header.starts_with(&stored(&format!("outputs/{number}.csv")).replace('\n', ",")), "{line}");
    }
}

#[test]
fn flags_and_their_values_exist() {
    for line in stored("flags.txt").lines() {
        let (name, words) = line.split_once(' ').unwrap();
        let help = passtat(&format!("{name} --help"));
        let help: Vec<&str> = help.split([' ', '\n', ',', ':', ']']).collect();
        words.split(' ').for_each(|word| assert!(help.contains(&word), "{name} has lost {word}"));
    }
}

#[test]
fn each_view_reads_as_before() {
    for line in stored("commands.txt").lines() {
        let words: Vec<&str> = line.split(|c: char| !c.is_alphanumeric()).filter(|w| !w.is_empty()).collect();
        insta::assert_snapshot!(words.join("-"), passtat(line), line);
    }
    insta::assert_snapshot!("report-markdown", passtat("report released-1/new --format markdown"));
}
