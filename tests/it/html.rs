//! The pages, in headless Chromium.

use serde_json::json;

use crate::made_up;
use crate::support::*;

/// Loads a page with `script` added, and returns what that gives to `report`.
pub fn in_browser(place: &Place, page: &str, script: &str) -> serde_json::Value {
    let harness = format!(
        "<script>addEventListener('load', () => {{ const all = (selector) => [...document.querySelectorAll(selector)];
         const report = (value) => document.body.replaceChildren('RESULT' + encodeURIComponent(JSON.stringify(value)) + 'END'); {script} }})</script></body>"
    );
    place.write("driven.html", place.read(page).replace("</body>", &harness));
    // Chromium's sandbox can't start as root or in a container, and the page is our own.
    let dom = place.run(
        "chromium --headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-background-networking \
         --disable-component-update --disable-sync --user-data-dir=profile --window-size=1200,900 --dump-dom file://$PWD/driven.html",
    );
    let encoded = dom.out.rsplit("RESULT").next().unwrap().split("END").next().unwrap();
    let text: passtat::format::Text =
        serde_json::from_value(encoded.into()).unwrap_or_else(|_| panic!("{}", dom.err));
    serde_json::from_slice(text.as_bytes()).unwrap()
}

#[test]
fn the_report_sorts_filters_and_opens_a_function() {
    let place = Place::new();
    place.write(
        "odd.c",
        r#"int f(int x) __asm__("</script><img src=x onerror=alert(1)>"); int f(int x) { return x * x; }"#,
    );
    place.run("PASSTAT_COLLECT=all passtat run -- clang -O2 -gline-tables-only -c odd.c $INPUTS/lua/ltable.c; passtat report -o report.html");
    let seen = in_browser(&place, "report.html", "
        const first = (id) => all(`#${id} tbody td`)[0].textContent;
        const filter = (text) => { const box = all('#functions input')[0]; box.value = text; box.oninput(); };
        const seen = { slowest: first('passes'), boxes: all('.treemap div').length, heat: all('.heat td[title]').length, sections: all('section').map((s) => s.id) };
        all('#passes th button')[0].click(); seen.alphabetical = first('passes');
        filter('onerror'); seen.odd = first('functions'); seen.images = all('img').length;
        filter('luaH_resize'); all('#functions .link')[0].click();
        seen.opened = all('dialog[open] h2')[0].textContent; seen.itsPasses = all('dialog tbody tr').length;
        const paper = () => getComputedStyle(document.body).backgroundColor;
        seen.papers = [paper(), (all('#theme')[0].click(), paper())];
        report(seen);");
    assert_eq!(seen["slowest"], place.json("passtat report")["passes"][0]["name"]);
    assert_eq!(seen["alphabetical"], "(pass-manager)");
    assert_eq!((&seen["odd"], &seen["images"]), (&"</script><img src=x onerror=alert(1)>".into(), &0.into()));
    assert!(
        seen["opened"].as_str().unwrap().starts_with("luaH_resize") && seen["itsPasses"].as_u64() > Some(0)
    );
    assert!(seen["boxes"].as_u64() > Some(50) && seen["heat"].as_u64() > Some(100));
    assert_ne!(seen["papers"][0], seen["papers"][1]);
    assert_has(&seen["sections"].to_string(), &["opcodes", "inlined", "origins", "hoisting"]);
}

#[test]
fn the_treemaps_of_steps_add_up_to_the_headline() {
    let place = Place::new();
    made_up::build(&place, "out", "/w", 700);
    made_up::store(&place, "gcc", &[], vec![made_up::watched("/w", "gcc", Some("a.c"), "a.o", [0, 30])]);
    place.run("passtat report out -o out.html; passtat report gcc -o gcc.html");
    let script = "
        const total = (view) => [view.name, view.nodes.reduce((sum, node) => sum + node.value, 0) / 1e6];
        const titles = (button) => (button.onclick(), all('.treemap div').map((box) => box.title));
        report({ totals: Object.fromEntries(data.charts.treemap.map(total)), boxes: all('#treemap button').flatMap(titles),
                 steps: all('#steps td').map((cell) => cell.textContent) });";
    let seen = in_browser(&place, "out.html", script);
    assert_eq!(place.json("passtat report out")["cpu_time_ns"], 3000 * made_up::MS);
    // make and ld are beside the compilers' time.
    assert_eq!(seen["totals"], json!({"by pass": 3000, "by file": 3000, "by header": 3000, "by step": 3120}));
    assert_has(
        &seen["boxes"].to_string(),
        &[
            "front end: 2.85 s",
            "parsing: 2.22 s",
            "elsewhere: 150 ms",
            "big.h: 2.10 s",
            "b.o: 1.00 s",
            "other programs: 120 ms",
        ],
    );
    assert_has(&seen["steps"].to_string(), &["64.0 MiB"]);
    assert!(!place.read("out.html").contains(made_up::SECRET));
    assert_eq!(in_browser(&place, "gcc.html", script)["totals"], json!({"by step": 30}));
}
