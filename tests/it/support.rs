//! A directory to run shell commands in, and ways to read what they leave.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use passtat::format::{At, Log, Opcodes, RunFile, Stage, StepFile};
use serde_json::Value as Json;
use tempfile::TempDir;

pub use crate::common::{ROOT, VERSIONS};
use crate::common::{command, plugin_for};

static INPUTS: LazyLock<String> = LazyLock::new(|| {
    let output = command("bash").arg(format!("{ROOT}/scripts/inputs.sh")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
});

/// What follows this in a script has a cache with no plugin. The shared build directory saves compiling
/// the dependencies again, and cargo's settings save optimizing. Their `panic` must not reach the plugin.
pub const OWN_CACHE: &str = r#"
    mkdir -p 'my cache'/{passtat,.cargo}
    flock $XDG_CACHE_HOME/passtat/lock cp -a $XDG_CACHE_HOME/passtat/build 'my cache/passtat'
    export XDG_CACHE_HOME="$PWD/my cache"; rm -r 'my cache'/passtat/build/target/release/.fingerprint/passtat-*
    echo 'profile.release = { panic = "abort", package.passtat.opt-level = 0 }' >'my cache'/.cargo/config.toml
"#;

pub fn plugin(version: u32) -> String {
    plugin_for(&format!("clang-{version}"))
}

pub struct Ran {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            // As a shell has it, so that a signal never passes for `status <= 1`.
            status: output.status.code().unwrap_or_else(|| 128 + output.status.signal().unwrap()),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }
}

/// Its scripts have one LLVM's tools on PATH, `$PLUGIN` for that LLVM, `$INPUTS` and `$ROOT`.
pub struct Place {
    directory: TempDir,
    version: u32,
}

impl Place {
    pub fn new() -> Self {
        Self::on(22)
    }

    pub fn on(version: u32) -> Self {
        Self { directory: tempfile::tempdir().unwrap(), version }
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn write(&self, name: impl AsRef<Path>, text: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(&name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn attempt(&self, script: &str) -> Ran {
        let version = self.version;
        let script = format!(
            "set -eo pipefail; PATH=/usr/lib/llvm-{version}/bin:$PATH; test -x /usr/lib/llvm-{version}/bin/opt; {script}\nexit $?"
        );
        let mut shell = command("bash");
        shell.args(["-c", &script]).env("PLUGIN", plugin(version)).env("ROOT", ROOT).env("INPUTS", &*INPUTS);
        Ran::of(shell.current_dir(&self.directory))
    }

    #[track_caller]
    pub fn exits(&self, status: i32, script: &str) -> Ran {
        let ran = self.attempt(script);
        assert_eq!(ran.status, status, "on LLVM {}: {script}\n{}\n{}", self.version, ran.out, ran.err);
        ran
    }

    #[track_caller]
    pub fn run(&self, script: &str) -> Ran {
        self.exits(0, script)
    }

    #[track_caller]
    pub fn json(&self, script: &str) -> Json {
        self.json_of(&format!("{script} --format json"))
    }

    #[track_caller]
    pub fn json_of(&self, script: &str) -> Json {
        serde_json::from_str(&self.run(script).out).unwrap()
    }

    pub fn files(&self, directory: &str) -> Vec<PathBuf> {
        let mut files: Vec<_> =
            fs::read_dir(self.path(directory)).unwrap().map(|entry| entry.unwrap().path()).collect();
        files.sort();
        files
    }

    /// Every file of the directory but those of runs and steps. Each must be a whole log.
    pub fn logs(&self, directory: &str) -> Vec<Log<'static>> {
        let parse = |path: &PathBuf| {
            Log::parse(fs::read(path).unwrap().leak()).unwrap_or_else(|error| panic!("{path:?}: {error}"))
        };
        let is_a_log = |path: &&PathBuf| {
            let others = ["run", "step", "stacks", "size", "toml"];
            !path.ends_with(".gitignore")
                && path.extension().is_none_or(|it| !others.iter().any(|other| it == *other))
        };
        self.files(directory).iter().filter(is_a_log).map(parse).collect()
    }

    pub fn run_file(&self, directory: &str) -> RunFile<'static> {
        let path = self
            .files(directory)
            .into_iter()
            .find(|path| path.extension().is_some_and(|ending| ending == "run"));
        RunFile::parse(fs::read(path.unwrap()).unwrap().leak()).unwrap()
    }

    pub fn steps(&self, directory: &str) -> Vec<StepFile<'static>> {
        let files = self.files(directory).into_iter();
        let steps = files.filter(|path| path.extension().is_some_and(|ending| ending == "step"));
        steps.map(|path| StepFile::parse(fs::read(path).unwrap().leak()).unwrap()).collect()
    }

    #[track_caller]
    pub fn log(&self, directory: &str) -> Log<'static> {
        let mut logs = self.logs(directory);
        assert_eq!(logs.len(), 1);
        logs.remove(0)
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}

/// The row of a JSON table whose `key` is `value`.
#[track_caller]
pub fn row<'a>(table: &'a Json, key: &str, value: &str) -> &'a Json {
    table
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row[key] == value)
        .unwrap_or_else(|| panic!("no {key} {value} in {table}"))
}

pub type Counts = BTreeMap<String, i64>;

pub fn add<T: Copy + Default + TryInto<i64>>(sums: &mut Counts, opcodes: &Opcodes<T>) {
    for (opcode, figure) in opcodes.iter() {
        *sums.entry(opcode.to_string()).or_default() += figure.try_into().ok().unwrap();
    }
    sums.retain(|_, sum| *sum != 0);
}

/// The module's histogram, or with `by_function` the sum of the functions'.
pub fn histogram(log: &Log, at: At, by_function: bool) -> Counts {
    let mut sums = Counts::new();
    let lines = log.histograms.iter().filter(|line| line.at == at && line.function.is_some() == by_function);
    lines.for_each(|line| add(&mut sums, &line.opcodes));
    sums
}

#[track_caller]
pub fn assert_books_balance(log: &Log) {
    let mut sums = histogram(log, At::Before, false);
    assert_eq!(sums, histogram(log, At::Before, true));
    log.passes.iter().for_each(|pass| add(&mut sums, &pass.opcodes));
    assert_eq!(sums, histogram(log, At::After, false));
    assert_eq!(sums, histogram(log, At::After, true));
    assert_eq!(sums.values().sum::<i64>() as u64, log.module.instructions_after);

    let in_stage =
        |stage| log.passes.iter().filter(|pass| pass.stage == stage).map(|pass| pass.time_ns).sum::<u64>();
    let parts = in_stage(Stage::Optimizer)
        + log.analyses.iter().map(|analysis| analysis.time_ns).sum::<u64>()
        + log.module.overhead_ns;
    assert!(
        parts.abs_diff(log.module.time_ns) <= log.module.time_ns / 100,
        "{parts} of {}",
        log.module.time_ns
    );
    let backend = log.module.backend_time_ns.unwrap_or(0);
    assert!(in_stage(Stage::Backend).abs_diff(backend) <= backend / 100);
}

/// The opcode of a line of printed IR, if it is an instruction that counts.
pub fn opcode_of(line: &str) -> Option<&str> {
    let line = line
        .strip_prefix("  ")
        .filter(|line| !line.starts_with([' ', ']', '#', ';']) && !line.contains("@llvm.dbg."))?;
    let line = if line.starts_with('%') { line.split_once(" = ")?.1 } else { line };
    line.split([' ', ','])
        .find(|word| !["tail", "musttail", "notail"].contains(word))
        .filter(|&word| word != "uselistorder")
}

pub fn count_printed(ir: &str) -> Counts {
    let mut counts: BTreeMap<&str, i64> = BTreeMap::new();
    ir.lines().filter_map(opcode_of).for_each(|opcode| *counts.entry(opcode).or_default() += 1);
    counts.into_iter().map(|(opcode, count)| (opcode.to_owned(), count)).collect()
}

/// Inputs with known answers.
pub mod cases {
    /// InstCombine's time on `any_flag` grows faster than the input.
    pub fn select_chain(length: usize) -> String {
        let link = |i| {
            format!(
                "  %f{i} = load volatile i1, ptr %p\n  %s{i} = select i1 %f{i}, i1 true, i1 %s{}\n",
                i - 1
            )
        };
        let chain: String = (1..=length).map(link).collect();
        format!(
            "define i1 @any_flag(ptr %p) {{\n  %s0 = load volatile i1, ptr %p\n{chain}  ret i1 %s{length}\n}}\n"
        )
    }

    /// Full unrolling grows `smear`, and later passes pay.
    pub fn forced_unroll(trips: usize) -> String {
        format!(
            "int bystander(int x) {{ return x * 3 + 1; }}\nvoid smear(int *to, const int *from) {{\n\
             #pragma clang loop unroll(full)\nfor (int i = 0; i < {trips}; i++) to[i] += from[i] * to[(i * 7) % {trips}];\n}}\n"
        )
    }
}
