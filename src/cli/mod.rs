//! The commands: each reads its arguments, asks a lower layer, and prints through `render`.

mod bench;
mod compare;
mod cost;
mod diff;
mod doctor;
mod explain;
mod export;
mod graph;
mod heap;
mod help;
mod histogram;
mod input;
mod investigate;
mod output;
mod package;
mod page;
mod pairs;
mod plugin;
mod report;
mod reproduce;
mod run;
mod size;
mod summary;
mod trace;
mod trend;
mod tune;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser};

use crate::experiments::job::Interrupted;

const WRONG_USE: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Times every LLVM pass of a clang or rustc build, counts its IR, and says why it is slow or large
#[derive(Parser)]
#[command(name = "passtat", version, max_term_width = 100)]
enum Command {
    Run(run::Arguments),
    Report(report::Arguments),
    Size(size::Arguments),
    Histogram(histogram::Arguments),
    Explain(explain::Arguments),
    Investigate(investigate::Arguments),
    Tune(tune::Arguments),
    Reproduce(reproduce::Arguments),
    Trace(trace::Arguments),
    Diff(diff::Arguments),
    Trend(trend::Arguments),
    Pairs(pairs::Arguments),
    Bench(bench::Arguments),
    Compare(compare::Arguments),
    Cost(cost::Arguments),
    Export(export::Arguments),
    Plugin(plugin::Arguments),
    Doctor(doctor::Arguments),
    #[command(hide = true)]
    Summary(summary::Arguments),
    #[command(hide = true)]
    Package(package::Arguments),
    /// Print completions for a shell
    #[command(after_help = "Example:\n  source <(passtat completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    heap::return_large_blocks();
    let matches = help::grouped(Command::command()).get_matches();
    let result = execute(Command::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()));
    result.unwrap_or_else(|error| {
        output::tell(&format!("error: {error:#}"));
        ExitCode::from(if error.is::<Interrupted>() { INTERRUPTED } else { WRONG_USE })
    })
}

fn execute(command: Command) -> Result<ExitCode> {
    match command {
        Command::Run(arguments) => return run::execute(&arguments),
        Command::Doctor(arguments) => return doctor::execute(&arguments),
        Command::Reproduce(arguments) => return reproduce::execute(&arguments),
        Command::Diff(arguments) => return diff::execute(&arguments),
        Command::Bench(arguments) => return bench::execute(&arguments),
        Command::Compare(arguments) => return compare::execute(&arguments),
        Command::Summary(arguments) => summary::execute(&arguments)?,
        Command::Package(arguments) => package::execute(&arguments, for_users())?,
        Command::Explain(arguments) => explain::execute(&arguments)?,
        Command::Investigate(arguments) => investigate::execute(&arguments)?,
        Command::Tune(arguments) => tune::execute(&arguments)?,
        Command::Pairs(arguments) => pairs::execute(&arguments)?,
        Command::Cost(arguments) => cost::execute(&arguments)?,
        Command::Export(arguments) => export::execute(&arguments)?,
        Command::Report(arguments) => report::execute(&arguments)?,
        Command::Size(arguments) => size::execute(&arguments)?,
        Command::Histogram(arguments) => histogram::execute(&arguments)?,
        Command::Trace(arguments) => trace::execute(&arguments)?,
        Command::Trend(arguments) => trend::execute(&arguments)?,
        Command::Plugin(arguments) => plugin::execute(&arguments)?,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut for_users(), "passtat", &mut script);
            output::to_stdout(|out: &mut dyn io::Write| out.write_all(&script))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Without the commands that only passtat itself runs, which completions would offer although they are hidden.
fn for_users() -> clap::Command {
    let all = Command::command();
    let visible = all.get_subcommands().filter(|command| !command.is_hide_set()).cloned();
    let command = clap::Command::new("passtat").version(env!("CARGO_PKG_VERSION")).subcommand_required(true);
    help::grouped(command.about(all.get_about().cloned().unwrap_or_default()).subcommands(visible))
}

/// The exit status of a check.
fn verdict(has_passed: bool) -> ExitCode {
    ExitCode::from(u8::from(!has_passed))
}
