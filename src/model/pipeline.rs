//! Adds up the positions of pipelines, and the requests for analyses.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use passtat::format::names::UNATTRIBUTED;
use passtat::format::pass_names::{is_a_manager, parameters};
use passtat::format::{Log, Phase, Position, Text};

use super::costs::{Sum, Time};
use super::filter::{Filter, Selection};
use super::names::Names;
use super::opcodes::ByOpcode;

#[derive(Default)]
pub struct PositionRow {
    pub name: String,
    pub text: String,
    pub depth: u64,
    pub is_a_manager: bool,
    pub is_chosen: bool,
    pub runs: Sum,
    pub time: Time,
    pub idle_ns: Option<Sum>,
    pub analysis_cpu_ns: Sum,
    pub opcodes: ByOpcode,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    pub analysis: String,
    pub requester: String,
    pub invalidator: Option<String>,
}

/// What tells one pipeline from another, in the order in which they are shown.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct PipelineKey {
    pub phase: Phase,
    pub host: String,
    /// The options that chose it. Empty in a log that doesn't tell.
    pub options: String,
}

#[derive(Default)]
pub struct Pipeline {
    pub positions: Vec<PositionRow>,
    /// The changes that are no position's, so that all come to the module's.
    pub unattributed: Option<PositionRow>,
}

#[derive(Default)]
pub struct Pipelines {
    pub pipelines: BTreeMap<PipelineKey, Pipeline>,
    requests: BTreeMap<Request, (Sum, Time)>,
}

impl Pipelines {
    pub(super) fn add(&mut self, log: &Log, passes: &mut Selection, filter: &Filter, opcodes: &mut Names) {
        if log.positions.is_empty() {
            return;
        }
        let options = log.module.pipeline.as_ref().map(Text::to_string).unwrap_or_default();
        let key = PipelineKey { phase: log.module.phase, host: log.module.host.to_string(), options };
        let Pipeline { positions: rows, unattributed } = self.pipelines.entry(key).or_default();
        if let Some(line) = log.passes.iter().find(|pass| pass.name == UNATTRIBUTED) {
            let (name, is_chosen) =
                (UNATTRIBUTED.to_owned(), passes.choose(UNATTRIBUTED.as_bytes()).is_some());
            let row = unattributed.get_or_insert(PositionRow {
                text: name.clone(),
                name,
                is_chosen,
                ..PositionRow::default()
            });
            row.opcodes.add_record(&line.opcodes, 1, opcodes);
        }
        let mut placed = align(rows, &log.positions).into_iter();
        let (mut earlier, mut taken) = (std::mem::take(rows).into_iter(), 0);
        for position in &log.positions {
            let known = placed.next().flatten().and_then(|index| {
                rows.extend(earlier.by_ref().take(index - std::mem::replace(&mut taken, index + 1)));
                earlier.next()
            });
            let mut row = known.unwrap_or_else(|| PositionRow {
                name: position.name.to_string(),
                text: position.text.to_string(),
                depth: position.depth,
                is_a_manager: is_a_manager(&position.name.to_string()),
                is_chosen: passes.choose(position.name.as_bytes()).is_some()
                    && filter
                        .parameters
                        .iter()
                        .all(|wanted| parameters(&position.text.to_string()).any(|it| it == wanted)),
                ..PositionRow::default()
            });
            row.runs += Sum::from(position.runs);
            row.time += Time::of(position.time_ns, position.wait_ns);
            if let Some(idle_ns) = position.idle_cpu_time_ns.filter(|_| !row.is_a_manager) {
                *row.idle_ns.get_or_insert(0) += Sum::from(idle_ns);
            }
            row.analysis_cpu_ns += Sum::from(position.analysis_cpu_time_ns);
            row.opcodes.add_record(&position.opcodes, 1, opcodes);
            rows.push(row);
        }
        rows.extend(earlier);

        for request in &log.requests {
            let names = [Some(&request.name), Some(&request.requester), request.invalidator.as_ref()];
            let chosen = names.into_iter().flatten().filter_map(|name| passes.choose(name.as_bytes()));
            if chosen.count() > 0 {
                let (analysis, requester) = (request.name.to_string(), request.requester.to_string());
                let invalidator = request.invalidator.as_ref().map(Text::to_string);
                let (runs, time) =
                    self.requests.entry(Request { analysis, requester, invalidator }).or_default();
                *runs += Sum::from(request.runs);
                *time += Time::of(request.time_ns, request.wait_ns);
            }
        }
    }

    /// With their runs, the slowest first.
    pub fn requests(&self) -> Vec<(&Request, Sum, Time)> {
        let mut rows: Vec<_> =
            self.requests.iter().map(|(cause, &(runs, time))| (cause, runs, time)).collect();
        rows.sort_by_key(|row| Reverse(row.2.cpu));
        rows
    }
}

/// For each of a log's positions, its place among the rows. A log lacks the passes that it never ran,
/// such as those for loops, so numbers won't do.
fn align(rows: &[PositionRow], positions: &[Position]) -> Vec<Option<usize>> {
    let old: Vec<_> = rows.iter().map(|row| (row.depth, row.name.as_bytes(), row.text.as_bytes())).collect();
    let new: Vec<_> = positions.iter().map(|it| (it.depth, it.name.as_bytes(), it.text.as_bytes())).collect();
    let mut places = vec![None; new.len()];
    for step in similar::capture_diff_slices(similar::Algorithm::Myers, &old, &new) {
        if let similar::DiffOp::Equal { old_index, new_index, len } = step {
            (0..len).for_each(|offset| places[new_index + offset] = Some(old_index + offset));
        }
    }
    places
}
