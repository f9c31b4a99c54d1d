//! Finds hoists by comparing where a function's instructions are with where they were.

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::Graph;
use crate::plugin::collectors::collector::FunctionId;
use crate::plugin::llvm::Layout;

type Serial = u32;

impl Layout {
    fn instructions_of(&self, index: usize) -> &[(Serial, u32)] {
        let end = self.blocks.get(index + 1).map_or(self.instructions.len(), |next| next.first_instruction);
        &self.instructions[self.blocks[index].first_instruction..end]
    }

    fn indexes(&self) -> FxHashMap<Serial, usize> {
        self.blocks.iter().map(|block| block.serial).zip(0..).collect()
    }

    fn graph(&self, indexes: &FxHashMap<Serial, usize>) -> Graph {
        let ends = self.blocks.iter().skip(1).map(|next| next.first_successor).chain([self.successors.len()]);
        let lists =
            self.blocks.iter().zip(ends).map(|(block, end)| &self.successors[block.first_successor..end]);
        Graph(
            lists
                .map(|list| list.iter().filter_map(|serial| indexes.get(serial).copied()).collect())
                .collect(),
        )
    }
}

/// An instruction that is in another block than it was.
struct Move {
    opcode: u32,
    from: Serial,
    to: usize,
}

#[derive(Default)]
pub struct Tracker {
    layouts: FxHashMap<FunctionId, Layout>,
    /// By an instruction's serial, the block that it was last seen in, or 0.
    homes: Vec<Serial>,
}

impl Tracker {
    /// The opcodes of the instructions that were hoisted since the function's last layout.
    pub fn hoisted(&mut self, id: FunctionId, layout: Layout) -> Vec<u32> {
        let mut moves = Vec::new();
        for (to, block) in layout.blocks.iter().enumerate() {
            for &(serial, opcode) in layout.instructions_of(to) {
                if self.homes.len() <= serial as usize {
                    self.homes.resize(serial as usize + 1024, 0);
                }
                let from = std::mem::replace(&mut self.homes[serial as usize], block.serial);
                if from != 0 && from != block.serial {
                    moves.push(Move { opcode, from, to });
                }
            }
        }
        let old = self.layouts.insert(id, layout).unwrap_or_default();
        if moves.is_empty() || old.blocks.is_empty() {
            Vec::new()
        } else {
            hoists_among(&moves, &old, &self.layouts[&id])
        }
    }
}

fn hoists_among(moves: &[Move], old: &Layout, new: &Layout) -> Vec<u32> {
    let (old_indexes, new_indexes) = (old.indexes(), new.indexes());
    let old_graph = LazyCell::new(|| old.graph(&old_indexes));
    let new_graph = LazyCell::new(|| new.graph(&new_indexes));
    let dominators = LazyCell::new(|| old_graph.dominators(0));
    let post_dominators = LazyCell::new(|| old_graph.post_dominators());
    let new_dominators = LazyCell::new(|| new_graph.dominators(0));
    let alive: LazyCell<FxHashSet<Serial>, _> = LazyCell::new(|| {
        new.instructions
            .iter()
            .map(|&(serial, _)| serial)
            .chain(new.blocks.iter().map(|block| block.terminator))
            .collect()
    });

    // A block that is gone was either emptied by hoisting or merged into its predecessor. After a
    // hoist its branch's condition lives on in a select, or the other arm has lost a twin.
    let was_emptied = |from: usize, to: usize, opcode: u32| {
        let branch = dominators.parent(from);
        let lost_a_twin = |&arm: &usize| {
            arm != from
                && old.instructions_of(arm).iter().any(|twin| twin.1 == opcode && !alive.contains(&twin.0))
        };
        !alive.contains(&old.blocks[from].terminator)
            && !post_dominators.dominates(from, to)
            && (old.blocks[branch].condition.is_none_or(|condition| alive.contains(&condition))
                || old_graph.0[branch].iter().any(lost_a_twin))
    };
    let is_hoist = |&Move { opcode, from, to }: &Move| {
        let (Some(&old_from), new_from) = (old_indexes.get(&from), new_indexes.get(&from)) else {
            return false;
        };
        match (old_indexes.get(&new.blocks[to].serial), new_from) {
            (Some(&old_to), Some(_)) => dominators.dominates(old_to, old_from),
            (Some(&old_to), None) => {
                dominators.dominates(old_to, old_from) && was_emptied(old_from, old_to, opcode)
            }
            // A new block above is half of a split one, unless it lies outside the loop.
            (None, Some(&from)) => {
                new_dominators.dominates(to, from)
                    && new_graph.leads(from, from)
                    && !new_graph.leads(from, to)
            }
            (None, None) => false,
        }
    };
    let mut verdicts = FxHashMap::default();
    let hoists = moves.iter().filter(|moved| {
        *verdicts.entry((moved.from, moved.to, moved.opcode)).or_insert_with(|| is_hoist(moved))
    });
    hoists.map(|moved| moved.opcode).collect()
}
