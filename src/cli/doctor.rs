//! `passtat doctor`.

use std::ffi::OsString;
use std::process::ExitCode;

use anyhow::Result;
use passtat::format::hosts::HostKind;
use passtat::format::{Collect, names};

use super::output::to_stdout;
use crate::render::units::counted;
use crate::render::visible;
use crate::toolchain::discover;
use crate::toolchain::fit::Fit;
use crate::toolchain::{prebuilt, probe};

/// Compile a tiny file with the plugin, and say what to mend
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  passtat doctor\n  passtat doctor --cc rustc")]
pub struct Arguments {
    /// A clang, flang, opt, llc or rustc [default: $CC, else the clang on PATH]
    #[arg(long, value_name = "COMPILER")]
    cc: Option<OsString>,
}

fn say(verdict: &str, text: &str) -> Result<()> {
    to_stdout(|out| writeln!(out, "{verdict:<5} {}", visible(text)))
}

pub fn execute(arguments: &Arguments) -> Result<ExitCode> {
    let result = examine(arguments);
    if let Err(problem) = &result {
        say("mend", &format!("{problem:#}"))?;
    }
    Ok(super::verdict(result.is_ok()))
}

fn examine(arguments: &Arguments) -> Result<()> {
    let compiler = discover::chosen_or_default(arguments.cc.as_deref())?;
    say("ok", &format!("{} has LLVM {}", compiler.path.display(), compiler.llvm_version))?;
    if let Ok(llvm) = compiler.llvm() {
        say("ok", &format!("the headers of LLVM {} are in {}", llvm.version, llvm.include_dir.display()))?;
    }
    let plugin = prebuilt::plugin_for(&compiler)?;
    say("ok", &format!("the plugin is {}", plugin.display()))?;
    let passes = probe::compile_with(&compiler, &plugin)?;
    say("ok", &format!("a tiny compile left a log of {}", counted(passes, "pass")))?;

    if compiler.host.kind == HostKind::Driver {
        match Fit::of_compiler(&compiler.path).front_end_problem {
            Some(problem) => say("note", &format!("headers and templates won't be recorded: {problem}"))?,
            None => say("ok", "headers and templates are recorded")?,
        }
        match compiler.lld().map(|lld| (probe::lld_problem(&lld, &compiler), lld)) {
            Some((None, lld)) => {
                say("ok", &format!("link-time optimization is recorded under {}", lld.path.display()))?
            }
            Some((Some(problem), _)) => {
                say("note", &format!("link-time optimization won't be recorded: {problem}"))?
            }
            None => {
                say("note", &format!("to record link-time optimization, install lld-{}", compiler.major))?
            }
        }
    }
    match Collect::from_setting(&std::env::var(names::COLLECT).unwrap_or_default()) {
        (_, Some(complaint)) => anyhow::bail!(complaint),
        (collect, _) if collect.iter().next().is_none() => {
            anyhow::bail!("{} asks for nothing: unset it", names::COLLECT)
        }
        _ => Ok(()),
    }
}
