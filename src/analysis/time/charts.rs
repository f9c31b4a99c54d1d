//! The figures behind the page's treemap and heat map.

use std::collections::BTreeMap;

use super::rankings::Rankings;
use super::totals::{Place, Times, Totals};
use crate::analysis::Sum;

/// More boxes than this would be too small to see.
const MOST_BOXES: usize = 150;
const HEAT_PASSES: usize = 24;
const HEAT_OPCODES: usize = 18;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Optimizer,
    Backend,
    Outside,
}

pub enum Label<'a> {
    Name(&'a str),
    Function(&'a str),
    Part,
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
        let leaves = if node.children.is_empty() { std::slice::from_ref(node) } else { &node.children };
        leaves.iter().for_each(|leaf| *parts.entry(leaf.part).or_default() += leaf.time_ns);
    }
    parts
}

fn split(totals: &Totals, outside_ns: Sum) -> [Node<'static>; 3] {
    [
        (Part::Optimizer, totals.optimizer.cpu),
        (Part::Backend, totals.backend.cpu),
        (Part::Outside, outside_ns),
    ]
    .map(|(part, time_ns)| leaf(Label::Part, part, time_ns))
}

/// The processor time by pass, by file and by function. With no filter, each adds up to the whole.
pub fn treemaps<'a>(times: &Times, rankings: &'a Rankings) -> [Node<'a>; 3] {
    let unfiltered = |time_ns: Sum| if times.is_partial() { 0 } else { time_ns };
    let passes = |part| {
        let rows = rankings
            .passes
            .iter()
            .filter(move |row| (row.place == Place::Backend) == (part == Part::Backend));
        rows.map(move |row| leaf(Label::Name(&row.name), part, row.work.time.cpu))
    };
    let overhead = leaf(Label::Overhead, Part::Optimizer, unfiltered(times.overhead.cpu));
    let by_pass = [
        group(Label::Part, passes(Part::Optimizer).chain([overhead])),
        group(Label::Part, passes(Part::Backend)),
        leaf(Label::Part, Part::Outside, unfiltered(times.outside.time.cpu)),
    ];
    let with_rest = |mut nodes: Vec<Node<'a>>| {
        let shown = parts_of(&nodes);
        let rest = split(&times.total, times.outside.time.cpu).map(|whole| Node {
            time_ns: unfiltered(whole.time_ns - shown.get(&whole.part).unwrap_or(&0)),
            ..whole
        });
        nodes.push(group(Label::Rest, rest));
        nodes
    };
    let files = rankings.files.iter();
    let by_file =
        files.map(|row| group(Label::Name(&row.name), split(&row.total.totals, row.total.outside.time.cpu)));
    let by_function =
        rankings.functions.iter().map(|row| group(Label::Function(&row.name), split(&row.totals, 0)));
    [by_pass.into(), with_rest(by_file.collect()), with_rest(by_function.collect())]
        .map(|nodes| group(Label::Part, nodes))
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
