//! Leaves saved IR and a script that runs its pass again, and tries them. `reproduce` and `investigate -o` end here.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail};
use passtat::format::Log;
use passtat::format::pass_names::is_called;

use super::llvm_tools::LlvmTools;
use super::runner::{Limits, Runner};
use super::saved::Saved;
use crate::advice::measure::End;
use crate::advice::reproduction::{PassRun, Reproduction};
use crate::model::costs::{Time, self_times};
use crate::model::read::recording::Recording;
use crate::model::symbols;
use crate::toolchain::{cache, quoted};

pub const IR_FILE: &str = "before.ll";
pub const SCRIPT: &str = "replay.sh";

pub struct Replay<'a> {
    saved: &'a Saved,
    tools: &'a LlvmTools,
    /// The program and its options, without the input.
    words: Vec<OsString>,
}

impl<'a> Replay<'a> {
    pub fn of(saved: &'a Saved, tools: &'a LlvmTools) -> Result<Self> {
        let mut options = saved.options.words(tools.major);
        match &saved.text {
            Some(text) => options.extend([passes_option(text, tools.major)?, "-disable-output".into()]),
            None => {
                options.push(format!("-O{}", saved.level));
                if memchr::memmem::find(&fs::read(&saved.ir)?, b"!\"PIC Level\"").is_some() {
                    options.push("-relocation-model=pic".into());
                }
                options.extend(["-filetype=obj", "-o", "/dev/null"].map(Into::into));
            }
        }
        for &option in tools.options_for(&saved.ir) {
            if !options.iter().any(|known| known == option) {
                options.push(option.into());
            }
        }
        let mut words = vec![tools.tool(if saved.text.is_some() { "opt" } else { "llc" })?.into()];
        words.extend(options.into_iter().map(OsString::from));
        Ok(Self { saved, tools, words })
    }

    /// The IR is cut down to the one function, unless only the whole module is slow.
    pub fn save(&self, original: &PassRun, directory: &Path, limits: Limits) -> Result<Reproduction> {
        let command_line = format!("{} {IR_FILE}", Vec::from_iter(self.words.iter().map(quoted)).join(" "));
        let (whole, cut) = (&self.saved.ir, &self.saved.ir.with_extension("alone"));
        let attempt = |is_cut_down| {
            let (end, time_ns) = self.run(original, if is_cut_down { cut } else { whole }, limits)?;
            let (ir, script) = (directory.join(IR_FILE), directory.join(SCRIPT));
            let (original, command_line) = (original.clone(), command_line.clone());
            anyhow::Ok(Reproduction { original, ir, is_cut_down, script, command_line, end, time_ns })
        };
        let leave = |input: &Path| {
            let script = format!("#!/bin/sh\ncd \"$(dirname \"$0\")\" || exit\nexec {command_line} \"$@\"\n");
            cache::install(script.as_bytes(), &directory.join(SCRIPT))
                .and_then(|()| fs::copy(input, directory.join(IR_FILE)))
                .with_context(|| format!("cannot write to {}", directory.display()))
        };
        let is_cut_down = self.function(original).is_some_and(|symbol| self.cut_down(symbol, cut).is_ok());
        // The files come first, so that they are there if the user doesn't wait for the replay.
        leave(if is_cut_down { cut } else { whole })?;
        let first = attempt(is_cut_down)?;
        if is_cut_down && original.was_slow() && !first.has_reproduced() {
            let second = attempt(false)?;
            if second.has_reproduced() {
                leave(whole)?;
                return Ok(second);
            }
        }
        Ok(first)
    }

    /// `None` for a pass that sees the whole module, though the user may have named a function in it.
    fn function<'b>(&self, original: &'b PassRun) -> Option<&'b str> {
        if self.saved.is_for_one_function { original.symbol.as_deref() } else { None }
    }

    /// Writes the IR with no body but that of `symbol`, which ThinLTO may have given a suffix.
    fn cut_down(&self, symbol: &str, to: &Path) -> Result<()> {
        let escaped = |c: char| if "\\^$.|?*+()[]{}".contains(c) { format!("\\{c}") } else { c.to_string() };
        let pattern =
            format!("--rfunc=^{}(\\.llvm\\.[0-9]+)?$", symbol.chars().map(escaped).collect::<String>());
        let mut extract = Command::new(self.tools.tool("llvm-extract")?);
        extract.args([&pattern, "--keep-const-init", "-S"]).args(self.tools.options_for(&self.saved.ir));
        Runner::new(Limits::NONE)?.succeed(extract.arg(&self.saved.ir).arg("-o").arg(to))?;
        Ok(())
    }

    /// How it ended, and the pass's time.
    fn run(&self, original: &PassRun, ir: &Path, limits: Limits) -> Result<(End, u64)> {
        let mut runner = Runner::new(limits)?;
        let timers = runner.scratch.path().join("timers");
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).arg(ir);
        if self.saved.text.is_some() {
            command.arg("-load-pass-plugin").arg(&self.tools.plugin);
            runner.collect = "passes,functions";
        } else {
            command.args(["-time-passes", "-info-output-file"]).arg(&timers);
        }
        let ran = runner.run(&mut command)?;
        if ran.measure.end != End::Finished {
            return Ok((ran.measure.end, ran.measure.cpu_time_ns));
        }
        let mut time_ns = timed_by_llc(&fs::read_to_string(timers).unwrap_or_default(), &original.pass);
        Recording::find(&[ran.logs])?.read(&|_| {}, |entry| {
            time_ns += replayed_ns(entry.log, &original.pass, self.function(original))
        });
        Ok((End::Finished, time_ns))
    }
}

fn passes_option(text: &str, major: u32) -> Result<String> {
    let is_a_class = text.starts_with(|c: char| c.is_uppercase() || "({".contains(c))
        || text.contains("::") && !text.contains('<');
    if is_a_class {
        bail!(
            "{text} doesn't tell its name in -passes, so opt can't run it alone: run it under opt, or give it a \
             printPipeline method"
        );
    }
    // Before LLVM 19 the text lacks the parameters that the usual pipelines give it.
    let parameters = match text {
        "instcombine" if major >= 18 => "<no-verify-fixpoint>",
        "simple-loop-unswitch" => "<nontrivial>",
        _ => "",
    };
    Ok(format!("-passes={text}{parameters}"))
}

/// With the analyses that the pass asked for, as in the original, and without what `opt` runs around it.
fn replayed_ns(log: &Log, pass: &str, function: Option<&str>) -> u64 {
    let is_around = |name: String| {
        ["Verifier", "LoopSimplifyPass", "LCSSAPass"].iter().any(|start| name.starts_with(start))
            && !is_called(&name, pass)
    };
    let all_ns: u64 =
        self_times(log).filter(|(name, _)| !is_around(name.to_string())).map(|(_, time_ns)| time_ns).sum();
    // The IR has other functions if it couldn't be cut down.
    let own = log
        .functions
        .iter()
        .find(|own| function.is_some_and(|wanted| symbols::is_called(&own.function.to_string(), wanted)));
    own.map_or(all_ns, |own| all_ns.min(Time::of(own.time_ns, own.wait_ns).cpu as u64))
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
