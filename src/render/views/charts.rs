//! The data of the HTML report's treemap and heat map.

use serde_json::{Value as Json, json};

use super::frontend::FrontEndView;
use super::steps::StepNames;
use crate::analysis::time::charts::{Heat, Label, Node, Part, View};
use crate::analysis::time::rankings::Rankings;
use crate::analysis::time::totals::Times;
use crate::render::units::{counted, time};
use crate::render::visible;

struct Labels<'a> {
    front_end: FrontEndView<'a>,
    steps: StepNames,
    /// What is left outside the passes.
    outside: &'static str,
}

fn encoded(nodes: &[Node], labels: &Labels) -> Json {
    let encode = |node: &Node| {
        let (kind, part) = match node.part {
            Part::FrontEnd => ("frontend", "front end"),
            Part::Optimizer => ("optimizer", "optimizer"),
            Part::Backend => ("backend", "back end"),
            Part::Link => ("linking", "linking"),
            Part::Outside => ("outside", labels.outside),
            Part::Watched => ("watched", "other programs"),
        };
        let name = match node.label {
            Label::Name(name) | Label::Function(name) => visible(name),
            Label::Header(row) => visible(&labels.front_end.header(row)),
            Label::Step(row) => visible(&labels.steps.for_people(row)),
            Label::Part => part.to_owned(),
            Label::Watched => "other programs".to_owned(),
            Label::Overhead => "passtat's own work".to_owned(),
            Label::Others(count) => counted(count, "other"),
            Label::Rest => "the rest".to_owned(),
        };
        json!({
            "name": name, "kind": kind, "value": node.time_ns as f64, "shown": time(node.time_ns),
            "opens": matches!(node.label, Label::Function(_)), "children": encoded(&node.children, labels),
        })
    };
    nodes.iter().map(encode).collect()
}

pub fn treemap(roots: &[(View, Node)], times: &Times, rankings: &Rankings) -> Json {
    let labels = Labels {
        front_end: FrontEndView::new(times, rankings),
        steps: StepNames::of(&times.steps),
        outside: if times.outside.front_end_ns > 0 { "elsewhere" } else { "outside LLVM's passes" },
    };
    let view = |(view, root): &(View, Node)| {
        let name = ["by pass", "by file", "by function", "by header", "by step"][*view as usize];
        json!({"name": name, "nodes": encoded(&root.children, &labels)})
    };
    roots.iter().map(view).collect()
}

pub fn heat(Heat { passes, opcodes, changes }: &Heat) -> Json {
    let [passes, opcodes] =
        [passes, opcodes].map(|names| names.iter().map(|name| visible(name)).collect::<Json>());
    let changes: Json =
        changes.iter().map(|row| row.iter().map(|&change| change as f64).collect::<Json>()).collect();
    json!({"passes": passes, "opcodes": opcodes, "changes": changes})
}
