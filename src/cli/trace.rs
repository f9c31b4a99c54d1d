//! `passtat trace`.

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use passtat::format::Statistic;

use super::input::{self, Places};
use super::output::{Warnings, tell, warn};
use crate::analysis::time::totals::how_to_record;
use crate::logs::filter::{ActiveFilter, Filter};
use crate::logs::recording::Recording;
use crate::render::trace::Trace;
use crate::render::units::counted;

/// Write a timeline for Perfetto
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  PASSTAT_COLLECT=+timeline passtat run -- make
  passtat trace -o trace.json")]
pub struct Arguments {
    #[command(flatten)]
    places: Places,
    /// The trace, in Chrome's JSON format
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Only this file, directory or crate
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// Leave out runs shorter than this, to keep a large build's trace small
    #[arg(long, value_name = "MICROSECONDS", default_value_t = 0)]
    granularity: u32,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let places = arguments.places.paths();
    let mut chosen = ActiveFilter::new(&Filter { file: arguments.file.clone(), ..Filter::default() });
    let mut origin = u64::MAX;
    let mut warnings = Warnings::default();
    let recording = input::read(&places, &mut warnings, |entry| {
        if chosen.files.choose(entry.file.as_bytes()).is_some() {
            origin = origin.min(entry.log.module.start);
        }
    })?;
    input::warn_of_unfinished(&recording, &mut warnings);
    let advice = how_to_record(Statistic::Timeline);
    match recording.lacking(Statistic::Timeline) {
        0 => {}
        all if all == recording.modules => bail!("these logs have no timeline: {advice}"),
        some => {
            warn(&format!("no passes are shown for {} without a timeline: {advice}", counted(some, "log")))
        }
    }
    chosen.check()?;

    let cannot_write = || format!("cannot write {}", arguments.output.display());
    let file = BufWriter::new(File::create(&arguments.output).with_context(cannot_write)?);
    let mut trace = Trace::start(file, origin, u64::from(arguments.granularity) * 1000)?;
    let (root, mut written) = (chosen.root(), Ok(()));
    Recording::find(&places)?.read(&|| {}, |entry| {
        if written.is_ok() && chosen.files.choose(entry.file.as_bytes()).is_some() {
            written = trace.add(entry, &root.shorten(entry.file));
        }
    });
    let summary = format!("{} and {}", counted(trace.tracks, "track"), counted(trace.events, "event"));
    written.and_then(|()| trace.finish()).with_context(cannot_write)?;
    tell(&format!("wrote {summary} to {}: open it in Perfetto", arguments.output.display()));
    Ok(())
}
