//! The figures behind the page's heat map.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::costs::Sum;
use crate::query::rankings::Rankings;
use crate::query::{ranked, share};

const HEAT_PASSES: usize = 24;
const HEAT_OPCODES: usize = 18;

/// The passes and opcodes with the most change.
pub struct Heat {
    pub passes: Vec<String>,
    pub opcodes: Vec<String>,
    /// By pass, and then by opcode.
    pub changes: Vec<Vec<Sum>>,
    /// How many passes and opcodes had a change, shown or not.
    pub changed: [usize; 2],
    /// The share of all changes that is shown, by their absolute values.
    pub share: f64,
}

/// `None` if nothing changed.
pub fn heat(rankings: &Rankings) -> Option<Heat> {
    let mut cells = BTreeMap::new();
    for pass in &rankings.passes {
        for (opcode, change) in pass.total.opcodes.ranked(&rankings.build.code.opcodes) {
            cells.insert((pass.name.clone(), opcode), change);
        }
    }
    let sizes = || cells.iter().map(|((pass, opcode), change)| (pass, opcode, change.abs()));
    let largest = |rows: Vec<(&String, Sum)>, most| {
        Vec::from_iter(rows.into_iter().take(most).map(|row| row.0.clone()))
    };
    let by_pass = ranked(sizes().map(|(pass, _, size)| (pass, size)), |&size| size);
    let changed = [by_pass.len(), BTreeSet::from_iter(sizes().map(|(_, opcode, _)| opcode)).len()];
    let passes = largest(by_pass, HEAT_PASSES);
    let shown = sizes().filter(|(pass, ..)| passes.contains(pass)).map(|(_, opcode, size)| (opcode, size));
    let opcodes = largest(ranked(shown, |&size| size), HEAT_OPCODES);
    let change =
        |pass: &String, opcode: &String| cells.get(&(pass.clone(), opcode.clone())).copied().unwrap_or(0);
    let changes: Vec<Vec<Sum>> =
        passes.iter().map(|pass| opcodes.iter().map(|opcode| change(pass, opcode)).collect()).collect();
    let share =
        share(changes.iter().flatten().map(|change| change.abs()).sum(), sizes().map(|cell| cell.2).sum())?;
    Some(Heat { passes, opcodes, changes, changed, share })
}
