//! What each pass did to each function: the stuff of `Hotspot` lines.
//!
//! Each pass has one table for all functions, and all share one list of changes. Blocks for each
//! function would cost more to allocate, and leave holes in the compiler's heap.

use crate::plugin::collectors::PassId;
use crate::plugin::llvm::OPCODE_SLOTS;

/// One run of a pass on a function.
pub struct PassRun {
    pub order: u32,
    pub ticks: u64,
    pub before: u32,
    pub after: u32,
    /// True for module and CGSCC passes: by inlining, they are the usual cause of a large function.
    pub any_growth_matters: bool,
}

/// All runs of one pass on a function. `order`, `before` and `after` are the weightiest run's.
#[derive(Clone, Copy)]
pub struct Cell {
    pub ticks: u64,
    pub runs: u32,
    pub order: u32,
    pub before: u32,
    pub after: u32,
    weight: u32,
    first_change: ChangeId,
}

/// A run that grew the function markedly outweighs any that was only slow.
const GREW: u32 = 1 << 31;

fn is_marked(growth: u32, size: u32) -> bool {
    growth >= 8 && growth >= size / 4
}

impl Cell {
    pub const EMPTY: Self =
        Self { ticks: 0, runs: 0, order: 0, before: 0, after: 0, weight: 0, first_change: END };

    #[inline(always)]
    pub fn add(&mut self, run: &PassRun) {
        let growth = run.after.saturating_sub(run.before);
        let weight = if growth > 0 && (run.any_growth_matters || is_marked(growth, run.before)) {
            GREW | growth
        } else {
            // Any run outweighs none.
            ((run.ticks >> 8) + 1).min(u64::from(GREW - 1)) as u32
        };
        self.ticks += run.ticks;
        self.runs += 1;
        if weight > self.weight {
            (self.order, self.before, self.after, self.weight) = (run.order, run.before, run.after, weight);
        }
    }

    pub fn has_changes(&self) -> bool {
        self.first_change != END
    }
}

/// A place in `Changes`.
type ChangeId = u32;
const END: ChangeId = ChangeId::MAX;

struct Change {
    next: ChangeId,
    delta: i32,
    opcode: u8,
}

/// For each cell, a chain with one entry for each opcode that its runs changed.
#[derive(Default)]
pub struct Changes(Vec<Change>);

impl Changes {
    #[inline]
    pub fn add(&mut self, cell: &mut Cell, opcode: usize, delta: i32) {
        let mut id = cell.first_change;
        while let Some(change) = self.0.get_mut(id as usize) {
            if usize::from(change.opcode) == opcode {
                change.delta += delta;
                return;
            }
            id = change.next;
        }
        let next = std::mem::replace(&mut cell.first_change, self.0.len() as ChangeId);
        self.0.push(Change { next, delta, opcode: opcode as u8 });
    }

    fn of(&self, cell: &Cell) -> impl Iterator<Item = &Change> {
        std::iter::successors(self.0.get(cell.first_change as usize), |change| {
            self.0.get(change.next as usize)
        })
    }

    pub fn delta(&self, cell: &Cell) -> i32 {
        self.of(cell).map(|change| change.delta).sum()
    }

    #[inline]
    pub fn opcodes(&self, cell: &Cell) -> [i32; OPCODE_SLOTS] {
        let mut opcodes = [0; OPCODE_SLOTS];
        self.of(cell).for_each(|change| opcodes[usize::from(change.opcode)] = change.delta);
        opcodes
    }

    pub fn matter_by_growth(&self, cell: &Cell) -> bool {
        cell.weight >= GREW
            || u32::try_from(self.delta(cell)).is_ok_and(|growth| is_marked(growth / 2, cell.before))
    }
}

/// What the progress file tells of a function's past.
#[derive(Clone, Copy, Default)]
pub struct Summary {
    pub runs: u64,
    /// The pass that added most, and how much.
    pub grower: Option<(PassId, i32)>,
}

impl Summary {
    #[inline]
    pub fn add(&mut self, pass: PassId, cell: &Cell, changes: &Changes) {
        self.runs += u64::from(cell.runs);
        if cell.has_changes() {
            let delta = changes.delta(cell);
            if delta > self.grower.map_or(0, |(_, most)| most) {
                self.grower = Some((pass, delta));
            }
        }
    }
}
