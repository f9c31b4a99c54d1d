//! Runs the RUN lines of llvm-tests on each LLVM. llvm-tests/README.md has the syntax.

mod common;

use std::path::{Path, PathBuf};
use std::{env, fs};

use common::{ROOT, VERSIONS, command, plugin_for};
use libtest_mimic::{Arguments, Failed, Trial};

#[derive(Clone)]
struct Llvm {
    major: u32,
    bin: PathBuf,
    targets: String,
}

impl Llvm {
    fn named_by(config: &str) -> Self {
        let ask = |option| {
            let output = command(config).arg(option).output();
            let output = output.unwrap_or_else(|error| panic!("cannot run {config}: {error}"));
            String::from_utf8(output.stdout).unwrap().trim().to_owned()
        };
        let major = ask("--version").split('.').next().and_then(|major| major.parse().ok());
        Self {
            major: major.unwrap_or_else(|| panic!("{config} is not an llvm-config")),
            bin: ask("--bindir").into(),
            targets: ask("--targets-built"),
        }
    }

    /// PATH for a test. A missing tool is an error, or another LLVM's would be tested in its place.
    fn search_path(&self) -> Result<String, Failed> {
        // conda-forge and Fedora keep FileCheck apart.
        let directories = [self.bin.clone(), self.bin.with_file_name("libexec/llvm")];
        for tool in ["clang", "opt", "FileCheck"] {
            if !directories.iter().any(|directory| directory.join(tool).is_file()) {
                return Err(format!("LLVM {} has no {tool} in {}", self.major, self.bin.display()).into());
            }
        }
        Ok(env::join_paths(directories)?.display().to_string())
    }
}

fn main() -> std::process::ExitCode {
    // Not LLVM_CONFIG itself, which a developer may have set only to build with.
    let llvms = match env::var("TESTED_LLVM_CONFIG") {
        Ok(config) => vec![Llvm::named_by(&config)],
        Err(_) => VERSIONS.map(|major| Llvm::named_by(&format!("llvm-config-{major}"))).into(),
    };
    let mut trials = Vec::new();
    for entry in fs::read_dir(Path::new(ROOT).join("llvm-tests")).unwrap() {
        let path = entry.unwrap().path();
        if !path.extension().is_some_and(|ending| ending == "ll" || ending == "c" || ending == "cpp") {
            continue;
        }
        let text = fs::read_to_string(&path).unwrap();
        let oldest: u32 = directives(&text, "SINCE:").next().map_or(0, |version| version.parse().unwrap());
        for llvm in llvms.iter().filter(|llvm| llvm.major >= oldest) {
            let (path, text, llvm) = (path.clone(), text.clone(), llvm.clone());
            let name = format!("{}@{}", path.file_name().unwrap().display(), llvm.major);
            let is_built = |target| llvm.targets.split(' ').any(|built| built == target);
            let lacks_a_target = !directives(&text, "TARGET:").all(is_built);
            trials
                .push(Trial::test(name, move || run(&path, &text, &llvm)).with_ignored_flag(lacks_a_target));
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

fn run(path: &Path, text: &str, llvm: &Llvm) -> Result<(), Failed> {
    if directives(text, "RUN:").next().is_none() {
        return Err("the test has no RUN line".into());
    }
    let scratch = tempfile::tempdir()?;
    let tools = llvm.search_path()?;
    let plugin = plugin_for(&llvm.bin.join("clang").to_string_lossy());
    let pointers = if llvm.major < 15 { "-opaque-pointers" } else { "" };
    for line in directives(text, "RUN:") {
        let script = line
            .replace("%opt", &format!("opt {pointers} -load-pass-plugin=\"$PLUGIN\" -disable-output"))
            .replace("%clang", "clang -fpass-plugin=\"$PLUGIN\"")
            .replace("%log", "cat passtat-out/*statistics.log")
            .replace("%s", "\"$TEST\"");
        let script = format!("set -euo pipefail; PATH=$TOOLS:$PATH; {script}");
        let mut shell = command("bash");
        let output = shell
            .args(["-c", &script])
            .env("TOOLS", &tools)
            .env("PLUGIN", &plugin)
            .env("TEST", path)
            .current_dir(&scratch)
            .output()?;
        if !output.status.success() {
            return Err(format!("{script}\n{}", String::from_utf8_lossy(&output.stderr)).into());
        }
    }
    Ok(())
}
