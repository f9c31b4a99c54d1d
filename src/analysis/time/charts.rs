//! The figures behind the page's treemap and heat map.

use std::collections::BTreeMap;

use super::Time;
use super::processes::Outside;
use super::rankings::{FileRow, FunctionRow, Rankings};
use super::steps::{Split, StepRow};
use super::totals::{Place, Times};
use crate::analysis::Sum;
use crate::analysis::frontend::headers::HeaderRow;

/// More boxes than this would be too small to see.
const MOST_BOXES: usize = 150;
const HEAT_PASSES: usize = 24;
const HEAT_OPCODES: usize = 18;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Optimizer,
    Backend,
    Outside,
    FrontEnd,
    Link,
    /// Programs that had no plugin.
    Watched,
}

#[derive(Clone, Copy)]
pub enum View {
    Pass,
    File,
    Function,
    Header,
    Step,
}

pub enum Label<'a> {
    Name(&'a str),
    Function(&'a str),
    Header(&'a HeaderRow),
    Step(&'a StepRow),
    Part,
    /// The programs that had no plugin, beside those that had.
    Watched,
    Overhead,
    /// So many small boxes, merged.
    Others(usize),
    /// What belongs to none of the other boxes.
    Rest,
}

/// Its children are largest first, and add up to it.
pub struct Node<'a> {
    pub label: Label<'a>,
    /// Where most of its time went.
    pub part: Part,
    pub time_ns: Sum,
    pub children: Vec<Node<'a>>,
}

fn leaf(label: Label, part: Part, time_ns: Sum) -> Node {
    Node { label, part, time_ns, children: Vec::new() }
}

fn group<'a>(label: Label<'a>, children: impl IntoIterator<Item = Node<'a>>) -> Node<'a> {
    let mut children: Vec<Node> = children.into_iter().filter(|node| node.time_ns > 0).collect();
    children.sort_by_key(|node| -node.time_ns);
    if children.len() > MOST_BOXES + 1 {
        let rest = children.split_off(MOST_BOXES);
        let parts = parts_of(&rest).into_iter().map(|(part, time_ns)| leaf(Label::Part, part, time_ns));
        children.push(group(Label::Others(rest.len()), Vec::from_iter(parts)));
        children.sort_by_key(|node| -node.time_ns);
    }
    let part = children.first().map_or(Part::Outside, |child| child.part);
    Node { label, part, time_ns: children.iter().map(|child| child.time_ns).sum(), children }
}

fn parts_of(nodes: &[Node]) -> BTreeMap<Part, Sum> {
    let mut parts = BTreeMap::new();
    for node in nodes {
        let own = if node.children.is_empty() {
            [(node.part, node.time_ns)].into()
        } else {
            parts_of(&node.children)
        };
        own.into_iter().for_each(|(part, time_ns)| *parts.entry(part).or_default() += time_ns);
    }
    parts
}

fn split(optimizer: Time, backend: Time, outside: Outside) -> [Node<'static>; 5] {
    [
        (Part::Optimizer, optimizer.cpu),
        (Part::Backend, backend.cpu),
        (Part::Outside, outside.unexplained_ns()),
        (Part::FrontEnd, outside.front_end_ns),
        (Part::Link, outside.link_ns),
    ]
    .map(|(part, time_ns)| leaf(Label::Part, part, time_ns))
}

/// Cuts front-end times to `room_ns`: a step's clocks are read apart, so its parts can exceed it a little.
fn within<'a>(mut room_ns: Sum, times: impl Iterator<Item = (Label<'a>, Sum)>) -> Vec<Node<'a>> {
    let cut = |(label, time_ns): (Label<'a>, Sum)| {
        let time_ns = time_ns.min(room_ns);
        room_ns -= time_ns;
        leaf(label, Part::FrontEnd, time_ns)
    };
    times.map(cut).collect()
}

fn front_end(times: &Times) -> Node<'static> {
    let crates = times.steps.iter().filter(|step| step.crate_type.is_some());
    let rustc = ("rustc", crates.map(|step| step.split.outside.front_end_ns).sum());
    let named = [rustc].into_iter().chain(times.front_ends.phases.named());
    let phases = named.map(|(name, time_ns)| (Label::Name(name), time_ns)).chain([(Label::Rest, Sum::MAX)]);
    group(Label::Part, within(times.outside.front_end_ns, phases))
}

fn by_pass<'a>(times: &Times, rankings: &'a Rankings) -> Vec<Node<'a>> {
    let passes = |part| {
        let rows = rankings
            .passes
            .iter()
            .filter(move |row| (row.place == Place::Backend) == (part == Part::Backend));
        rows.map(move |row| leaf(Label::Name(&row.name), part, row.work.time.cpu))
    };
    let is_whole = !times.is_partial();
    let overhead = is_whole.then(|| leaf(Label::Overhead, Part::Optimizer, times.overhead.cpu));
    let mut nodes = vec![
        group(Label::Part, passes(Part::Optimizer).chain(overhead)),
        group(Label::Part, passes(Part::Backend)),
    ];
    if is_whole {
        nodes.extend([
            leaf(Label::Part, Part::Outside, times.outside.unexplained_ns()),
            front_end(times),
            leaf(Label::Part, Part::Link, times.outside.link_ns),
        ]);
    }
    nodes
}

fn step(row: &StepRow) -> Node<'_> {
    let Split { optimizer, backend, outside, .. } = row.split;
    let parts = split(optimizer, backend, outside).map(|node| match node.part {
        Part::Outside if row.was_watched => Node { part: Part::Watched, ..node },
        _ => node,
    });
    let node = group(Label::Step(row), parts);
    if row.was_watched && node.children.len() == 1 { Node { children: Vec::new(), ..node } } else { node }
}

/// The processor time, divided in each way that has something to show. With no filter each adds up to
/// the whole, beside which the one by step has the programs that had no plugin.
pub fn treemaps<'a>(times: &'a Times, rankings: &'a Rankings) -> Vec<(View, Node<'a>)> {
    let with_rest = |mut nodes: Vec<Node<'a>>| {
        let shown = parts_of(&nodes);
        let rest = split(times.total.optimizer, times.total.backend, times.outside)
            .map(|whole| Node { time_ns: whole.time_ns - shown.get(&whole.part).unwrap_or(&0), ..whole });
        nodes.extend((!times.is_partial()).then(|| group(Label::Rest, rest)));
        nodes
    };
    let by_file = rankings.files.iter().map(|FileRow { name, total, .. }| {
        group(Label::Name(name), split(total.totals.optimizer, total.totals.backend, total.outside))
    });
    let mut views = vec![(View::Pass, by_pass(times, rankings)), (View::File, with_rest(by_file.collect()))];
    if times.total.count > 0 {
        let by_function = rankings.functions.iter().map(|FunctionRow { name, totals, .. }| {
            group(Label::Function(name), split(totals.optimizer, totals.backend, Outside::default()))
        });
        views.push((View::Function, with_rest(by_function.collect())));
    }
    if !times.is_partial() && !rankings.headers.is_empty() {
        let headers = rankings.headers.iter().map(|row| (Label::Header(row), row.figures.self_cpu_ns));
        views.push((View::Header, with_rest(within(times.outside.front_end_ns, headers))));
    }
    if !times.is_partial() && !times.steps.is_empty() {
        let steps = |watched| times.steps.iter().filter(move |row| row.was_watched == watched).map(step);
        let mut nodes = with_rest(steps(false).collect());
        match times.whole().cpu {
            0 => nodes.extend(steps(true)),
            _ => nodes.push(group(Label::Watched, steps(true))),
        }
        views.push((View::Step, nodes));
    }
    let roots = views.into_iter().map(|(view, nodes)| (view, group(Label::Part, nodes)));
    roots.filter(|(_, root)| root.time_ns > 0 || times.total.count > 0).collect()
}

/// The passes and opcodes with the most change.
pub struct Heat<'a> {
    pub passes: Vec<&'a str>,
    pub opcodes: Vec<&'a str>,
    /// By pass, and then by opcode.
    pub changes: Vec<Vec<Sum>>,
}

/// `None` if nothing changed.
pub fn heat(rankings: &Rankings) -> Option<Heat<'_>> {
    let mut passes: Vec<_> = rankings.passes.iter().filter(|row| !row.opcodes.is_empty()).collect();
    passes.sort_by_key(|row| (-row.opcodes.iter().map(|(_, change)| change.abs()).sum::<Sum>(), &row.name));
    passes.truncate(HEAT_PASSES);
    let mut totals: BTreeMap<&str, Sum> = BTreeMap::new();
    for (opcode, change) in passes.iter().flat_map(|row| &row.opcodes) {
        *totals.entry(opcode).or_default() += change.abs();
    }
    let mut opcodes: Vec<&str> = totals.keys().copied().collect();
    opcodes.sort_by_key(|opcode| -totals[opcode]);
    opcodes.truncate(HEAT_OPCODES);
    let change = |changes: &[(String, Sum)], opcode: &str| {
        changes.iter().find(|(name, _)| name == opcode).map_or(0, |(_, change)| *change)
    };
    let changes = passes
        .iter()
        .map(|row| opcodes.iter().map(|opcode| change(&row.opcodes, opcode)).collect())
        .collect();
    (!passes.is_empty()).then(|| Heat {
        passes: passes.iter().map(|row| &*row.name).collect(),
        opcodes,
        changes,
    })
}
