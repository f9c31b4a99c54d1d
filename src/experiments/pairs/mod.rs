//! Judges each pair of a corpus under each configuration, and stores the verdicts.

pub mod files;
mod judge;

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rayon::prelude::*;

use crate::experiments::job::Interrupted;
use crate::query::corpus::{Answer, Answers};
use files::ProgramPair;
use judge::{Configuration, Judge};

pub struct PairsSettings<'a> {
    pub corpus: &'a Path,
    pub output: &'a Path,
    /// Each is one configuration.
    pub flags: &'a [String],
    /// Each is one configuration.
    pub passes: &'a [String],
    pub opt_options: &'a [String],
    pub cc: Option<&'a OsStr>,
    pub time_limit: Duration,
}

pub enum PairsEvent<'a> {
    Judged,
    /// A configuration has ended with these errors, at least one, which `file` holds.
    Errors {
        errors: &'a [String],
        file: &'a Path,
    },
}

pub struct CorpusRun<'a> {
    corpus: Vec<ProgramPair>,
    configurations: Vec<(String, Configuration<'a>)>,
    judge: Judge,
    output: &'a Path,
}

impl<'a> CorpusRun<'a> {
    pub fn prepare(settings: &PairsSettings<'a>) -> Result<Self> {
        Ok(Self {
            corpus: files::read_pairs(settings.corpus)?,
            configurations: configurations(settings)?,
            judge: Judge::prepare(settings.cc, settings.opt_options, settings.time_limit)?,
            output: settings.output,
        })
    }

    pub fn planned_verdicts(&self) -> usize {
        self.corpus.len() * self.configurations.len()
    }

    pub fn run(self, report: impl Fn(PairsEvent) + Sync) -> Result<Answers> {
        let Self { corpus, configurations, judge, output } = self;
        let mut results = Answers::new();
        for (name, configuration) in configurations {
            let place = output.join(&name);
            fs::create_dir_all(&place)
                .with_context(|| format!("cannot make the directory {}", place.display()))?;
            let answers: Vec<Result<Answer>> = corpus
                .par_iter()
                .map(|pair| judge.answer(pair, &configuration))
                .inspect(|_| report(PairsEvent::Judged))
                .collect();
            let (mut verdicts, mut errors) = (Vec::new(), Vec::new());
            for (ProgramPair { label, .. }, answer) in corpus.iter().zip(answers) {
                match answer {
                    Err(error) if error.is::<Interrupted>() => return Err(error),
                    Err(ref error) => {
                        errors.push(format!("{}/{}: {error:#}\n", label.benchmark, label.program))
                    }
                    Ok(_) => {}
                }
                verdicts.push((label.clone(), answer.unwrap_or(Answer::Error)));
            }
            files::write_results(&place, &verdicts)?;
            let file = files::write_errors(&place, &errors)?;
            if !errors.is_empty() {
                report(PairsEvent::Errors { errors: &errors, file: &file });
            }
            results.insert(name, verdicts);
        }
        Ok(results)
    }
}

fn configurations<'a>(settings: &PairsSettings<'a>) -> Result<Vec<(String, Configuration<'a>)>> {
    let default = (settings.flags.is_empty() && settings.passes.is_empty()).then_some("-O2");
    let mut all = Vec::new();
    for flags in settings.flags.iter().map(String::as_str).chain(default) {
        let words =
            shlex::split(flags).with_context(|| format!("a quote is not closed in --flags {flags}"))?;
        all.push((files::configuration_name(flags), Configuration::Flags(words)));
    }
    all.extend(
        settings
            .passes
            .iter()
            .map(|passes| (files::configuration_name(passes), Configuration::Passes(passes))),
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
