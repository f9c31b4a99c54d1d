//! `passtat trace`.

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use passtat::format::Statistic;

use super::input::{self, Places};
use super::output::{Warnings, tell, warn};
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::model::read::recording::{Recording, how_to_record};
use crate::query::graph::jobs::Graph;
use crate::query::lanes;
use crate::render::trace::Trace;
use crate::render::units::counted;
use crate::render::views::steps::StepNames;

/// Write a timeline of the steps and passes, for Perfetto
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passtat run -- make -j8; passtat trace -o trace.json    every step
  PASSTAT_COLLECT=+timeline passtat run -- make           every run of a pass too")]
pub struct Arguments {
    #[command(flatten)]
    places: Places,
    /// The trace, in Chrome's JSON format
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Only this file, directory or crate
    #[arg(long, value_name = "PATH")]
    file: Option<String>,
    /// Leave out runs of passes shorter than this, to keep a large build's trace small
    #[arg(long, value_name = "MICROSECONDS", default_value_t = 0)]
    granularity: u32,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let (filter, mut warnings) =
        (Filter { file: arguments.file.clone(), ..Filter::default() }, Warnings::default());
    let build = input::load_some(&arguments.places, &filter, Detail::default(), &mut warnings)?;
    let (recording, steps) = (&build.recording, &build.steps);
    input::warn_of_unfinished(recording, &mut warnings);
    let (advice, has_passes) = (how_to_record(Statistic::Timeline), recording.has(Statistic::Timeline));
    match recording.lacking(Statistic::Timeline) {
        _ if !has_passes && recording.steps == 0 => {
            bail!(
                "these logs have no steps and no timeline: record with `passtat run`, or for passes {advice}"
            )
        }
        some if has_passes && some > 0 => {
            warn(&format!("no passes are shown for {} without a timeline: {advice}", counted(some, "log")))
        }
        _ => {}
    }
    build.check_filter()?;

    let cannot_write = || format!("cannot write {}", arguments.output.display());
    let file = BufWriter::new(File::create(&arguments.output).with_context(cannot_write)?);
    let starts =
        build.chosen_modules().map(|module| module.start).chain(steps.iter().map(|step| step.start as u64));
    let mut trace = Trace::start(file, starts.min().unwrap_or(0), u64::from(arguments.granularity) * 1000)?;
    let graph = Graph::of(&build);
    let path = graph.as_ref().map(Graph::critical_path).unwrap_or_default();
    let mut written = trace.add_steps(&lanes::packed(steps), &path, &StepNames::of(steps));
    if has_passes {
        Recording::find(&recording.paths)?.read(&|_| {}, |entry| {
            if written.is_ok() && build.filter.has_unit(&entry.role.unit) {
                written = trace.add(entry, &build.root.shorten(entry.role.unit.name()));
            }
        });
    }
    let summary = format!("{} and {}", counted(trace.tracks, "track"), counted(trace.events, "event"));
    written.and_then(|()| trace.finish()).with_context(cannot_write)?;
    tell(&format!("wrote {summary} to {}: open it in Perfetto", arguments.output.display()));
    Ok(())
}
