//! The IR that the plugin saved for `passtat reproduce`, and the command that runs its pass again.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, io};

use anyhow::{Context, Result};

use super::cache;
use super::compiler::output;
use super::llvm_tools::LlvmTools;

pub struct Saved {
    pub ir: PathBuf,
    /// What `opt -passes` calls the pass. `None` for the back end.
    name: Option<String>,
    /// `None` if the run didn't end, or was the back end's.
    pub time_ns: Option<u64>,
}

impl Saved {
    /// The run that didn't end, else the slowest. `src/plugin/capture.rs` names the files.
    pub fn of_the_optimizer(directory: &Path) -> Result<Option<Self>> {
        let mut runs = Vec::new();
        for entry in fs::read_dir(directory)? {
            let ir = entry?.path();
            let file = ir.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if let [id, time, "ll"] = file.split('.').collect::<Vec<_>>()[..]
                && time != "backend"
            {
                let name = Some(fs::read_to_string(directory.join(format!("{id}.name")))?);
                runs.push(Self { ir, name, time_ns: time.parse().ok() });
            }
        }
        Ok(runs.into_iter().max_by_key(|run| run.time_ns.unwrap_or(u64::MAX)))
    }

    pub fn of_the_backend(directory: &Path, id: &str) -> Option<Self> {
        let ir = directory.join(format!("{id}.backend.ll"));
        ir.exists().then_some(Self { ir, name: None, time_ns: None })
    }

    pub fn is_of_the_backend(&self) -> bool {
        self.name.is_none()
    }

    /// Whether the pass sees one function at a time, by the list that `opt` prints.
    pub fn is_for_one_function(&self, tools: &LlvmTools) -> Result<bool> {
        let Some(name) = &self.name else { return Ok(true) };
        let (list, mut heading) = (output(Command::new(tools.tool("opt")?).arg("--print-passes"))?, "");
        for line in list.lines() {
            match line.strip_prefix("  ") {
                Some(pass) if pass.split('<').next() == Some(name) && heading.contains("passes") => {
                    return Ok(heading.starts_with("Function") || heading.starts_with("Loop"));
                }
                Some(_) => {}
                None => heading = line,
            }
        }
        Ok(false)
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
        let mut words: Vec<OsString> = match self.name.as_deref() {
            Some(name) => {
                let name = Some(name)
                    .filter(|name| !name.is_empty())
                    .context("opt has no name for this pass, so it can't run it alone")?;
                // The name comes without the parameters that the usual pipelines give it.
                let parameters = match name {
                    "instcombine" if tools.major >= 18 => "<no-verify-fixpoint>",
                    "simple-loop-unswitch" => "<nontrivial>",
                    _ => "",
                };
                vec![
                    tools.tool("opt")?.into(),
                    format!("-passes={name}{parameters}").into(),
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
        words.extend(tools.options_for(&self.ir).iter().map(Into::into));
        Ok(words)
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
