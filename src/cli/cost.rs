//! `passtat cost`.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use clap::ValueEnum;
use passtat::format::hosts::HostKind;
use passtat::format::names::repeat;
use tempfile::TempDir;

use super::output::{Output, warn};
use crate::analysis::time::cost::{Costs, Timing};
use crate::experiments::clone_ir;
use crate::launch::discover;
use crate::launch::llvm_tools::{LlvmTools, UNOPTIMIZED_IR, step};
use crate::logs::recording::Recording;
use crate::render::views::cost;

const ROWS: usize = 15;
const NO_LIMIT: Duration = Duration::MAX;

/// Measure what a pipeline and its passes cost for each IR instruction
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passtat cost parse.ll --passes instcombine
  passtat cost parse.c --passes 'default<O2>' --mode middle-half-loop -- -Iinclude")]
pub struct Arguments {
    /// A .ll, .bc, C or C++ file
    file: PathBuf,
    /// As for opt
    #[arg(long, value_name = "PIPELINE")]
    passes: String,
    /// How the code is repeated
    #[arg(long, value_enum, default_value = "duplicate")]
    mode: Mode,
    /// The code is repeated up to this many instructions
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    min_instructions: u64,
    /// Runs of each measurement, of which the fastest counts
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The clang or opt whose LLVM is measured [default: $CC, else the clang on PATH]
    #[arg(long, value_name = "COMPILER")]
    cc: Option<OsString>,
    /// Rows to show, or 0 for all
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    output: Output,
    /// Options for compiling C or C++
    #[arg(last = true)]
    flags: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    /// One module with renamed copies
    Duplicate,
    /// The pipeline on fresh clones
    Loop,
    /// The smaller of those two, field by field
    Min,
    /// Twice the copies, less once: no fixed cost
    MiddleHalfDuplicate,
    /// Twice the clones, less once
    MiddleHalfLoop,
}

/// The code, ready to be repeated.
struct Bench<'a> {
    arguments: &'a Arguments,
    tools: LlvmTools,
    scratch: TempDir,
    text: String,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let bench = Bench::prepare(arguments)?;
    let single = bench.once(&bench.linked(1)?, 1, false)?;
    if single.instructions_before == 0 {
        bail!("{} has no instructions", arguments.file.display());
    } else if single.instructions_after == 0 {
        bail!("the pipeline deletes all of the code, so it has no cost for each instruction");
    }
    let count = arguments.min_instructions.div_ceil(single.instructions_before).max(1);
    let measure = |copies, is_loop| bench.measure(copies, is_loop, &single);
    let is_loop = matches!(arguments.mode, Mode::Loop | Mode::MiddleHalfLoop);
    // The double is measured in every mode, as a check.
    let (mut run, double) = (measure(count, is_loop)?, measure(2 * count, is_loop)?);
    let warning = run.nonlinearity(&double).map(|ratio| {
        let cause = if ratio < 2.0 {
            "a fixed cost or noise dominates, so raise --min-instructions"
        } else {
            "these figures hold for this size alone"
        };
        format!("the cost is far from linear: twice the code took {ratio:.1} times as long; {cause}")
    });
    warning.iter().for_each(|warning| warn(warning));
    if arguments.mode == Mode::Min {
        run = run.lower(measure(count, true)?);
    }
    let costs = match arguments.mode {
        Mode::MiddleHalfDuplicate | Mode::MiddleHalfLoop => Costs::of(&double, Some(&run)),
        _ => Costs::of(&run, None),
    };
    let mode = arguments.mode.to_possible_value().context("a mode has a name")?;
    let mut document = cost::document(
        &arguments.passes,
        mode.get_name(),
        &run,
        &costs,
        arguments.output.top(arguments.top, ROWS),
    );
    document.facts.insert("warnings".to_owned(), Vec::from_iter(warning).into());
    arguments.output.print(&document)
}

impl<'a> Bench<'a> {
    fn prepare(arguments: &'a Arguments) -> Result<Self> {
        let mut input = std::path::absolute(&arguments.file)?;
        fs::metadata(&input).with_context(|| format!("cannot read {}", arguments.file.display()))?;
        let compiler = discover::chosen_or_default(arguments.cc.as_deref())?;
        let (tools, scratch) = (LlvmTools::of(&compiler)?, tempfile::tempdir()?);
        if !input.extension().is_some_and(|ending| ending == "ll" || ending == "bc") {
            let endings = ["c", "i", "C", "cc", "cpp", "cxx", "c++", "ii"];
            if !input.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known)) {
                bail!("{} is no .ll, .bc, C or C++ file, by its name", arguments.file.display());
            }
            let clang =
                if compiler.host.kind == HostKind::Driver { compiler.path } else { tools.tool("clang")? };
            let source = std::mem::replace(&mut input, scratch.path().join("input.bc"));
            step(
                Command::new(clang)
                    .args(UNOPTIMIZED_IR)
                    .args(&arguments.flags)
                    .arg(source)
                    .arg("-o")
                    .arg(&input),
                NO_LIMIT,
            )?;
        }
        let printed = scratch.path().join("printed.ll");
        step(
            Command::new(tools.tool("opt")?)
                .args(tools.options_for(&input))
                .arg("-S")
                .arg(&input)
                .arg("-o")
                .arg(&printed),
            NO_LIMIT,
        )?;
        let text = clone_ir::kept_alive(&String::from_utf8_lossy(&fs::read(printed)?));
        Ok(Self { arguments, tools, scratch, text })
    }

    fn options(&self) -> &'static [&'static str] {
        self.tools.options_for(&self.scratch.path().join("printed.ll"))
    }

    fn linked(&self, count: u64) -> Result<PathBuf> {
        let names: Vec<String> = (0..count).map(|copy| format!("{copy}.ll")).collect();
        names.iter().zip(0..).try_for_each(|(name, copy)| {
            fs::write(self.scratch.path().join(name), clone_ir::renamed(&self.text, copy))
        })?;
        fs::write(self.scratch.path().join("copies"), names.join("\n"))?;
        let module = self.scratch.path().join("linked.bc");
        let mut link = Command::new(self.tools.tool("llvm-link")?);
        step(
            link.args(self.options()).arg("@copies").arg("-o").arg(&module).current_dir(&self.scratch),
            NO_LIMIT,
        )?;
        Ok(module)
    }

    fn measure(&self, count: u64, is_loop: bool, single: &Timing) -> Result<Timing> {
        let module = self.linked(if is_loop { 1 } else { count })?;
        let mut fastest = self.once(&module, count, is_loop)?;
        let expected = single.instructions_after * count;
        if fastest.instructions_after < expected - expected / 10 {
            bail!(
                "the pipeline merges or deletes the copies: {count} of them left {} instructions, not {expected}. Use --mode loop",
                fastest.instructions_after
            );
        }
        for _ in 1..self.arguments.runs {
            fastest = fastest.lower(self.once(&module, count, is_loop)?);
        }
        Ok(fastest)
    }

    fn once(&self, module: &Path, count: u64, is_loop: bool) -> Result<Timing> {
        let logs = tempfile::tempdir()?;
        let mut opt = self.tools.recording_opt("passes", logs.path())?;
        if is_loop {
            opt.env(repeat::TIMES, count.to_string()).env(repeat::PIPELINE, &self.arguments.passes);
        }
        let passes = if is_loop { repeat::PASS } else { &self.arguments.passes };
        step(opt.args(self.options()).arg(format!("-passes={passes}")).arg(module), NO_LIMIT)?;
        let mut run = Timing::of(count);
        let mut recording = Recording::find(&[logs.path().to_owned()])?;
        recording.read(&|| {}, |entry| {
            if !entry.log.passes.iter().any(|pass| pass.name == repeat::PASS) {
                run.add(entry.log);
            }
        });
        if recording.modules as u64 != if is_loop { count + 1 } else { 1 } {
            bail!("opt left {} logs for {count} copies: run `passtat doctor`", recording.modules);
        }
        Ok(run)
    }
}
