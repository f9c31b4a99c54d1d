//! `passtat trace`.

use std::fs::File;
use std::io::BufWriter;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use passtat::format::Statistic;

use super::input::{self, Places};
use super::output::{Warnings, tell, warn};
use crate::model::filter::{ActiveFilter, Filter};
use crate::model::recording::{ModuleLog, Recording};
use crate::model::steps::StepLog;
use crate::query::time::lanes;
use crate::query::time::steps::StepRow;
use crate::query::time::totals::how_to_record;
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

/// What the first reading finds.
struct Survey {
    chosen: ActiveFilter,
    steps: Vec<StepRow>,
    origin: u64,
}

impl Survey {
    fn add_log(&mut self, entry: &ModuleLog) {
        if self.chosen.files.choose(entry.file.as_bytes()).is_some() {
            self.origin = self.origin.min(entry.log.module.start);
        }
    }

    fn add_step(&mut self, entry: &StepLog) {
        let file = entry.file.as_ref().and_then(|file| self.chosen.files.choose(file.as_bytes()));
        if file.is_some() || !self.chosen.files.is_narrowed() {
            self.origin = self.origin.min(entry.log.step.start);
            self.steps.push(StepRow::of(entry, None, true));
        }
    }
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let places = arguments.places.paths();
    let chosen = ActiveFilter::new(&Filter {
        file: input::wanted_file(&arguments.file, &arguments.places.paths()),
        ..Filter::default()
    });
    let mut survey = Survey { chosen, steps: Vec::new(), origin: u64::MAX };
    let mut warnings = Warnings::default();
    let recording =
        input::read_with_steps(&places, &mut warnings, &mut survey, Survey::add_log, Survey::add_step)?;
    let Survey { mut chosen, steps, origin } = survey;
    input::warn_of_unfinished(&recording, &mut warnings);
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
    chosen.check()?;

    let cannot_write = || format!("cannot write {}", arguments.output.display());
    let file = BufWriter::new(File::create(&arguments.output).with_context(cannot_write)?);
    let mut trace = Trace::start(file, origin, u64::from(arguments.granularity) * 1000)?;
    let (root, mut written) =
        (chosen.root(), trace.add_steps(&lanes::packed(&steps), &StepNames::of(&steps)));
    if has_passes {
        Recording::find(&places)?.read(&|| {}, |entry| {
            if written.is_ok() && chosen.files.choose(entry.file.as_bytes()).is_some() {
                written = trace.add(entry, &root.shorten(entry.file));
            }
        });
    }
    let summary = format!("{} and {}", counted(trace.tracks, "track"), counted(trace.events, "event"));
    written.and_then(|()| trace.finish()).with_context(cannot_write)?;
    tell(&format!("wrote {summary} to {}: open it in Perfetto", arguments.output.display()));
    Ok(())
}
