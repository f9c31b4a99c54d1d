//! A check passes only on evidence. The recordings are made up, so no compiler runs.

use std::fs;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::Value as Json;
use tempfile::TempDir;

use crate::common::{PASSTAT, command};
use crate::support::{Ran, assert_has};

const RUN: &str = "00000000000000aa";
const NO_GROWTH: &str = "diff old new --budget instructions<=+0";
const SAME_CODE: &str = "diff old new --same-code";

/// A log of one function with `size` calls, which is also its code. `keys` go on the first line.
pub fn log(source: &str, function: &str, size: u64, keys: &str) -> String {
    let sizes = format!("#InstructionsBefore:{size} #InstructionsAfter:{size}");
    let lines = [
        format!(
            "Module {source} format:1 id:ID directory:/SIDE/src run:{RUN} collect:opcodes,functions,fingerprints {keys} {sizes}"
        ),
        format!("Histogram {source} at:before #op.call:{size}"),
        format!("Histogram {source} at:after #op.call:{size}"),
        format!("Histogram {source} at:before function:{function} #op.call:{size}"),
        format!("Histogram {source} at:after function:{function} #op.call:{size}"),
        format!("Function {source} function:{function} {sizes}"),
        format!("Fingerprint {source} symbol:{function} kind:function local:0 hash:{size} uses:"),
        format!("Fingerprint {source} symbol:(module) kind:module local:0 hash:plain uses:"),
    ];
    with_length(&lines.join("\n"))
}

fn c(name: &str, size: u64) -> String {
    log(&format!("{name}.c"), name.rsplit('/').next().unwrap(), size, "")
}

/// Makes `#Lines` right.
fn with_length(text: &str) -> String {
    let mut lines: Vec<&str> = text.lines().collect();
    let Some(first) = lines.first() else { return String::new() };
    let first = format!("{} #Lines:{}", first.split(" #Lines:").next().unwrap(), lines.len());
    lines[0] = &first;
    lines.join("\n") + "\n"
}

/// A directory with recordings in it.
pub struct Recordings(pub TempDir);

impl Recordings {
    pub fn of(old: &[String], new: &[String]) -> Self {
        let this = Self(tempfile::tempdir().unwrap());
        for (side, logs) in [("old", old), ("new", new)] {
            fs::create_dir(this.0.path().join(side)).unwrap();
            for (index, log) in logs.iter().enumerate() {
                let text = log.replace("id:ID", &format!("id:{side}{index}")).replace("SIDE", side);
                this.write(&format!("{side}/{index}-statistics.log"), text);
            }
        }
        this
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) -> &Self {
        fs::write(self.0.path().join(name), text).unwrap();
        self
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// Gives a side a run file. `lines` lack their source.
    fn run(&self, side: &str, keys: &str, lines: &[&str]) -> &Self {
        let lines = lines.iter().map(|line| format!("\n{}", line.replacen(' ', " /x ", 1)));
        let text = format!("Run /x format:1 id:{RUN} {keys}{}", lines.collect::<String>());
        self.write(&format!("{side}/{RUN}.run"), with_length(&text))
    }

    pub fn attempt(&self, line: &str) -> Ran {
        let mut passtat = command(PASSTAT);
        passtat.args(line.split(' ')).current_dir(&self.0).env("GITHUB_STEP_SUMMARY", "summary");
        self.write("summary", "");
        Ran::of(&mut passtat)
    }

    #[track_caller]
    pub fn exits(&self, status: i32, line: &str) -> Ran {
        let ran = self.attempt(line);
        assert_eq!(ran.status, status, "{line}\n{}\n{}", ran.out, ran.err);
        if status == 2 && ["--budget", "--same-code", "--fail-above"].iter().any(|flag| line.contains(flag)) {
            let summary = self.read("summary");
            assert!(summary.contains("Can't tell") && !summary.contains("Every budget holds"), "{summary}");
        }
        ran
    }

    /// The statuses by default, with `--missing unchanged`, and with `--missing removed`.
    #[track_caller]
    fn check(&self, statuses: [i32; 3], line: &str) {
        self.exits(statuses[0], line);
        self.exits(statuses[1], &format!("{line} --missing unchanged"));
        self.exits(statuses[2], &format!("{line} --missing removed"));
    }

    fn json(&self, line: &str) -> Json {
        serde_json::from_str(&self.attempt(&format!("{line} --format json")).out).unwrap()
    }
}

#[test]
fn a_flawed_recording_never_passes() {
    let both = Recordings::of(&[c("a", 5)], &[c("a", 5)]);
    both.check([0; 3], NO_GROWTH);
    for side in ["old", "new"] {
        for keys in ["status:2 #Logs:1", "", "status:0 #Logs:2", "status:x"] {
            both.run(side, keys, &[]).check([2; 3], NO_GROWTH);
            both.check([2; 3], SAME_CODE);
        }
        both.run(side, "status:0 #Logs:1", &[]).check([0; 3], SAME_CODE);
    }
    for (from, to) in [
        ("Histogram a.c at:after", "Histogrem a.c at:after"),
        ("Function", "F"),
        ("function:a #op.call", "function:a #op.add"),
        ("Fingerprint", "F"),
    ] {
        let broken = c("a", 5).replace(from, to);
        assert_has(&Recordings::of(&[c("a", 5)], &[broken]).exits(2, NO_GROWTH).err, &["contradicts itself"]);
    }
}

#[test]
fn a_missing_file_needs_proof_or_an_assumption() {
    let both = Recordings::of(&[c("a", 5), c("lib/b", 50)], &[c("a", 20)]);
    both.check([2, 1, 0], NO_GROWTH);
    both.check([1, 1, 1], &format!("{NO_GROWTH} --each file"));
    both.check([0, 0, 0], "diff old new --budget instructions<=+15 --file a.c");
    both.check([0, 0, 0], "diff old new --budget instructions<=+15 --function a");
    both.check([2, 0, 0], &format!("{NO_GROWTH} --function b"));
    both.check([2, 0, 1], &format!("{SAME_CODE} --file b.c"));
    assert_has(&both.exits(0, "diff old new").out, &["In what both sides have", "from 5 to 20", "lib/b.c"]);
    let json = both.json("diff old new");
    assert_eq!(
        [&json["old_instructions"], &json["old_compared_instructions"], &json["missing"][0]["instructions"]],
        [55, 5, 50]
    );
    for (status, listings) in [
        (0, &["Listing directory:/new/src names:a.c,"][..]),
        (2, &["Listing directory:/new/src names:a.c,lib,"]),
        (0, &["Listing directory:/new/src names:a.c,lib,", "Listing directory:/new/src/lib names:c.c,"]),
        (2, &["Listing directory:/new/src names:a.c,lib,", "Listing directory:/new/src/lib names:b.c,"]),
    ] {
        both.run("new", "status:0", listings).exits(status, NO_GROWTH);
    }
    Recordings::of(&[c("a", 5), c("b", 50)], &[c("a", 56)]).check([1; 3], NO_GROWTH);
    Recordings::of(&[c("a", 5)], &[]).run("new", "status:0 #Logs:0", &[]).check([2, 0, 0], NO_GROWTH);
    Recordings::of(&[c("a", 5), c("b", 9)], &[c("a", 5), log("moved.c", "b", 9, "")])
        .check([0; 3], SAME_CODE);
    let namesake = Recordings::of(&[c("a", 5), c("x/b", 9)], &[c("a", 5), c("y/b", 9)]);
    namesake.run("new", "status:0", &["Listing directory:/new/src/x names:b.c,"]).check([2, 1, 0], NO_GROWTH);
}

#[test]
fn caches_leave_a_doubt_where_they_could_hide_a_change() {
    let both = Recordings::of(&[c("a", 5)], &[c("a", 5)]);
    both.run("new", "status:0", &["Gap cause:compiler-cache text:maybe"]).check([0; 3], NO_GROWTH);
    assert!(
        both.exits(0, "report new").err.is_empty() && both.exits(0, "diff old new").out.contains("maybe")
    );
    both.run("new", "status:0", &["Gap cause:compiler-cache text:hit #Compiles:1"])
        .check([2, 0, 0], NO_GROWTH);
    both.check([0; 3], &format!("{NO_GROWTH} --file a.c"));

    let grown = Recordings::of(&[c("a", 5)], &[c("a", 5), c("b", 9)]);
    grown.check([1; 3], NO_GROWTH);
    grown.run("old", "status:0", &["Listing directory:/old/src names:a.c,"]).check([1; 3], NO_GROWTH);
    grown.run("old", "status:0", &["Listing directory:/old/src names:a.c,b.c,"]).check([2, 2, 1], NO_GROWTH);
    grown.check([2, 2, 1], SAME_CODE);
    grown.check([1; 3], "diff old new --budget instructions<=10");
    assert_has(&grown.exits(0, "diff old new").out, &["from 5 to 5"]);
}

#[test]
fn both_halves_of_lto_are_needed() {
    let half = |name: &str, size, phase| log(&format!("{name}.c"), name, size, &format!("phase:{phase}"));
    let old = [
        half("a", 5, "prelink"),
        half("a", 5, "thinlto"),
        half("v", 10, "prelink"),
        half("v", 90, "thinlto"),
    ];
    let grown = [half("a", 20, "prelink"), half("a", 20, "thinlto"), half("v", 10, "prelink")];
    Recordings::of(&old, &grown).check([2, 1, 0], NO_GROWTH);
    Recordings::of(&old, &old[..3]).check([2, 0, 1], SAME_CODE);
    Recordings::of(&old[2..], &[half("v", 11, "prelink")]).check([2, 2, 0], NO_GROWTH);
    Recordings::of(&old[..3], &old).check([2, 2, 1], NO_GROWTH);
    Recordings::of(&old, &[c("a", 5), c("v", 90)]).check([0; 3], NO_GROWTH);
    let unlinked = Recordings::of(&old[..3], &old[..3]);
    unlinked.check([0; 3], NO_GROWTH);
    unlinked.run("new", "status:0", &["Gap cause:thinlto-cache text:cache"]).check([2, 0, 0], NO_GROWTH);

    let full = [half("a", 5, "prelink"), log("ld-temp.o", "a", 7, "phase:lto")];
    let merged = Recordings::of(&full, &full);
    merged.check([0; 3], NO_GROWTH);
    merged.check([2; 3], &format!("{NO_GROWTH} --file a.c"));
    merged.check([2; 3], &format!("{NO_GROWTH} --each file"));
    Recordings::of(&full, &full[..1]).check([2, 0, 0], NO_GROWTH);
    Recordings::of(&full, &[c("a", 5)]).check([0; 3], NO_GROWTH);
}

#[test]
fn crates_and_their_modules_are_missed_too() {
    let module = |name: &str, krate: &str, size, process: &str| {
        log(name, "f", size, &format!("host:rustc crate:{krate} process:{process}"))
    };
    let (lib, bin, dep) = (
        module("app.1-cgu.0", "app", 50, "l"),
        module("app.2-cgu.0", "app", 5, "b"),
        module("dep.1-cgu.0", "dep", 50, "d"),
    );
    for old in [[lib, bin.clone()], [dep, bin]] {
        let both = Recordings::of(&old, &[module("app.2-cgu.0", "app", 9, "b")]);
        both.run("new", "status:0 fresh-cargo:0", &[]).check([2, 1, 0], NO_GROWTH);
        both.run("new", "status:0 fresh-cargo:1", &[]).check([0; 3], NO_GROWTH);
    }
    let both = Recordings::of(
        &[module("x", "app", 5, "p"), module("y", "app", 50, "p")],
        &[module("x", "app", 9, "p")],
    );
    both.check([2, 1, 0], NO_GROWTH);
    both.run("new", "status:0", &[]).check([0; 3], NO_GROWTH);
    both.run("new", "status:0", &["Gap cause:incremental name:app text:reused"]).check([2, 1, 0], NO_GROWTH);
}

#[test]
fn two_outputs_of_one_source_stay_apart() {
    let outputs = |first: &str, second: &str| {
        [(first, 1), (second, 2)].map(|(output, size)| log("v.c", "f", size, output))
    };
    let named = outputs("output:fast/v.o", "output:slow/v.o");
    Recordings::of(&named, &named).check([0; 3], SAME_CODE);
    Recordings::of(&named, &outputs("output:slow/v.o", "output:fast/v.o")).check([1; 3], SAME_CODE);
    Recordings::of(&named, &named[..1]).check([2, 0, 1], SAME_CODE);
    Recordings::of(&named, &named[..1]).check([2, 0, 0], NO_GROWTH);
    let nameless = outputs("", "");
    Recordings::of(&nameless, &nameless).check([2; 3], SAME_CODE);
    Recordings::of(&nameless, &nameless).check([0; 3], NO_GROWTH);
    Recordings::of(&nameless, &nameless[..1]).check([2, 2, 0], NO_GROWTH);
    Recordings::of(
        &outputs("output:/tmp/1.o", "output:/tmp/2.o"),
        &outputs("output:/tmp/3.o", "output:/tmp/4.o"),
    )
    .exits(2, SAME_CODE);
}

#[test]
fn a_function_is_judged_with_every_files_sections_and_assembly() {
    let with = |size, module: &str| [c("main", 1), c("init", size).replace("hash:plain uses:", module)];
    let line = format!("{SAME_CODE} --function main");
    Recordings::of(&with(1, "hash:plain uses:"), &with(2, "hash:plain uses:")).exits(0, &line);
    Recordings::of(&with(1, "hash:section uses:init,"), &with(2, "hash:section uses:init,")).exits(1, &line);
    Recordings::of(&with(1, "hash:nop uses:"), &with(1, "hash:ret uses:")).exits(1, &line);
    Recordings::of(&[c("main", 1)], &with(1, "hash:plain uses:")).exits(0, &line);
    Recordings::of(&[c("main", 1)], &with(1, "hash:assembly uses:")).exits(1, &line);
}

#[test]
fn a_benchmark_needs_every_project_and_enough_samples() {
    let rows = |project: &str, seconds: u32, count| {
        (0..count).map(|n| format!("{seconds}.0{n},1000,{project}\n")).collect::<String>()
    };
    let both = Recordings::of(&[], &[]);
    let line = "compare old.csv new.csv --fail-above 50";
    both.write("old.csv", format!("time,memory,project\n{}{}", rows("kept", 1, 9), rows("lost", 1, 9)));
    for (statuses, new) in [
        ([2, 0, 0], rows("kept", 1, 9)),
        ([1; 3], rows("kept", 2, 9)),
        ([2; 3], rows("kept", 2, 1)),
        ([2; 3], rows("other", 1, 9)),
    ] {
        both.write("new.csv", format!("time,memory,project\n{new}")).check(statuses, line);
    }
    both.exits(0, "compare old.csv old.csv --fail-above 0");
}

#[test]
fn a_warning_is_part_of_each_result_and_shows_once() {
    let both = Recordings::of(&[c("a", 5)], &[c("a", 5)]);
    both.run("new", "status:3", &["Gap cause:unrecorded text:no%20plugin"]);
    for line in ["report new", "report new --by file", "histogram new", "explain new", "diff old new"] {
        for format in ["text", "markdown", "html", "json", "csv"] {
            let ran = both.exits(0, &format!("{line} --format {format}"));
            assert_has(if format == "csv" { &ran.err } else { &ran.out }, &["status 3", "no plugin"]);
        }
        assert_eq!(both.json(line)["warnings"].as_array().unwrap().len(), 2);
        let joined =
            command("sh").args(["-c", &format!("passtat {line} 2>&1")]).current_dir(&both.0).output();
        assert_eq!(String::from_utf8(joined.unwrap().stdout).unwrap().matches("no plugin").count(), 1);
    }
    assert_has(&both.read("summary"), &["no plugin"]);

    let runs = Recordings::of(&[], &[c("a", 5).replace(RUN, "first"), c("b", 5)]);
    assert_has(&runs.run("new", "status:0 appends:0", &[]).exits(0, "report new").err, &["2 runs"]);
    assert_eq!(runs.run("new", "status:0 appends:1", &[]).exits(0, "report new").err, "");
}

/// What can befall a file of a recording. `None` loses it.
fn harmed(text: &str, harm: u8, at: Index) -> Option<String> {
    let lines: Vec<&str> = text.lines().collect();
    let chosen = at.index(lines.len());
    let kind = lines[chosen].split(' ').next().unwrap();
    let keeping = |keep: &dyn Fn(usize) -> bool| {
        (0..lines.len())
            .filter(|&line| keep(line))
            .map(|line| format!("{}\n", lines[line]))
            .collect::<String>()
    };
    Some(match harm {
        0 => text[..at.index(text.len())].to_owned(),
        1 => keeping(&|line| line != chosen),
        2 => with_length(&keeping(&|line| line != chosen)),
        3 => with_length(&keeping(&|line| !lines[line].starts_with(kind))),
        4 => text.replace(lines[chosen], &format!("X{}", lines[chosen])),
        _ => return None,
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn losing_parts_never_turns_a_failure_into_a_pass(
        sizes in prop::collection::vec((1..60u64, 1..60u64, 0..3u8), 2..5),
        grown in any::<Index>(),
        harms in prop::collection::vec((any::<Index>(), 0..9u8, any::<Index>()), 1..4),
        side in prop::sample::select(&["old", "new", "new"][..]),
        has_run_files in any::<bool>(),
        check in prop::sample::select(&[NO_GROWTH, SAME_CODE, "diff old new --budget op.call<=+0% --each function", "diff old new --same-code --function GROWN", "diff old new --budget instructions<=+0 --file GROWN.c"][..]),
    ) {
        let grown = grown.index(sizes.len());
        let [old, new] = [0, 1].map(|growth| {
            let file = |(index, &(first, last, shape)): (usize, &(u64, u64, u8))| {
                let part = |size, keys| log(&format!("f{index}.c"), &format!("f{index}"), size, keys);
                let last = last + if index == grown { growth } else { 0 };
                match shape {
                    0 => vec![part(last, "")],
                    1 => vec![part(first, "output:a.o"), part(last, "output:b.o")],
                    _ => vec![part(first, "phase:prelink"), part(last, "phase:thinlto")],
                }
            };
            sizes.iter().enumerate().flat_map(file).collect::<Vec<_>>()
        });
        let (both, check) = (Recordings::of(&old, &new), check.replace("GROWN", &format!("f{grown}")));
        let mut files: Vec<String> = (0..old.len()).map(|index| format!("{side}/{index}-statistics.log")).collect();
        if has_run_files {
            let names: String = (0..sizes.len()).map(|index| format!("f{index}.c,")).collect();
            for side in ["old", "new"] {
                both.run(side, &format!("status:0 #Logs:{}", old.len()), &[&format!("Listing directory:/{side}/src names:{names}")]);
            }
            files.push(format!("{side}/{RUN}.run"));
        }
        both.exits(1, &check);
        for (file, harm, at) in harms.into_iter().take(files.len()) {
            let file = files.swap_remove(file.index(files.len()));
            match harmed(&both.read(&file), harm, at) {
                Some(text) => drop(both.write(&file, text)),
                None => fs::remove_file(both.0.path().join(file)).unwrap(),
            }
        }
        let ran = both.attempt(&check);
        prop_assert!([1, 2].contains(&ran.status), "{}\n{}", ran.out, ran.err);
    }
}
