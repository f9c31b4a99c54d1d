//! Adds up time by the path that led to it: a chain of includes, or of calls.

use rustc_hash::FxHashMap;

use crate::model::names::{Id, Names};
use crate::model::stacks::Sample;

pub struct Node {
    pub parent: Option<Id>,
    pub name: Id,
    /// With all that is below it.
    pub cpu_ns: u64,
    pub count: u64,
}

#[derive(Default)]
pub struct Tree {
    ids: FxHashMap<(Option<Id>, Id), Id>,
    pub nodes: Vec<Node>,
}

impl Tree {
    /// Returns the node's index.
    pub fn add(&mut self, parent: Option<Id>, name: Id, cpu_ns: u64) -> Id {
        let id = *self.ids.entry((parent, name)).or_insert_with(|| {
            self.nodes.push(Node { parent, name, cpu_ns: 0, count: 0 });
            self.nodes.len() as Id - 1
        });
        let node = &mut self.nodes[id as usize];
        (node.cpu_ns, node.count) = (node.cpu_ns.saturating_add(cpu_ns), node.count + 1);
        id
    }
}

/// The compiler's own stacks, under the pass or phase that was running.
#[derive(Default)]
pub struct Flames {
    pub names: Names,
    pub tree: Tree,
}

impl Flames {
    pub fn add(&mut self, pass: &str, sample: &Sample) {
        let mut parent = None;
        for name in [pass].into_iter().chain(sample.frames.iter().rev().map(|frame| &**frame)) {
            parent = Some(self.tree.add(parent, self.names.id(name.as_bytes()), sample.cpu_time_ns));
        }
    }
}
