//! `passtat diff`: changes, budgets and the same-code verdict.

use passtat::format::Statistic;

use super::{budgets, gate, machine, timings};
use crate::model::costs::Sum;
use crate::model::symbols;
use crate::query::align::difference::{Difference, Item};
use crate::query::align::sameness::Sameness;
use crate::query::align::{self, OldNew, Side};
use crate::query::diff::Diff;
use crate::query::gate::Judgement;
use crate::query::metric::Metric;
use crate::query::{Outcome, share};
use crate::render::document::{Builder, Document, Table, Unit};
use crate::render::units::{count, counted, signed, time};

const CONTRIBUTORS: usize = 3;

fn status(exists: OldNew<bool>) -> &'static str {
    match exists {
        OldNew { old: true, new: false } => "only old",
        OldNew { old: false, new: true } => "only new",
        _ => "changed",
    }
}

fn with_counts<'a, R>(table: Builder<'a, R>, figures: impl Fn(&R) -> OldNew<Sum>) -> Builder<'a, R> {
    table
        .worse_if(|row| figures(row).change() > 0)
        .column("old", "old", Unit::Count, |row| figures(row).old)
        .column("new", "new", Unit::Count, |row| figures(row).new)
        .column("delta", "change", Unit::Signed, |row| figures(row).change())
}

fn items(key: &'static str, title: &str, items: &[Item], has_functions: bool, top: usize) -> Table {
    let rows: Vec<&Item> = items.iter().filter(|item| item.differs).collect();
    let table = Table::of(key, title, &rows, top)
        .sorted_by("change")
        .when(has_functions, |table| table.text("function", "function", |row| row.function()))
        .text("file", "file", |row| row.file.as_ref().map(|file| &file.name));
    with_counts(table, |row| row.figures(Metric::Instructions))
        .text("status", "status", |row| status(row.exists()))
        .shown_if(rows.iter().take(top).any(|row| !row.exists().old || !row.exists().new))
        .when(has_functions, |table| table.text("cause", "grown by", |row| row.grower.as_deref()))
        .done()
}

pub struct Length {
    pub top: usize,
    /// Also the times that don't stand out from the noise.
    pub all_rows: bool,
    /// Only the verdicts.
    pub is_brief: bool,
}

pub fn document(diff: &Diff, judgement: &Judgement, title: &str, length: Length) -> Document {
    let Length { top, all_rows, is_brief } = length;
    let mut document = Document::new(title);
    if let Some(outcome) = judgement.outcome() {
        gate::add_outcome(outcome, &mut document);
    }
    if let Some((sameness, outcome)) = &judgement.of_code {
        add_verdict(sameness, *outcome, top, &mut document);
    }
    if let Some(outcome) = judgement.of_budgets {
        budgets::add(&judgement.verdicts, outcome, top.max(diff.question.rules.len()), &mut document);
    }
    if is_brief {
        return document;
    }
    let after_checks = document.blocks.len();
    if let Some(difference) = &diff.difference {
        add_totals(diff, &mut document);
        add_changes(difference, diff, top, &mut document);
    }
    if let Some(mnemonics) = &diff.machine {
        document.add(machine::differences(mnemonics, top));
    }
    if let Some(times) = &diff.timings {
        if let Some(lack) = lack_of_ir(diff) {
            document.say(format!("No instructions are compared: {lack}."));
        }
        timings::add(times, after_checks, diff.without_ir.is_some(), all_rows, top, &mut document);
    }
    match diff.without_ir {
        Some(_) => _ = document.csv_table.get_or_insert("steps"),
        None => gate::add_missing(&diff.gate, top, &mut document),
    }
    document
}

pub fn lack_of_ir(diff: &Diff) -> Option<String> {
    Some(format!("{} has steps and no IR", diff.builds[diff.without_ir?].recording.places))
}

/// Each side's totals, with what the other side lacks.
fn add_totals(diff: &Diff, document: &mut Document) {
    for side in Side::BOTH {
        let (totals, side) = (diff.totals[side], side.name());
        document.fact(&format!("{side}_instructions"), totals.instructions);
        document.fact(&format!("{side}_size"), diff.all_have(Statistic::Sizes).then_some(totals.size));
        document.time_fact(&format!("{side}_time_ns"), totals.time);
    }
    if diff.question.filter.is_narrowed() {
        return;
    }
    let bytes = diff.builds.each().map(|build| Metric::Bytes.of(build));
    document.fact("old_bytes", bytes.old);
    document.fact("new_bytes", bytes.new);
    let OldNew { old, new } = bytes.map(Option::unwrap_or_default);
    if old != new && diff.builds.old.products.has_the_outputs_of(&diff.builds.new.products) {
        document.say(format!(
            "The outputs went from {} to {} bytes ({}).",
            count(old),
            count(new),
            change(old, new)
        ));
    }
}

/// "+120, +4.0%"
fn change(old: Sum, new: Sum) -> String {
    match share(new - old, old) {
        Some(part) => format!("{}, {}", signed(new - old), Unit::Change.show(&part.into())),
        None => signed(new - old),
    }
}

fn add_changes(difference: &Difference, diff: &Diff, top: usize, document: &mut Document) {
    let (Difference { total, files, functions, opcodes, passes }, gate) = (difference, &diff.gate);
    let OldNew { old, new } = total.figures(Metric::Instructions);
    // What only the new side has stays in the tables and the budgets, since it may be new.
    let new = new - gate.unsettled();
    document.fact("old_compared_instructions", old);
    document.fact("new_compared_instructions", new);
    let times = diff.builds.each().map(|build| build.total.in_passes());
    let sizes = total.figures(Metric::Size);
    let is_partial = gate.unsettled() > 0 || gate.assumption.is_none() && !gate.lacks.new.is_empty();
    let (lead, same) = match is_partial {
        true => ("In what both sides have, the optimized IR", "In what both sides have, no count differs"),
        false => ("After optimization the IR", "No count differs"),
    };
    let mut text = match difference.is_empty() {
        true => format!("{same}: both have {} after optimization.", counted(new, "instruction")),
        false => {
            format!("{lead} went from {} to {} instructions ({}).", count(old), count(new), change(old, new))
        }
    };
    if diff.all_have(Statistic::Sizes) && sizes.change() != 0 && gate.unsettled() == 0 {
        text += &format!(" Its size went from {} to {} cost units.", count(sizes.old), count(sizes.new));
    }
    let culprit = functions.first().filter(|item| item.delta() != 0 && gate.unsettled() == 0);
    if let Some((item, function)) = culprit.and_then(|item| Some((item, item.function()?))) {
        let place = item.file.as_ref().map_or(String::new(), |file| format!(" in {}", file.name));
        text += &format!(" {function}{place} changed most, by {}.", signed(item.delta()));
    }
    if let Some((name, added)) = difference.main_pass().filter(|_| gate.unsettled() == 0) {
        text += &format!(" The largest contribution comes from {name}, with {}.", signed(added));
    }
    for side in Side::BOTH {
        let ((files, functions), name) = (difference.only_on(side), side.name());
        if files + functions > 0 {
            text += &format!(
                " Only in the {name}: {} and {}.",
                counted(files, "file"),
                counted(functions, "function")
            );
        }
    }
    let versions = diff.builds.each().map(|build| Vec::from_iter(build.llvm_versions()).join(" and "));
    document.fact("old_llvm", &versions.old);
    document.fact("new_llvm", &versions.new);
    if versions.old != versions.new && versions.iter().all(|side| !side.is_empty()) {
        text +=
            &format!(" The old side is from LLVM {}, and the new from LLVM {}.", versions.old, versions.new);
    }
    document.say(text);
    document.say(format!(
        "LLVM's passes took {}, and then {}. Each time is a single, noisy measurement{}.",
        time(times.old.cpu),
        time(times.new.cpu),
        if diff.question.judges(Metric::Time) { "" } else { ", and doesn't affect the exit status" }
    ));

    let by_opcode = Table::of("opcodes", "Which opcodes?", opcodes, top).sorted_by("change").text(
        "opcode",
        "opcode",
        |row| &row.0,
    );
    let by_pass = Table::of("passes", "Which passes added or removed more than before?", passes, top)
        .sorted_by("change")
        .worse_if(|row| row.1.new.delta > row.1.old.delta)
        .text("name", "pass", |row| &row.0)
        .column("old", "old", Unit::Signed, |row| row.1.old.delta)
        .column("new", "new", Unit::Signed, |row| row.1.new.delta)
        .column("delta", "change", Unit::Signed, |row| row.1.new.delta - row.1.old.delta)
        .time("old_time_ns", "old time (noisy)", |row| Some(row.1.old.time).filter(|time| time.wall > 0))
        .time("new_time_ns", "new time (noisy)", |row| Some(row.1.new.time).filter(|time| time.wall > 0));
    let tables = [
        items("functions", "Which functions?", functions, true, top),
        items("files", "Which files?", files, false, top),
        with_counts(by_opcode, |row| row.1).bar(|row| row.1.change()).done(),
        by_pass.done(),
    ];
    document.csv_table.get_or_insert("opcodes");
    for table in tables {
        document.add(table.hidden_if_empty());
    }
    let retimed = if is_partial { Vec::new() } else { align::timings::passes(diff.builds.each()) };
    let retimed = Table::of("pass_times", "Which passes took twice or half the time?", &retimed, top)
        .sorted_by("change")
        .worse_if(|row| row.1.new.cpu > row.1.old.cpu)
        .text("name", "pass", |row| &row.0)
        .time("old_time_ns", "old", |row| row.1.old)
        .time("new_time_ns", "new", |row| row.1.new);
    document.add(retimed.done().hidden_if_empty());
}

fn add_verdict(verdict: &Sameness, outcome: Outcome, top: usize, document: &mut Document) {
    let Sameness { compared, mismatches, undefined, is_one_llvm } = verdict;
    document.fact("same_code", outcome.has_passed());
    let text = match mismatches.len() {
        some if outcome == Outcome::Unknown => format!(
            "Can't tell whether the code is the same. Of the {} that could be compared, {some} differ.",
            counted(*compared, "fingerprint")
        ),
        0 => format!("The code is the same: all {} match.", counted(*compared, "fingerprint")),
        some => format!(
            "The code is different, in {some} of {}. Different code can still behave the same: this does not prove different behaviour.",
            counted(*compared, "fingerprint")
        ),
    };
    document.judge(outcome, &text);
    document.say(text);
    if mismatches.is_empty() && !undefined.is_empty() {
        let some: Vec<String> =
            undefined.iter().take(CONTRIBUTORS).map(|symbol| symbols::demangled(symbol)).collect();
        document.say(format!("Libraries and assembly files are not compared: the code uses {} that no log defines, such as {}.", counted(undefined.len(), "symbol"), some.join(", ")));
    }
    if !mismatches.is_empty() && !is_one_llvm {
        document
            .say("The sides come from different versions of LLVM, which spell the same code differently.");
    }
    let table = Table::of("differences", "What differs?", mismatches, top)
        .text("function", "name", |row| symbols::demangled(&row.symbol))
        .data("symbol", |row| &row.symbol)
        .text("kind", "kind", |row| row.kind.as_str())
        .text("file", "file", |row| &row.file)
        .text("status", "status", |row| status(row.exists));
    document.add(table.done().hidden_if_empty());
    document.csv_table.get_or_insert("differences");
}
