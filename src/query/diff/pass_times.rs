//! The passes whose time changed by more than two runs usually differ.

use std::collections::BTreeMap;

use super::difference::Side;
use crate::query::Sum;
use crate::query::time::Time;
use crate::query::time::totals::NOTICEABLE_NS;

/// The largest change first.
pub fn changed(sides: &[Side; 2]) -> Vec<(String, [Time; 2])> {
    let mut times: BTreeMap<String, [Time; 2]> = BTreeMap::new();
    for (index, side) in sides.iter().enumerate() {
        for (&(name, _), total) in &side.times.passes {
            times.entry(side.times.chosen.passes.names.get(name)).or_default()[index] += total.work.time;
        }
    }
    let change = |[old, new]: &[Time; 2]| -> Sum { (new.cpu - old.cpu).abs() };
    let is_marked =
        |times: &[Time; 2]| change(times) >= (5 * NOTICEABLE_NS).max(times[0].cpu.min(times[1].cpu));
    let mut rows: Vec<_> = times.into_iter().filter(|(_, times)| is_marked(times)).collect();
    rows.sort_by_key(|(_, times)| -change(times));
    rows
}
