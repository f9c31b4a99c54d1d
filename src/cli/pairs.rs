//! `passtat pairs`.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use passtat::format::hosts::HostKind;
use rayon::prelude::*;

use super::output::{FormatName, Output, add_to_step_summary, progress_bar, warn};
use crate::analysis::diff::corpus::{self, Answer, Pair, RESULTS_FILE, Results};
use crate::analysis::diff::sameness::{self, Fingerprints};
use crate::launch::compiler::Compiler;
use crate::launch::job::Interrupted;
use crate::launch::llvm_tools::{self, LlvmTools, UNOPTIMIZED_IR};
use crate::launch::{discover, probe};
use crate::logs::filter::Filter;
use crate::logs::names::miss;
use crate::logs::recording::Recording;
use crate::render::document::Document;
use crate::render::units::counted;
use crate::render::views::pairs;

const ERRORS_FILE: &str = "errors.txt";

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
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Benchmark,
}

enum Configuration<'a> {
    Flags(Vec<String>),
    Passes(&'a str),
}

struct Judge {
    clang: Compiler,
    tools: LlvmTools,
    time_limit: Duration,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let mut old = arguments.against.as_deref().map(corpus::read_results).transpose()?;
    let (mut results, file) = match (arguments.input.is_dir(), &arguments.output) {
        (true, _) if !arguments.flags.is_empty() || !arguments.passes.is_empty() => {
            bail!("--flags and --passes need a PAIRS.csv, not a directory")
        }
        (true, file) => (corpus::read_results(&arguments.input)?, file.clone()),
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
    let document = || {
        let mut document = Document::new("passtat pairs");
        document.add(match &old {
            Some(old) => pairs::changed(&results, old),
            None if arguments.wrong => pairs::wrong(&results),
            None => pairs::totals(&results, arguments.by.is_some()),
        });
        document
    };
    Output::new(arguments.format, file).print(&document())?;
    add_to_step_summary(document);
    Ok(())
}

fn configurations(arguments: &Arguments) -> Result<Vec<(String, Configuration<'_>)>> {
    let default = (arguments.flags.is_empty() && arguments.passes.is_empty()).then_some("-O2");
    let mut all = Vec::new();
    for flags in arguments.flags.iter().map(String::as_str).chain(default) {
        let words =
            shlex::split(flags).with_context(|| format!("a quote is not closed in --flags {flags}"))?;
        all.push((corpus::configuration_name(flags), Configuration::Flags(words)));
    }
    all.extend(
        arguments
            .passes
            .iter()
            .map(|passes| (corpus::configuration_name(passes), Configuration::Passes(passes))),
    );
    match all
        .iter()
        .enumerate()
        .find(|&(index, (name, _))| all[..index].iter().any(|(other, _)| other == name))
    {
        Some((_, (name, _))) => bail!("two configurations would both be named {name}"),
        None => Ok(all),
    }
}

fn compile_all(arguments: &Arguments, directory: &Path) -> Result<Results> {
    let (corpus, configurations) = (corpus::read_pairs(&arguments.input)?, configurations(arguments)?);
    let clang = discover::chosen_or_default(arguments.cc.as_deref())?;
    if clang.host.kind != HostKind::Driver {
        bail!("{} is not a clang, which pairs are compiled with", clang.path.display());
    }
    let judge = Judge { tools: LlvmTools::of(&clang)?, clang, time_limit: arguments.time_limit };
    probe::compile_with(&judge.clang, &judge.tools.plugin)?;
    let bar = progress_bar(corpus.len() * configurations.len(), "compiling pairs");
    let mut results = Results::new();
    for (name, configuration) in configurations {
        let place = directory.join(&name);
        fs::create_dir_all(&place)
            .with_context(|| format!("cannot make the directory {}", place.display()))?;
        let answers: Vec<Result<Answer>> = corpus
            .par_iter()
            .map(|pair| judge.answer(pair, &configuration))
            .inspect(|_| bar.inc(1))
            .collect();
        let (mut verdicts, mut errors) = (Vec::new(), Vec::new());
        for (Pair { label, .. }, answer) in corpus.iter().zip(answers) {
            match answer {
                Err(error) if error.is::<Interrupted>() => return Err(error),
                Err(ref error) => errors.push(format!("{}/{}: {error:#}\n", label.benchmark, label.program)),
                Ok(_) => {}
            }
            verdicts.push((label.clone(), answer.unwrap_or(Answer::Error)));
        }
        super::output::replace(&place.join(RESULTS_FILE), &pairs::results_file(&verdicts)?)?;
        let file = place.join(ERRORS_FILE);
        if !errors.is_empty() || file.exists() {
            super::output::replace(&file, errors.concat().as_bytes())?;
        }
        if let Some(first) = errors.first() {
            bar.suspend(|| {
                warn(&format!(
                    "no verdict on {} (see {}), such as {}",
                    counted(errors.len(), "pair"),
                    file.display(),
                    first.trim()
                ))
            });
        }
        results.insert(name, verdicts);
    }
    Ok(results)
}

impl Judge {
    fn answer(&self, pair: &Pair, configuration: &Configuration) -> Result<Answer> {
        let (old, new) = (
            self.fingerprints(&pair.sources[0], configuration)?,
            self.fingerprints(&pair.sources[1], configuration)?,
        );
        let verdict = sameness::compare(
            [&old, &new],
            &Filter { function: pair.function.clone(), ..Filter::default() },
        )?;
        Ok(if verdict.mismatches.is_empty() { Answer::Eq } else { Answer::Neq })
    }

    fn fingerprints(&self, source: &Path, configuration: &Configuration) -> Result<Fingerprints> {
        const COLLECT: &str = "fingerprints";
        let scratch = tempfile::tempdir()?;
        let bitcode = scratch.path().join("module.bc");
        let mut clang = Command::new(&self.clang.path);
        clang.arg(source).arg("-o").arg(&bitcode);
        match configuration {
            Configuration::Flags(flags) => {
                clang.args(flags).args(["-c", "-emit-llvm"]).arg(self.clang.load_option(&self.tools.plugin));
                llvm_tools::record(&mut clang, COLLECT, scratch.path());
                llvm_tools::step(&mut clang, self.time_limit)?;
            }
            Configuration::Passes(passes) => {
                llvm_tools::step(clang.args(UNOPTIMIZED_IR), self.time_limit)?;
                let mut opt = self.tools.recording_opt(COLLECT, scratch.path())?;
                llvm_tools::step(opt.arg(format!("-passes={passes}")).arg(bitcode), self.time_limit)?;
            }
        }
        let mut fingerprints = Fingerprints::default();
        Recording::find(&[scratch.path().to_owned()])?.read(&|| {}, |entry| fingerprints.add(entry));
        Ok(fingerprints)
    }
}
