//! The IR that the plugin saved for `passtat reproduce`, and the command that runs its pass again.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use anyhow::{Result, bail};
use passtat::format::hosts::HostKind;

use super::llvm_tools::LlvmTools;
use super::opt_options::OptOptions;
use crate::toolchain::cache;
use crate::toolchain::compiler::{kind_of, output};

pub struct Saved {
    pub ir: PathBuf,
    /// The pass as in `-passes`. `None` for the back end.
    text: Option<String>,
    /// Whether the pass sees one function at a time.
    pub is_for_one_function: bool,
    options: OptOptions,
    /// `None` if the run didn't end, or was the back end's.
    pub time_ns: Option<u64>,
}

impl Saved {
    /// The run that didn't end, else the slowest. `plugin/process/capture.rs` names the files.
    pub fn of_the_optimizer(directory: &Path) -> Result<Option<Self>> {
        let mut runs = Vec::new();
        for entry in fs::read_dir(directory)? {
            let ir = entry?.path();
            let file = ir.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if let [id, time, "ll"] = file.split('.').collect::<Vec<_>>()[..]
                && let Ok(pass) = fs::read_to_string(ir.with_extension("pass"))
                && let Some((unit, text)) = pass.split_once('\n')
            {
                let (text, is_for_one_function) = (Some(text.to_owned()), unit == "function");
                let options = options_of_compile(directory, id);
                runs.push(Self { ir, text, is_for_one_function, options, time_ns: time.parse().ok() });
            }
        }
        Ok(runs.into_iter().max_by_key(|run| run.time_ns.unwrap_or(u64::MAX)))
    }

    pub fn of_the_backend(directory: &Path, id: &str) -> Option<Self> {
        let ir = directory.join(format!("{id}.backend.ll"));
        // llc has no use for a plugin of the optimizer's, nor knows its options.
        let options =
            Some(options_of_compile(directory, id)).filter(|it| it.plugins.is_empty()).unwrap_or_default();
        ir.exists().then_some(Self { ir, text: None, is_for_one_function: true, options, time_ns: None })
    }

    pub fn is_of_the_backend(&self) -> bool {
        self.text.is_none()
    }

    /// Writes the IR with no body but that of `symbol`, which ThinLTO may have given a suffix.
    pub fn cut_down(&self, tools: &LlvmTools, symbol: &str, to: &Path) -> Result<()> {
        let escaped = |c: char| if "\\^$.|?*+()[]{}".contains(c) { format!("\\{c}") } else { c.to_string() };
        let pattern =
            format!("--rfunc=^{}(\\.llvm\\.[0-9]+)?$", symbol.chars().map(escaped).collect::<String>());
        let mut extract = Command::new(tools.tool("llvm-extract")?);
        extract.args([&pattern, "--keep-const-init", "-S"]).args(tools.options_for(&self.ir));
        output(extract.arg(&self.ir).arg("-o").arg(to)).map(drop)
    }

    /// The program and its options, without the input. `build` is the command that was recorded.
    pub fn command(&self, tools: &LlvmTools, build: &[OsString]) -> Result<Vec<OsString>> {
        let mut words: Vec<OsString> = match self.text.as_deref() {
            Some(text) => {
                if text.starts_with(|c: char| c.is_uppercase() || "({".contains(c))
                    || text.contains("::") && !text.contains('<')
                {
                    bail!(
                        "{text} doesn't tell its name in -passes, so opt can't run it alone: run it under opt, or \
                         give it a printPipeline method"
                    );
                }
                // Before LLVM 19 the text lacks the parameters that the usual pipelines give it.
                let parameters = match text {
                    "instcombine" if tools.major >= 18 => "<no-verify-fixpoint>",
                    "simple-loop-unswitch" => "<nontrivial>",
                    _ => "",
                };
                vec![
                    tools.tool("opt")?.into(),
                    format!("-passes={text}{parameters}").into(),
                    "-disable-output".into(),
                ]
            }
            None => {
                let level =
                    build.iter().rfind(|word| ["-O0", "-O1", "-O2", "-O3"].iter().any(|level| word == level));
                let mut words = vec![tools.tool("llc")?.into(), level.cloned().unwrap_or("-O2".into())];
                let is_pic = memchr::memmem::find(&fs::read(&self.ir)?, b"!\"PIC Level\"").is_some();
                words.extend(is_pic.then(|| "-relocation-model=pic".into()));
                words.extend(["-filetype=obj", "-o", "/dev/null"].map(Into::into));
                words
            }
        };
        let theirs = self.options.words(tools.major);
        let for_the_ir =
            tools.options_for(&self.ir).iter().filter(|word| !theirs.iter().any(|it| it == *word));
        words.extend(for_the_ir.map(Into::into));
        words.splice(1..1, theirs.into_iter().map(Into::into));
        Ok(words)
    }
}

fn options_of_compile(directory: &Path, id: &str) -> OptOptions {
    let text = fs::read(directory.join(format!("{id}.command"))).unwrap_or_default();
    match &Vec::from_iter(String::from_utf8_lossy(&text).split('\0').map(str::to_owned))[..] {
        [directory, program, words @ ..] => {
            OptOptions::of(words, directory.as_ref(), kind_of(program) == Some(HostKind::Tool))
        }
        _ => OptOptions::default(),
    }
}

/// Writes a script that runs `line` in the script's own directory.
pub fn write_script(line: &str, path: &Path) -> io::Result<()> {
    let text = format!("#!/bin/sh\ncd \"$(dirname \"$0\")\" || exit\nexec {line} \"$@\"\n");
    cache::install(text.as_bytes(), path)
}

/// A pass's processor time, from what `llc -time-passes` printed.
pub fn timed_by_llc(report: &str, pass: &str) -> u64 {
    let seconds = |line: &str| -> Option<f64> {
        let (figures, name) = line.rsplit_once("%)  ")?;
        name.split(" #").next().filter(|name| name.eq_ignore_ascii_case(pass))?;
        // The last column is wall time, and the one before is user and system time together.
        figures.rsplit('(').nth(2)?.split_whitespace().last()?.parse().ok()
    };
    (report.lines().filter_map(seconds).sum::<f64>() * 1e9) as u64
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_runs_of_one_pass_add_up() {
        let report = "  0.5 ( 9.0%)   0.9000 ( 50.0%)  Scheduler\n  0.25 ( 9.0%)   0.2900 (  5.0%)  Scheduler #2\n  0.1 ( 9.0%)   9.0 ( 5.0%)  Other";
        assert_eq!(super::timed_by_llc(report, "scheduler"), 750_000_000);
    }
}
