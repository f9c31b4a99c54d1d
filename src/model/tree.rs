//! Adds up time by the path that led to it: a chain of includes, or of calls.

use rustc_hash::FxHashMap;

use super::names::Id;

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
