//! `bench` and `compare`.

use crate::made_up;
use crate::support::*;

const CONFIGS: &str = "[[config]]\nname = 'O0'\ncc = 'clang-22'\nenv = { CFLAGS = '-O0' }\n[[config]]\nname = 'O2'\ncc = 'clang-22'\nenv = { CFLAGS = '-O2' }\n";

fn rows(place: &Place, file: &str) -> Vec<Vec<String>> {
    place.read(file).lines().skip(1).map(|line| line.split(',').map(str::to_owned).collect()).collect()
}

#[test]
fn builds_are_interleaved_measured_and_compared() {
    let place = Place::new();
    place.write("suite/app/a.cpp", cases::forced_unroll(100)).write("suite/suite.toml", format!(
        "[[project]]\nname = 'hungry'\nbuild = 'dd if=/dev/zero of=/dev/null bs=300M count=1'\n\
         [[project]]\nname = 'app'\ndir = 'app'\nprepare = 'echo $CFLAGS >>order'\nbuild = '$CXX $CFLAGS -c a.cpp'\nsize = 'tiny'\n\
         [[project]]\nname = 'off'\nbuild = 'false'\nenabled = false\n[[project]]\nname = 'vast'\nbuild = 'false'\nsize = 'huge'\n{CONFIGS}"
    ));
    let ran = place.run("passtat bench suite/suite.toml -i 2 --max-size big -o out");
    assert_has(&ran.err, &["skipping off: it is disabled", "skipping vast", "s left"]);
    assert_eq!(place.read("suite/app/order"), "-O0\n-O2\n-O2\n-O0\n-O0\n-O2\n");
    assert!(place.read("out/O2.csv").starts_with("index,time,memory,iteration,project\n"));
    let rows = rows(&place, "out/O2.csv");
    assert_eq!(
        rows.iter().map(|row| format!("{} {} {}", row[0], row[3], row[4])).collect::<Vec<_>>(),
        ["0 0 hungry", "1 0 app", "2 1 hungry", "3 1 app"]
    );
    let megabytes = |row: usize| rows[row][2].parse::<u64>().unwrap() >> 20;
    assert!(megabytes(0) >= 300 && megabytes(1) < 300);

    let comparison = place.json("passtat compare out/O0.csv out/O2.csv");
    assert_eq!(comparison["projects"][0]["verdict"], "too_few_samples");
    assert_eq!(row(&comparison["passes"], "name", "InstCombinePass")["old_median"].as_f64(), Some(0.0));
    assert!(row(&comparison["parts"], "part", "parsing")["new_median"].as_f64() > Some(0.0));
    assert_has(
        &place.exits(2, "passtat bench suite/suite.toml --projects app -o out").err,
        &["earlier results"],
    );
}

#[test]
fn a_failure_or_an_interrupt_loses_no_finished_build() {
    let place = Place::new();
    let suite = |third: &str| {
        format!(
            "[[project]]\nname = 'p'\nbuild = 'echo >>runs; [ $(wc -l <runs) != 3 ] || {{ {third}; }}'\n[[config]]\nname = 'c'\n"
        )
    };
    let ran = place
        .write("a.toml", suite("echo the reason; exit 1"))
        .exits(1, "passtat bench a.toml -i 3 -o failed");
    assert_has(&ran.err, &["the reason", "1 build failed"]);
    assert_eq!(rows(&place, "failed/c.csv").iter().map(|row| &row[3]).collect::<Vec<_>>(), ["0", "2"]);
    place
        .write("a.toml", suite("kill -TERM $PPID; sleep 60"))
        .exits(130, "rm runs; passtat bench a.toml -i 3 -o stopped");
    let saved = ["stopped/c.csv", "stopped/c/p/cpu_time.csv"].map(|file| rows(&place, file).len());
    assert_eq!((saved, place.files("stopped").len()), ([1, 1], 2));
}

#[test]
fn a_mistake_in_the_suite_stops_it_before_any_build() {
    let place = Place::new();
    let project = "[[project]]\nname = 'p'\nbuild = 'touch built'\n";
    let corpus = "[[project]]\nname = 'c'\n";
    for (text, options, cause) in [
        (format!("{project}biuld = 'x'\n{CONFIGS}"), "", "line 4: unknown field `biuld`"),
        (format!("{project}size = 'large'\n{CONFIGS}"), "", "large"),
        (format!("{project}{CONFIGS}"), "--projects q", "no project matches"),
        (format!("{project}{CONFIGS}[[config]]\nname = 'x'\ncc = 'clang-99'"), "", "clang-99"),
        (format!("{project}[[config]]\nname = '../x'"), "", "slash"),
        (format!("{project}files = '*'\n{CONFIGS}"), "", "either `build` or `files`"),
        (format!("{project}{CONFIGS}passes = 'dce'"), "", "can't reach the `build` of p"),
        (format!("{project}{corpus}files = '*.ll'\n{CONFIGS}"), "", "matches *.ll"),
        (format!("{corpus}files = '*'\n{CONFIGS}plugins = ['x.so']"), "", "no plugin"),
    ] {
        assert_has(
            &place.write("a.toml", text).exits(2, &format!("passtat bench a.toml {options} -o out")).err,
            &[cause],
        );
        assert!(!place.path("built").exists());
    }
}

/// As SATest writes them, with `<slow>` at a factor of the others' time.
fn measurements(projects: &[&str], factor: f64) -> String {
    let row = |(index, project): (usize, &&str)| {
        let seconds = (10.0 + (index % 10) as f64 / 100.0) * if *project == "<slow>" { factor } else { 1.0 };
        format!("{index},{seconds},1000000,{},{project}\n", index % 10)
    };
    ",time,memory,iteration,project\n".to_owned()
        + &projects.iter().flat_map(|project| [project; 10]).enumerate().map(row).collect::<String>()
}

#[test]
fn only_a_significant_change_above_the_limit_fails() {
    let place = Place::new();
    place
        .write("old.csv", measurements(&["<slow>", "steady", "gone"], 1.0))
        .write("new.csv", measurements(&["<slow>", "steady"], 1.21));
    let ran = place.exits(
        1,
        "GITHUB_STEP_SUMMARY=summary passtat compare old.csv new.csv --fail-above 20 --plot plot.svg",
    );
    assert_has(
        &ran.out,
        &["+21.0%", " ~ ", "Geometric mean: time +10.0%", "not compared: gone", "more than 20%: <slow> time"],
    );
    assert_has(&place.read("plot.svg"), &["&lt;slow&gt;"]);
    assert_has(&place.read("summary"), &["| &lt;slow&gt; | time |"]);
    place.run("passtat compare old.csv new.csv --fail-above 22 --missing removed --plot plot.png -o page.html; passtat compare new.csv old.csv --fail-above 0");
    assert!(std::fs::read(place.path("plot.png")).unwrap().starts_with(b"\x89PNG"));
    assert_has(&place.read("page.html"), &["u003csvg"]);

    let saved = place
        .read("new.csv")
        .replace(',', ";")
        .replace('.', ",")
        .replace("time", "Time ")
        .replace('\n', "\r\n");
    place.write("saved/new.csv", format!("\u{feff}Results\r\n;;;;\r\n{saved}"));
    assert_eq!(
        place.json("passtat compare old.csv saved/new.csv"),
        place.json("passtat compare old.csv new.csv")
    );
    place.write("bad.csv", "project,memory,time\na,1,2\na,1,fast\n");
    assert_has(&place.exits(2, "passtat compare old.csv bad.csv").err, &["line 3, column time", "fast"]);
}

#[test]
fn the_front_end_and_the_steps_are_judged() {
    let place = Place::new();
    for (side, header) in [("old", 100), ("new", 700), ("bare", 0)] {
        place.write(format!("{side}.csv"), measurements(&["app"], 1.0));
        for iteration in (0..10).filter(|_| header > 0) {
            made_up::build(&place, &format!("{side}/app/{iteration}"), "/w", header + 2 * iteration);
        }
    }
    let parts = &place.json("passtat compare old.csv new.csv --fail-above 0")["parts"];
    let verdicts = ["all steps", "front end", "parsing", "instantiation"]
        .map(|part| &row(parts, "part", part)["verdict"]);
    assert_eq!(verdicts, ["changed", "changed", "changed", "unchanged"]);
    assert!((row(parts, "part", "front end")["new_median"].as_f64().unwrap() - 2.877).abs() < 1e-9);
    assert!(place.json("passtat compare bare.csv new.csv")["parts"].is_null());
}

#[test]
fn pipelines_over_a_corpus_give_exact_ratios_by_file_and_by_pass() {
    let place = Place::new();
    let ir = |dead: &str| {
        format!(
            "source_filename = \"same.c\"\ndefine i32 @f(i32 %a) {{\n{dead}%b = add i32 %a, 0\nret i32 %b\n}}\n"
        )
    };
    place
        .write("it's [a]/c/one.ll", ir(""))
        .write("it's [a]/c/d/$two.ll", ir("%x = mul i32 %a, 3\n%y = mul i32 %a, 5\n"));
    place.write("it's [a]/c/s.c", "int f(void) { return N; }");
    let configs = ["verify", "dce", "instsimplify"]
        .map(|it| format!("[[config]]\nname = '{it}'\ncc = 'opt-22'\npasses = '{it}'\n"));
    place.write(
        "it's [a]/suite.toml",
        format!("[[project]]\nname = 'p'\nfiles = 'c/**/*'\nflags = ['-DN=1']\n{}", configs.concat()),
    );
    place.run("PASSTAT_COLLECT=+types passtat bench it*/suite.toml -i 2 -o out; grep -rq ^Typed out/dce/p/1");
    let line = "passtat compare out/verify.csv out/dce.csv out/instsimplify.csv";
    let json = place.json(line);
    let files = Vec::from_iter(json["files"].as_array().unwrap().iter().map(|row| {
        assert!(row["new_cpu_time_ns"].as_u64() > row["new_pass_cpu_time_ns"].as_u64());
        format!("{} {} {}", row["file"].as_str().unwrap(), row["old_instructions"], row["new_instructions"])
    }));
    assert_eq!(
        files,
        ["c/d/$two.ll 4 2", "c/d/$two.ll 4 1", "c/one.ll 2 2", "c/one.ll 2 1", "c/s.c 1 1", "c/s.c 1 1"]
    );
    let mean = row(&json["configs"], "config", "instsimplify")["instructions_ratio"].as_f64().unwrap();
    assert!((mean - 0.5).abs() < 1e-9, "{mean}");
    assert_eq!(row(&json["passes"], "name", "InstSimplifyPass")["new_delta"], -4);
    assert_eq!(json["cpu_times"][1]["new_samples"], 2);
    assert!(json["enough_samples"].as_u64() >= Some(5));
    place.run(&format!("{line} --plot plot.svg"));
    assert_has(&place.read("plot.svg"), &["IR instructions of each file", "Processor time", "instsimplify"]);

    place.run("passtat run -q -o out/extra -- opt -passes=dce -disable-output it*/c/one.ll; passtat export out -o tables");
    let sql = "SELECT count(DISTINCT (config, iteration, corpus_file)) AS builds, \
               count(*) FILTER (config = 'dce' AND iteration = '1' AND corpus_file = 'c/one.ll') AS one FROM module";
    assert_eq!(crate::export::query(&place, "tables", sql), serde_json::json!([{"builds": 19, "one": 1}]));

    let ran = place.run(&format!("rm -r out/dce/p/*/files/c/one.ll; {line} --format json"));
    assert_has(&ran.err, &["not every configuration has 1 file, such as c/one.ll"]);
    assert!(!ran.out.contains("\"file\": \"c/one.ll") && ran.out.contains("$two.ll"));
}

#[test]
fn the_headline_goes_by_processor_time_where_both_sides_have_it() {
    let place = Place::new();
    for (side, wall, cpu) in [("old", 1.0, 2.0), ("new", 3.0, 1.0)] {
        let lines = |line: &dyn Fn(f64) -> String| String::from_iter((0..8).map(|n| line(n.into())));
        let builds = lines(&|n| format!("{n},{},9,{n},p\n", wall + n / 1e3));
        place.write(format!("{side}.csv"), format!("index,time,memory,iteration,project\n{builds}"));
        let times = lines(&|n| format!("{n},{}\n", cpu + n / 1e6));
        place.write(format!("{side}/p/cpu_time.csv"), format!("iteration,cpu_time\n{times}"));
    }
    let page = "passtat compare old.csv new.csv --format html";
    assert_has(&place.run(page).out, &["worse: p time +199", "Better: p processor time -50.0%"]);
    assert!(!place.run(&format!("rm -r old; {page}")).out.contains("Better"));
}
