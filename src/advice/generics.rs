//! A generic or template whose instances are slow together, though none is alone.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::model::names::{Id, Names};
use crate::model::symbols;
use crate::query::time::Time;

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
        let (instances, time, most) = groups.entry(symbols::family(&names.get(symbol))).or_default();
        instances.insert(symbol);
        *time += Time { wall: wall.into(), cpu: cpu.into() };
        *most = cpu.max(*most);
    }
    let spread = groups.into_iter().filter(|(_, (instances, time, most))| {
        instances.len() >= LEAST_INSTANCES && time.cpu >= 2 * i128::from(*most)
    });
    let (_, (instances, time, _)) = spread.max_by_key(|(_, (_, time, _))| time.cpu)?;
    let instances: Vec<String> = instances.into_iter().map(|id| names.get(id)).collect();
    Some(Generic { name: symbols::shared_name(&instances), instances: instances.len(), time })
}
