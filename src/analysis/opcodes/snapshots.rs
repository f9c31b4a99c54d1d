//! The histograms of `passtat-snapshot`, in the order that they were taken.

use std::path::PathBuf;

use super::code::OpcodeCounts;
use crate::logs::filter::{ActiveFilter, Filter};
use crate::logs::names::Names;
use crate::logs::snapshots::SnapshotFile;

pub struct Taken {
    pub series: PathBuf,
    pub index: u64,
    pub source: String,
    pub label: String,
    pub mix: OpcodeCounts,
}

pub struct Snapshots {
    pub chosen: ActiveFilter,
    pub taken: Vec<Taken>,
    pub opcodes: Names,
}

impl Snapshots {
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
}
