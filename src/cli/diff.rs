//! `passtat diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use passtat::format::Statistic;

use super::input::{self, Scope};
use super::output::{Output, add_to_step_summary, warn};
use crate::analysis::diff::budget::{self, Check, Metric, Rule};
use crate::analysis::diff::difference::{Difference, Side};
use crate::analysis::diff::sameness::{self, Fingerprints};
use crate::analysis::time::totals::how_to_record;
use crate::logs::recording::Recording;
use crate::render::document::Document;
use crate::render::units::counted;
use crate::render::views::diff;

const ROWS: usize = 8;

/// Show what changed between two recordings, and check budgets
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passtat diff old new
  passtat diff old new --budget 'instructions<=+2%' --budget 'op.call<=+0'
  passtat diff old new --budget 'instructions<=5000' --each function
  passtat diff old new --same-code --function parse    needs PASSTAT_COLLECT=+fingerprints

Where GITHUB_STEP_SUMMARY is set, the Markdown is appended to it.")]
pub struct Arguments {
    old: PathBuf,
    new: PathBuf,
    /// METRIC<=LIMIT. METRIC is instructions, size or op.NAME; LIMIT is 5000, +10 or +2%
    #[arg(long, value_name = "RULE")]
    budget: Vec<Rule>,
    /// Apply each budget to every function or file, and not to their total
    #[arg(long, value_enum, requires = "budget")]
    each: Option<Each>,
    /// Exit 0 if the code is the same, and 1 if not
    #[arg(long)]
    same_code: bool,
    /// One table in depth
    #[arg(long, value_enum)]
    by: Option<By>,
    /// Rows in each table, or 0 for all
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    scope: Scope,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Each {
    Function,
    File,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum By {
    Opcode,
    Pass,
    Function,
    File,
}

pub fn execute(arguments: &Arguments) -> Result<ExitCode> {
    let filter = arguments.scope.filter(None);
    let mut sides = [Side::new(&filter), Side::new(&filter)];
    let mut recordings = Vec::new();
    let mut fingerprints: [Fingerprints; 2] = Default::default();
    for (index, place) in [&arguments.old, &arguments.new].into_iter().enumerate() {
        let recording = input::read(std::slice::from_ref(place), |entry| {
            sides[index].add(entry);
            if arguments.same_code {
                fingerprints[index].add(entry);
            }
        })?;
        input::warn_of_unfinished(&recording);
        if (arguments.same_code || !arguments.budget.is_empty())
            && recording.damaged + recording.unfinished.len() + recording.unknown_lines as usize > 0
        {
            bail!(
                "{} holds damaged or unfinished logs, and a check can't pass on a part: record it again",
                place.display()
            );
        }
        recordings.push(recording);
    }
    let all_have =
        |statistic| recordings.iter().all(|recording: &Recording| recording.lacking(statistic) == 0);
    let shows_counts = !arguments.same_code || !arguments.budget.is_empty();
    let needed = [
        (Statistic::Opcodes, true),
        (Statistic::Functions, filter.function.is_some() || arguments.each == Some(Each::Function)),
        (Statistic::Sizes, arguments.budget.iter().any(|rule| rule.metric == Metric::Size)),
    ];
    if shows_counts {
        if let Some((statistic, _)) =
            needed.into_iter().find(|&(statistic, is_needed)| is_needed && !all_have(statistic))
        {
            bail!("not all logs have {}: {}", statistic.as_str(), how_to_record(statistic));
        }
        // What one side lacks is a change, and no mistake.
        sides[0].code.chosen.check().or_else(|_| sides[1].code.chosen.check())?;
    }

    let verdict =
        arguments.same_code.then(|| sameness::compare(fingerprints.each_ref(), &filter)).transpose()?;
    let difference = shows_counts.then(|| Difference::of(&sides));
    let checks = difference.as_ref().map_or(Vec::new(), |difference| {
        let items = match arguments.each {
            Some(Each::Function) => &difference.functions[..],
            Some(Each::File) => &difference.files,
            None => std::slice::from_ref(&difference.total),
        };
        budget::checks(&arguments.budget, items)
    });
    let missing = difference.as_ref().map_or(0, Difference::missing_files);
    if missing > 0 && !checks.is_empty() {
        warn(&format!(
            "the new side lacks {} of the old: if its build was partial, the budgets prove nothing",
            counted(missing, "file")
        ));
    }
    let document = |top: usize| {
        let mut document =
            Document::new(format!("passtat diff {} {}", arguments.old.display(), arguments.new.display()));
        verdict.iter().for_each(|verdict| diff::add_verdict(verdict, &fingerprints, top, &mut document));
        if let Some(difference) = &difference {
            if !checks.is_empty() {
                diff::add_budgets(&checks, difference, top.max(arguments.budget.len()), &mut document);
            }
            diff::add_changes(difference, &sides, all_have(Statistic::Sizes), top, &mut document);
        }
        if let Some(by) = arguments.by {
            let kept = ["opcodes", "passes", "functions", "files"][by as usize];
            document.keep_tables(&[kept, "budgets", "differences"]);
            document.csv_table = Some(kept);
        }
        document
    };
    let rows = if arguments.by.is_some() { 3 * ROWS } else { ROWS };
    arguments.output.print(&document(arguments.output.top(arguments.top, rows)))?;
    add_to_step_summary(|| document(arguments.top.filter(|&top| top > 0).unwrap_or(rows)));
    Ok(super::verdict(
        !checks.iter().any(Check::is_broken) && verdict.iter().all(|verdict| verdict.mismatches.is_empty()),
    ))
}
