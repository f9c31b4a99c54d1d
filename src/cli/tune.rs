//! `passtat tune`.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::output::{FormatName, Output, tell, to_file};
use crate::advice::settings::Goal;
use crate::experiments::tune;
use crate::render::views;
use crate::toolchain::quoted;

const PATCH: &str = "tune.patch";

/// Try remedies on a whole build, and make a patch of those that help
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passtat tune -o tuned -- cmake --build build --clean-first
  passtat tune -o tuned -- cargo build
  passtat tune --goal bytes -- cargo build --release

Your sources and settings are not changed.")]
pub struct Arguments {
    /// What to lessen: a clean build's processor time, that of a rebuild after an edit, or the outputs' bytes
    #[arg(long, value_enum, default_value = "time")]
    goal: GoalName,
    /// Where tune.patch goes
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// For all that follows the first build [default: five times that build, and at least 120]
    #[arg(long, value_name = "SECONDS", value_parser = super::input::seconds)]
    time_limit: Option<Duration>,
    /// [default: text]
    #[arg(long, value_enum)]
    format: Option<FormatName>,
    /// A build from the start
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum GoalName {
    Time,
    Edit,
    Bytes,
}

pub fn execute(Arguments { goal, output, time_limit, format, command }: &Arguments) -> Result<()> {
    let path = output.as_ref().map(|directory| std::path::absolute(directory.join(PATCH))).transpose()?;
    if let Some((directory, path)) = output.as_ref().zip(path.as_ref()) {
        if path.exists() {
            bail!("{} is there already: choose another directory, or remove it", path.display());
        }
        fs::create_dir_all(directory).with_context(|| format!("cannot make {}", directory.display()))?;
    }
    let goal = match goal {
        GoalName::Time => Goal::Time,
        GoalName::Edit => Goal::Edit,
        GoalName::Bytes => Goal::Bytes,
    };
    let tuning = tune::tune(command, goal, *time_limit, &tell)?;
    let path = path.filter(|_| !tuning.patch.is_empty());
    if let Some(path) = &path {
        to_file(path, |out| out.write_all(tuning.patch.as_bytes()))?;
    }
    let next = path.map(|path| format!("git -C {} apply {}", quoted(&tuning.root), quoted(path)));
    Output::new(*format, None).print(&views::tune::document(&tuning, next))
}
