//! A generic or template whose instances are slow together, though none is alone.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::analysis::time::Time;
use crate::logs::names::{Id, Names};
use crate::logs::symbols;

const LEAST_INSTANCES: usize = 4;

pub struct Generic {
    pub name: String,
    pub instances: usize,
    pub time: Time,
}

/// The costliest among one file's functions, each with its wall and processor time.
pub fn costliest(functions: &[(Id, [u64; 2])], names: &Names) -> Option<Generic> {
    let mut groups: BTreeMap<String, (FxHashSet<Id>, Time, u64)> = BTreeMap::new();
    for &(symbol, [wall, cpu]) in functions {
        let (instances, time, most) = groups.entry(symbols::folded(&names.get(symbol))).or_default();
        instances.insert(symbol);
        *time += Time { wall: wall.into(), cpu: cpu.into() };
        *most = cpu.max(*most);
    }
    let spread = groups.into_iter().filter(|(_, (instances, time, most))| {
        instances.len() >= LEAST_INSTANCES && time.cpu >= 2 * i128::from(*most)
    });
    let generics =
        spread.map(|(name, (instances, time, _))| Generic { name, instances: instances.len(), time });
    generics.max_by_key(|generic| generic.time.cpu)
}
