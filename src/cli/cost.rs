//! `passtat cost`.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::output::{Output, warn};
use crate::experiments::cost::{CostSettings, MeasuredCosts, Repetition, measure};
use crate::render::views::cost;

const ROWS: usize = 15;

/// Measure what a pipeline and its passes cost for each IR instruction
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passtat cost parse.ll --passes instcombine
  passtat cost parse.c --passes 'default<O2>' --mode middle-half-loop -- -Iinclude
  passtat cost parse.ll --passes my-pass -- -load-pass-plugin=./my-pass.so")]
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
    /// Your plugin, as -load-pass-plugin=PATH, and options for compiling C or C++. Those for opt follow -mllvm
    #[arg(last = true)]
    flags: Vec<String>,
}

#[derive(Clone, Copy, ValueEnum)]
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

pub fn execute(arguments: &Arguments) -> Result<()> {
    let (repetition, middle_half) = match arguments.mode {
        Mode::Duplicate => (Repetition::Duplicate, false),
        Mode::Loop => (Repetition::Loop, false),
        Mode::Min => (Repetition::Min, false),
        Mode::MiddleHalfDuplicate => (Repetition::Duplicate, true),
        Mode::MiddleHalfLoop => (Repetition::Loop, true),
    };
    let MeasuredCosts { run, costs, nonlinearity } = measure(&CostSettings {
        file: &arguments.file,
        passes: &arguments.passes,
        repetition,
        middle_half,
        min_instructions: arguments.min_instructions,
        runs: arguments.runs,
        cc: arguments.cc.as_deref(),
        flags: &arguments.flags,
    })?;
    let warning = nonlinearity.map(cost::nonlinearity_warning);
    warning.iter().for_each(|warning| warn(warning));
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
