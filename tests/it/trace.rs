//! The steps in `trace`.

use serde_json::{Value as Json, json};

use crate::made_up;
use crate::support::*;

fn events(place: &Place, arguments: &str) -> Vec<Json> {
    place.run(&format!("passtat trace {arguments} -o trace.json"));
    serde_json::from_str::<Json>(&place.read("trace.json")).unwrap()["traceEvents"]
        .as_array()
        .unwrap()
        .clone()
}

/// Each step's lane, name, start and length.
fn steps(events: &[Json]) -> Vec<String> {
    let lane = |step: &Json| {
        let named = events.iter().find(|event| event["name"] == "thread_name" && event["tid"] == step["tid"]);
        named.unwrap()["args"]["name"].clone()
    };
    let shown = |step: &Json| {
        format!("{} {} {} {}", lane(step), step["name"], step["ts"], step["dur"]).replace('"', "")
    };
    events.iter().filter(|event| event["cat"] == "step").map(shown).collect()
}

#[test]
fn parallel_steps_sit_side_by_side() {
    let place = Place::new();
    made_up::build(&place, "out", "/w", 700);
    let all = events(&place, "out");
    assert_eq!(
        steps(&all),
        [
            "coordinator 1 make 0.0 2120000.0",
            "lane 1 a.o 10000.0 1000000.0",
            "lane 1 c.o 1010000.0 1000000.0",
            "lane 1 app 2010000.0 100000.0",
            "lane 2 b.o 20000.0 1000000.0"
        ]
    );
    let args = &row(&all.clone().into(), "name", "app")["args"].clone();
    assert_eq!(
        json!([args["tool"], args["cpu_time_ns"], args["peak memory"]]),
        json!(["ld", 100_000_000, "64.0 MiB"])
    );
    assert!(!place.read("trace.json").contains(made_up::SECRET));
    assert_eq!(steps(&events(&place, "out --file b.cpp")), ["lane 1 b.o 0.0 1000000.0"]);
    place.exits(2, "passtat trace out --file d.cpp -o trace.json");

    made_up::store(&place, "gcc", &[], vec![made_up::watched("/w", "gcc", Some("a.c"), "a.o", [5, 30])]);
    assert_eq!(steps(&events(&place, "gcc")), ["lane 1 a.o 0.0 30000.0"]);
}

#[test]
fn passes_lie_within_their_step() {
    let place = Place::new();
    place.write("a.c", "int f(int x) { return x * x; }");
    place.run("PASSTAT_COLLECT=+timeline passtat run -q -- clang -O2 -c a.c");
    let events = events(&place, "").into();
    let [step, passes] = ["a.o", "optimizer"].map(|name| {
        let [start, length] = ["ts", "dur"].map(|key| row(&events, "name", name)[key].as_f64().unwrap());
        [start, start + length]
    });
    assert!(step[0] < passes[0] && passes[1] < step[1], "{step:?} {passes:?}");
    let ran = place.exits(
        2,
        "rm passtat-out/*.{step,run}; sed -i 's/,timeline//' passtat-out/*.log; passtat trace -o t.json",
    );
    assert_has(&ran.err, &["no steps and no timeline", "PASSTAT_COLLECT=+timeline"]);
}
