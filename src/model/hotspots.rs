//! What each pass did to each function, in all modules together. A large build has millions of these.

use super::costs::{PassKind, Time, Work};
use super::modules::Hotspot;
use super::names::Id;

/// Its figures stop at the limit of 64 bits, which halves its size.
pub struct HotspotRow {
    pub pass: Id,
    /// A function's id, and once ranked the place of its row.
    pub function: Id,
    pub kind: PassKind,
    wall_ns: u64,
    cpu_ns: u64,
    /// The optimizer has runs, and the back end samples.
    count: u64,
    delta: i64,
}

impl HotspotRow {
    fn add(&mut self, other: &Self) {
        self.wall_ns = self.wall_ns.saturating_add(other.wall_ns);
        self.cpu_ns = self.cpu_ns.saturating_add(other.cpu_ns);
        self.count = self.count.saturating_add(other.count);
        self.delta = self.delta.saturating_add(other.delta);
    }

    pub fn work(&self) -> Work {
        let (runs, samples) = if self.kind == PassKind::Backend { (0, self.count) } else { (self.count, 0) };
        Work {
            time: Time { wall: self.wall_ns.into(), cpu: self.cpu_ns.into() },
            runs: runs.into(),
            samples: samples.into(),
            delta: self.delta.into(),
            ..Work::default()
        }
    }
}

/// A list that is added up whenever it has doubled. A map would take twice the room, and more as it grows.
#[derive(Default)]
pub struct Hotspots {
    pub rows: Vec<HotspotRow>,
    merged: usize,
}

impl Hotspots {
    pub(super) fn add(&mut self, &Hotspot { pass, function, kind, work, .. }: &Hotspot) {
        let count = if kind == PassKind::Backend { work.samples } else { work.runs } as u64;
        let (wall_ns, cpu_ns, delta) = (work.time.wall as u64, work.time.cpu as u64, work.delta as i64);
        self.rows.push(HotspotRow { pass, function, kind, wall_ns, cpu_ns, count, delta });
        if self.rows.len() > 2 * self.merged.max(10_000) {
            self.merge();
        }
    }

    /// Leaves one row for each pass on each function.
    pub fn merge(&mut self) {
        let key = |row: &HotspotRow| (row.function, row.pass, row.kind);
        self.rows.sort_unstable_by_key(key);
        self.rows.dedup_by(|next, kept| {
            let is_the_same = key(next) == key(kept);
            if is_the_same {
                kept.add(next);
            }
            is_the_same
        });
        self.merged = self.rows.len();
    }
}
