//! `export`, read back by DuckDB.

use serde_json::{Value as Json, json};

use crate::support::*;

/// The rows of a query on the tables of an export.
pub fn query(place: &Place, export: &str, sql: &str) -> Json {
    place.write("query.sql", sql);
    serde_json::from_str(
        &place
            .run(&format!(
                "$ROOT/target/tools/bin/python $ROOT/examples/sql/query.py --json {export} query.sql"
            ))
            .out,
    )
    .unwrap()
}

#[test]
fn totals_equal_the_reports_and_no_log_is_exported_twice() {
    let place = Place::new();
    place.run(
        "export PASSTAT_COLLECT=all; passtat run -q -o a -- clang -O2 -g -c $INPUTS/lua/l{zio,mem}.c; passtat run -q -o b -- clang -O2 -c $INPUTS/lua/lfunc.c
         passtat export a -o fleet --label commit=one & passtat export b -o fleet --label commit=two; wait $!",
    );
    assert_has(
        &place.run("passtat export a b -o fleet --label commit=three").err,
        &["exported 0 logs", "3 were already there"],
    );
    let example = |name: &str| {
        query(&place, "fleet", &std::fs::read_to_string(format!("{ROOT}/examples/sql/{name}.sql")).unwrap())
    };
    let report = place.json("passtat report a b");
    let slowest = example("slowest-passes");
    assert_eq!(slowest.as_array().unwrap().len(), 20);
    for pass in slowest.as_array().unwrap() {
        let reported = report["passes"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["name"] == pass["name"] && row["stage"] == pass["stage"]);
        assert_eq!(pass["time_ns"], reported.unwrap()["time_ns"]);
    }
    for (row, logs) in example("trend").as_array().unwrap().iter().zip(["a", "b"]) {
        let report = place.json(&format!("passtat report {logs}"));
        for key in ["modules", "optimizer_time_ns", "backend_time_ns", "instructions_after"] {
            assert_eq!(row[key], report[key], "{key}");
        }
    }
    let sums = "SELECT (SELECT sum(delta) FROM pass_opcode) AS delta, (SELECT count(*) FROM pass WHERE name = 'X86 DAG->DAG Instruction Selection') > 0 AS decoded";
    let delta =
        report["instructions_after"].as_i64().unwrap() - report["instructions_before"].as_i64().unwrap();
    assert_eq!(query(&place, "fleet", sums), json!([{"delta": delta, "decoded": true}]));
    assert_has(&place.exits(2, "passtat export a -o other --label name=x").err, &["already is a column"]);
}

#[test]
fn an_interrupted_export_is_finished_or_dropped() {
    let place = Place::new();
    let ran = place.write("a.c", "int f(void) { return 1; }").run(
        "passtat run -q -- clang -c a.c; passtat export -o fleet
         batch=$(basename fleet/module/* -0.parquet); mkdir -p fleet/.staged/{$batch.ready,unready}; echo half >fleet/.staged/unready/pass-0
         mv fleet/module/* fleet/.staged/$batch.ready/module-0; passtat export -o fleet; test ! -e fleet/.staged",
    );
    assert_has(&ran.err, &["exported 0 logs"]);
    assert_eq!(query(&place, "fleet", "SELECT count(*) AS rows FROM module"), json!([{"rows": 1}]));
}
