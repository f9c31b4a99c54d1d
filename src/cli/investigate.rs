//! `passtat investigate`.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::output::{FormatName, Output, tell};
use crate::experiments::investigate::{self, InvestigateEvent, bug_report};
use crate::record::recorder::{Recorder, Settings};
use crate::render::views::investigate as view;

/// Find why one compile is slow or stuck, and a remedy that works
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passtat investigate -- clang -O2 -c slow.c
  passtat investigate --file serde_json -- cargo build
  passtat investigate -o bug -- cargo build --release

A build runs once, and its slowest compile is then run again, with its outputs in a scratch place.")]
pub struct Arguments {
    /// That compile, and not the slowest, even if it is up to date
    #[arg(long, value_name = "SOURCE|CRATE")]
    file: Option<String>,
    /// Leave a bug report here
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// The processor time that one run of the compile may take
    #[arg(long, value_name = "SECONDS", default_value = "10", value_parser = super::input::seconds)]
    time_limit: Duration,
    /// [default: text]
    #[arg(long, value_enum)]
    format: Option<FormatName>,
    /// A compile, or a build
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

pub fn execute(Arguments { file, output, time_limit, format, command }: &Arguments) -> Result<()> {
    if let Some(directory) = output {
        fs::create_dir_all(directory).with_context(|| format!("cannot make {}", directory.display()))?;
        if fs::read_dir(directory)?.next().is_some() {
            bail!("{} is not empty: choose another directory", directory.display());
        }
    }
    let recorder = Recorder::start(Settings { wants_pass_names: true, ..Settings::default() })?;
    let (found, compile) =
        investigate::run(&recorder, command, file.as_deref(), *time_limit, &|event| match event {
            InvestigateEvent::Stage(text) => tell(text),
            InvestigateEvent::Trying(found, change) => {
                tell(&format!("trying: {}", view::change(found, change)))
            }
        })?;
    Output::new(*format, None).print(&view::document(&found))?;
    if let Some(directory) = output.as_ref().filter(|_| found.has_a_culprit()) {
        tell("saving the input");
        let (attachment, report) =
            (bug_report::attach(&compile, &found, directory)?, directory.join(bug_report::REPORT));
        Output::new(Some(FormatName::Markdown), Some(report.clone()))
            .print(&view::bug_report(&found, &attachment))?;
        tell(&format!(
            "wrote {}. It has the compile's command line, and any file beside it has your code",
            report.display()
        ));
    } else if output.is_some() {
        tell("wrote no report, since nothing stands out");
    }
    Ok(())
}
