//! The data of the HTML report's treemap and heat map.

use serde_json::{Value as Json, json};

use crate::analysis::time::charts::{Heat, Label, Node, Part};
use crate::render::units::{counted, time};
use crate::render::visible;

fn encoded(nodes: &[Node]) -> Json {
    let encode = |node: &Node| {
        let (kind, part) = match node.part {
            Part::Optimizer => ("optimizer", "optimizer"),
            Part::Backend => ("backend", "back end"),
            Part::Outside => ("outside", "outside LLVM's passes"),
        };
        let name = match node.label {
            Label::Name(name) | Label::Function(name) => visible(name),
            Label::Part => part.to_owned(),
            Label::Overhead => "passtat's own work".to_owned(),
            Label::Others(count) => counted(count, "other"),
            Label::Rest => "the rest".to_owned(),
        };
        json!({
            "name": name, "kind": kind, "value": node.time_ns as f64, "shown": time(node.time_ns),
            "opens": matches!(node.label, Label::Function(_)), "children": encoded(&node.children),
        })
    };
    nodes.iter().map(encode).collect()
}

pub fn treemap(roots: &[Node; 3]) -> Json {
    let views = ["by pass", "by file", "by function"].into_iter().zip(roots);
    views.map(|(name, root)| json!({"name": name, "nodes": encoded(&root.children)})).collect()
}

pub fn heat(Heat { passes, opcodes, changes }: &Heat) -> Json {
    let [passes, opcodes] =
        [passes, opcodes].map(|names| names.iter().map(|name| visible(name)).collect::<Json>());
    let changes: Json =
        changes.iter().map(|row| row.iter().map(|&change| change as f64).collect::<Json>()).collect();
    json!({"passes": passes, "opcodes": opcodes, "changes": changes})
}
