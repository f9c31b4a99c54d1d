//! `passtat diff`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use passtat::format::Statistic;

use super::heap;
use super::input::{self, Missing, Scope};
use super::output::{FormatName, Output, Warnings, add_to_step_summary, checked};
use crate::query::Outcome;
use crate::query::diff::budget::{Resource, Rule};
use crate::query::diff::coverage::{Assumption, Coverage};
use crate::query::diff::difference::{Difference, Side};
use crate::query::diff::evidence::{self, Evidence, Reader};
use crate::query::diff::gate::{Gate, Question};
use crate::query::diff::judgement::{self, Judgement};
use crate::query::diff::resources::Each;
use crate::query::diff::timings::Timings;
use crate::render::document::{Block, Document};
use crate::render::views::{budgets, diff, gate, timings};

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
    missing: Option<Missing>,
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

#[derive(Clone, Copy, clap::ValueEnum)]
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
}

impl By {
    fn table(self) -> &'static str {
        ["opcodes", "passes", "functions", "files", "parts", "headers", "templates", "steps", "targets"]
            [self as usize]
    }

    fn is_of_times(self) -> bool {
        !matches!(self, Self::Opcode | Self::Pass | Self::Function | Self::File)
    }
}

pub fn execute(arguments: &Arguments) -> Result<ExitCode> {
    let title = format!("passtat diff {} {}", arguments.old.display(), arguments.new.display());
    let places = [arguments.old.clone(), arguments.new.clone()];
    let question = Question {
        filter: &arguments.scope.filter(&places, None),
        assumption: arguments.missing.map(|missing| match missing {
            Missing::Unchanged => Assumption::Unchanged,
            Missing::Removed => Assumption::Removed,
        }),
        same_code: arguments.same_code,
        rules: &arguments.budget,
        each: arguments.each,
    };
    let read: Reader = &|side, visit| input::visit(&places[side..=side], visit);
    checked(&title, question.is_a_check(), &arguments.output, |warnings| {
        // Its error comes after those of reading, which say more.
        let of_resources = evidence::resource_verdicts(&question, read);
        heap::return_free_pages();
        let evidence = Evidence::gather(&question, read, &mut |recording| {
            warnings.extend(recording.all_warnings(true));
            input::warn_of_unfinished(recording, warnings);
        })?;
        let (verdicts, absences) = of_resources?;
        warnings.extend(budgets::warnings(&absences));
        let (diff, judgement) =
            (Diff { arguments, title: &title, question }, Judgement::of_resources(verdicts));
        match evidence.without_ir {
            Some(side) => diff.of_steps(&evidence, side, &judgement, warnings),
            None => diff.of_logs(evidence, read, judgement, warnings),
        }
    })
}

struct Diff<'a> {
    arguments: &'a Arguments,
    title: &'a str,
    question: Question<'a>,
}

impl Diff<'_> {
    fn of_steps(
        &self,
        evidence: &Evidence,
        without_ir: usize,
        judgement: &Judgement,
        warnings: &mut Warnings,
    ) -> Result<Outcome> {
        let (Self { arguments, question, .. }, sides) = (self, &evidence.sides.counts);
        let lack = format!("{} has steps and no IR", evidence.recordings[without_ir].places);
        if question.checks_logs() {
            bail!("{lack}, so no check can pass: record a build in which clang or rustc generates code");
        }
        if question.filter.function.is_some() && !question.is_a_check()
            || arguments.by.is_some_and(|by| !by.is_of_times())
        {
            bail!("{lack}, so only its times can be compared: leave out --function and --by");
        }
        let times = Timings::of(sides.each_ref().map(|side| &side.times), false);
        if !question.is_a_check() {
            sides[0].times.chosen.check().or_else(|_| sides[1].times.chosen.check())?;
            if times.is_none() {
                bail!("{lack}, and the sides have no steps to compare: record both with `passtat run`");
            }
        }
        print(arguments, warnings, |top, all_rows| {
            let mut document = Document::new(self.title);
            budgets::add_judgement(judgement, top, question.rules.len(), &mut document);
            if let Some(times) = &times {
                timings::add_facts(times, &mut document);
                document.say(timings::summary(times));
                document.say(format!("No instructions are compared: {lack}."));
                timings::add_tables(times, all_rows, top, &mut document);
            }
            document.csv_table.get_or_insert(By::Step.table());
            document
        })?;
        Ok(judgement.outcome().unwrap_or(Outcome::Passes))
    }

    fn of_logs(
        &self,
        mut evidence: Evidence,
        read: Reader,
        judgement: Judgement,
        warnings: &mut Warnings,
    ) -> Result<Outcome> {
        let question = &Question { assumption: evidence.assumption(&self.question), ..self.question };
        let coverage =
            Coverage::of(&evidence.inventories, evidence.recordings.each_ref(), question.assumption);
        let gate = Gate::new(&coverage, &evidence.inventories, evidence.recordings.each_ref(), question);
        warnings.extend(gate::warnings(&gate, question.checks_logs()));
        if question.shows_counts() {
            judgement::require_counts(question, &evidence.recordings, &evidence.sides.counts)?;
        }
        let may_have_skipped = !gate.lacks[1].is_empty() && question.assumption != Some(Assumption::Removed);
        let times = match question.filter.function {
            // Steps are not divided by function.
            Some(_) => None,
            None => Timings::of(evidence.sides.counts.each_ref().map(|side| &side.times), may_have_skipped),
        };
        if times.is_none() && self.arguments.by.is_some_and(By::is_of_times) {
            bail!("that table needs steps on both sides, and no --function: `passtat run` records steps");
        }
        let mut totals = evidence.sides.counts.each_ref().map(Side::totals);
        if evidence.recount(&coverage, question, read)? && question.assumption.is_some() {
            totals = evidence.sides.counts.each_ref().map(Side::totals);
        }

        let (mut judgement, sides) = (judgement, &evidence.sides.counts);
        if let Some(fingerprints) = evidence.sides.fingerprints.take() {
            judgement.add_code(question, &gate, fingerprints)?;
        }
        let difference = question.shows_counts().then(|| Difference::of(sides));
        if let Some(difference) = &difference {
            judgement.add_counts(question, &gate, difference);
        }
        let has_sizes = judgement::all_have(&evidence.recordings, Statistic::Sizes);
        print(self.arguments, warnings, |top, all_rows| {
            let mut document = Document::new(self.title);
            budgets::add_judgement(&judgement, top, question.rules.len(), &mut document);
            let after_checks = document.blocks.len();
            if let Some(difference) = &difference {
                diff::add_totals(&totals, has_sizes, &mut document);
                if question.filter.file.is_none() && question.filter.function.is_none() {
                    diff::add_bytes(evidence.outputs.each_ref(), &mut document);
                }
                diff::add_changes(
                    difference,
                    sides,
                    &gate,
                    has_sizes,
                    question.judges(Resource::Time),
                    top,
                    &mut document,
                );
            }
            if let Some(times) = &times {
                timings::add_after_counts(times, after_checks, all_rows, top, &mut document);
            }
            gate::add_missing(&gate, top, &mut document);
            document
        })?;
        Ok(judgement.outcome().unwrap_or(Outcome::Passes))
    }
}

/// `document` takes the number of rows, and whether to list the times that may be noise.
fn print(
    arguments: &Arguments,
    warnings: &mut Warnings,
    document: impl Fn(usize, bool) -> Document,
) -> Result<()> {
    let narrowed = |top, is_for_programs| {
        let mut document = document(top, is_for_programs || arguments.by.is_some());
        // A diff that is no check passes no judgement, and leads with its news.
        if let Some(Block::Paragraph(news)) = document.blocks.first() {
            document.lead.get_or_insert((None, news.clone()));
        }
        if let Some(by) = arguments.by {
            let times = if by.table() == "passes" { "pass_times" } else { "" };
            document.keep_tables(&[by.table(), times, "budgets", "differences", "missing"]);
            document.csv_table = Some(by.table());
        }
        document
    };
    let rows = if arguments.by.is_some() { 3 * ROWS } else { ROWS };
    let is_for_programs = matches!(arguments.output.format(), FormatName::Csv | FormatName::Json);
    arguments
        .output
        .print_with(narrowed(arguments.output.top(arguments.top, rows), is_for_programs), warnings)?;
    add_to_step_summary(warnings, || narrowed(arguments.top.filter(|&top| top > 0).unwrap_or(rows), false));
    Ok(())
}
