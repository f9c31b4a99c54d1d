//! `passtat report --by pipeline` and `--by analysis`.

use passtat::format::pass_names::without_parameters;

use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::pipeline::{Pipeline, PositionRow};
use crate::query::share;
use crate::render::document::{Table, Unit};
use crate::render::units::changes;

struct Row<'a> {
    pipeline: String,
    number: usize,
    position: &'a PositionRow,
    opcodes: Vec<(String, Sum)>,
}

pub fn positions(build: &Build, top: usize) -> Table {
    let (mut rows, mut whole_ns) = (Vec::new(), 0);
    let all = &build.pipelines.pipelines;
    for (key, Pipeline { positions, unattributed }) in all {
        whole_ns += positions.iter().map(|row| row.time.cpu + row.analysis_cpu_ns).sum::<Sum>();
        let mut pipeline = format!("{} {}", key.host, key.phase.as_str());
        if all.keys().any(|other| other != key && (other.phase, &other.host) == (key.phase, &key.host)) {
            pipeline += &format!(" {}", key.options);
        }
        for (position, number) in
            positions.iter().chain(unattributed).zip(1..).filter(|(row, _)| row.is_chosen)
        {
            rows.push(Row {
                pipeline: pipeline.clone(),
                number,
                position,
                opcodes: position.opcodes.ranked(&build.code.opcodes),
            });
        }
    }
    let indented = |Row { position, .. }: &Row| {
        let depth = if build.filter.pass.is_some() { 0 } else { position.depth.min(16) as usize };
        // Some have a line's worth of parameters, which are the same in every usual pipeline.
        let is_long = position.text.len() > 60 && build.filter.pass.is_none();
        let text = if is_long {
            format!("{}<…>", without_parameters(&position.text))
        } else {
            position.text.clone()
        };
        format!("{}{text}", "· ".repeat(depth))
    };
    Table::of("pipeline", "Which position in the pipeline?", &rows, top)
        .text("pipeline", "pipeline", |row| &row.pipeline)
        .shown_if(build.pipelines.pipelines.len() > 1)
        .column("position", "#", Unit::Count, |row| row.number)
        .data("name", |row| &row.position.name)
        .data("text", |row| &row.position.text)
        .data("depth", |row| row.position.depth)
        .text("", "pass", indented)
        .time("time_ns", "time", |row| row.position.time)
        .column("share", "share", Unit::Share, |row| share(row.position.time.cpu, whole_ns))
        .column("analysis_cpu_time_ns", "analyses", Unit::Time, |row| {
            Some(row.position.analysis_cpu_ns).filter(|&time_ns| time_ns > 0)
        })
        .column("idle_cpu_time_ns", "idle", Unit::Time, |row| row.position.idle_ns)
        .shown_if(rows.iter().any(|row| row.position.idle_ns.is_some()))
        .column("runs", "runs", Unit::Count, |row| row.position.runs)
        .column("delta", "IR change", Unit::Signed, |row| {
            (!row.position.is_a_manager || !row.opcodes.is_empty()).then(|| row.position.opcodes.total())
        })
        .text("", "mostly", |row| changes(&row.opcodes, 3))
        .data("opcodes", |row| changes(&row.opcodes, usize::MAX))
        .note("A pass's time is its own. That of the analyses that it asked for stands beside it.")
        .done()
}

pub fn requests(build: &Build, top: usize) -> Table {
    let rows = build.pipelines.requests();
    Table::of("requests", "Who had each analysis computed?", &rows, top)
        .sorted_by("time")
        .text("name", "analysis", |row| &row.0.analysis)
        .text("requester", "asked for by", |row| &row.0.requester)
        .text("", "invalidated by", |row| row.0.invalidator.as_deref().unwrap_or("(first use)"))
        .data("invalidator", |row| row.0.invalidator.as_ref())
        .time("time_ns", "time", |row| row.2)
        .column("runs", "runs", Unit::Count, |row| row.1)
        .done()
}
