//! `trend`, on made-up series and on real ones.

use serde_json::{Value as Json, json};

use crate::made_up::{self, MS, Noise};
use crate::support::*;

/// The trend of commits c00, c01 and so on, each with its time, memory and source bytes.
fn trend_of(commits: impl IntoIterator<Item = [u64; 3]>) -> Json {
    let place = Place::new();
    for (number, figures) in commits.into_iter().enumerate() {
        made_up::commit(&place, &format!("c{number:02}"), figures);
    }
    place.json("passtat trend c*")
}

fn changes(trend: &Json) -> Vec<String> {
    let named = |row: &Json| ["recording", "metric"].map(|key| row[key].as_str().unwrap()).join(" ");
    trend["changes"].as_array().unwrap().iter().map(named).collect()
}

#[track_caller]
fn assert_cause(trend: &Json, metric: &str, cause: Json) {
    let change = row(&trend["changes"], "metric", metric);
    assert_eq!(json!([change["cause_kind"], change["cause"], change["location"]]), cause);
}

#[test]
fn noise_makes_no_step_and_a_planted_one_is_found() {
    for seed in 0..20 {
        let mut noise = Noise(seed);
        let mut series = |later: u64| {
            let time = |number| if number < 12 { 4000 } else { later };
            trend_of((0..20).map(|number| [noise.around(time(number)), noise.around(400), 9000]))
        };
        assert_eq!(changes(&series(4000)), [""; 0], "seed {seed}");
        let planted = series(10_000);
        assert_eq!(changes(&planted), ["c12 time"], "seed {seed}");
        assert_cause(&planted, "time", json!(["header", "include/big.h", "a.cpp:1"]));
    }
}

#[test]
fn a_noisy_figure_needs_a_witness() {
    // The times, the commit from which the source is larger, and the steps.
    let cases: [(&[u64], usize, &[&str]); 9] = [
        (&[1000, 1000, 9000, 1000, 1000], 9, &[]),
        (&[9000, 1000, 1000], 9, &[]),
        (&[1000, 1000, 1000, 2000], 9, &[]),
        (&[1000, 1000, 1000, 4000], 9, &["c03 time"]),
        (&[1000, 1000, 1000, 2000], 3, &["c03 time", "c03 source_bytes"]),
        (&[1000, 1000, 9000, 1000, 1000], 2, &["c02 source_bytes"]),
        (&[1000, 1000, 1000, 1200, 1200], 3, &["c03 source_bytes"]),
        (&[1000, 2000, 2000, 1000, 1000], 9, &["c01 time", "c03 time"]),
        (&[1000, 1000, 9000, 1000, 2000, 2000], 9, &["c04 time"]),
    ];
    for (times, larger, expected) in cases {
        let commit = |(number, &time)| [time, 100, if number < larger { 9000 } else { 9090 }];
        assert_eq!(changes(&trend_of(times.iter().enumerate().map(commit))), expected, "{times:?}");
    }
    // Below the floor, and below 1%.
    assert_eq!(changes(&trend_of([[400, 10, 9000], [400, 40, 9089], [400, 40, 9089]])), [""; 0]);
    let hungrier = trend_of([100, 100, 300, 300].map(|memory| [400, memory, 9000]));
    assert_cause(&hungrier, "memory", json!(["file", "a.cpp", null]));
}

#[test]
fn bytes_name_their_symbol_in_every_format_and_a_failed_build_makes_no_step() {
    let place = Place::new();
    for (name, table) in [("c1", 16), ("c2", 1), ("c3", 16), ("c4", 4000)] {
        made_up::commit(&place, name, [1000, 100, 9000]);
        made_up::objects(&place, name, &format!("/ci/{name}"), table);
    }
    place.run("sed -i s/status:0/status:2/ c2/*.run; sed -i s/Bytes:1000/Bytes:10/ c2/*.size");
    let trend = place.json("passtat trend c? --plot a.svg");
    assert_eq!(changes(&trend), ["c4 bytes"]);
    assert_cause(&trend, "bytes", json!(["symbol", "table", "a.cpp"]));
    assert_eq!([&trend["changes"][0]["old"], &trend["changes"][0]["new"]], [1616, 5600]);
    assert_has(&trend["warnings"].to_string(), &["c2 is partial"]);
    assert_has(&place.read("a.svg"), &["Bytes (KiB)", "c4"]);
    let header = "recording,cpu_time_ns,peak_memory_bytes,instructions,bytes,source_bytes,partial";
    let first = format!("{header}\nc1,{},{},,1616,9000,false\n", 1000 * MS, 100 << 20);
    for (format, part) in
        [("csv", &*first), ("text", "symbol table"), ("markdown", "| c4"), ("html", "u003csvg")]
    {
        assert_has(&place.run(&format!("passtat trend c? --format {format}")).out, &[part]);
    }
    assert_has(&place.run("passtat trend c1 --plot a.png >&2; head -c 4 a.png").out, &["PNG"]);
    assert_has(&place.exits(2, "passtat trend c? --plot a.gif").err, &[".svg or .png"]);
    assert_has(&place.exits(2, "mkdir none; passtat trend c1 none").err, &["no readable logs in none"]);
}

#[test]
fn real_commits_in_separate_checkouts_name_the_function_and_the_include() {
    let place = Place::new();
    for number in 1..=5 {
        let (include, calls) = if number < 4 { ("", 10) } else { ("#include <stdio.h>", 200) };
        let body = "x = e(x);".repeat(calls);
        place
            .write(format!("w{number}/own.h"), format!("int e(int);\n{include}\n"))
            .write(
                format!("w{number}/a.c"),
                format!("#include \"own.h\"\nint f(int x) {{ {body} return x; }}\n"),
            )
            .write(format!("w{number}/b.c"), "int g(int x) { return x + 1; }\n");
        let files = if number == 2 { "b.c" } else { "a.c b.c" };
        place.run(&format!("cd w{number}; passtat run -q -o ../c{number} -- clang -O2 -g -c {files}"));
    }
    let trend = place.json("passtat trend c?");
    assert!(changes(&trend).iter().all(|change| change.starts_with("c4")), "{trend}");
    assert_cause(&trend, "instructions", json!(["function", "f", "a.c:2"]));
    assert_cause(&trend, "source_bytes", json!(["header", "<stdio.h>", "own.h:2"]));
    assert_has(
        &trend["warnings"].to_string(),
        &["c2 is partial", "skipped 1 file that c1 compiled, such as a.c"],
    );
    assert_eq!(
        trend["recordings"][4]["instructions"].as_u64().unwrap(),
        place.json("passtat report c5")["instructions_after"]
    );
    assert_eq!(changes(&place.json("passtat trend c2 c3")), [""; 0]);
    // A source that is gone was not skipped.
    let removed =
        place.json("cd w5; rm a.c; passtat run -q -o ../d -- clang -O2 -c b.c; cd ..; passtat trend c5 d");
    assert!(changes(&removed).contains(&"d instructions".to_owned()), "{removed}");
}

#[test]
fn recordings_of_logs_alone_have_time_and_instructions() {
    let place = Place::new();
    let trend = place.json("cd $ROOT/tests/fixtures/released-1; passtat trend old new");
    let new = &trend["recordings"][1];
    assert!(new["cpu_time_ns"].as_u64().unwrap() > 0);
    assert!(["peak_memory_bytes", "bytes", "source_bytes"].iter().all(|key| new[key].is_null()));
    assert_eq!(
        row(&trend["changes"], "metric", "instructions")["new"].as_f64().unwrap(),
        new["instructions"].as_f64().unwrap()
    );
}

#[test]
fn a_build_that_compiled_nothing_has_an_empty_row() {
    let place = Place::new();
    made_up::store(&place, "idle", &[], Vec::new());
    let trend = place.json("passtat trend idle --plot a.png");
    assert!(trend["recordings"][0]["partial"] == true && trend["recordings"][0]["cpu_time_ns"].is_null());
}
