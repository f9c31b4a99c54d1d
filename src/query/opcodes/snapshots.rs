//! The histograms of `passtat-snapshot`, in the order that they were taken.

use std::path::PathBuf;

use super::code::OpcodeCounts;
use crate::model::filter::{ActiveFilter, Filter};
use crate::model::names::Names;
use crate::model::snapshots::SnapshotFile;
use crate::query::Sum;

pub struct Taken {
    series: PathBuf,
    pub index: u64,
    pub source: String,
    pub label: String,
    pub mix: OpcodeCounts,
}

/// One opcode in one snapshot.
pub struct SnapshotRow<'a> {
    pub snapshot: &'a Taken,
    pub opcode: String,
    pub count: Sum,
    /// Since the compile's snapshot before.
    pub delta: Option<Sum>,
    pub size: Sum,
}

pub struct SnapshotHistory {
    pub chosen: ActiveFilter,
    pub taken: Vec<Taken>,
    opcodes: Names,
}

impl SnapshotHistory {
    pub fn new(filter: &Filter) -> Self {
        let chosen = ActiveFilter::new(&Filter { pass: None, ..filter.clone() });
        Self { chosen, taken: Vec::new(), opcodes: Names::default() }
    }

    pub fn add(&mut self, SnapshotFile { series, index, snapshot }: SnapshotFile) {
        let chosen = &mut self.chosen;
        if chosen.files.choose(snapshot.source.as_bytes()).is_none() {
            return;
        }
        let mut mix = OpcodeCounts::default();
        for histogram in &snapshot.histograms {
            let is_wanted = match &histogram.function {
                Some(symbol) => chosen.symbols.is_narrowed() && chosen.symbol(symbol).is_some(),
                None => !chosen.symbols.is_narrowed(),
            };
            if is_wanted {
                mix.add_record(histogram, 1, &mut self.opcodes);
            }
        }
        let label = snapshot.histograms[0].label.as_ref().map(ToString::to_string).unwrap_or_default();
        let place = self.taken.partition_point(|other| (&other.series, other.index) <= (&series, index));
        self.taken.insert(place, Taken { series, index, source: snapshot.source.to_string(), label, mix });
    }

    /// Within a snapshot the largest come first. An opcode that has just gone still has a row.
    pub fn rows(&self, opcode: Option<&str>) -> Vec<SnapshotRow<'_>> {
        let mut rows = Vec::new();
        for (index, snapshot) in self.taken.iter().enumerate() {
            let before = self.taken[..index].last().filter(|before| before.series == snapshot.series);
            let mut present = snapshot.mix.counts.clone();
            before.iter().for_each(|before| present.merge(&before.mix.counts));
            let row = |(id, _)| {
                let count = snapshot.mix.counts.get(id);
                let delta = before.map(|before| count - before.mix.counts.get(id));
                SnapshotRow {
                    snapshot,
                    opcode: self.opcodes.get(id),
                    count,
                    delta,
                    size: snapshot.mix.sizes.get(id),
                }
            };
            let mut own: Vec<_> = present.iter().map(row).collect();
            own.retain(|row| opcode.is_none_or(|wanted| wanted == row.opcode));
            own.sort_by(|a, b| (b.count, &a.opcode).cmp(&(a.count, &b.opcode)));
            rows.extend(own);
        }
        rows
    }
}
