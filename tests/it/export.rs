//! `export`, read back by DuckDB.

use std::fs::{self, File};
use std::path::Path;

use parquet::file::reader::{FileReader, SerializedFileReader};
use serde_json::{Value as Json, json};

use crate::made_up;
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
        query(&place, "fleet", &fs::read_to_string(format!("{ROOT}/examples/sql/{name}.sql")).unwrap())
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
        for key in ["time_ns", "cpu_time_ns"] {
            assert_eq!(pass[key], reported.unwrap()[key].as_u64().unwrap());
        }
    }
    for (row, logs) in example("trend").as_array().unwrap().iter().zip(["a", "b"]) {
        let report = place.json(&format!("passtat report {logs}"));
        for key in ["modules", "optimizer_time_ns", "backend_time_ns", "instructions_after"] {
            assert_eq!(row[key], report[key].as_u64().unwrap(), "{key}");
        }
    }
    let sums = "SELECT (SELECT sum(delta) FROM pass_opcode) AS delta, (SELECT count(*) FROM pass WHERE name = 'X86 DAG->DAG Instruction Selection') > 0 AS decoded";
    let delta =
        report["instructions_after"].as_i64().unwrap() - report["instructions_before"].as_i64().unwrap();
    assert_eq!(query(&place, "fleet", sums), json!([{"delta": delta, "decoded": true}]));
    assert_has(&place.exits(2, "passtat export a -o other --label id=x").err, &["already is a column"]);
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

/// Each column's name and type, from a table's first file.
fn columns(table: &Path) -> Vec<String> {
    let file = fs::read_dir(table).unwrap().next().unwrap().unwrap().path();
    let reader = SerializedFileReader::new(File::open(file).unwrap()).unwrap();
    let columns = reader.metadata().file_metadata().schema_descr().columns().iter();
    columns
        .map(|column| format!("{} {} {}", column.name(), column.physical_type(), column.converted_type()))
        .collect()
}

#[test]
fn every_released_column_exists_with_its_type() {
    let place = Place::new();
    place.run("passtat export $ROOT/tests/fixtures/format-1 -o fleet --label commit=a");
    for table in fs::read_dir(format!("{ROOT}/tests/fixtures/results-1/export")).unwrap() {
        let table = table.unwrap();
        let now = columns(&place.path("fleet").join(table.file_name()));
        for column in columns(&table.path()) {
            assert!(now.contains(&column), "{} has lost {column}", table.file_name().display());
        }
    }
}

#[test]
fn processor_time_is_time_less_waiting() {
    let place = Place::new();
    place.write(
        "logs/statistics.log",
        "Module a format:1 id:1 #Lines:3 Overhead[ns]:20 Time[ns]:100 BackendTime[ns]:50 Wait[ns]:30 OverheadWait[ns]:5 BackendWait[ns]:60\n\
         Pass a name:A Time[ns]:7\nFunction a function:f Time[ns]:9 Wait[ns]:4\n",
    );
    place.run("passtat export logs -o fleet");
    let sql = "SELECT m.cpu_time_ns AS module, overhead_cpu_time_ns AS overhead, m.backend_cpu_time_ns AS backend,
               p.cpu_time_ns AS pass, f.cpu_time_ns AS function, f.backend_cpu_time_ns AS unrecorded FROM module m, pass p, function f";
    assert_eq!(
        query(&place, "fleet", sql),
        json!([{"module": 70, "overhead": 15, "backend": 0, "pass": 7, "function": 5, "unrecorded": null}])
    );
}

#[test]
fn the_examples_leave_out_waits_and_read_the_first_releases_export() {
    let place = Place::new();
    place.write(
        "statistics.log",
        "Module a.c format:1 id:a #Lines:3 Time[ns]:100 Wait[ns]:80\n\
         Pass a.c name:Waits stage:optimizer Time[ns]:85 Wait[ns]:80\nPass a.c name:Works stage:optimizer Time[ns]:15\n",
    );
    place.run("passtat export statistics.log -o new --label commit=a; cp -r $ROOT/tests/fixtures/results-1/export old");
    let example = |export: &str, name: &str| {
        query(&place, export, &fs::read_to_string(format!("{ROOT}/examples/sql/{name}.sql")).unwrap())[0]
            .clone()
    };
    assert_eq!(example("new", "slowest-passes")["name"], "Works");
    assert_eq!(example("new", "trend")["optimizer_cpu_time_ns"], 20);
    let (pass, commit) = (example("old", "slowest-passes"), example("old", "trend"));
    assert!(pass["cpu_time_ns"].is_u64() && pass["cpu_time_ns"] == pass["time_ns"], "{pass}");
    assert!(commit["optimizer_cpu_time_ns"].is_u64(), "{commit}");
}

#[test]
fn steps_are_added_once_to_an_earlier_export_without_their_commands() {
    let place = Place::new();
    made_up::build(&place, "out", "/w", 700);
    place.write("out/statistics.log", "Module a.cpp format:1 id:made-up process:a #Lines:1\n");
    let export = "passtat export out -o fleet --label tool=ci";
    let first = place.run(&format!("cp -r $ROOT/tests/fixtures/results-1/export fleet; {export}"));
    assert_has(&first.err, &["exported 1 log and 5 steps"]);
    assert_has(&place.run(export).err, &["exported 0 logs and 0 steps"]);
    let sql = "SELECT s.tool, s.label_tool, h.path, h.cpu_time_ns, t.name AS template, d.name AS declaration,
               (SELECT count(*) FROM step) AS steps, (SELECT count(*) FROM step JOIN run ON step.run = run.id) AS watched
               FROM module JOIN step s USING (process) JOIN header h USING (process)
               JOIN template t USING (process) JOIN declaration d USING (process)";
    assert_eq!(
        query(&place, "fleet", sql),
        json!([{"tool": "clang", "label_tool": "ci", "path": "/w/include/big.h", "cpu_time_ns": 700_000_000,
                "template": "table<>", "declaration": "slow", "steps": 5, "watched": 2}])
    );
    assert!(!place.path("fleet/step_command").exists());
    assert!(columns(&place.path("fleet/step")).iter().all(|column| column != "command"));
}

#[test]
fn outputs_are_added_once_and_the_example_agrees_with_trend() {
    let place = Place::new();
    for (name, figures, table) in [("c1", [1000, 100, 9000], 16), ("c2", [2000, 300, 12_000], 4000)] {
        made_up::commit(&place, name, figures);
        made_up::objects(&place, name, "/w", table);
        let export = format!("passtat export {name} -o fleet --label commit={name}");
        assert_has(&place.run(&export).err, &["the sizes of 2 outputs"]);
        assert!(!place.run(&export).err.contains("output"));
    }
    let builds =
        query(&place, "fleet", &fs::read_to_string(format!("{ROOT}/examples/sql/builds.sql")).unwrap());
    for recording in place.json("passtat trend c1 c2")["recordings"].as_array().unwrap() {
        let build = row(&builds, "commit", recording["recording"].as_str().unwrap());
        for key in ["bytes", "source_bytes", "cpu_time_ns", "peak_memory_bytes"] {
            assert!(build[key].is_u64() && build[key] == recording[key], "{key}: {build} {recording}");
        }
    }
    // Both builds wrote /w/a.o.
    place.run("cp -r c1 copy; passtat export c1 c2 copy -o both");
    let sql = "SELECT s.bytes, l.line FROM output JOIN symbol s USING (id) JOIN source_line l USING (id)
               WHERE path = '/w/a.o' AND s.symbol = 'table' ORDER BY 1";
    assert_eq!(query(&place, "both", sql), json!([{"bytes": 16, "line": 3}, {"bytes": 4000, "line": 3}]));
}

#[test]
fn the_later_records_and_columns_come_out() {
    let place = Place::new();
    place.write("a.cpp", "#include <vector>\nint f(std::vector<int> &v) { v.push_back(1); return v[0]; }\n");
    place.run("PASSTAT_COLLECT=all passtat run -q -- clang++ -O2 -g -c a.cpp; passtat export -o fleet");
    for rows in [
        "site WHERE line = 2 AND instructions > 0",
        "position WHERE name = 'SROAPass'",
        "request WHERE runs > 0",
        "memory WHERE bytes > 0",
        "step JOIN header USING (process) WHERE bytes > 0 AND source_bytes > bytes",
        "function WHERE file LIKE '%a.cpp' AND line = 2",
    ] {
        let found = query(&place, "fleet", &format!("SELECT count(*) AS n FROM {rows}"));
        assert!(found[0]["n"].as_u64().unwrap() > 0, "{rows}");
    }
}
