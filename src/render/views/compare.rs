//! `passtat compare`.

use crate::query::Outcome;
use crate::query::align::Side;
use crate::query::benchmark::{Comparison, Measure, Verdict};
use crate::render::document::{Builder, Document, Table, Unit, Value};
use crate::render::units::{bytes, fine_time};

const NAMED_PASSES: usize = 3;

fn amount(row: &Measure, figure: f64) -> String {
    if row.measure == "memory" { bytes(figure) } else { fine_time(figure * 1e9) }
}

fn shown(change: Option<f64>) -> String {
    change.map_or("undefined".to_owned(), |change| Unit::Change.show(&change.into()))
}

fn is_worse(row: &Measure) -> bool {
    row.verdict == Verdict::Changed && row.medians.new > row.medians.old
}

/// For a comparison that is no check.
fn verdict(comparison: &Comparison) -> (Outcome, String) {
    let changed = |worse| {
        let rows =
            comparison.rows.iter().filter(|row| row.verdict == Verdict::Changed && is_worse(row) == worse);
        Vec::from_iter(rows.map(|row| format!("{} {} {}", row.project, row.measure, shown(row.change()))))
            .join(", ")
    };
    match (changed(true).as_str(), changed(false).as_str()) {
        ("", "") if comparison.has_too_few_samples() => {
            (Outcome::Unknown, "There are too few samples to tell.".to_owned())
        }
        ("", "") => (Outcome::Passes, "Nothing changed significantly.".to_owned()),
        ("", better) => (Outcome::Passes, format!("Significantly better: {better}.")),
        (worse, "") => (Outcome::Fails, format!("Significantly worse: {worse}.")),
        (worse, better) => (Outcome::Fails, format!("Significantly worse: {worse}. Better: {better}.")),
    }
}

fn with_figures<'a>(table: Builder<'a, &'a Measure>) -> Builder<'a, &'a Measure> {
    let median =
        |row: &Measure, side: Side| Value::Formatted(amount(row, row.medians[side]), row.medians[side]);
    table
        .worse_if(|row| is_worse(row))
        .column("", "old", Unit::Number, |row| median(row, Side::Old))
        .column("", "new", Unit::Number, |row| median(row, Side::New))
        .column("", "change", Unit::Number, |row| match (row.verdict, row.change()) {
            (Verdict::Changed, Some(change)) => Value::Formatted(shown(Some(change)), change),
            (Verdict::Changed, None) => "new".into(),
            (Verdict::Unchanged, _) => "~".into(),
            (Verdict::TooFewSamples, _) => "too few samples".into(),
        })
        .column("", "95% interval", Unit::Number, |row| {
            let [low, high] = row.interval()?;
            Some(Value::Formatted(format!("{} to {}", shown(Some(low)), shown(Some(high))), low))
        })
        .column("", "p", Unit::Number, |row| {
            let p = row.corrected_p;
            Value::Formatted(if p < 0.001 { "<0.001".to_owned() } else { format!("{p:.3}") }, p)
        })
        .column("", "n", Unit::Number, |row| format!("{}+{}", row.samples.old.len(), row.samples.new.len()))
        .data("old_median", |row| row.medians.old)
        .data("new_median", |row| row.medians.new)
        .data("change", |row| row.change())
        .data("change_low", |row| row.interval().map(|interval| interval[0]))
        .data("change_high", |row| row.interval().map(|interval| interval[1]))
        .data("p_value", |row| row.p)
        .data("p_corrected", |row| row.corrected_p)
        .data("old_samples", |row| row.samples.old.len())
        .data("new_samples", |row| row.samples.new.len())
        .data("verdict", |row| match row.verdict {
            Verdict::Changed => "changed",
            Verdict::Unchanged => "unchanged",
            Verdict::TooFewSamples => "too_few_samples",
        })
}

/// People get the passes that changed, up to `top`. With no `top`, all are listed.
pub fn document(
    comparison: &Comparison,
    title: String,
    top: Option<usize>,
    check: Option<(f64, Outcome)>,
) -> Document {
    let mut document = Document::new(title);
    let rows: Vec<&Measure> = comparison.rows.iter().collect();
    let [time, memory] = ["time", "memory"].map(|measure| comparison.overall(measure));
    document.fact("time_geomean_change", time);
    document.fact("memory_geomean_change", memory);
    let table = Table::of("projects", "Did builds get slower or hungrier?", &rows, usize::MAX)
        .text("project", "project", |row| &row.project)
        .text("metric", "measure", |row| &row.measure);
    let table = with_figures(table)
        .note(format!("Geometric mean: time {}, memory {}.", shown(time), shown(memory)))
        .note("Figures are medians. ~ is no significant change, by a Mann-Whitney test with p Holm-corrected over all rows.");
    document.add(table.done());
    // A check has a warning that says this.
    if comparison.has_too_few_samples() && check.is_none() {
        document.say("There are too few samples to decide some rows, which is not the same as no change: run more iterations.");
    }
    for (projects, side) in comparison.only.iter().zip(["old", "new"]) {
        document.facts.insert(format!("only_{side}"), projects.clone().into());
        if !projects.is_empty() {
            document.say(format!("Only in the {side} file, and not compared: {}.", projects.join(", ")));
        }
    }
    if !comparison.parts.is_empty() {
        let rows: Vec<&Measure> = comparison.parts.iter().collect();
        let table =
            Table::of("parts", "Did the front end's or the steps' processor time change?", &rows, usize::MAX)
                .text("project", "project", |row| &row.project)
                .text("part", "part", |row| &row.measure);
        document.add(with_figures(table).done());
    }
    if !comparison.passes.is_empty() {
        add_passes(comparison, top, &mut document);
    }
    if let Some((percent, outcome)) = check {
        let worse = comparison.worse_than(percent);
        let worse: Vec<String> =
            worse.map(|row| format!("{} {} {}", row.project, row.measure, shown(row.change()))).collect();
        document.fact("passed", outcome.has_passed());
        super::gate::add_outcome(outcome, &mut document);
        let text = match outcome {
            Outcome::Passes => format!("Nothing was shown to be more than {percent}% worse."),
            Outcome::Unknown => format!("Can't tell whether anything is more than {percent}% worse."),
            Outcome::Fails => format!("Significantly worse, by more than {percent}%: {}.", worse.join(", ")),
        };
        document.judge(outcome, &text);
        document.say(text);
    } else {
        let (outcome, text) = verdict(comparison);
        document.judge(outcome, text);
    }
    document
}

fn add_passes(comparison: &Comparison, top: Option<usize>, document: &mut Document) {
    let rows: Vec<&Measure> = if top.is_some() {
        comparison.changed_passes().collect()
    } else {
        comparison.passes.iter().collect()
    };
    let table = Table::of("passes", "Which passes changed significantly?", &rows, top.unwrap_or(usize::MAX))
        .text("project", "project", |row| &row.project)
        .text("name", "pass", |row| &row.measure);
    let mut table = with_figures(table);
    for whole in comparison.changed_times() {
        let mut causes: Vec<&Measure> =
            comparison.passes_behind(whole).chain(comparison.front_end_behind(whole)).collect();
        causes.sort_by(|a, b| b.difference().abs().total_cmp(&a.difference().abs()));
        let named: Vec<String> = causes
            .into_iter()
            .take(NAMED_PASSES)
            .map(|row| format!("{} {}", row.measure, amount(row, row.difference().abs())))
            .collect();
        let (amount, way) =
            (amount(whole, whole.difference().abs()), if whole.difference() > 0.0 { "more" } else { "less" });
        table = table.note(match named.is_empty() {
            true => {
                format!("{} took {amount} {way}, and no pass was shown to account for it.", whole.project)
            }
            false => format!("{} took {amount} {way}, most of all in {}.", whole.project, named.join(", ")),
        });
    }
    let is_undecided = comparison.passes.iter().any(|row| row.verdict == Verdict::TooFewSamples);
    document.add(
        table
            .when(is_undecided, |table| table.note("There are too few samples to decide for every pass."))
            .done(),
    );
}
