//! `passtat diff`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use passtat::format::Statistic;

use super::heap;
use super::input::{self, Missing, Scope};
use super::output::{FormatName, Output, Warnings, add_to_step_summary, checked};
use crate::analysis::Outcome;
use crate::analysis::diff::budget::{self, Metric, Resource, Rule, Verdict};
use crate::analysis::diff::coverage::{Assumption, Coverage};
use crate::analysis::diff::difference::{Difference, Side};
use crate::analysis::diff::gate::{Gate, Question};
use crate::analysis::diff::inventory::Inventory;
use crate::analysis::diff::resources::{Absence, Each, ResourceGate};
use crate::analysis::diff::sameness;
use crate::analysis::diff::sides::Sides;
use crate::analysis::diff::timings::Timings;
use crate::analysis::diff::usage::Usage;
use crate::analysis::frontend::headers::inner_sources;
use crate::analysis::size::outputs::Outputs;
use crate::analysis::time::totals::how_to_record;
use crate::logs::filter::Filter;
use crate::logs::recording::Recording;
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

impl Arguments {
    fn filter(&self) -> Filter {
        self.scope.filter(&[self.old.clone(), self.new.clone()], None)
    }

    fn is_a_check(&self) -> bool {
        self.same_code || !self.budget.is_empty()
    }

    /// Whether a check rests on the logs, and not only on steps and outputs.
    fn checks_logs(&self) -> bool {
        self.same_code || self.budget.iter().any(|rule| rule.resource().is_none())
    }

    fn judges(&self, wanted: fn(Resource) -> bool) -> bool {
        self.budget.iter().filter_map(Rule::resource).any(wanted)
    }

    fn assumption(&self) -> Option<Assumption> {
        self.missing.map(|missing| match missing {
            Missing::Unchanged => Assumption::Unchanged,
            Missing::Removed => Assumption::Removed,
        })
    }

    fn shows_counts(&self) -> bool {
        !self.same_code || !self.budget.is_empty()
    }

    fn place(&self, side: usize) -> &[PathBuf] {
        std::slice::from_ref([&self.old, &self.new][side])
    }
}

pub fn execute(arguments: &Arguments) -> Result<ExitCode> {
    let title = format!("passtat diff {} {}", arguments.old.display(), arguments.new.display());
    checked(&title, arguments.is_a_check(), &arguments.output, |warnings| diff(arguments, &title, warnings))
}

fn all_have(recordings: [&Recording; 2], statistic: Statistic) -> bool {
    recordings.iter().all(|recording| recording.lacking(statistic) == 0)
}

fn require_counts(
    arguments: &Arguments,
    filter: &Filter,
    recordings: [&Recording; 2],
    sides: &[Side; 2],
) -> Result<()> {
    let needed = [
        (Statistic::Opcodes, true),
        (Statistic::Functions, filter.function.is_some() || arguments.each == Some(Each::Function)),
        (Statistic::Sizes, arguments.budget.iter().any(|rule| rule.metric == Metric::Size)),
    ];
    if let Some((statistic, _)) =
        needed.into_iter().find(|&(statistic, is_needed)| is_needed && !all_have(recordings, statistic))
    {
        bail!("not all logs have {}: {}", statistic.as_str(), how_to_record(statistic));
    }
    if arguments.is_a_check() && !arguments.checks_logs() {
        // A table or an output may be selected, which no log has.
        return Ok(());
    }
    // What one side lacks is a change, and no mistake.
    sides[0].code.chosen.check().or_else(|_| sides[1].code.chosen.check())
}

/// It reads both sides by itself, since what it gathers would not fit in memory beside the counts.
fn resource_verdicts(arguments: &Arguments) -> Result<(Vec<Verdict<'_>>, BTreeSet<Absence>)> {
    let (mut verdicts, mut absences) = (Vec::new(), BTreeSet::new());
    let rules = Vec::from_iter(arguments.budget.iter().filter_map(|rule| Some((rule, rule.resource()?))));
    if rules.is_empty() {
        return Ok((verdicts, absences));
    }
    let (judges_bytes, judges_steps) =
        (arguments.judges(|it| it == Resource::Bytes), arguments.judges(|it| it != Resource::Bytes));
    let mut usages: [Usage; 2] = Default::default();
    let mut read = |side: usize| {
        let usage = &mut usages[side];
        let mut recording = input::visit(arguments.place(side), |entry| {
            if judges_bytes {
                usage.histories.add(entry);
            }
        })?;
        recording.read_outputs(|file| {
            if judges_bytes {
                usage.outputs.add(file);
            }
        });
        recording.read_steps(|entry| {
            if judges_steps {
                usage.add_step(entry);
            }
        });
        anyhow::Ok(recording)
    };
    let (recordings, filter) = ([&read(0)?, &read(1)?], &arguments.filter());
    let (assumption, each) = (arguments.assumption(), arguments.each);
    let gate = ResourceGate { usages: &usages, recordings, filter, assumption, each };
    for (rule, resource) in rules {
        verdicts.extend(gate.verdicts(rule, resource, &mut absences)?);
    }
    Ok((verdicts, absences))
}

/// For recordings of which one has no IR, as from gcc or `cargo check`.
fn diff_steps(
    arguments: &Arguments,
    title: &str,
    without_ir: usize,
    sides: &[Side; 2],
    verdicts: &[Verdict],
    warnings: &mut Warnings,
) -> Result<Outcome> {
    let outcome = verdicts.iter().map(|verdict| verdict.outcome).max();
    let lack = format!("{} has steps and no IR", arguments.place(without_ir)[0].display());
    if arguments.checks_logs() {
        bail!("{lack}, so no check can pass: record a build in which clang or rustc generates code");
    }
    if arguments.scope.function.is_some() && outcome.is_none()
        || arguments.by.is_some_and(|by| !by.is_of_times())
    {
        bail!("{lack}, so only its times can be compared: leave out --function and --by");
    }
    let times = Timings::of(sides.each_ref().map(|side| &side.times), false);
    if outcome.is_none() {
        sides[0].times.chosen.check().or_else(|_| sides[1].times.chosen.check())?;
        if times.is_none() {
            bail!("{lack}, and the sides have no steps to compare: record both with `passtat run`");
        }
    }
    print(arguments, warnings, |top, all_rows| {
        let mut document = Document::new(title);
        if let Some(outcome) = outcome {
            gate::add_outcome(outcome, &mut document);
            budgets::add(verdicts, outcome, top.max(arguments.budget.len()), &mut document);
        }
        if let Some(times) = &times {
            timings::add_facts(times, &mut document);
            document.say(timings::summary(times));
            document.say(format!("No instructions are compared: {lack}."));
            timings::add_tables(times, all_rows, top, &mut document);
        }
        document.csv_table.get_or_insert(By::Step.table());
        document
    })?;
    Ok(outcome.unwrap_or(Outcome::Passes))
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

fn diff(arguments: &Arguments, title: &str, warnings: &mut Warnings) -> Result<Outcome> {
    let Arguments { same_code, budget: rules, .. } = arguments;
    // Its error comes after those of reading, which say more.
    let of_resources = resource_verdicts(arguments);
    heap::return_free_pages();
    let filter = arguments.filter();
    let mut sides = Sides::new(&filter, *same_code);
    let mut inventories = [Inventory::new(&filter), Inventory::new(&filter)];
    let mut without_ir = None;
    let mut inner: [Vec<String>; 2] = Default::default();
    let mut all_outputs: [Outputs; 2] = Default::default();
    let judges_bytes = arguments.judges(|it| it == Resource::Bytes);
    let mut read = |side: usize| {
        let mut recording = input::visit(arguments.place(side), |entry| {
            inventories[side].add(entry);
            sides.add(side, entry);
        })?;
        let outputs = recording.read_outputs(|file| all_outputs[side].add_totals(file));
        let (times, mut has_compiled) = (&mut sides.counts[side].times, false);
        recording.read_steps(|entry| {
            let is_a_script = |file: &String| file.ends_with(".py") || file.ends_with(".pl");
            has_compiled |= entry.file.as_ref().is_some_and(|file| !is_a_script(file));
            inner[side].extend(inner_sources(entry).map(|(source, _)| source));
            times.add_step(entry);
        });
        times.finish();
        // A new build that was up to date may still have steps, such as make or a generator.
        if recording.modules == recording.uncounted
            && (recording.steps > 0 || side == 0 && judges_bytes && outputs > 0)
            && (side == 0 || has_compiled || recording.runs.is_empty())
        {
            without_ir.get_or_insert(side);
        }
        warnings.extend(recording.all_warnings(true));
        input::warn_of_unfinished(&recording, warnings);
        // A build that was up to date leaves only its run file.
        if (side == 0 || recording.runs.is_empty()) && !(judges_bytes && outputs > 0) {
            recording.require_something()?;
        }
        anyhow::Ok(recording)
    };
    let recordings = [&read(0)?, &read(1)?];
    let (mut verdicts, absences) = of_resources?;
    warnings.extend(budgets::warnings(&absences));
    if let Some(side) = without_ir {
        return diff_steps(arguments, title, side, &sides.counts, &verdicts, warnings);
    }

    let assumption = arguments.assumption();
    // A unity build has the other's sources inside its own. A check still needs to be told so.
    let is_unified = (0..2).any(|side| {
        inner[side].iter().any(|source| {
            recordings[1 - side].compiled.contains_key(source)
                && !recordings[side].compiled.contains_key(source)
        })
    });
    let assumption = assumption.or((is_unified && !arguments.is_a_check()).then_some(Assumption::Removed));
    let coverage = Coverage::of(&inventories, recordings, assumption);
    let question = Question {
        filter: &filter,
        assumption,
        same_code: *same_code,
        each_file: arguments.each == Some(Each::File),
    };
    let gate = Gate::new(&coverage, &inventories, recordings, &question);
    warnings.extend(gate::warnings(&gate, arguments.checks_logs()));
    if arguments.shows_counts() {
        require_counts(arguments, &filter, recordings, &sides.counts)?;
    }
    let may_have_skipped = !gate.lacks[1].is_empty() && assumption != Some(Assumption::Removed);
    // Steps are not divided by function.
    let times = Timings::of(sides.counts.each_ref().map(|side| &side.times), may_have_skipped)
        .filter(|_| filter.function.is_none());
    if times.is_none() && arguments.by.is_some_and(By::is_of_times) {
        bail!("that table needs steps on both sides, and no --function: `passtat run` records steps");
    }
    let mut totals = sides.counts.each_ref().map(Side::totals);
    if sides.are_changed_by(&coverage) {
        sides = Sides::new(&filter, *same_code);
        for (side, recording) in recordings.into_iter().enumerate() {
            let again =
                input::visit(arguments.place(side), |entry| sides.add_as_covered(side, entry, &coverage))?;
            if again.modules != recording.modules {
                bail!("{} changed while it was read: wait for its build", arguments.place(side)[0].display());
            }
        }
        if assumption.is_some() {
            totals = sides.counts.each_ref().map(Side::totals);
        }
    }

    let verdict = match sides.fingerprints.take().map(|sides| sameness::compare(sides.each_ref(), &filter)) {
        Some(Err(_)) if assumption.is_none() && !gate.lacks[1].is_empty() => {
            bail!("too little is on both sides to compare the code: the warnings say what is missing")
        }
        sameness => sameness.transpose()?,
    };
    let difference = arguments.shows_counts().then(|| Difference::of(&sides.counts));
    let checks = difference.as_ref().map_or(Vec::new(), |difference| {
        let items = match arguments.each {
            Some(Each::Function) => &difference.functions[..],
            Some(Each::File) => &difference.files,
            None => std::slice::from_ref(&difference.total),
        };
        budget::checks(rules, items)
    });
    let of_code = verdict.as_ref().map(|sameness| gate.of_sameness(sameness));
    let of_counts = rules.iter().any(|rule| rule.resource().is_none()).then(|| gate.of_checks(&checks));
    let of_budgets = verdicts.iter().map(|verdict| verdict.outcome).chain(of_counts).max();
    let outcome = of_code.max(of_budgets);
    if let Some(difference) = &difference {
        verdicts.extend(checks.iter().map(|check| check.verdict(gate.of_check(check), difference)));
    }
    verdicts.sort_by_key(|verdict| verdict.figures[1] <= verdict.allowed);

    let has_sizes = all_have(recordings, Statistic::Sizes);
    print(arguments, warnings, |top, all_rows| {
        let mut document = Document::new(title);
        outcome.into_iter().for_each(|outcome| gate::add_outcome(outcome, &mut document));
        if let Some((sameness, outcome)) = verdict.as_ref().zip(of_code) {
            diff::add_verdict(sameness, outcome, top, &mut document);
        }
        if let Some(outcome) = of_budgets {
            budgets::add(&verdicts, outcome, top.max(rules.len()), &mut document);
        }
        let after_checks = document.blocks.len();
        if let Some(difference) = &difference {
            diff::add_totals(&totals, has_sizes, &mut document);
            if filter.file.is_none() && filter.function.is_none() {
                diff::add_bytes(all_outputs.each_ref(), &mut document);
            }
            let judges_time = arguments.judges(|it| it == Resource::Time);
            diff::add_changes(difference, &sides.counts, &gate, has_sizes, judges_time, top, &mut document);
        }
        if let Some(times) = &times {
            timings::add_facts(times, &mut document);
            // It leads only when it has news.
            let is_text = |block: &&Block| matches!(block, Block::Paragraph(_));
            let paragraphs = document.blocks[after_checks..].iter().take_while(is_text).count();
            let place = after_checks + if times.has_notable() { 0 } else { paragraphs };
            document.blocks.insert(place, Block::Paragraph(timings::summary(times)));
            timings::add_tables(times, all_rows, top, &mut document);
        }
        gate::add_missing(&gate, top, &mut document);
        document
    })?;
    Ok(outcome.unwrap_or(Outcome::Passes))
}
