//! The log format: what is written reads back, and what a release wrote stays readable.

use std::fs;

use passtat::format::*;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::support::*;

fn text() -> impl Strategy<Value = Text<'static>> {
    prop_oneof![vec(any::<u8>(), 1..12), "[ :%,\u{85}\u{2003}é\\r\\na-c]{1,8}".prop_map(String::into_bytes)]
        .prop_map(Text::from)
}

fn opcodes<T: Arbitrary>() -> impl Strategy<Value = Opcodes<'static, T>> {
    vec(("[a-z_]{1,8}".prop_map(|name| Text::from(name.into_bytes())), any::<T>()), 0..4)
        .prop_map(Opcodes::from_iter)
}

prop_compose! {
    fn log()(
        names in vec(text(), 5), maybe in option::of(text()), uses in vec(text(), 0..3), numbers in any::<[u64; 3]>(),
        delta in any::<Option<i64>>(), changes in opcodes::<i64>(), counts in opcodes::<u64>(), copies in 0..3usize,
    ) -> Log<'static> {
        let mut log = Log::default();
        (log.source, log.module.id, log.module.directory) = (names[0].clone(), names[1].clone(), names[2].clone());
        (log.module.run, log.module.time_ns, log.module.format) = (maybe.clone(), numbers[0], VERSION.into());
        let (mut pass, mut histogram, mut function, mut hotspot, mut fingerprint) =
            <(Pass, Histogram, Function, Hotspot, Fingerprint)>::default();
        (pass.name, pass.delta, pass.opcodes, pass.time_ns) = (names[3].clone(), delta, changes.clone(), numbers[1]);
        (histogram.function, histogram.opcodes, histogram.sizes) = (maybe.clone(), counts, changes.clone());
        (function.function, function.was, function.instructions_after) = (names[4].clone(), maybe, numbers[2]);
        (hotspot.name, hotspot.function, hotspot.stage, hotspot.opcodes) = (names[3].clone(), names[4].clone(), Stage::Backend, changes);
        (fingerprint.symbol, fingerprint.hash, fingerprint.uses) = (names[4].clone(), names[1].clone(), uses);
        (log.passes, log.histograms, log.functions) = (vec![pass; copies], vec![histogram], vec![function]);
        (log.hotspots, log.fingerprints, log.module.lines) = (vec![hotspot], vec![fingerprint], 5 + copies as u64);
        log
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_log_reads_back_and_splits_on_spaces_and_colons(log in log()) {
        let mut bytes = Vec::new();
        log.write(&mut bytes);
        prop_assert_eq!(&Log::parse(&bytes).unwrap(), &log);
        for line in std::str::from_utf8(&bytes).unwrap().lines() {
            prop_assert!(line.split_whitespace().eq(line.split(' ')));
            prop_assert!(line.split(' ').skip(2).all(|word| word.split(':').count() == 2));
        }
        prop_assert_eq!(serde_json::from_str::<Log>(&serde_json::to_string(&log).unwrap()).unwrap(), log);
    }

    #[test]
    fn every_cut_is_noticed(log in log(), cut in any::<prop::sample::Index>()) {
        let mut bytes = Vec::new();
        log.write(&mut bytes);
        prop_assert!(Log::parse(&bytes[..cut.index(bytes.len())]).is_err());
    }
}

#[test]
fn unknown_kinds_and_keys_are_skipped() {
    let log = Log::parse(b"Module a.c format:1 id:1 collect:passes,future new:x #Lines:3\nFuture a.c ?\nPass a.c name:P #New:1\n").unwrap();
    assert_eq!(log.passes[0].name, "P");
    assert!(log.module.collect.iter().eq([Statistic::Passes]));
}

#[test]
fn an_opcode_is_decoded_as_it_is_encoded() {
    let file = b"Histogram a.c at:snapshot #Blocks:1 #op.a%20b:6\n";
    let (snapshot, mut written) = (Snapshot::parse(file).unwrap(), Vec::new());
    assert_eq!(snapshot.histograms[0].opcodes.get("a b"), 6);
    snapshot.write(&mut written);
    assert_eq!(written, file);
}

#[test]
fn an_unknown_word_costs_its_line_and_a_bad_number_the_log() {
    let file = "Module a.c format:1 id:1 phase:later #Lines:4\nPass a.c name:New stage:later\nPass a.c name:Old\n\
                Function a.c function:f body:later\n";
    let log = Log::parse(file.as_bytes()).unwrap();
    assert_eq!((log.unknown_lines, log.passes.len(), log.functions.len()), (3, 1, 0));
    assert!(Log::parse(file.replace("stage:", "#Runs:").as_bytes()).is_err());
    let ran = Place::new().write("statistics.log", file).run("passtat report . --by pass");
    assert_has(&ran.out, &["Old"]);
    assert_has(&ran.err, &["left out 3 of the lines", "upgrade"]);
}

#[test]
fn files_of_format_1_open_whole() {
    let fixtures = format!("{ROOT}/tests/fixtures/format-1");
    let read = |name: &str| fs::read(format!("{fixtures}/{name}")).unwrap();
    let (log, snapshot, progress) =
        (read("all-statistics.log"), read("mid-histogram-0.log"), read("killed.progress"));
    let mut written = Vec::new();
    Log::parse(&log).unwrap().write(&mut written);
    Snapshot::parse(&snapshot).unwrap().write(&mut written);
    let (source, record) = Progress::parse(&progress).unwrap();
    record.write(&source, &mut written);
    assert_eq!(written.trim_ascii(), [log, snapshot, progress].concat().trim_ascii());
    let ran = Place::new().run(&format!("passtat report {fixtures}"));
    assert_has(&ran.out, &["1 module took", "was killed"]);
    assert_eq!(ran.err, "");
}
