//! `passtat trend`.

use crate::model::paths::last_part;
use crate::query::trend::Trend;
use crate::query::trend::causes::Cause;
use crate::query::trend::changes::Change;
use crate::query::trend::series::{Metric, Partial};
use crate::query::{Sum, share};
use crate::render::document::{Document, Table, Unit, Value};
use crate::render::units::counted;

/// Its column's key, title and unit.
fn column(metric: Metric) -> (&'static str, &'static str, Unit) {
    match metric {
        Metric::Time => ("cpu_time_ns", "time", Unit::Time),
        Metric::Memory => ("peak_memory_bytes", "memory", Unit::Bytes),
        Metric::Instructions => ("instructions", "instructions", Unit::Count),
        Metric::Bytes => ("bytes", "bytes", Unit::Count),
        Metric::SourceBytes => ("source_bytes", "source bytes", Unit::Count),
    }
}

fn amount(metric: Metric, figure: Sum) -> String {
    column(metric).2.show(&figure.into())
}

pub fn document(trend: &Trend) -> Document {
    let mut document =
        Document::new(format!("passtat trend of {}", counted(trend.points.len(), "recording")));
    document.add(recordings(trend));
    document.add(changes(trend).hidden_if_empty());
    if trend.changes.is_empty() {
        document.say(match trend.points.iter().filter(|point| point.partial.is_none()).count() {
            0 | 1 => "It takes two recordings of whole builds to show a step.",
            _ => "Nothing stepped.",
        });
    }
    document
}

fn recordings(trend: &Trend) -> Table {
    let mut table = Table::of("recordings", "What did each build take?", &trend.points, usize::MAX).text(
        "recording",
        "recording",
        |point| &point.recording,
    );
    for metric in Metric::ALL {
        let (key, title, unit) = column(metric);
        table = table.column(key, title, unit, |point| point.figure(metric)).shown_if(trend.has(metric));
    }
    let has_logs_alone = trend.points.iter().any(|point| !point.has_steps && point.partial.is_none());
    table
        .data("partial", |point| point.partial.is_some())
        .text("", "partial", |point| point.partial.as_ref().map(|_| "yes"))
        .shown_if(trend.points.iter().any(|point| point.partial.is_some()))
        .note("Time is the processor time of all steps, and memory the largest step's peak.")
        .when(has_logs_alone, |table| {
            table.note(
                "A recording of logs alone has only its compilers' time, which is compared with its like.",
            )
        })
        .done()
}

fn location(cause: &Cause) -> Option<String> {
    let location = cause.location.as_ref()?;
    Some(location.line.map_or(location.file.clone(), |line| format!("{}:{line}", location.file)))
}

fn in_words(change: &Change, cause: Option<&Cause>) -> String {
    let Some(cause) = cause else { return "nothing stands out".to_owned() };
    let joint = if cause.kind == "header" { "included at" } else { "in" };
    let place = location(cause).map_or(String::new(), |place| format!(", {joint} {place}"));
    let sign = if cause.delta > 0 { "+" } else { "" };
    format!("{} {}{place} ({sign}{})", cause.kind, cause.name, amount(change.metric, cause.delta))
}

fn changes(trend: &Trend) -> Table {
    let rows = Vec::from_iter(trend.changes.iter().zip(trend.causes.iter().map(Option::as_ref)));
    let shown = |change: &Change, side: usize| {
        Value::Formatted(amount(change.metric, change.figures[side]), change.figures[side] as f64)
    };
    Table::of("changes", "Where did they step?", &rows, usize::MAX)
        .text("recording", "recording", |(change, _)| &trend.points[change.at].recording)
        .text("metric", "metric", |(change, _)| change.metric.name())
        .data("old", |(change, _)| change.figures[0])
        .data("new", |(change, _)| change.figures[1])
        .column("", "old", Unit::Number, |(change, _)| shown(change, 0))
        .column("", "new", Unit::Number, |(change, _)| shown(change, 1))
        .column("change", "change", Unit::Change, |(change, _)| share(change.delta(), change.figures[0]))
        .text("", "most of all", |(change, cause)| in_words(change, *cause))
        .data("cause_kind", |(_, cause)| cause.map(|cause| cause.kind))
        .data("cause", |(_, cause)| cause.map(|cause| &cause.name))
        .data("location", |(_, cause)| cause.and_then(location))
        .data("cause_delta", |(_, cause)| cause.map(|cause| cause.delta))
        .when(trend.changes.iter().any(|change| !change.metric.is_exact()), |table| {
            table.note("The old time or memory is the median since its last step.")
        })
        .done()
}

/// One for each recording that is not of a whole build.
pub fn warnings(trend: &Trend) -> impl Iterator<Item = String> {
    trend.points.iter().filter_map(|point| {
        let why = match point.partial.as_ref()? {
            Partial::Flawed => "its build failed, or not all of it could be read".to_owned(),
            Partial::Cached => "a cache did some of its work".to_owned(),
            Partial::Incremental => "its build was incremental".to_owned(),
            Partial::Empty => "it compiled nothing".to_owned(),
            Partial::Skipped { files, first, other } => {
                format!(
                    "it skipped {} that {} compiled, such as {}",
                    counted(*files, "file"),
                    trend.points[*other].recording,
                    last_part(first)
                )
            }
        };
        Some(format!("{} is partial, and makes no step: {why}. Record a clean build", point.recording))
    })
}
