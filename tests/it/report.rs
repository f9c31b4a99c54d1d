//! `report`, `histogram` and `trace` on logs whose figures are known, and on bad ones.

use crate::support::*;

/// A log with a `Module` line made for these lines, which lack their source.
pub fn log(source: &str, module: &str, lines: &[&str]) -> String {
    let collect = "collect:passes,opcodes,functions,backend";
    let first =
        format!("Module {source} format:1 directory:/src {collect} {module} #Lines:{}\n", lines.len() + 1);
    first + &lines.iter().map(|line| line.replacen(' ', &format!(" {source} "), 1) + "\n").collect::<String>()
}

fn small(source: &str, id: u32, symbol: &str) -> String {
    let module = format!(
        "id:{id} pid:{id} #InstructionsBefore:9 #InstructionsAfter:4 Time[ns]:700 BackendTime[ns]:300 ProcessTime[ns]:1500"
    );
    log(
        source,
        &module,
        &[
            "Pass name:GVNPass stage:optimizer #Runs:2 #Delta:-8 #op.load:-8 Time[ns]:500",
            "Pass name:InlinerPass stage:optimizer #Runs:1 #Delta:3 #op.load:3 Time[ns]:200",
            "Pass name:Greedy%20Register%20Allocator stage:backend #Samples:2 Time[ns]:300",
            "Histogram at:before #op.load:9",
            "Histogram at:after #op.load:4",
            &format!("Histogram at:before function:{symbol} #op.load:9"),
            &format!("Histogram at:after function:{symbol} #op.load:4"),
            &format!("Function function:{symbol} #InstructionsBefore:9 #InstructionsAfter:4 Time[ns]:600"),
            &format!("Hotspot name:GVNPass stage:optimizer function:{symbol} #Runs:2 #Delta:-8 Time[ns]:450"),
        ],
    )
}

fn build() -> Place {
    let place = Place::new();
    place.write("one/a-statistics.log", small("a/util.c", 1, "_Z5twiceIiET_S0_"));
    place.write("one/b-statistics.log", small("b/util.c", 2, "_Z5twiceIdET_S0_"));
    place.write("two/c-statistics.log", small("main.c", 3, "main"));
    place.write("two/copy-statistics.log", small("a/util.c", 1, "_Z5twiceIiET_S0_"));
    place
}

#[test]
fn shards_add_up_with_copies_once_and_templates_folded() {
    let place = build();
    let report = place.json("passtat report one two");
    assert_eq!([&report["modules"], &report["time_ns"], &report["outside_time_ns"]], [3, 4500, 1500]);
    assert_eq!([&report["passes"][0]["time_ns"], &report["passes"][0]["runs"]], [1500, 6]);
    assert_eq!(row(&report["functions"], "function", "twice<>")["copies"], 2);
    assert_eq!(row(&report["hotspots"], "function", "twice<>")["time_ns"], 900);
    assert_eq!(row(&report["files"], "file", "b/util.c")["time_ns"], 1500);
    assert_eq!(row(&report["growth"], "name", "InlinerPass")["delta"], 9);
    assert_has(
        &place.run("passtat report one two --format csv").out,
        &["name,stage,kind,time_ns", "GVNPass,optimizer,pass,1500,1500,0.3333333333333333,6,"],
    );
    assert_has(
        &place.run("passtat report one two --format markdown").out,
        &["| GVNPass | optimizer | 1.50 µs | 33.3% | 6 |"],
    );
    assert_has(&place.run("passtat report one two").out, &["~900 ns", "fewer than 10 samples"]);
}

#[test]
fn threads_that_overlap_count_once_against_their_process() {
    let place = Place::new();
    for (id, source, start) in [(1, "app.0-cgu.0", 1000), (2, "app.0-cgu.1", 1100), (3, "dep.0-cgu.0", 2000)]
    {
        let module = format!("id:{id} host:rustc process:p start:{start} Time[ns]:200 ProcessTime[ns]:3000");
        place.write(format!("out/{id}-statistics.log"), log(source, &module, &[]));
    }
    assert_eq!(row(&place.json("passtat report out")["files"], "file", "app")["outside_time_ns"], 2500);
}

#[test]
fn filters_narrow_and_a_miss_lists_the_nearest() {
    let place = build();
    assert_eq!(place.json("passtat report one two --pass gvn --file util.c")["passes"][0]["time_ns"], 1000);
    assert_eq!(
        place.json("passtat report one two --function 'twice<int>'")["files"].as_array().unwrap().len(),
        1
    );
    for (filter, nearest) in
        [("--pass GNV", "GVNPass"), ("--function mian", "main"), ("--file utl.c", "a/util.c")]
    {
        assert_has(&place.exits(2, &format!("passtat report one two {filter}")).err, &["nearest", nearest]);
    }
    assert_has(&place.exits(2, "passtat histogram one --opcode lod").err, &["load"]);
}

#[test]
fn text_fits_its_width_and_a_closed_pipe_is_no_error() {
    let place = Place::new();
    for id in 0..3000 {
        place.write(
            format!("out/{id}-statistics.log"),
            small(&format!("{}{id}.c", "長".repeat(60)), id, &format!("f{}{id}", "x".repeat(200))),
        );
    }
    let text = place.run("COLUMNS=60 passtat report out").out;
    assert!(
        text.lines().all(|line| line.chars().map(|c| if c == '長' { 2 } else { 1 }).sum::<usize>() <= 60),
        "{text}"
    );
    assert!(text.lines().count() < 45);
    for format in ["text", "csv", "json"] {
        assert_eq!(
            place.run(&format!("passtat report out --by file --top 0 --format {format} | head -1")).err,
            ""
        );
    }
    let on_a_terminal = |setting| {
        place.run(&format!("TERM=xterm {setting} script -qec 'passtat report out' /dev/null </dev/null")).out
    };
    assert!(on_a_terminal("").contains("\x1b[1m") && !on_a_terminal("NO_COLOR=1").contains("\x1b[1m"));
}

#[test]
fn bad_logs_are_named_and_left_out() {
    let place = Place::new();
    let good = small("a.c", 1, "f");
    let other = small("b.c", 2, "f");
    place.write("out/good-statistics.log", format!("\u{feff}{}\r\n\r\n", good.replace('\n', "\r\n")));
    let bad = [
        ("foreign", "configure: error\n".to_owned(), "not a passtat log"),
        ("empty", String::new(), "empty"),
        ("mid-line", other[..other.len() - 2].to_owned(), "cut off"),
        ("line-end", other.lines().take(3).map(|line| format!("{line}\n")).collect(), "cut off after 3"),
        ("newer", other.replace("format:1", "format:2"), "upgrade"),
        ("endless", format!("Module {}", "x".repeat(20 << 20)), "limit of 16 MiB"),
        ("huge", other.replace("#Runs:2", "#Runs:99999999999999999999"), "line 2"),
    ];
    for (name, text, _) in &bad {
        place.write(format!("out/{name}-statistics.log"), text);
    }
    let ran = place.run("passtat report out");
    assert_has(&ran.out, &["1 module took 1.50 µs"]);
    for (name, _, cause) in bad {
        assert_has(
            ran.err.lines().find(|line| line.contains(&format!("{name}-statistics"))).unwrap(),
            &[cause],
        );
    }
    assert_has(&place.exits(2, "mkdir none; passtat report none").err, &["passtat run"]);
}

#[test]
fn sums_near_the_limit_do_not_wrap() {
    let place = Place::new();
    for id in 1..=2 {
        place.write(
            format!("out/{id}-statistics.log"),
            small("a.c", id, "f").replace("Time[ns]:500", &format!("Time[ns]:{}", u64::MAX)),
        );
    }
    for format in ["csv", "json"] {
        assert_has(
            &place.run(&format!("passtat report out --format {format}")).out,
            &["36893488147419103230"],
        );
    }
}

#[test]
fn names_stay_text() {
    let place = Place::new();
    place.write("out/statistics.log", small("a.c", 1, "=cmd|%1B[31m</script><img%20src=x>[a](b)%C2%9B"));
    let output = |format| place.run(&format!("passtat report out --by function --format {format}")).out;
    for format in ["text", "markdown", "csv", "json", "html"] {
        assert!(!output(format).contains(['\x1b', '\u{9b}']), "{format}");
    }
    assert_has(&output("csv"), &["\n'=cmd"]);
    assert_has(&output("markdown"), &["=cmd\\|", "&lt;img src=x&gt;\\[a\\](b)"]);
    assert!(!output("html").contains("<img"));
}

#[test]
fn lto_counts_each_file_once() {
    for mode in ["thin", "full"] {
        let place = Place::new();
        place.write("a/util.c", "int sink(int); int left(int x) { return sink(x) * 3; }");
        place.write("b/util.c", "int left(int); volatile int v; int sink(int x) { return v; } int main(int n, char **a) { return left(n); }");
        place.run(&format!(
            "passtat run -- sh -c 'for d in a b; do (cd $d; clang -O2 -flto={mode} -c util.c); done; clang -O2 -flto={mode} -fuse-ld=lld */util.o'"
        ));
        let logs = place.logs("passtat-out");
        let (compiles, links): (Vec<_>, Vec<_>) =
            logs.iter().map(|log| &log.module).partition(|module| module.host == "clang");
        let before: u64 = compiles.iter().map(|module| module.instructions_before).sum();
        let after: u64 =
            links.iter().map(|module| module.instructions_after - module.imported_after.unwrap_or(0)).sum();
        let report = place.json("passtat report");
        assert_eq!([&report["instructions_before"], &report["instructions_after"]], [before, after]);
        assert_eq!(report["optimizer_time_ns"], logs.iter().map(|log| log.module.time_ns).sum::<u64>());
        assert_eq!(row(&report["files"], "file", "a/util.c")["modules"], if mode == "thin" { 2 } else { 1 });
        let opcodes = place.json("passtat histogram");
        let total = |key: &str| {
            opcodes["opcodes"].as_array().unwrap().iter().map(|row| row[key].as_u64().unwrap()).sum::<u64>()
        };
        assert_eq!([total("count_before"), total("count_after")], [before, after]);
    }
}

#[test]
fn a_trace_nests_passes_in_their_parents() {
    let place = Place::new();
    place.run("PASSTAT_COLLECT=+timeline passtat run -- clang -O2 -c $INPUTS/lua/l{zio,mem}.c; passtat trace -o trace.json");
    let trace: serde_json::Value = serde_json::from_str(&place.read("trace.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap();
    let nanoseconds =
        |event: &serde_json::Value, key: &str| (event[key].as_f64().unwrap() * 1000.0).round() as u64;
    for log in place.logs("passtat-out") {
        let name = format!("{} (compile)", log.source.to_string().rsplit('/').next().unwrap());
        let track = &events.iter().find(|event| event["args"]["name"] == name.as_str()).unwrap()["pid"];
        let of_kind = |kind: &'static str| {
            events.iter().filter(move |event| event["pid"] == *track && event["ph"] == kind)
        };
        let (mut ends, mut deepest) = (Vec::new(), 0);
        for slice in of_kind("X") {
            let start = nanoseconds(slice, "ts");
            ends.retain(|&end| end > start);
            let end = start + nanoseconds(slice, "dur");
            assert!(ends.last().is_none_or(|&parent| end <= parent));
            ends.push(end);
            deepest = deepest.max(ends.len());
        }
        assert!(deepest >= 5);
        assert_eq!(of_kind("X").count(), log.spans.len() + 2);
        assert_eq!(of_kind("C").next_back().unwrap()["args"]["instructions"], log.module.instructions_after);
    }
}
