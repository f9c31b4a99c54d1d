//! `cost`. Its arithmetic has unit tests; these show that the right code is measured.

use crate::support::*;

const SOURCE: &str = "struct Init { Init(); } init; void sink(const char *);
    template <class T> T twice(T x) { sink(\"twice\"); return x + x; }
    __attribute__((used)) static int helper(int x) { return twice(x) * 4; }";

#[test]
fn every_mode_measures_the_repeated_code() {
    for (version, mode) in [
        (22, "duplicate"),
        (22, "min"),
        (22, "middle-half-duplicate"),
        (22, "middle-half-loop"),
        (19, "loop"),
        (14, "min"),
    ] {
        let place = Place::on(version);
        let cost = place.write("a.cpp", SOURCE).json(&format!(
            "passtat cost a.cpp --passes 'default<O1>' --mode {mode} --min-instructions 500 --runs 1"
        ));
        let (copies, instructions) =
            (cost["copies"].as_f64().unwrap(), cost["instructions"].as_f64().unwrap());
        assert!(copies > 10.0 && (500.0..550.0).contains(&instructions), "{cost}");
        for figures in [&cost, row(&cost["passes"], "name", "InstCombinePass")]
            .into_iter()
            .filter(|figures| figures["noise"] == false)
        {
            let size =
                figures["ns_per_copy"].as_f64().unwrap() / figures["ns_per_instruction"].as_f64().unwrap();
            assert!((size - instructions / copies).abs() < 0.01);
        }
        assert!(mode.starts_with("middle") || cost["fixed_ns"].is_null() && cost["noise"] == false);
    }
}

#[test]
fn a_loop_never_runs_on_its_own_output() {
    let place = Place::new();
    place.write("a.ll", "define void @f() {\n %slot = alloca i32\n ret void\n}\n");
    place.run("PASSTAT_REPEAT_TIMES=3 PASSTAT_REPEAT_PIPELINE=sroa opt -load-pass-plugin=$PLUGIN -passes=passtat-repeat -disable-output a.ll");
    let mut sizes: Vec<_> = place
        .logs("passtat-out")
        .iter()
        .map(|log| (log.module.instructions_before, log.module.instructions_after))
        .collect();
    sizes.sort();
    assert_eq!(sizes, [(2, 1), (2, 1), (2, 1), (2, 2)]);
}

#[test]
fn copies_survive_or_the_measurement_is_refused() {
    let place = Place::new();
    let steps: String = (0..30).map(|i| format!(" %x{} = mul i32 %x{i}, %x{i}\n", i + 1)).collect();
    place.write("a.ll", format!("define internal i32 @f(i32 %x0) {{\n{steps} ret i32 %x30\n}}\n"));
    let cost = "passtat cost a.ll --min-instructions 300 --passes";
    assert_eq!(place.json(&format!("{cost} globaldce"))["copies"], 10);
    assert_has(&place.exits(2, &format!("{cost} mergefunc")).err, &["merges or deletes the copies"]);
    assert_has(&place.exits(2, &format!("{cost} internalize,globaldce")).err, &["deletes all"]);
    assert_has(&place.exits(2, &format!("{cost} no-such-pass --mode loop")).err, &["no-such-pass"]);
}
