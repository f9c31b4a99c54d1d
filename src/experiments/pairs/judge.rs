//! Compiles both programs of a pair, and says whether their code is the same.

use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use passtat::format::hosts::HostKind;

use super::files::ProgramPair;
use crate::experiments::llvm_tools::{LlvmTools, UNOPTIMIZED_IR};
use crate::experiments::opt_options::OptOptions;
use crate::experiments::runner::{Limits, Runner, nanoseconds};
use crate::model::build::Build;
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::query::align::checkouts::Checkouts;
use crate::query::align::{OldNew, sameness, units};
use crate::query::corpus::Answer;
use crate::toolchain::compiler::Compiler;
use crate::toolchain::{discover, probe};

pub enum Configuration<'a> {
    Flags(Vec<String>),
    Passes(&'a str),
}

pub struct Judge {
    clang: Compiler,
    tools: LlvmTools,
    opt_options: Vec<String>,
    limits: Limits,
}

impl Judge {
    pub fn prepare(cc: Option<&OsStr>, opt_options: &[String], time_limit: Duration) -> Result<Self> {
        let clang = discover::chosen_or_default(cc)?;
        if clang.host.kind != HostKind::Driver {
            bail!("{} is not a clang, which pairs are compiled with", clang.path.display());
        }
        let tools = LlvmTools::of(&clang)?;
        probe::compile_with(&clang, &tools.plugin)?;
        let opt_options = OptOptions::of(opt_options, Path::new("."), true).words(tools.major);
        let limits = Limits { wall_time_ns: nanoseconds(time_limit), ..Limits::NONE };
        Ok(Self { clang, tools, opt_options, limits })
    }

    pub fn answer(&self, pair: &ProgramPair, configuration: &Configuration) -> Result<Answer> {
        let filter = Filter { function: pair.function.clone(), ..Filter::default() };
        let builds =
            OldNew::try_from_fn(|side| self.build(&pair.sources[side as usize], configuration, &filter))?;
        let verdict = sameness::compare(builds.each(), &units::align(&Checkouts::of(builds.each())))?;
        Ok(if verdict.mismatches.is_empty() { Answer::Eq } else { Answer::Neq })
    }

    fn build(&self, source: &Path, configuration: &Configuration, filter: &Filter) -> Result<Build> {
        let runner = Runner { collect: "fingerprints", ..Runner::new(self.limits)? };
        let bitcode = runner.scratch.path().join("module.bc");
        let mut clang = Command::new(&self.clang.path);
        clang.arg(source).arg("-o").arg(&bitcode);
        let ran = match configuration {
            Configuration::Flags(flags) => {
                clang.args(flags).args(["-c", "-emit-llvm"]).arg(self.clang.load_option(&self.tools.plugin));
                runner.succeed(&mut clang)?
            }
            Configuration::Passes(passes) => {
                Runner::new(self.limits)?.succeed(clang.args(UNOPTIMIZED_IR))?;
                let mut opt = self.tools.recording_opt()?;
                runner.succeed(opt.args(&self.opt_options).arg(format!("-passes={passes}")).arg(bitcode))?
            }
        };
        Build::load(&[ran.logs], filter, Detail { fingerprints: true, ..Detail::default() }, &|_| {})
    }
}
