//! `passtat trend`.

use std::path::PathBuf;
use std::slice;

use anyhow::Result;

use super::input;
use super::output::{FormatName, Output, Warnings, save_plot};
use crate::model::build::Build;
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::query::trend::Trend;
use crate::render::document::Block;
use crate::render::plot::canvas::Plot;
use crate::render::plot::lines::Lines;
use crate::render::views::trend;

/// Follow time, memory and size over a series of recordings, and say where each stepped
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  passtat trend history/* --plot trend.svg

Instructions, bytes and source bytes step at a change of 1%. Time and memory are noisy, so they must
change by a factor of 1.5, and stay there. CSV holds the recordings, and JSON the changes too.")]
pub struct Arguments {
    /// One recording for each commit, the oldest first
    #[arg(value_name = "DIR", required = true)]
    recordings: Vec<PathBuf>,
    /// Draw the figures into this .svg or .png file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let Arguments { recordings, plot, output } = arguments;
    let mut warnings = Warnings::default();
    let names = recordings.iter().map(|place| place.display().to_string()).collect();
    let trend = Trend::of(names, |index, detail| load(&recordings[index], detail, &mut warnings))?;
    warnings.extend(trend::warnings(&trend));
    let (lines, mut document) = (Lines::new(&trend), trend::document(&trend));
    if let Some(path) = plot {
        save_plot(&lines, path)?;
    }
    if output.format() == FormatName::Html {
        document.blocks.insert(2, Block::Image(lines.svg()?));
    }
    output.print_with(document, &mut warnings)
}

fn load(place: &PathBuf, detail: Detail, warnings: &mut Warnings) -> Result<Build> {
    let build = input::load(slice::from_ref(place), &Filter::default(), detail)?;
    warnings.extend(build.recording.all_warnings());
    // A commit that didn't get as far as a compile still has its row.
    if build.recording.runs.is_empty() {
        build.recording.require_something()?;
    }
    Ok(build)
}
