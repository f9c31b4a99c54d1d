//! The figures behind the page's heat map.

use std::collections::{BTreeMap, BTreeSet};

use crate::query::time::rankings::Rankings;
use crate::query::{Sum, share};

const HEAT_PASSES: usize = 24;
const HEAT_OPCODES: usize = 18;

/// The passes and opcodes with the most change.
pub struct Heat<'a> {
    pub passes: Vec<&'a str>,
    pub opcodes: Vec<&'a str>,
    /// By pass, and then by opcode.
    pub changes: Vec<Vec<Sum>>,
    /// How many passes and opcodes had a change, shown or not.
    pub changed: [usize; 2],
    /// The share of all changes that is shown, by their absolute values.
    pub share: f64,
}

/// `None` if nothing changed.
pub fn heat(rankings: &Rankings) -> Option<Heat<'_>> {
    let mut passes: Vec<_> = rankings.passes.iter().filter(|row| !row.opcodes.is_empty()).collect();
    passes.sort_by_key(|row| (-row.opcodes.iter().map(|(_, change)| change.abs()).sum::<Sum>(), &row.name));
    let all = || passes.iter().flat_map(|row| &row.opcodes);
    let changed = [passes.len(), BTreeSet::from_iter(all().map(|(opcode, _)| opcode)).len()];
    let whole: Sum = all().map(|(_, change)| change.abs()).sum();
    passes.truncate(HEAT_PASSES);
    let mut totals: BTreeMap<&str, Sum> = BTreeMap::new();
    for (opcode, change) in passes.iter().flat_map(|row| &row.opcodes) {
        *totals.entry(opcode).or_default() += change.abs();
    }
    let mut opcodes: Vec<&str> = totals.keys().copied().collect();
    opcodes.sort_by_key(|opcode| -totals[opcode]);
    opcodes.truncate(HEAT_OPCODES);
    let change = |changes: &[(String, Sum)], opcode: &str| {
        changes.iter().find(|(name, _)| name == opcode).map_or(0, |(_, change)| *change)
    };
    let changes: Vec<Vec<Sum>> = passes
        .iter()
        .map(|row| opcodes.iter().map(|opcode| change(&row.opcodes, opcode)).collect())
        .collect();
    (!passes.is_empty()).then(|| Heat {
        passes: passes.iter().map(|row| &*row.name).collect(),
        opcodes,
        changed,
        share: share(changes.iter().flatten().map(|change| change.abs()).sum(), whole).unwrap_or(1.0),
        changes,
    })
}
