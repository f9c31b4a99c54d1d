//! What each pass did to each function. A large build has millions of these.

use passtat::format::{Hotspot, Stage};

use super::Time;
use super::work::{Place, Work};
use crate::model::names::Id;

/// Its figures stop at the limit of 64 bits, which halves its size.
pub struct HotspotRow {
    /// An index into `Rankings::pass_names`.
    pub pass: Id,
    /// A symbol's id, and once ranked an index into `Rankings::functions`.
    pub function: Id,
    pub place: Place,
    time_ns: u64,
    wait_ns: u64,
    /// The optimizer has runs, and the back end samples.
    count: u64,
    delta: i64,
}

impl HotspotRow {
    pub fn of(hotspot: &Hotspot, pass: Id, function: Id) -> Self {
        let count = if hotspot.stage == Stage::Backend { hotspot.samples } else { hotspot.runs };
        Self {
            pass,
            function,
            place: hotspot.stage.into(),
            time_ns: hotspot.time_ns,
            wait_ns: hotspot.wait_ns.unwrap_or(0),
            count: count.unwrap_or(0),
            delta: hotspot.delta.unwrap_or(0),
        }
    }

    fn add(&mut self, other: &Self) {
        self.time_ns = self.time_ns.saturating_add(other.time_ns);
        self.wait_ns = self.wait_ns.saturating_add(other.wait_ns);
        self.count = self.count.saturating_add(other.count);
        self.delta = self.delta.saturating_add(other.delta);
    }

    pub fn work(&self) -> Work {
        let (runs, samples) = if self.place == Place::Backend { (0, self.count) } else { (self.count, 0) };
        Work {
            time: Time::of(self.time_ns, Some(self.wait_ns)),
            runs: runs.into(),
            delta: self.delta.into(),
            samples: samples.into(),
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
    pub fn add(&mut self, row: HotspotRow) {
        self.rows.push(row);
        if self.rows.len() > 2 * self.merged.max(10_000) {
            self.merge();
        }
    }

    /// Leaves one row for each pass on each function.
    pub fn merge(&mut self) {
        let key = |row: &HotspotRow| (row.function, row.pass, row.place);
        self.rows.sort_unstable_by_key(key);
        self.rows.dedup_by(|next, kept| (key(next) == key(kept)).then(|| kept.add(next)).is_some());
        self.merged = self.rows.len();
    }
}
