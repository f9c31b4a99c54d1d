//! Times a pipeline on more and more copies of some code.

mod clone_ir;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use passtat::format::names::repeat;
use tempfile::TempDir;

use crate::experiments::llvm_tools::{LlvmTools, UNOPTIMIZED_IR, is_ir};
use crate::experiments::opt_options::OptOptions;
use crate::experiments::runner::{Limits, Runner};
use crate::model::read::recording::Recording;
use crate::query::cost::{Costs, Timing};
use crate::thresholds::investigation::{LEAST_SHARE_OF_COPIES_LEFT, part};
use crate::toolchain::{discover, scratch};

pub struct CostSettings<'a> {
    pub file: &'a Path,
    pub passes: &'a str,
    pub repetition: Repetition,
    /// Takes what twice the code costs beyond once, which leaves out any fixed cost.
    pub middle_half: bool,
    pub min_instructions: u64,
    pub runs: u32,
    pub cc: Option<&'a OsStr>,
    /// Plugins, and options for opt or for compiling C or C++.
    pub flags: &'a [String],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Repetition {
    /// One module with renamed copies.
    Duplicate,
    /// The pipeline on fresh clones.
    Loop,
    /// The smaller of those two, field by field.
    Min,
}

pub struct MeasuredCosts {
    pub run: Timing,
    pub costs: Costs,
    /// How many times as long twice the code took, if that is far from twice.
    pub nonlinearity: Option<f64>,
}

pub fn measure(settings: &CostSettings) -> Result<MeasuredCosts> {
    let workload = Workload::prepare(settings)?;
    let single = workload.once(&workload.linked(1)?, 1, false)?;
    if single.instructions_before == 0 {
        bail!("{} has no instructions", settings.file.display());
    } else if single.instructions_after == 0 {
        bail!("the pipeline deletes all of the code, so it has no cost for each instruction");
    }
    let count = settings.min_instructions.div_ceil(single.instructions_before).max(1);
    let measure = |copies, is_loop| workload.measure(copies, is_loop, &single);
    let is_loop = settings.repetition == Repetition::Loop;
    // The double is measured in every mode, as a check.
    let (mut run, double) = (measure(count, is_loop)?, measure(2 * count, is_loop)?);
    let nonlinearity = run.nonlinearity(&double);
    if settings.repetition == Repetition::Min {
        run = run.lower(measure(count, true)?);
    }
    let costs = if settings.middle_half { Costs::of(&double, Some(&run)) } else { Costs::of(&run, None) };
    Ok(MeasuredCosts { run, costs, nonlinearity })
}

/// The code, ready to be repeated.
struct Workload<'a> {
    settings: &'a CostSettings<'a>,
    tools: LlvmTools,
    scratch: TempDir,
    text: String,
    of_the_user: Vec<String>,
}

impl<'a> Workload<'a> {
    fn prepare(settings: &'a CostSettings<'a>) -> Result<Self> {
        let mut input = std::path::absolute(settings.file)?;
        fs::metadata(&input).with_context(|| format!("cannot read {}", settings.file.display()))?;
        let compiler = discover::chosen_or_default(settings.cc)?;
        let (tools, scratch) = (LlvmTools::of(&compiler)?, scratch::directory()?);
        let is_ir = is_ir(&input);
        let mut options = OptOptions::of(settings.flags, Path::new("."), false);
        if is_ir && !options.plugins.is_empty() {
            options = OptOptions::of(settings.flags, Path::new("."), true);
        }
        if !is_ir {
            let endings = ["c", "i", "C", "cc", "cpp", "cxx", "c++", "ii"];
            if !input.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known)) {
                bail!("{} is no .ll, .bc, C or C++ file, by its name", settings.file.display());
            }
            let source = std::mem::replace(&mut input, scratch.path().join("input.bc"));
            let mut clang = Command::new(tools.clang_for(&compiler)?);
            clang.args(UNOPTIMIZED_IR).args(&options.for_the_driver).arg(source).arg("-o").arg(&input);
            Runner::new(Limits::NONE)?.succeed(&mut clang)?;
        }
        let (printed, mut opt) = (scratch.path().join("printed.ll"), Command::new(tools.tool("opt")?));
        opt.args(tools.options_for(&input)).arg("-S").arg(&input).arg("-o").arg(&printed);
        Runner::new(Limits::NONE)?.succeed(&mut opt)?;
        let text = clone_ir::kept_alive(&String::from_utf8_lossy(&fs::read(printed)?));
        Ok(Self { settings, of_the_user: options.words(tools.major), tools, scratch, text })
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
        link.args(self.options()).arg("@copies").arg("-o").arg(&module).current_dir(&self.scratch);
        Runner::new(Limits::NONE)?.succeed(&mut link)?;
        Ok(module)
    }

    fn measure(&self, count: u64, is_loop: bool, single: &Timing) -> Result<Timing> {
        let module = self.linked(if is_loop { 1 } else { count })?;
        let mut fastest = self.once(&module, count, is_loop)?;
        let expected = single.instructions_after * count;
        if fastest.instructions_after < part(expected, LEAST_SHARE_OF_COPIES_LEFT) {
            bail!(
                "the pipeline merges or deletes the copies: {count} of them left {} instructions, not {expected}. Use --mode loop",
                fastest.instructions_after
            );
        }
        for _ in 1..self.settings.runs {
            fastest = fastest.lower(self.once(&module, count, is_loop)?);
        }
        Ok(fastest)
    }

    fn once(&self, module: &Path, count: u64, is_loop: bool) -> Result<Timing> {
        let mut opt = self.tools.recording_opt()?;
        if is_loop {
            opt.env(repeat::TIMES, count.to_string()).env(repeat::PIPELINE, self.settings.passes);
        }
        let passes = if is_loop { repeat::PASS } else { self.settings.passes };
        opt.args(&self.of_the_user).args(self.options()).arg(format!("-passes={passes}")).arg(module);
        let ran = Runner { collect: "passes", ..Runner::new(Limits::NONE)? }.succeed(&mut opt)?;
        let mut run = Timing::of(count);
        let mut recording = Recording::find(&[ran.logs])?;
        recording.read(&|_| {}, |entry| {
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
