//! `passtat diff`: changes, budgets and the same-code verdict.

use serde_json::json;

use crate::model::symbols;
use crate::query::diff::amount::Amount;
use crate::query::diff::difference::{Difference, Item, Side, SideTotals, change};
use crate::query::diff::gate::Gate;
use crate::query::diff::pass_times;
use crate::query::diff::sameness::Sameness;
use crate::query::size::outputs::Outputs;
use crate::query::{Outcome, Sum, share};
use crate::render::document::{Builder, Document, Table, Unit};
use crate::render::units::{count, counted, signed, time};
use crate::render::visible;

const BARS: usize = 20;
const CONTRIBUTORS: usize = 3;

fn status(exists: [bool; 2]) -> &'static str {
    match exists {
        [true, false] => "only old",
        [false, true] => "only new",
        _ => "changed",
    }
}

fn with_counts<'a, R>(table: Builder<'a, R>, figures: impl Fn(&R) -> [Sum; 2]) -> Builder<'a, R> {
    table
        .worse_if(|row| change(figures(row)) > 0)
        .column("old", "old", Unit::Count, |row| figures(row)[0])
        .column("new", "new", Unit::Count, |row| figures(row)[1])
        .column("delta", "change", Unit::Signed, |row| change(figures(row)))
}

fn items(key: &'static str, title: &str, items: &[Item], has_functions: bool, top: usize) -> Table {
    let rows: Vec<&Item> = items.iter().filter(|item| item.differs()).collect();
    let table = Table::of(key, title, &rows, top)
        .when(has_functions, |table| table.text("function", "function", |row| row.function()))
        .text("file", "file", |row| &row.file);
    with_counts(table, |row| row.figures(Amount::instructions))
        .text("status", "status", |row| status(row.exists()))
        .shown_if(rows.iter().take(top).any(|row| row.amounts.iter().any(Option::is_none)))
        .when(has_functions, |table| table.text("cause", "grown by", |row| row.grower.as_deref()))
        .done()
}

/// Each side's totals, with what the other side lacks.
pub fn add_totals(totals: &[SideTotals; 2], has_sizes: bool, document: &mut Document) {
    for (totals, side) in totals.iter().zip(["old", "new"]) {
        document.fact(&format!("{side}_instructions"), totals.instructions);
        document.fact(&format!("{side}_size"), has_sizes.then_some(totals.size));
        document.time_fact(&format!("{side}_time_ns"), totals.time);
    }
}

/// Says nothing to people unless both builds made the same outputs.
pub fn add_bytes(sides: [&Outputs; 2], document: &mut Document) {
    let [old, new] = sides.map(Outputs::bytes);
    document.fact("old_bytes", (!sides[0].all.is_empty()).then_some(old));
    document.fact("new_bytes", (!sides[1].all.is_empty()).then_some(new));
    if old != new && sides[0].has_the_outputs_of(sides[1]) {
        let part = share(new - old, old)
            .map_or(String::new(), |part| format!(", {}", Unit::Change.show(&part.into())));
        document.say(format!(
            "The outputs went from {} to {} bytes ({}{part}).",
            count(old),
            count(new),
            signed(new - old)
        ));
    }
}

pub fn add_changes(
    difference: &Difference,
    sides: &[Side; 2],
    gate: &Gate,
    has_sizes: bool,
    judges_time: bool,
    top: usize,
    document: &mut Document,
) {
    let Difference { total, files, functions, opcodes, passes } = difference;
    let [old, new] = total.figures(Amount::instructions);
    // What only the new side has stays in the tables and the budgets, since it may be new.
    let new = new - gate.unsettled(0);
    document.fact("old_compared_instructions", old);
    document.fact("new_compared_instructions", new);
    let times = sides.each_ref().map(|side| side.times.total.time());
    let sizes = total.figures(Amount::size);
    let is_partial = gate.unsettled(0) > 0 || gate.assumption.is_none() && !gate.lacks[1].is_empty();
    let (lead, same) = match is_partial {
        true => ("In what both sides have, the optimized IR", "In what both sides have, no count differs"),
        false => ("After optimization the IR", "No count differs"),
    };
    let mut text = match share(new - old, old).map(|part| Unit::Change.show(&part.into())) {
        _ if difference.is_empty() => {
            format!("{same}: both have {} after optimization.", counted(new, "instruction"))
        }
        part => format!(
            "{lead} went from {} to {} instructions ({}).",
            count(old),
            count(new),
            [Some(signed(new - old)), part].into_iter().flatten().collect::<Vec<_>>().join(", ")
        ),
    };
    if has_sizes && change(sizes) != 0 && gate.unsettled(0) == 0 {
        text += &format!(" Its size went from {} to {} cost units.", count(sizes[0]), count(sizes[1]));
    }
    if let Some((name, pass)) = difference.main_pass().filter(|_| gate.unsettled(0) == 0) {
        text +=
            &format!(" The largest contribution comes from {name}, with {}.", signed(change(pass.deltas)));
    }
    for (side, name) in ["old", "new"].into_iter().enumerate() {
        let [files, functions] = difference.only_on(side);
        if files + functions > 0 {
            text += &format!(
                " Only in the {name}: {} and {}.",
                counted(files, "file"),
                counted(functions, "function")
            );
        }
    }
    document.say(text);
    document.say(format!(
        "LLVM's passes took {}, and then {}. Each time is a single, noisy measurement{}.",
        time(times[0].cpu),
        time(times[1].cpu),
        if judges_time { "" } else { ", and doesn't affect the exit status" }
    ));

    let bars = opcodes.iter().take(BARS).map(|(name, figures)| json!({"name": visible(name), "value": change(*figures) as f64, "shown": signed(change(*figures))}));
    if !opcodes.is_empty() {
        document.charts.insert(
            "changes".to_owned(),
            json!({"title": "The change by opcode", "bars": bars.collect::<Vec<_>>()}),
        );
    }
    let by_opcode =
        Table::of("opcodes", "Which opcodes?", opcodes, top).text("opcode", "opcode", |row| &row.0);
    let by_pass = Table::of("passes", "Which passes added or removed more than before?", passes, top)
        .worse_if(|row| change(row.1.deltas) > 0)
        .text("name", "pass", |row| &row.0)
        .column("old", "old", Unit::Signed, |row| row.1.deltas[0])
        .column("new", "new", Unit::Signed, |row| row.1.deltas[1])
        .column("delta", "change", Unit::Signed, |row| change(row.1.deltas))
        .time("old_time_ns", "old time (noisy)", |row| Some(row.1.times[0]).filter(|time| time.wall > 0))
        .time("new_time_ns", "new time (noisy)", |row| Some(row.1.times[1]).filter(|time| time.wall > 0));
    let tables = [
        with_counts(by_opcode, |row| row.1).bar(|row| change(row.1)).done(),
        by_pass.done(),
        items("functions", "Which functions?", functions, true, top),
        items("files", "Which files?", files, false, top),
    ];
    tables.into_iter().for_each(|table| document.add(table.hidden_if_empty()));
    let retimed = if is_partial { Vec::new() } else { pass_times::changed(sides) };
    let retimed = Table::of("pass_times", "Which passes took twice or half the time?", &retimed, top)
        .worse_if(|row| row.1[1].cpu > row.1[0].cpu)
        .text("name", "pass", |row| &row.0)
        .time("old_time_ns", "old", |row| row.1[0])
        .time("new_time_ns", "new", |row| row.1[1]);
    document.add(retimed.done().hidden_if_empty());
}

pub fn add_verdict(verdict: &Sameness, outcome: Outcome, top: usize, document: &mut Document) {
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
