//! Adds each log to the side, or the sides, that it counts for.

use super::coverage::{Coverage, Treatment};
use super::difference::Side;
use super::sameness::Fingerprints;
use crate::model::filter::Filter;
use crate::model::recording::{ModuleLog, key_of};

pub struct Sides {
    pub counts: [Side; 2],
    pub fingerprints: Option<[Fingerprints; 2]>,
}

impl Sides {
    pub fn new(filter: &Filter, with_fingerprints: bool) -> Self {
        Self {
            counts: [Side::new(filter), Side::new(filter)],
            fingerprints: with_fingerprints.then(Default::default),
        }
    }

    /// Adds a log as it was recorded.
    pub fn add(&mut self, side: usize, entry: &ModuleLog) {
        self.add_variant(side, entry, 0);
    }

    /// Whether the logs must be added anew, with `add_as_covered`.
    pub fn are_changed_by(&self, coverage: &Coverage) -> bool {
        let changes_counts = |treatment: &Treatment| treatment.is_set_aside || treatment.stands_for.is_some();
        let mut treatments = coverage.treatments.iter().flat_map(|side| side.values());
        treatments.any(|treatment| self.fingerprints.is_some() || changes_counts(treatment))
    }

    pub fn add_as_covered(&mut self, side: usize, entry: &ModuleLog, coverage: &Coverage) {
        let Some(treatment) = coverage.treatments[side].get(&key_of(entry.log.module.id.as_bytes())) else {
            return self.add(side, entry);
        };
        let [counts_before, counts_after] =
            treatment.counts.unwrap_or([entry.counts_before, entry.counts_after]);
        let entry = ModuleLog { counts_before, counts_after, ..*entry };
        if !treatment.is_set_aside {
            self.add_variant(side, &entry, treatment.variant);
        }
        if let Some(file) = &treatment.stands_for {
            self.add_variant(1, &ModuleLog { file, ..entry }, treatment.variant);
        }
    }

    fn add_variant(&mut self, side: usize, entry: &ModuleLog, variant: usize) {
        self.counts[side].add(entry);
        if let Some(fingerprints) = &mut self.fingerprints {
            fingerprints[side].add(entry, variant);
        }
    }
}
