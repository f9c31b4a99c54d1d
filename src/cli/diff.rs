//! `passtat diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use passtat::format::Statistic;

use super::heap;
use super::input::{self, Scope};
use super::output::{FormatName, Output, Warnings, add_to_step_summary, checked};
use crate::model::read::recording::how_to_record;
use crate::query::Outcome;
use crate::query::align::coverage::Assumption;
use crate::query::align::{Load, OldNew};
use crate::query::diff::Diff;
use crate::query::gate::budget::Rule;
use crate::query::gate::{Each, Question, resources};
use crate::render::document::{Block, Document};
use crate::render::views::diff::{self, Length};
use crate::render::views::{budgets, gate, provenance};

const ROWS: usize = 8;

/// Show what changed between two recordings, and check budgets
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  passtat diff old new
  passtat diff old new --by header
  passtat diff old new --budget 'bytes<=+1%' --budget 'source_bytes<=+5%' --budget 'time<=+20%'
  passtat diff old new --budget 'instructions<=+2%' --budget 'op.call<=+0'
  passtat diff old new --budget 'instructions<=5000' --each function
  passtat diff old new --same-code --function parse    needs PASSTAT_COLLECT=+fingerprints

A check exits 0 if it passes, 1 if it fails, and 2 if the recordings can't tell.
One that passes prints only its verdict, unless --by or --top asks for more.
Where GITHUB_STEP_SUMMARY is set, the Markdown is appended to it.")]
pub struct Arguments {
    old: PathBuf,
    new: PathBuf,
    /// METRIC<=LIMIT. METRIC is bytes, source_bytes, time, memory, instructions, size or op.NAME; LIMIT is 5000, 2MiB, 90s, +10 or +2%. For noise, a growth in time is allowed 100 ms more, and in memory 5% and 4 MiB
    #[arg(long, value_name = "RULE")]
    budget: Vec<Rule>,
    /// Apply each budget to every function or file, and not to their total
    #[arg(long, value_enum, requires = "budget")]
    each: Option<Each>,
    /// Exit 0 if the code is the same, and 1 if not
    #[arg(long)]
    same_code: bool,
    /// What to take as true of files that only the old side has logs of [default: a check can't tell]
    #[arg(long, value_enum)]
    missing: Option<Assumption>,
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
enum By {
    Opcode,
    Pass,
    Function,
    File,
    Part,
    Header,
    Template,
    Step,
    Target,
    Machine,
}

impl By {
    fn table(self) -> &'static str {
        [
            "opcodes",
            "passes",
            "functions",
            "files",
            "parts",
            "headers",
            "templates",
            "steps",
            "targets",
            "machine",
        ][self as usize]
    }

    fn is_of_times(self) -> bool {
        !matches!(self, Self::Opcode | Self::Pass | Self::Function | Self::File | Self::Machine)
    }
}

pub fn execute(arguments: &Arguments) -> Result<ExitCode> {
    let Arguments { old, new, budget, each, same_code, missing, scope, output, .. } = arguments;
    let (title, filter) = (format!("passtat diff {} {}", old.display(), new.display()), &scope.filter(None));
    let question =
        Question { filter, assumption: *missing, same_code: *same_code, rules: budget, each: *each };
    checked(&title, question.is_a_check(), output, |warnings| {
        let load: Load = &mut |side, filter, detail| {
            heap::return_free_pages();
            let build = input::load(std::slice::from_ref(OldNew { old, new }[side]), filter, detail)?;
            warnings.extend(build.recording.warnings_with(|_| true));
            input::warn_of_unfinished(&build.recording, warnings);
            Ok(build)
        };
        // Its error comes after those of reading, which say more.
        let of_resources = resources::judge(&question, load);
        let mut diff = Diff::of(question, load)?;
        let (mut judgement, absences) = of_resources?;
        warnings.extend(budgets::warnings(&absences));
        if arguments.by == Some(By::Machine) && diff.machine.is_none() {
            bail!(
                "that table needs the same outputs on both sides, from `passtat run`: {}",
                how_to_record(Statistic::Machine)
            );
        }
        if let Some(lack) = diff::lack_of_ir(&diff) {
            require_only_times(&diff, arguments.by.filter(|&by| by != By::Machine), &lack)?;
        } else {
            warnings.extend(gate::warnings(&diff.gate, question.checks_logs()));
            diff = diff.compare_logs(&mut judgement)?;
            if diff.timings.is_none() && arguments.by.is_some_and(By::is_of_times) {
                bail!("that table needs steps on both sides, and no --function: `passtat run` records steps");
            }
        }
        let has_passed = judgement.outcome() == Some(Outcome::Passes);
        print(arguments, has_passed, warnings, |length| diff::document(&diff, &judgement, &title, length))?;
        Ok(judgement.outcome().unwrap_or(Outcome::Passes))
    })
}

/// An error if more is asked of a build that has no IR.
fn require_only_times(diff: &Diff, by: Option<By>, lack: &str) -> Result<()> {
    let question = &diff.question;
    if question.checks_logs() {
        bail!("{lack}, so no check can pass: record a build in which clang or rustc generates code");
    }
    if question.filter.function.is_some() && !question.is_a_check() || by.is_some_and(|by| !by.is_of_times())
    {
        bail!("{lack}, so only its times can be compared: leave out --function and --by");
    }
    if !question.is_a_check() {
        diff.check_filter()?;
        if diff.timings.is_none() {
            bail!("{lack}, and the sides have no steps to compare: record both with `passtat run`");
        }
    }
    Ok(())
}

fn print(
    arguments: &Arguments,
    has_passed: bool,
    warnings: &mut Warnings,
    document: impl Fn(Length) -> Document,
) -> Result<()> {
    let Arguments { by, top, scope, output, .. } = arguments;
    let shaped = |rows, format| {
        let is_for_programs = matches!(format, FormatName::Csv | FormatName::Json);
        let is_brief = has_passed
            && by.is_none()
            && top.is_none()
            && matches!(format, FormatName::Text | FormatName::Markdown);
        let mut document =
            document(Length { top: rows, all_rows: is_for_programs || by.is_some(), is_brief });
        document.narrowing = provenance::narrowing(&scope.filter(None));
        // A diff that is no check passes no judgement, and leads with its news.
        if let Some(Block::Paragraph(news)) = document.blocks.first() {
            document.lead.get_or_insert((None, news.clone()));
        }
        if let Some(narrowing) = document.narrowing.clone().filter(|_| is_brief && format == FormatName::Text)
        {
            document.say(narrowing);
        }
        if let Some(by) = by {
            let times = if by.table() == "passes" { "pass_times" } else { "" };
            document.keep_tables(&[by.table(), times, "budgets", "differences", "missing"]);
            document.csv_table = Some(by.table());
        }
        document
    };
    let rows = if by.is_some() { 3 * ROWS } else { ROWS };
    output.print_with(shaped(output.top(*top, rows), output.format()), warnings)?;
    add_to_step_summary(warnings, || {
        shaped(top.filter(|&top| top > 0).unwrap_or(rows), FormatName::Markdown)
    });
    Ok(())
}
