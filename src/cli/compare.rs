//! `passtat compare`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::output::{FormatName, Output, Warnings, add_to_step_summary, checked, save_plot, warn};
use crate::experiments::bench::results;
use crate::query::Outcome;
use crate::query::align::coverage::Assumption;
use crate::query::benchmark::{Comparison, enough_samples};
use crate::render::document::Block;
use crate::render::plot::boxes::Boxes;
use crate::render::plot::canvas::Plot;
use crate::render::units::counted;
use crate::render::views::compare;

const PASSES: usize = 10;
const FILES: usize = 60;

/// Compare benchmarks with the first, with statistics
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passtat compare results/llvm-19.csv results/llvm-22.csv --plot plot.svg
  passtat compare results/O1.csv results/O2.csv results/O3.csv --by file
  passtat compare old.csv new.csv --fail-above 5

The files come from `passtat bench`, or from clang's SATest. Where GITHUB_STEP_SUMMARY is set, the
Markdown is appended to it.")]
pub struct Arguments {
    /// The baseline
    old: PathBuf,
    #[arg(required = true)]
    new: Vec<PathBuf>,
    /// Draw box plots into this .svg or .png file
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Exit 1 if a project is significantly slower or hungrier by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_above: Option<f64>,
    /// What to take a project as that only the old file has [default: the check can't tell]
    #[arg(long, value_enum, requires = "fail_above")]
    missing: Option<Assumption>,
    /// The table that CSV holds, or with `file` the one to show [default: project]
    #[arg(long, value_enum)]
    by: Option<By>,
    /// The changed passes, or the files, to show, or 0 for all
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
    File,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse::<f64>().ok();
    number.filter(|percent| percent.is_finite() && *percent >= 0.0).ok_or("expected a percentage, such as 5")
}

pub fn execute(arguments: &Arguments) -> Result<ExitCode> {
    let paths = Vec::from_iter([&arguments.old].into_iter().chain(&arguments.new));
    let title =
        format!("passtat compare {}", Vec::from_iter(paths.iter().map(|it| it.to_string_lossy())).join(" "));
    checked(&title, arguments.fail_above.is_some(), &arguments.output, |warnings| {
        compare(arguments, &paths, &title, warnings)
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
    let too_few = enough_samples(&comparison.rows).map(|enough| {
        let advice = compare::iterations_that_would_do(enough);
        format!("too few samples: for some rows --fail-above could not have failed, and {advice}")
    });
    lost.into_iter().chain(too_few)
}

/// The files' stems, if those tell them apart.
fn names_of(paths: &[&PathBuf]) -> Vec<String> {
    let stems =
        Vec::from_iter(paths.iter().map(|it| it.file_stem().unwrap_or_default().display().to_string()));
    match paths.len() {
        count if BTreeSet::from_iter(&stems).len() == count => stems,
        2 => vec!["old".to_owned(), "new".to_owned()],
        _ => (1..).zip(stems).map(|(place, stem)| format!("{stem} {place}")).collect(),
    }
}

fn compare(
    arguments: &Arguments,
    paths: &[&PathBuf],
    title: &str,
    warnings: &mut Warnings,
) -> Result<Outcome> {
    let Arguments { fail_above, missing, output, .. } = arguments;
    let sides = paths.iter().zip(names_of(paths)).map(|(path, name)| results::read(path, &name));
    let sides = sides.collect::<Result<Vec<_>>>()?;
    warnings.extend(sides.iter().flat_map(|side| side.warnings.clone()));
    let comparison = Comparison::of(&sides[0], &sides[1..])?;
    if let [first, ..] = &comparison.files_left_out[..] {
        let files = counted(comparison.files_left_out.len(), "file");
        warnings.extend([format!(
            "not every configuration has {files}, such as {first}: only the projects' totals have them"
        )]);
    }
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
    if arguments.by == Some(By::File) && comparison.files.is_empty() {
        bail!("no logs of the same sources lie beside the files: `passtat bench` leaves them there");
    }
    let plot = Boxes::new(&comparison);
    if let Some(path) = &arguments.plot {
        save_plot(&plot, path)?;
    }

    let check = fail_above.map(|percent| (percent, comparison.outcome(percent, missing.is_some())));
    if check.is_some() {
        warnings.extend(warnings_of_check(&comparison, *missing));
    }
    let lists_files = arguments.by == Some(By::File) || output.format() == FormatName::Json;
    let document = |top| compare::document(&comparison, title.to_owned(), top, lists_files, check);
    let mut shown = document(
        Some(output.top(arguments.top, if lists_files { FILES } else { PASSES }))
            .filter(|&top| top != usize::MAX),
    );
    shown.csv_table =
        Some(["projects", "passes", "parts", "files"][arguments.by.unwrap_or(By::Project) as usize]);
    if arguments.by == Some(By::File) && check.is_none() {
        shown.keep_tables(&["configs", "files"]);
    }
    if output.format() == FormatName::Html {
        shown.blocks.insert(1, Block::Image(plot.svg()?));
    }
    output.print_with(shown, warnings)?;
    add_to_step_summary(warnings, || document(Some(PASSES)));
    Ok(check.map_or(Outcome::Passes, |(_, outcome)| outcome))
}
