//! What each pass did to one function: the stuff of `Hotspot` lines.

use super::counts::OPCODE_SLOTS;
use super::passes::PassId;

/// One run of a pass on a function.
pub struct Run {
    pub order: u32,
    pub ticks: u64,
    pub before: u32,
    pub after: u32,
    /// True for module and CGSCC passes: by inlining, they are the usual cause of a large function.
    pub any_growth_matters: bool,
}

/// All runs of one pass on a function. `order`, `before` and `after` are the weightiest run's.
#[derive(Clone, Copy, Default)]
pub struct Cell {
    pub ticks: u64,
    pub runs: u32,
    pub delta: i32,
    pub order: u32,
    pub before: u32,
    pub after: u32,
    weight: u32,
}

/// A run that grew the function markedly outweighs any that was only slow.
const GREW: u32 = 1 << 31;

fn is_marked(growth: u32, size: u32) -> bool {
    growth >= 8 && growth >= size / 4
}

impl Cell {
    pub fn matters_by_growth(&self) -> bool {
        self.weight >= GREW
            || u32::try_from(self.delta).is_ok_and(|growth| is_marked(growth / 2, self.before))
    }
}

#[derive(Clone, Copy)]
struct Change {
    pass: PassId,
    opcode: u8,
    delta: i32,
}

#[derive(Default)]
pub struct History {
    /// By the pass's column.
    pub cells: Vec<Cell>,
    changes: Vec<Change>,
    /// What is left after `release`.
    summary: Summary,
}

#[derive(Clone, Copy, Default)]
pub struct Summary {
    pub runs: u64,
    /// The column of the pass that added most, and how much.
    pub grower: Option<(usize, i32)>,
}

impl History {
    #[inline]
    pub fn add_run(&mut self, column: usize, run: &Run) {
        if column >= self.cells.len() {
            self.widen(column);
        }
        let growth = run.after.saturating_sub(run.before);
        let weight = if growth > 0 && (run.any_growth_matters || is_marked(growth, run.before)) {
            GREW | growth
        } else {
            (run.ticks >> 8).min(u64::from(GREW - 1)) as u32
        };
        let cell = &mut self.cells[column];
        cell.ticks += run.ticks;
        cell.runs += 1;
        cell.delta += run.after.wrapping_sub(run.before) as i32;
        if weight > cell.weight || cell.runs == 1 {
            (cell.order, cell.before, cell.after, cell.weight) = (run.order, run.before, run.after, weight);
        }
    }

    #[cold]
    fn widen(&mut self, column: usize) {
        let width = (column + 1).next_multiple_of(32);
        self.cells.reserve_exact(width - self.cells.len());
        self.cells.resize(width, Cell::default());
    }

    #[inline]
    pub fn add_change(&mut self, pass: PassId, opcode: usize, delta: i32) {
        if self.changes.len() == self.changes.capacity() {
            self.make_room();
        }
        self.changes.push(Change { pass, opcode: opcode as u8, delta });
    }

    /// Keeps memory from growing with the number of runs.
    #[cold]
    fn make_room(&mut self) {
        if self.changes.len() < 512 {
            return self.changes.reserve(self.changes.len().max(32));
        }
        self.changes.sort_unstable_by_key(|change| (change.pass, change.opcode));
        self.changes.dedup_by(|next, kept| {
            let same = (next.pass, next.opcode) == (kept.pass, kept.opcode);
            kept.delta += if same { next.delta } else { 0 };
            same
        });
        self.changes.reserve(self.changes.len());
    }

    pub fn summary(&self) -> Summary {
        let growths = self.cells.iter().map(|cell| cell.delta).enumerate().filter(|&(_, delta)| delta > 0);
        Summary {
            runs: self.summary.runs + self.cells.iter().map(|cell| u64::from(cell.runs)).sum::<u64>(),
            grower: growths.max_by_key(|&(_, delta)| delta).or(self.summary.grower),
        }
    }

    pub fn release(&mut self) {
        *self = Self { summary: self.summary(), ..Self::default() };
    }

    pub fn opcodes_changed_by(&self, pass: PassId) -> [i32; OPCODE_SLOTS] {
        let mut opcodes = [0; OPCODE_SLOTS];
        for change in self.changes.iter().filter(|change| change.pass == pass) {
            opcodes[usize::from(change.opcode)] += change.delta;
        }
        opcodes
    }
}
