//! Past a limit, input is refused or shortened quickly.

use std::fs::File;

use crate::common::command;
use crate::gates::{Recordings, log};
use crate::support::assert_has;

/// Runs a script with 20 seconds of processor time and 300 MB, and returns all that it printed.
#[track_caller]
fn within_limits(place: &Recordings, status: i32, script: &str) -> String {
    let script = format!("exec 2>&1; ulimit -t 20; ulimit -d 300000; export RAYON_NUM_THREADS=2; {script}");
    let output =
        command("timeout").args(["120", "bash", "-c", &script]).current_dir(&place.0).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(status), "{script}\n{text}");
    text
}

#[test]
fn a_name_that_would_take_gigabytes_stays_mangled() {
    // Each level has eight of the one below it.
    let level = |number: u32| {
        format!("{}E", format!("S{}_", char::from_digit(number, 36).unwrap().to_ascii_uppercase()).repeat(7))
    };
    let cpp = format!("_Z1fP1PI{}iiiiiiiiE{}", "S_I".repeat(12), (0..12).map(level).collect::<String>());
    // Each tuple has two of the one before it. A reference is the offset less one, in base 62.
    let (mut rust, mut last) = ("INvC1a1fTllE".to_owned(), 8);
    for _ in 0..40 {
        let digit =
            |at: usize| char::from(b"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"[at]);
        let back = format!("B{}{}_", digit((last - 1) / 62), digit((last - 1) % 62));
        last = rust.len();
        rust += &format!("T{back}{back}E");
    }
    for symbol in [cpp, format!("_R{rust}E")] {
        let place = Recordings::of(&[log("a.c", &symbol, 1, "")], &[log("a.c", &symbol, 2, "")]);
        let script = "passtat report new --format json; passtat report new; passtat diff old new";
        assert_has(&within_limits(&place, 0, script), &[&symbol, &format!("  {}", &symbol[..20])]);
    }
}

#[test]
fn huge_foreign_files_are_not_read() {
    let place = Recordings::of(&[], &[log("a.c", "f", 1, "")]);
    for (name, line) in
        [("build.log", "make: all\n"), ("module.log", "Module not found\n"), ("blank.log", "\n")]
    {
        place.write(&format!("new/{name}"), line.repeat(20 << 20 >> line.len().ilog2()));
        File::options()
            .write(true)
            .open(place.0.path().join("new").join(name))
            .unwrap()
            .set_len(1 << 30)
            .unwrap();
    }
    assert_has(
        &within_limits(&place, 0, "ulimit -d 30000; passtat report new"),
        &["1 module", "not a passtat log"],
    );
    assert_has(
        &within_limits(&place, 2, "passtat compare new/build.log new/build.log"),
        &["limit of 32 MiB"],
    );
    assert_has(&within_limits(&place, 2, "passtat bench new/build.log -o out"), &["limit of 1 MiB"]);
    assert_has(&within_limits(&place, 2, "passtat compare /dev/zero /dev/zero"), &["limit of 32 MiB"]);
}

#[test]
fn fifos_and_devices_hang_no_reader() {
    let place = Recordings::of(&[], &[log("a.c", "f", 1, "")]);
    let script = "cd new; mkfifo x-statistics.log x.progress 0123456789abcdef.run x.log; ln -s /dev/zero statistics.log; passtat report .";
    assert_eq!(within_limits(&place, 0, script).matches("not a regular file").count(), 4);
}

#[test]
fn many_samples_compare_in_little_memory() {
    let place = Recordings::of(&[], &[]);
    let rows: String =
        (0..20_000u64).map(|n| format!("1.{:05},{},p\n", n * 7919 % 20011, 100_000_000 + n)).collect();
    place.write("a.csv", format!("time,memory,project\n{rows}"));
    assert_has(
        &within_limits(&place, 0, "passtat compare a.csv a.csv --fail-above 1"),
        &["20000+20000", "-0.1% to +0.1%"],
    );
}

#[test]
fn a_suite_is_utf_8() {
    let place = Recordings::of(&[], &[]);
    let suite = "[[project]]\nname = 'p'\nbuild = 'true' # é\n[[config]]\nname = 'c'\n";
    let line = "bench a.toml --projects q -o out";
    assert_has(
        &place.write("a.toml", format!("\u{feff}{}", suite.replace('\n', "\r\n"))).exits(2, line).err,
        &["no project matches"],
    );
    let latin: Vec<u8> = suite.chars().map(|character| character as u8).collect();
    assert_has(&place.write("a.toml", latin).exits(2, line).err, &["line 3", "UTF-8"]);
}
