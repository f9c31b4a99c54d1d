//! `diff` and its budgets.

use crate::made_up::{self, MS};
use crate::support::*;

const OLD: &str = "void log_it(int); int scale(int x) { return x * 3; } int gone(void) { return 0; }";
const NEW: &str = "void log_it(int); int scale(int x) { log_it(x); log_it(x + 1); return x * 3; } int fresh(void) { return 1; }";

/// Two checkouts, with a regression planted in the second.
fn recordings() -> Place {
    let place = Place::new();
    for (checkout, source) in [("main", OLD), ("ci/branch", NEW), ("again", OLD)] {
        place
            .write(format!("{checkout}/a/util.c"), source)
            .write(format!("{checkout}/b/util.c"), "int other(int x) { return -x; }");
    }
    place.run("for pair in main:old ci/branch:new again:same; do (cd ${pair%:*}; passtat run -q -o $OLDPWD/${pair#*:} -- clang -O2 -c */util.c); done");
    place
}

#[test]
fn changes_are_matched_across_checkouts() {
    let place = recordings();
    let diff = place.json("passtat diff old new");
    assert_eq!([&diff["old_instructions"], &diff["new_instructions"]], [5, 8]);
    assert_eq!(row(&diff["opcodes"], "opcode", "call")["delta"], 2);
    assert_eq!([&diff["functions"][0]["function"], &diff["functions"][0]["cause"]], ["scale", "(front end)"]);
    assert_eq!(row(&diff["functions"], "function", "gone")["status"], "only old");
    assert_eq!((diff["files"].as_array().unwrap().len(), &diff["files"][0]["file"]), (1, &"a/util.c".into()));
    assert_eq!(
        diff["passes"].as_array().unwrap().iter().map(|pass| pass["delta"].as_i64().unwrap()).sum::<i64>(),
        3
    );
    assert_has(&place.run("passtat diff old same").out, &["No count differs", "noisy"]);
    assert_eq!(
        place.run("passtat diff old new --by file --format csv").out,
        "file,old,new,delta,status\na/util.c,3,6,3,changed\n"
    );
}

#[test]
fn a_growth_is_traced_to_its_pass() {
    let place = Place::new();
    place
        .write("a.c", cases::forced_unroll(50).replace("#pragma", "//"))
        .write("b.c", cases::forced_unroll(50));
    let diff = place.json("passtat run -q -o old -- clang -O1 -c a.c; passtat run -q -o new -- clang -O1 -c b.c; passtat diff old new");
    assert_eq!([&diff["functions"][0]["cause"], &diff["passes"][0]["name"]], ["LoopFullUnrollPass"; 2]);
}

#[test]
fn budgets_catch_the_regression_and_refuse_mistakes() {
    let place = recordings();
    let ran = place.exits(1, "GITHUB_STEP_SUMMARY=summary passtat diff old new --budget 'instructions<=+60%' --budget 'op.call<=+0'");
    assert_has(&ran.out, &["Broken budgets: op.call<=+0\n", "scale +2"]);
    assert_has(&place.read("summary"), &["### Broken budgets", "| op.call&lt;=+0 | broken |"]);
    for (status, options) in [
        (0, "'instructions<=8'"),
        (1, "'instructions<=7'"),
        (0, "'instructions<=+0' --file b/util.c"),
        (1, "'instructions<=+2' --function scale"),
        (1, "'instructions<=+60%' --each file"),
        (0, "'instructions<=5' --each function"),
        (2, "'op.cal<=+0'"),
        (2, "'size<=+0'"),
        (2, "'instructions<=+0' --function scael"),
    ] {
        place.exits(status, &format!("passtat diff old new --budget {options}"));
    }
    place.write("same/cut-statistics.log", "Module a.c format:1 id:1 #Lines:9\n");
    assert_has(&place.exits(2, "passtat diff old same --budget 'instructions<=+0'").err, &["damaged"]);
    place.run("passtat diff old same");
}

#[test]
fn a_header_that_is_no_longer_read_shows_as_a_gain() {
    let place = Place::new();
    made_up::build(&place, "old", "/main", 700);
    made_up::build(&place, "new", "/ci/branch", 0);
    made_up::build(&place, "same", "/again", 760);
    let diff = place.json("passtat diff old new");
    let times = |table: &str, key: &str, name: &str| {
        ["old", "new"].map(|side| {
            row(&diff[table], key, name)[format!("{side}_cpu_time_ns")].as_u64().map(|ns| ns / MS)
        })
    };
    assert_eq!([&diff["old_steps_cpu_time_ns"], &diff["new_frontend_time_ns"]], [3120 * MS, 750 * MS]);
    assert_eq!(times("parts", "part", "parsing"), [Some(2220), Some(120)]);
    assert_eq!(times("headers", "header", "include/big.h"), [Some(2100), None]);
    assert_eq!(times("templates", "template", "table<>"), [Some(600); 2]);
    assert_eq!(times("steps", "step", "b.o"), [Some(1000), Some(300)]);
    assert_eq!(times("targets", "target", "(objects in branch/)"), [Some(3000), Some(900)]);
    let text = place.run("passtat diff old new").out;
    assert!(
        text.starts_with("The processor time of all steps went from 3.12 s to 1.02 s (-67.3%)"),
        "{text}"
    );
    assert!(text.contains("include/big.h") && !text.contains("table<>"), "{text}");

    let quiet = place.run("passtat diff old same").out;
    assert!(quiet.contains("noise") && !quiet.contains("Which"), "{quiet}");
    assert_eq!(place.json("passtat diff old same")["headers"][0]["delta_cpu_time_ns"], 180 * MS);
    assert_eq!(
        place.run("passtat diff old new --by step --file a.cpp --format csv").out,
        "step,old_cpu_time_ns,new_cpu_time_ns,delta_cpu_time_ns,notable\na.o,1000000000,300000000,-700000000,true\n"
    );
}

#[test]
fn no_check_passes_on_steps_alone() {
    let place = Place::new();
    place.write("a.c", OLD).run("PASSTAT_COLLECT=+fingerprints passtat run -q -o clang -- clang -c a.c");
    made_up::store(&place, "gcc", &[], vec![made_up::watched("/w", "gcc", Some("a.c"), "a.o", [0, 30])]);
    for sides in ["gcc gcc", "gcc clang", "clang gcc"] {
        assert_has(
            &place.run(&format!("passtat diff {sides}")).out,
            &["all steps", "gcc has steps and no IR"],
        );
        for check in ["--same-code", "--budget 'instructions<=+0'"] {
            for missing in ["", "--missing unchanged", "--missing removed"] {
                let ran = place.exits(2, &format!("passtat diff {sides} {check} {missing}"));
                assert_has(&ran.err, &["no check can pass"]);
            }
        }
    }
}

#[test]
fn a_gain_in_the_front_end_leads_when_the_ir_is_the_same() {
    let place = Place::new();
    made_up::build(&place, "old", "/w", 700);
    made_up::build(&place, "new", "/w", 0);
    place
        .write("a.c", OLD)
        .run("passtat run -q -- clang -c a.c; cp passtat-out/*.log old; cp passtat-out/*.log new");
    let text = place.run("passtat diff old new").out;
    assert!(
        text.starts_with("The processor time of all steps") && text.contains("No count differs"),
        "{text}"
    );
    place.run("passtat diff old new --budget 'instructions<=+0'");
    assert!(place.run("passtat diff old new --format csv").out.starts_with("opcode,"));
}

#[test]
fn a_pass_that_only_got_faster_is_named() {
    let place = Place::new();
    for (side, mine_ns, other_ns) in [("old", 500_000_000, 300_000_000), ("new", 2_000_000, 420_000_000)] {
        let log = format!(
            "Module a.c format:1 id:{side} collect:passes,opcodes #Lines:3 Time[ns]:{}\n\
             Pass a.c name:ns::MinePass Time[ns]:{mine_ns}\nPass a.c name:OtherPass Time[ns]:{other_ns}\n",
            mine_ns + other_ns
        );
        place.write(format!("{side}/statistics.log"), log);
    }
    let changed = &place.json("passtat diff old new --by pass")["pass_times"];
    assert_eq!((changed.as_array().unwrap().len(), &changed[0]["name"]), (1, &"ns::MinePass".into()));
    assert_eq!(place.json("passtat report old --pass mine")["passes"][0]["time_ns"], 500_000_000);
}
