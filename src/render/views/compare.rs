//! `passtat compare`.

use super::ratios;
use crate::query::Outcome;
use crate::query::align::Side;
use crate::query::benchmark::files::ratio;
use crate::query::benchmark::{CPU_TIME, Comparison, Measure, Verdict, enough_samples, mean_change};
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

fn measure_name(row: &Measure) -> &str {
    if row.measure == CPU_TIME { "processor time" } else { &row.measure }
}

/// The project, and the configuration where there are several.
fn subject(comparison: &Comparison, row: &Measure) -> String {
    if comparison.names.len() > 2 {
        format!("{} under {}", row.project, row.config)
    } else {
        row.project.clone()
    }
}

fn listed<'a>(comparison: &Comparison, rows: impl Iterator<Item = &'a Measure>) -> String {
    let each = |row| format!("{} {} {}", subject(comparison, row), measure_name(row), shown(row.change()));
    Vec::from_iter(rows.map(each)).join(", ")
}

pub fn iterations_that_would_do(enough: usize) -> String {
    format!("at least {enough} iterations on each side would do")
}

fn table_of<'a>(
    comparison: &Comparison,
    key: &'static str,
    title: &str,
    rows: &'a [&'a Measure],
    top: usize,
) -> Builder<'a, &'a Measure> {
    Table::of(key, title, rows, top)
        .when(comparison.names.len() > 2, |table| table.text("", "config", |row| &row.config))
        .text("project", "project", |row| &row.project)
}

/// For a comparison that is no check.
fn verdict(comparison: &Comparison) -> (Outcome, String) {
    let changed = |worse| {
        let rows = comparison
            .headline()
            .chain(comparison.dissenting_times())
            .filter(|row| row.verdict == Verdict::Changed && is_worse(row) == worse);
        listed(comparison, rows)
    };
    match (changed(true).as_str(), changed(false).as_str()) {
        ("", "") if enough_samples(comparison.headline()).is_some() => {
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
            (Verdict::TooFewSamples { .. }, _) => "too few samples".into(),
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
            Verdict::TooFewSamples { .. } => "too_few_samples",
        })
        .data("config", |row| &row.config)
}

/// People get the passes that changed, and with `lists_files` the files, up to `top`. With no `top`, all are listed.
pub fn document(
    comparison: &Comparison,
    title: String,
    top: Option<usize>,
    lists_files: bool,
    check: Option<(f64, Outcome)>,
) -> Document {
    let mut document = Document::new(title);
    if !comparison.files.is_empty() {
        document.add(ratios::means(comparison));
        if lists_files {
            document.add(ratios::files(comparison, top.unwrap_or(usize::MAX)));
        }
    }
    add_projects(comparison, &mut document);
    for (projects, side) in comparison.only.iter().zip(["old", "new"]) {
        document.facts.insert(format!("only_{side}"), projects.clone().into());
        if !projects.is_empty() {
            document.say(format!("Only in the {side} file, and not compared: {}.", projects.join(", ")));
        }
    }
    if !comparison.parts.is_empty() {
        let rows: Vec<&Measure> = comparison.parts.iter().collect();
        let title = "Did the front end's or the steps' processor time change?";
        let table =
            table_of(comparison, "parts", title, &rows, usize::MAX).text("part", "part", |row| &row.measure);
        document.add(with_figures(table).done());
    }
    if !comparison.passes.is_empty() {
        add_passes(comparison, top, &mut document);
    }
    document.fact("enough_samples", comparison.enough_samples());
    // A check has a warning that says this.
    if let Some(enough) = comparison.enough_samples().filter(|_| check.is_none()) {
        let advice = iterations_that_would_do(enough);
        document.say(format!(
            "There are too few samples to decide some rows, which is not the same as no change: {advice}."
        ));
    }
    if let Some((percent, outcome)) = check {
        let worse = listed(comparison, comparison.worse_than(percent));
        document.fact("passed", outcome.has_passed());
        super::gate::add_outcome(outcome, &mut document);
        let text = match outcome {
            Outcome::Passes => format!("Nothing was shown to be more than {percent}% worse."),
            Outcome::Unknown => format!("Can't tell whether anything is more than {percent}% worse."),
            Outcome::Fails => format!("Significantly worse, by more than {percent}%: {worse}."),
        };
        document.judge(outcome, &text);
        document.say(text);
    } else {
        let ((outcome, text), gone) = (verdict(comparison), comparison.only.old.join(", "));
        match gone.is_empty() {
            true => document.judge(outcome, text),
            false => document.judge(
                outcome.max(Outcome::Unknown),
                format!("The new results lack {gone}. Of the rest: {text}"),
            ),
        }
    }
    document
}

fn add_projects(comparison: &Comparison, document: &mut Document) {
    if !comparison.cpu_times.is_empty() {
        let rows = Vec::from_iter(&comparison.cpu_times);
        let table =
            table_of(comparison, "cpu_times", "Did the builds' processor time change?", &rows, usize::MAX);
        document.add(with_figures(table).done());
    }
    let rows = Vec::from_iter(&comparison.rows);
    let table = table_of(comparison, "projects", "Did builds get slower or hungrier?", &rows, usize::MAX);
    let mut table = with_figures(table.text("metric", "measure", |row| &row.measure));
    let all = || comparison.cpu_times.iter().chain(&comparison.rows);
    for config in &comparison.names[1..] {
        let mut means = Vec::new();
        for measure in [CPU_TIME, "time", "memory"] {
            let rows = || all().filter(|row| row.config == *config && row.measure == measure);
            means.extend(
                rows().next().map(|row| format!("{} {}", measure_name(row), shown(mean_change(rows())))),
            );
            if comparison.names.len() == 2 {
                document.fact(&format!("{measure}_geomean_change"), mean_change(rows()));
            }
        }
        if comparison.names.len() == 2 {
            table = table.note(format!("Geometric mean: {}.", means.join(", ")));
        } else if rows.iter().any(|row| row.project != rows[0].project) {
            table = table.note(format!("Geometric mean of {config}: {}.", means.join(", ")));
        }
    }
    let method = "Figures are medians. ~ is no significant change, by a Mann-Whitney test with p Holm-corrected over all rows.";
    document.add(table.note(method).done());
}

fn add_passes(comparison: &Comparison, top: Option<usize>, document: &mut Document) {
    let has_changed = |row: &&Measure| row.verdict == Verdict::Changed || row.has_other_deltas();
    let rows = Vec::from_iter(comparison.passes.iter().filter(|row| top.is_none() || has_changed(row)));
    let table = table_of(
        comparison,
        "passes",
        if comparison.passes.iter().any(Measure::has_other_deltas) {
            "Which passes changed, in time or in what they did?"
        } else {
            "Which passes changed significantly?"
        },
        &rows,
        top.unwrap_or(usize::MAX),
    );
    let has_deltas = rows.iter().any(|row| row.deltas.is_some());
    let delta_ratio =
        |row: &Measure| ratio(row.deltas.map(|it| it.map(|delta| delta as f64))).filter(|it| *it >= 0.0);
    let has_ratios = rows.iter().take(top.unwrap_or(usize::MAX)).any(|row| row.mean_ratio.is_some());
    let mut table = with_figures(table.sorted_by("change").text("name", "pass", |row| &row.measure))
        .column("cpu_time_ratio", "by file", Unit::Number, |row| ratios::shown(row.mean_ratio))
        .shown_if(has_ratios)
        .column("old_delta", "old IR", Unit::Signed, |row| Some(row.deltas?.old))
        .shown_if(has_deltas)
        .column("new_delta", "new IR", Unit::Signed, |row| Some(row.deltas?.new))
        .shown_if(has_deltas)
        .data("instructions_ratio", |row| delta_ratio(row))
        .when(has_ratios, |table| table.note("\"By file\" is the geometric mean of the time's ratios."))
        .when(has_deltas, |table| table.note("IR is the instructions that the pass added."));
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
                format!(
                    "{} took {amount} {way}, and no pass was shown to account for it.",
                    subject(comparison, whole)
                )
            }
            false => format!(
                "{} took {amount} {way}, most of all in {}.",
                subject(comparison, whole),
                named.join(", ")
            ),
        });
    }
    document.add(table.done());
}
