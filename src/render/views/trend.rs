//! `passtat trend`.

use crate::model::costs::Sum;
use crate::model::paths::last_part;
use crate::query::align::Side;
use crate::query::metric::Metric;
use crate::query::share;
use crate::query::trend::Trend;
use crate::query::trend::causes::Cause;
use crate::query::trend::jumps::Jump;
use crate::query::trend::series::Partial;
use crate::render::document::{Document, Table, Unit, Value};
use crate::render::units::counted;

/// Its column's key, title and unit.
fn column(metric: Metric) -> (&'static str, &'static str, Unit) {
    match metric {
        Metric::Time => ("cpu_time_ns", "time", Unit::Time),
        Metric::Memory => ("peak_memory_bytes", "memory", Unit::Bytes),
        Metric::SourceBytes => ("source_bytes", "source bytes", Unit::Count),
        _ => (metric.name(), metric.name(), Unit::Count),
    }
}

fn amount(metric: Metric, figure: Sum) -> String {
    column(metric).2.show(&figure.into())
}

pub fn document(trend: &Trend) -> Document {
    let mut document =
        Document::new(format!("passtat trend of {}", counted(trend.points.len(), "recording")));
    let change = |jump: &Jump| share(jump.figures.change(), jump.figures.old).unwrap_or(f64::MAX);
    let largest = trend.jumps.iter().max_by(|a, b| change(&a.0).abs().total_cmp(&change(&b.0).abs()));
    let lead = match (largest, trend.points.iter().filter(|point| point.partial.is_none()).count()) {
        (Some((jump, cause)), _) => format!(
            "The largest step is at {}, where {} went from {} to {}: {}.",
            trend.points[jump.at].recording,
            column(jump.metric).1,
            amount(jump.metric, jump.figures.old),
            amount(jump.metric, jump.figures.new),
            in_words(jump, cause.as_ref())
        ),
        (None, 0 | 1) => "It takes two recordings of whole builds to show a step.".to_owned(),
        (None, _) => "Nothing stepped.".to_owned(),
    };
    document.say(&lead);
    (document.lead, document.csv_table) = (Some((None, lead)), Some("recordings"));
    document.add(changes(trend).hidden_if_empty());
    document.add(recordings(trend));
    document
}

fn recordings(trend: &Trend) -> Table {
    let mut table = Table::of("recordings", "What did each build take?", &trend.points, usize::MAX).text(
        "recording",
        "recording",
        |point| &point.recording,
    );
    for metric in Metric::OF_A_TREND {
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

fn in_words(jump: &Jump, cause: Option<&Cause>) -> String {
    let Some(cause) = cause else { return "nothing stands out".to_owned() };
    let joint = if cause.kind == "header" { "included at" } else { "in" };
    let place = location(cause).map_or(String::new(), |place| format!(", {joint} {place}"));
    let sign = if cause.delta > 0 { "+" } else { "" };
    format!("{} {}{place} ({sign}{})", cause.kind, cause.name, amount(jump.metric, cause.delta))
}

fn changes(trend: &Trend) -> Table {
    let rows = Vec::from_iter(trend.jumps.iter().map(|(jump, cause)| (jump, cause.as_ref())));
    let shown = |jump: &Jump, side: Side| {
        Value::Formatted(amount(jump.metric, jump.figures[side]), jump.figures[side] as f64)
    };
    Table::of("changes", "Where did they step?", &rows, usize::MAX)
        .text("recording", "recording", |(jump, _)| &trend.points[jump.at].recording)
        .text("metric", "metric", |(jump, _)| jump.metric.name())
        .data("old", |(jump, _)| jump.figures.old)
        .data("new", |(jump, _)| jump.figures.new)
        .column("", "old", Unit::Number, |(jump, _)| shown(jump, Side::Old))
        .column("", "new", Unit::Number, |(jump, _)| shown(jump, Side::New))
        .column("change", "change", Unit::Change, |(jump, _)| share(jump.figures.change(), jump.figures.old))
        .text("", "most of all", |(jump, cause)| in_words(jump, *cause))
        .data("cause_kind", |(_, cause)| cause.map(|cause| cause.kind))
        .data("cause", |(_, cause)| cause.map(|cause| &cause.name))
        .data("location", |(_, cause)| cause.and_then(location))
        .data("cause_delta", |(_, cause)| cause.map(|cause| cause.delta))
        .when(trend.jumps.iter().any(|(jump, _)| !jump.metric.is_exact()), |table| {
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
