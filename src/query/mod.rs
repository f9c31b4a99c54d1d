//! Rollups of a build, and alignments of two. Only through `model` does anything here learn of a file.

pub mod align;
pub mod benchmark;
pub mod corpus;
pub mod cost;
pub mod diff;
pub mod explorer;
pub mod gate;
pub mod graph;
pub mod histories;
pub mod includes;
pub mod lanes;
pub mod machine;
pub mod metric;
pub mod opcodes;
pub mod phases;
pub mod rankings;
pub mod sizes;
pub mod statistics;
pub mod steps;
pub mod trend;

use std::collections::BTreeMap;
use std::ops::AddAssign;

use crate::model::costs::Sum;

/// Adds figures up by a dimension, which is whatever their keys say.
pub fn rollup<K: Ord, V: Default + AddAssign>(figures: impl IntoIterator<Item = (K, V)>) -> BTreeMap<K, V> {
    let mut sums = BTreeMap::<K, V>::new();
    for (key, figure) in figures {
        *sums.entry(key).or_default() += figure;
    }
    sums
}

/// A rollup with its largest row first, and equal ones in the order of their keys.
pub fn ranked<K: Ord, V: Default + AddAssign>(
    figures: impl IntoIterator<Item = (K, V)>,
    size: impl Fn(&V) -> Sum,
) -> Vec<(K, V)> {
    let mut rows = Vec::from_iter(rollup(figures));
    rows.sort_by_key(|(_, figure)| -size(figure));
    rows
}

/// What a check comes to. Of several checks, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Passes,
    /// It depends on something that is missing.
    Unknown,
    Fails,
}

impl Outcome {
    pub fn has_passed(self) -> Option<bool> {
        (self != Self::Unknown).then_some(self == Self::Passes)
    }
}

/// `None` where there is no whole to be a part of.
pub fn share(part: Sum, whole: Sum) -> Option<f64> {
    (whole != 0).then(|| part as f64 / whole as f64)
}
