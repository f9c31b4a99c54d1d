//! Runs the RUN lines of llvm-tests on each LLVM. llvm-tests/README.md has the syntax.

mod common;

use std::fs;
use std::path::Path;

use common::{ROOT, VERSIONS, command, plugin};
use libtest_mimic::{Arguments, Failed, Trial};

fn main() -> std::process::ExitCode {
    let mut trials = Vec::new();
    for entry in fs::read_dir(Path::new(ROOT).join("llvm-tests")).unwrap() {
        let path = entry.unwrap().path();
        if !path.extension().is_some_and(|ending| ending == "ll" || ending == "c" || ending == "cpp") {
            continue;
        }
        let text = fs::read_to_string(&path).unwrap();
        let oldest: u32 = directives(&text, "SINCE:").next().map_or(0, |version| version.parse().unwrap());
        for version in VERSIONS.into_iter().filter(|&version| version >= oldest) {
            let (path, text) = (path.clone(), text.clone());
            let name = format!("{}@{version}", path.file_name().unwrap().display());
            trials.push(Trial::test(name, move || run(&path, &text, version)));
        }
    }
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn directives<'a>(text: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines()
        .filter_map(move |line| line.trim_start_matches([';', '/', ' ']).strip_prefix(name))
        .map(str::trim)
}

fn run(path: &Path, text: &str, version: u32) -> Result<(), Failed> {
    if directives(text, "RUN:").next().is_none() {
        return Err("the test has no RUN line".into());
    }
    let scratch = tempfile::tempdir()?;
    let pointers = if version < 15 { "-opaque-pointers" } else { "" };
    for line in directives(text, "RUN:") {
        let script = line
            .replace("%opt", &format!("opt {pointers} -load-pass-plugin=\"$PLUGIN\" -disable-output"))
            .replace("%clang", "clang -fpass-plugin=\"$PLUGIN\"")
            .replace("%log", "cat passtat-out/*statistics.log")
            .replace("%s", "\"$TEST\"");
        let script = format!(
            "set -euo pipefail; PATH=/usr/lib/llvm-{version}/bin:$PATH; test -x /usr/lib/llvm-{version}/bin/FileCheck; {script}"
        );
        let mut shell = command("bash");
        let output = shell
            .args(["-c", &script])
            .env("PLUGIN", plugin(version))
            .env("TEST", path)
            .current_dir(&scratch)
            .output()?;
        if !output.status.success() {
            return Err(format!("{script}\n{}", String::from_utf8_lossy(&output.stderr)).into());
        }
    }
    Ok(())
}
