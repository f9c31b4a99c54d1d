//! `passtat reproduce`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, bail};

use super::output::{tell, to_stdout};
use crate::experiments::reproduce::{self, Attempt, ReproduceEvent, ReproduceSettings};
use crate::render::{views, visible};

/// Save the IR before a pass that is slow or crashes, with the opt or llc command that replays it
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  passtat reproduce --pass InstCombine --function parse -o repro -- clang -O2 -c parse.c

The exit status is 0 if the slowness reproduced, and 1 if not.")]
pub struct Arguments {
    /// The pass, with or without its `Pass` suffix
    #[arg(long, value_name = "P")]
    pass: String,
    /// The function. Any name but its symbol takes a second compile [default: where the pass is slowest]
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// Where before.ll and replay.sh go
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// How long one run of a pass may take, in the compile and in the replay
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = super::input::seconds)]
    time_limit: Duration,
    /// The compiler that the command uses [default: from the command, $CC or PATH]
    #[arg(long, value_name = "COMPILER")]
    cc: Option<OsString>,
    /// What compiles the file
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn execute(arguments: &Arguments) -> Result<ExitCode> {
    let Arguments { pass, function, output, time_limit, cc, command } = arguments;
    let settings = ReproduceSettings {
        pass,
        function: function.as_deref(),
        output,
        time_limit: *time_limit,
        cc: cc.as_deref(),
        command,
    };
    let report = |event| match event {
        ReproduceEvent::Compiling => tell("compiling"),
        ReproduceEvent::Replaying => tell("replaying"),
    };
    let reproduction = match reproduce::run(&settings, &report)? {
        Attempt::Replayed(reproduction) => reproduction,
        Attempt::NotReached(compile) => bail!(views::reproduce::not_reached(&compile)),
    };
    let lines = views::reproduce::lines(&reproduction);
    to_stdout(|out| lines.iter().try_for_each(|line| writeln!(out, "{}", visible(line))))?;
    Ok(super::verdict(reproduction.has_reproduced()))
}
