//! Makes the pages that the scripts in tests/browser click through, in headless Chromium and Firefox.

use passtat::format::Text;

use crate::made_up;
use crate::support::*;

const MAIN: &str = r#"#include <map>
template <class T> [[gnu::noinline]] T doubled(T x) { return x * 2; }
long use(std::map<int, long> &all, int key) { for (int i = 0; i < key; i++) all[doubled(i)] += doubled(all[key]); return all.size(); }
"#;
const ODD: &str = r#"int f(int x) __asm__("</script><!--<script><img src=x onerror=alert(1)>"); int f(int x) { return x * x; }"#;
const MAKEFILE: &str = "\
libmesh.so: $(addprefix CMakeFiles/mesh.dir/, lib/indexgenerator.o lib/stripifier.o lib/vfetchoptimizer.o app/main.o app/odd.o)
\tclang++ -shared $^ -o $@
CMakeFiles/mesh.dir/%.o: %.cpp
\tmkdir -p $(@D); clang++ -O2 -fPIC -gline-tables-only -c $< -o $@
";

#[test]
fn the_report_of_a_real_build_can_be_explored() {
    let place = Place::new();
    place.write("app/main.cpp", MAIN).write("app/odd.cpp", ODD).write("Makefile", MAKEFILE);
    place.run(
        "cp -rL $INPUTS/meshopt lib; PASSTAT_COLLECT=+origins,+hoisting,+stacks passtat run -q -- make -j6
         echo Module >passtat-out/cut-statistics.log
         passtat report -o report.html; passtat report --top 1 -o top.html; passtat report --by pass -o by.html
         passtat report --pass InstCombinePass -o pass.html; passtat report --function doubled -o function.html
         passtat report --by stack -o stack.html; passtat size -o size.html
         node $ROOT/tests/browser/report.js; node $ROOT/tests/browser/firefox.js report.html size.html",
    );
}

#[test]
fn a_large_build_is_whole_on_its_page_until_that_would_pass_10_mb() {
    let place = Place::new();
    place.run("passtat run -q -- clang -O2 -c $INPUTS/lua/ltable.c");
    let real = place.log("passtat-out");
    // Over 20,000 hotspots, and then over twice what a page holds.
    let some = 24_000 / real.hotspots.len();
    for index in 0..10 * some {
        let (mut log, mut text) = (real.clone(), Vec::new());
        let renamed =
            |name: &Text| Text::from(format!("{name}_of_a_name_as_long_as_in_cpp_{index}").into_bytes());
        (log.source, log.module.id) =
            (format!("/w/{}/{index}.c", index / 20).into_bytes().into(), renamed(&log.module.id));
        log.module.process = Some(log.module.id.clone());
        log.functions.iter_mut().for_each(|it| it.function = renamed(&it.function));
        log.hotspots.iter_mut().for_each(|it| it.function = renamed(&it.function));
        log.histograms.iter_mut().for_each(|it| it.function = it.function.as_ref().map(renamed));
        log.write(&mut text);
        place.write(format!("many/{index}-statistics.log"), &text);
        if index < some {
            place.write(format!("some/{index}-statistics.log"), &text);
        }
    }
    place.run("passtat report some -o some.html; passtat report many -o many.html; node $ROOT/tests/browser/large.js");
    place.run("node $ROOT/tests/browser/firefox.js many.html");
    assert!((7_000_000..10_000_000).contains(&place.read("many.html").len()));
}

#[test]
fn changes_lead_with_their_verdict_and_steps_add_up() {
    let place = Place::new();
    place.write("old.c", "int grows(int x) { return x; } int shrinks(int x) { return x / 7 + 1; }");
    place.write("new.c", "int grows(int x) { return x % 9 * x % 5; } int shrinks(int x) { return x; }");
    for (side, slower, faster) in [("old", 1, 2), ("new", 2, 1)] {
        let rows =
            (0..10).map(|n| format!("0,{slower}.0{n},1000,{n},slower\n0,{faster}.0{n},1000,{n},faster\n"));
        place.write(
            format!("{side}.csv"),
            format!("index,time,memory,iteration,project\n{}", String::from_iter(rows)),
        );
        place.run(&format!("cp {side}.c a.c; passtat run -q -o {side} -- clang -O2 -c a.c"));
    }
    made_up::build(&place, "steps", "/w", 700);
    made_up::store(&place, "gcc", &[], vec![made_up::watched("/w", "gcc", Some("a.c"), "a.o", [0, 30])]);
    place.exits(1, "passtat diff old new --budget 'instructions<=+0' -o diff.html");
    place.run(
        "passtat compare old.csv new.csv -o compare.html; passtat report steps -o steps.html; passtat report gcc -o gcc.html
         node $ROOT/tests/browser/changes.js; node $ROOT/tests/browser/firefox.js diff.html compare.html",
    );
    assert!(!place.read("steps.html").contains(made_up::SECRET));
}
