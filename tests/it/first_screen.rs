//! The answer comes first, and is short.

use crate::support::*;

#[test]
fn findings_are_ranked_by_their_saving_and_said_once() {
    let place = Place::new();
    for name in ["a", "b", "c", "d"] {
        place.write(
            format!("{name}.cpp"),
            format!("#include <regex>\nbool {name}(std::string s) {{ return s.empty(); }}\n"),
        );
    }
    let summary = place.run("passtat run -- clang++-22 -c *.cpp").err;
    assert_has(&summary.lines().take(9).collect::<String>(), &["█ front end █", "1. ", "about", "Next: "]);
    assert!(!summary.contains("Which functions?") && !summary.contains('\x1b'), "{summary}");
    let json = place.json("passtat explain");
    let findings = json["findings"].as_array().unwrap();
    let savings = Vec::from_iter(findings.iter().map(|it| it["saving_ns"].as_i64().unwrap_or(0)));
    assert!(savings[0] > 0 && savings.is_sorted_by(|a, b| a >= b), "{json}");
    assert!(findings.iter().all(|it| it["kind"] != "outside"), "{json}");
}

#[test]
fn a_gate_that_passes_says_little_and_a_summary_fits_github() {
    let place = Place::new();
    for (side, tail) in [("old", "1"), ("new", "x / 3")] {
        place.write(
            "a.c",
            String::from_iter(
                (0..9000).map(|n| format!("int f{n:0100}(int x) {{ return x * x + {tail}; }}\n")),
            ),
        );
        place.run(&format!("passtat run -q -o {side} -- clang-22 -c a.c"));
    }
    let gate = "passtat diff old new --file a.c --budget 'instructions<=+90%'";
    let said = place.run(gate).out;
    assert!(said.lines().count() < 7, "{said}");
    assert_has(&said, &["Every budget holds", "--file a.c"]);
    assert_has(&place.run(&format!("{gate} --top 3")).out, &["Which functions? (3 of 9,000) by change"]);
    place.run("for _ in 1 2 3; do GITHUB_STEP_SUMMARY=summary passtat diff old new --by function --top 10000 >/dev/null; done");
    let summary = place.read("summary");
    assert!(summary.len() <= 1 << 20 && summary.matches("There is room here for only").count() == 3);
}
