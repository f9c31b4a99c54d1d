//! `passtat compare`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::output::{FormatName, Output, Warnings, add_to_step_summary, checked, save_plot, warn};
use crate::experiments::bench::results;
use crate::query::Outcome;
use crate::query::align::coverage::Assumption;
use crate::query::benchmark::Comparison;
use crate::render::document::Block;
use crate::render::plot::boxes::Boxes;
use crate::render::plot::canvas::Plot;
use crate::render::views::compare;

const PASSES: usize = 10;

/// Compare two benchmarks, with statistics
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passtat compare results/llvm-19.csv results/llvm-22.csv --plot plot.svg
  passtat compare old.csv new.csv --fail-above 5

The files come from `passtat bench`, or from clang's SATest. Where GITHUB_STEP_SUMMARY is set, the
Markdown is appended to it.")]
pub struct Arguments {
    old: PathBuf,
    new: PathBuf,
    /// Draw box plots into this .svg or .png file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Exit 1 if a project is significantly slower or hungrier by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_above: Option<f64>,
    /// What to take a project as that only the old file has [default: the check can't tell]
    #[arg(long, value_enum, requires = "fail_above")]
    missing: Option<Assumption>,
    /// The table that CSV holds [default: project]
    #[arg(long, value_enum)]
    by: Option<By>,
    /// The changed passes to show, or 0 for all passes
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum By {
    Project,
    Pass,
    Part,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse::<f64>().ok();
    number.filter(|percent| percent.is_finite() && *percent >= 0.0).ok_or("expected a percentage, such as 5")
}

pub fn execute(arguments: &Arguments) -> Result<ExitCode> {
    let title = format!("passtat compare {} {}", arguments.old.display(), arguments.new.display());
    checked(&title, arguments.fail_above.is_some(), &arguments.output, |warnings| {
        compare(arguments, &title, warnings)
    })
}

fn warnings_of_check(comparison: &Comparison, missing: Option<Assumption>) -> impl Iterator<Item = String> {
    let lost = (!comparison.only.old.is_empty()).then(|| {
        let rest = match missing {
            None => {
                "it may no longer build. Measure it again, or give --missing unchanged or --missing removed"
            }
            Some(Assumption::Unchanged) => "taken as unchanged",
            Some(Assumption::Removed) => "taken as removed",
        };
        format!("the new file lacks {}: {rest}", comparison.only.old.join(", "))
    });
    let too_few = comparison.has_too_few_samples().then(|| {
        "too few samples: for some rows --fail-above could not have failed. Run more iterations".to_owned()
    });
    lost.into_iter().chain(too_few)
}

fn compare(arguments: &Arguments, title: &str, warnings: &mut Warnings) -> Result<Outcome> {
    let Arguments { old, new, fail_above, missing, output, .. } = arguments;
    let sides = [results::read(old)?, results::read(new)?];
    warnings.extend(sides.iter().flat_map(|side| side.warnings.clone()));
    let comparison = Comparison::of(&sides[0], &sides[1])?;
    if output.format() == FormatName::Csv {
        for project in comparison.only.iter().flatten() {
            warn(&format!("{project} is in one file alone, and is not compared"));
        }
    }
    if arguments.by == Some(By::Pass) && comparison.passes.is_empty() {
        bail!("no pass times lie beside both files: `passtat bench` leaves them there");
    }
    if arguments.by == Some(By::Part) && comparison.parts.is_empty() {
        bail!("no steps lie beside both files: `passtat bench` leaves them there");
    }
    let stems = [old, new].map(|path| path.file_stem().unwrap_or_default().to_string_lossy());
    let plot = Boxes::new(
        &comparison.rows,
        if stems[0] == stems[1] { ["old", "new"] } else { [&stems[0], &stems[1]] },
    );
    if let Some(path) = &arguments.plot {
        save_plot(&plot, path)?;
    }

    let check = fail_above.map(|percent| (percent, comparison.outcome(percent, missing.is_some())));
    if check.is_some() {
        warnings.extend(warnings_of_check(&comparison, *missing));
    }
    let document = |top| compare::document(&comparison, title.to_owned(), top, check);
    let mut shown = document(Some(output.top(arguments.top, PASSES)).filter(|&top| top != usize::MAX));
    shown.csv_table = arguments.by.map(|by| ["projects", "passes", "parts"][by as usize]);
    if output.format() == FormatName::Html {
        shown.blocks.insert(1, Block::Image(plot.svg()?));
    }
    output.print_with(shown, warnings)?;
    add_to_step_summary(warnings, || document(Some(PASSES)));
    Ok(check.map_or(Outcome::Passes, |(_, outcome)| outcome))
}
