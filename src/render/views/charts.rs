//! The data of the HTML report's treemap and heat map.

use rustc_hash::FxHashMap;
use serde_json::{Value as Json, json};

use crate::analysis::Sum;
use crate::analysis::time::rankings::Rankings;
use crate::analysis::time::totals::Place;
use crate::render::units::{counted, time};
use crate::render::visible;

/// More boxes than this would be too small to see.
const MOST_BOXES: usize = 150;
const HEAT_PASSES: usize = 24;
const HEAT_OPCODES: usize = 18;

#[derive(Default)]
struct Node {
    name: String,
    kind: &'static str,
    time_ns: Sum,
    is_function: bool,
    children: Vec<Node>,
}

fn leaf(name: &str, kind: &'static str, time_ns: Sum) -> Node {
    Node { name: visible(name), kind, time_ns, ..Node::default() }
}

fn group(name: &str, children: Vec<Node>) -> Node {
    let kind = children.iter().max_by_key(|child| child.time_ns).map_or("outside", |child| child.kind);
    let node = leaf(name, kind, children.iter().map(|child| child.time_ns).sum());
    Node { children, ..node }
}

/// Largest first, with the smallest merged into one.
fn encoded(mut nodes: Vec<Node>) -> Json {
    nodes.retain(|node| node.time_ns > 0);
    nodes.sort_by_key(|node| -node.time_ns);
    if nodes.len() > MOST_BOXES + 1 {
        let rest = nodes.split_off(MOST_BOXES);
        let mut kinds: FxHashMap<&str, Sum> = FxHashMap::default();
        for node in &rest {
            let parts = if node.children.is_empty() { std::slice::from_ref(node) } else { &node.children };
            parts.iter().for_each(|part| *kinds.entry(part.kind).or_default() += part.time_ns);
        }
        nodes.push(group(
            &counted(rest.len(), "other"),
            kinds.into_iter().map(|(kind, ns)| leaf(kind, kind, ns)).collect(),
        ));
        nodes.sort_by_key(|node| -node.time_ns);
    }
    let node = |node: Node| {
        json!({
            "name": node.name, "kind": node.kind, "value": node.time_ns as f64, "shown": time(node.time_ns),
            "opens": node.is_function, "children": encoded(node.children),
        })
    };
    nodes.into_iter().map(node).collect()
}

pub fn treemap(rankings: &Rankings, outside_ns: Sum) -> Json {
    let stage = |title, stage| {
        let passes = rankings.passes.iter().filter(|row| row.place.stage() == stage);
        group(title, passes.map(|row| leaf(&row.name, stage, row.work.time_ns)).collect())
    };
    let (optimizer, backend) = (Place::Optimizer.stage(), Place::Backend.stage());
    let by_pass = vec![
        stage("optimizer", optimizer),
        stage("back end", backend),
        leaf("outside LLVM's passes", "outside", outside_ns),
    ];
    let stages = |optimizer_ns, backend_ns, outside_ns| {
        vec![
            leaf("optimizer", optimizer, optimizer_ns),
            leaf("back end", backend, backend_ns),
            leaf("outside", "outside", outside_ns),
        ]
    };
    let by_file = rankings.files.iter().map(|row| {
        group(
            &row.name,
            stages(row.total.totals.optimizer_ns, row.total.totals.backend_ns, row.total.outside_ns),
        )
    });
    let by_function = (rankings.functions.iter()).map(|row| Node {
        is_function: true,
        ..group(&row.name, stages(row.totals.optimizer_ns, row.totals.backend_ns, 0))
    });
    json!([
        {"name": "by pass", "nodes": encoded(by_pass)},
        {"name": "by file", "nodes": encoded(by_file.collect())},
        {"name": "by function", "nodes": encoded(by_function.collect())},
    ])
}

/// The passes and opcodes with the most change. `None` if nothing changed.
pub fn heat(rankings: &Rankings) -> Option<Json> {
    let mut passes: Vec<_> = rankings.passes.iter().filter(|row| !row.opcodes.is_empty()).collect();
    passes.sort_by_key(|row| (-row.opcodes.iter().map(|(_, change)| change.abs()).sum::<Sum>(), &row.name));
    passes.truncate(HEAT_PASSES);
    let mut totals: FxHashMap<&str, Sum> = FxHashMap::default();
    passes
        .iter()
        .flat_map(|row| &row.opcodes)
        .for_each(|(opcode, change)| *totals.entry(opcode).or_default() += change.abs());
    let mut opcodes: Vec<&str> = totals.keys().copied().collect();
    opcodes.sort_by_key(|opcode| (-totals[opcode], *opcode));
    opcodes.truncate(HEAT_OPCODES);
    let change = |changes: &[(String, Sum)], opcode: &str| {
        changes.iter().find(|(name, _)| name == opcode).map_or(0.0, |(_, change)| *change as f64)
    };
    let changes: Vec<Vec<f64>> = passes
        .iter()
        .map(|row| opcodes.iter().map(|opcode| change(&row.opcodes, opcode)).collect())
        .collect();
    let passes: Vec<String> = passes.iter().map(|row| visible(&row.name)).collect();
    let opcodes: Vec<String> = opcodes.into_iter().map(visible).collect();
    (!passes.is_empty()).then(|| json!({"passes": passes, "opcodes": opcodes, "changes": changes}))
}
