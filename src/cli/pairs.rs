//! `passtat pairs`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};

use super::output::{FormatName, Output, Warnings, add_to_step_summary, progress_bar, warn};
use crate::experiments::pairs::{CorpusRun, PairsEvent, PairsSettings, files};
use crate::model::names::miss;
use crate::query::corpus::{self, Answers};
use crate::render::document::Document;
use crate::render::units::counted;
use crate::render::views::pairs;

/// Score `diff --same-code` over a corpus of labelled pairs
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passtat pairs pairs.csv -o results --flags=-O1 --flags=-O2 --passes 'sroa,instcombine'
  passtat pairs results --wrong --config O2
  passtat pairs results --against old-results

PAIRS.csv has the columns benchmark, program, expected (Eq or Neq), old and new, and may have type
and function.")]
pub struct Arguments {
    /// The corpus to compile, or the directory of earlier results
    #[arg(value_name = "PAIRS.csv|DIR")]
    input: PathBuf,
    /// Where the results of a corpus go. With a directory of results, the file for the table
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// One configuration: options for the compiler [default: -O2]
    #[arg(long, allow_hyphen_values = true)]
    flags: Vec<String>,
    /// One configuration: a pipeline for opt, run on unoptimized IR
    #[arg(long, value_name = "PIPELINE")]
    passes: Vec<String>,
    /// The clang to compile with [default: $CC, else the clang on PATH]
    #[arg(long, value_name = "COMPILER")]
    cc: Option<OsString>,
    /// How long each compile may take
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = super::input::seconds)]
    time_limit: Duration,
    /// Break the totals down
    #[arg(long, value_enum, group = "view")]
    by: Option<By>,
    /// List the wrong verdicts
    #[arg(long, group = "view")]
    wrong: bool,
    /// List the verdicts that differ from these results
    #[arg(long, value_name = "OLD_DIR", group = "view")]
    against: Option<PathBuf>,
    /// Only this configuration
    #[arg(long, value_name = "NAME")]
    config: Option<String>,
    #[arg(long, value_enum)]
    format: Option<FormatName>,
    /// For opt under --passes: your plugin, as -load-pass-plugin=PATH, and its options
    #[arg(last = true)]
    opt_options: Vec<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Benchmark,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let mut old = arguments.against.as_deref().map(files::read_results).transpose()?;
    let (mut results, file) = match (arguments.input.is_dir(), &arguments.output) {
        (true, _) if !arguments.flags.is_empty() || !arguments.passes.is_empty() => {
            bail!("--flags and --passes need a PAIRS.csv, not a directory")
        }
        (true, file) => (files::read_results(&arguments.input)?, file.clone()),
        (false, Some(directory)) => (compile_all(arguments, directory)?, None),
        (false, None) if arguments.input.exists() => bail!("give -o DIR for the results"),
        (false, None) => {
            bail!("cannot read {}: there is no such file or directory", arguments.input.display())
        }
    };
    if let Some(wanted) = &arguments.config {
        if !results.contains_key(wanted) {
            return Err(miss("configuration", wanted, results.into_keys()));
        }
        old.iter_mut().chain([&mut results]).for_each(|results| results.retain(|name, _| name == wanted));
    }
    let by_benchmark = arguments.by.is_some();
    let document = || {
        let mut document = Document::new("passtat pairs");
        document.add(match &old {
            Some(old) => pairs::changed(&corpus::changed(&results, old)),
            None if arguments.wrong => pairs::wrong(&corpus::wrong(&results)),
            None => pairs::totals(&corpus::scores(&results, by_benchmark), by_benchmark),
        });
        document
    };
    Output::new(arguments.format, file).print(&document())?;
    add_to_step_summary(&Warnings::default(), document);
    Ok(())
}

fn compile_all(arguments: &Arguments, output: &Path) -> Result<Answers> {
    let Arguments { input, flags, passes, cc, time_limit, opt_options, .. } = arguments;
    let settings = PairsSettings {
        corpus: input,
        output,
        flags,
        passes,
        opt_options,
        cc: cc.as_deref(),
        time_limit: *time_limit,
    };
    let corpus = CorpusRun::prepare(&settings)?;
    let bar = progress_bar(corpus.planned_verdicts(), "compiling pairs");
    corpus.run(|event| match event {
        PairsEvent::Judged => bar.inc(1),
        PairsEvent::Errors { errors, file } => {
            let (pairs, first) = (counted(errors.len(), "pair"), errors[0].trim());
            bar.suspend(|| warn(&format!("no verdict on {pairs} (see {}), such as {first}", file.display())));
        }
    })
}
