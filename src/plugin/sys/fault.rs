//! A fault of ours costs one line on stderr, and never the compile.

use std::io::Write;
use std::panic::{self, AssertUnwindSafe};

use parking_lot::Mutex;

use super::signals;

/// Prints `passtat: <message>`, once in a process however many modules meet the fault.
pub fn report(message: &str) {
    static REPORTED: Mutex<Vec<String>> = Mutex::new(Vec::new());
    let line = one_line(message);
    let mut reported = REPORTED.lock();
    if !reported.contains(&line) {
        // With stderr gone there is no one left to tell.
        let _ = signals::without_write_signals(|| std::io::stderr().write_all(line.as_bytes()));
        reported.push(line);
    }
}

fn one_line(message: &str) -> String {
    format!("passtat: {}\n", message.replace(char::is_control, " "))
}

/// The plugin has its own copy of `std`, so this doesn't touch the hook of a host written in Rust.
pub fn report_panics() {
    panic::set_hook(Box::new(|panic| {
        report(&format!("internal error, so this module is not recorded: {panic}"));
    }));
}

/// Runs `work`. `None` if it panicked.
#[inline]
pub fn contain<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    /// The hook is for the whole process, so the test runs itself again to panic.
    #[test]
    fn a_panic_costs_one_line_and_the_process_goes_on() {
        const CHILD: &str = "PASSTAT_TEST_PANIC";
        if std::env::var_os(CHILD).is_some() {
            super::report_panics();
            for _ in 0..2 {
                assert_eq!(super::contain(|| panic!("first\nsecond")), None::<()>);
            }
            return;
        }
        let this_test = std::thread::current().name().unwrap().to_owned();
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output = child.args(["--exact", &this_test, "--nocapture"]).env(CHILD, "1").output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success());
        assert_eq!(stderr.lines().count(), 1, "{stderr}");
        assert!(stderr.starts_with("passtat: internal error") && stderr.contains("first second"));
    }
}
