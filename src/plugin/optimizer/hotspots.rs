//! Chooses the hotspots that a log keeps.

use super::ledger::Ledger;
use crate::plugin::collectors::{FunctionId, PassId};

/// Beside each function's slowest pass, a log keeps this many of the slowest hotspots, and one
/// more for every two functions.
const SLOWEST_HOTSPOTS: usize = 64;

/// By function, and then by the name of the pass.
pub fn choose(ledger: &Ledger) -> Vec<(FunctionId, PassId)> {
    let mut passes: Vec<_> =
        ledger.passes.rows.iter().zip(0..).filter(|(row, _)| !row.cells.is_empty()).collect();
    passes.sort_by_key(|(row, _)| &row.name);
    let mut slowest = vec![1; ledger.functions.rows.len()];
    for (row, _) in &passes {
        slowest.iter_mut().zip(&row.cells).for_each(|(most, cell)| *most = cell.ticks.max(*most));
    }
    // The bar is no lower among all cells than among each function's slowest, so most cells fall here.
    let wanted = SLOWEST_HOTSPOTS + slowest.len() / 2;
    let low_bar = least_of_largest(slowest.clone(), wanted);
    let bars: Vec<u64> = slowest.iter().map(|&most| most.min(low_bar)).collect();
    let mut candidates = Vec::new();
    for (place, (row, _)) in passes.iter().enumerate() {
        for (function, (cell, &bar)) in row.cells.iter().zip(&bars).enumerate() {
            let grew = || cell.has_changes() && ledger.changes.matter_by_growth(cell);
            if cell.ticks >= bar || grew() {
                candidates.push((function as FunctionId, place as u32));
            }
        }
    }
    let cell = |(function, place): (FunctionId, u32)| &passes[place as usize].0.cells[function as usize];
    let bar = least_of_largest(candidates.iter().map(|&candidate| cell(candidate).ticks).collect(), wanted);
    candidates.retain(|&candidate| {
        cell(candidate).ticks >= bar.min(slowest[candidate.0 as usize])
            || ledger.changes.matter_by_growth(cell(candidate))
    });
    candidates.sort_unstable_by_key(|&(function, place)| u64::from(function) << 32 | u64::from(place));
    candidates.into_iter().map(|(function, place)| (function, passes[place as usize].1)).collect()
}

/// The least of the `count` largest times, and at least 1.
fn least_of_largest(mut times: Vec<u64>, count: usize) -> u64 {
    times.len().checked_sub(count).map_or(1, |place| *times.select_nth_unstable(place).1).max(1)
}
