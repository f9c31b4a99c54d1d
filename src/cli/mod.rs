//! The commands: each reads its arguments, asks `analysis` or `launch`, and prints through `render`.

mod doctor;
mod histogram;
mod input;
mod output;
mod plugin;
mod report;
mod run;
mod trace;

use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

use crate::launch::rustc;

const WRONG_USE: u8 = 2;

/// Times every LLVM pass of a clang or rustc build, counts its IR, and says why it is slow or large
#[derive(Parser)]
#[command(
    name = "passtat",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  passtat run -- make CC=clang    record a build, and print where the time went
  passtat report --by function    go deeper into the last recording
  passtat doctor                  check the set-up

Exit status: 0 fine, 1 a requested check failed, 2 wrong use or nothing readable."
)]
enum Command {
    Run(run::Arguments),
    Report(report::Arguments),
    Histogram(histogram::Arguments),
    Trace(trace::Arguments),
    Plugin(plugin::Arguments),
    Doctor(doctor::Arguments),
    /// Print completions for a shell
    #[command(after_help = "Example:\n  source <(passtat completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    let words: Vec<OsString> = std::env::args_os().collect();
    let result = match words.split_first() {
        Some((name, rest)) if Path::new(name).ends_with(rustc::WRAPPER_NAME) => Err(rustc::wrap(rest)),
        _ => execute(Command::parse_from(words)),
    };
    result.unwrap_or_else(|error| {
        output::tell(&format!("error: {error:#}"));
        ExitCode::from(WRONG_USE)
    })
}

fn execute(command: Command) -> Result<ExitCode> {
    match command {
        Command::Run(arguments) => return run::execute(&arguments),
        Command::Doctor(arguments) => return doctor::execute(&arguments),
        Command::Report(arguments) => report::execute(&arguments)?,
        Command::Histogram(arguments) => histogram::execute(&arguments)?,
        Command::Trace(arguments) => trace::execute(&arguments)?,
        Command::Plugin(arguments) => plugin::execute(&arguments)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "passtat", &mut script);
            output::to_stdout(|out: &mut dyn io::Write| out.write_all(&script))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// The exit status of a check.
fn verdict(has_passed: bool) -> ExitCode {
    ExitCode::from(u8::from(!has_passed))
}
