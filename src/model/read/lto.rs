//! With link-time optimization a source is logged twice. This decides which log speaks for its
//! instructions before optimization, and which for those after.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use passtat::format::{Log, Phase};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::model::costs::Ends;
use crate::model::symbols;
use crate::model::token::{Token, token};
use crate::model::units::{Unit, Units};

/// Enough symbols to tell two modules of one name apart.
const SKETCH_SIZE: usize = 32;

/// What a log counts for.
#[derive(Clone)]
pub struct Role {
    pub unit: Unit,
    /// Under LTO, only one of a source's logs speaks for each end.
    pub speaks_for: Ends<bool>,
    /// For a link, the logs of the compiles that it went on with.
    pub continues: Vec<Token>,
    /// Tells the outputs of one source apart, where a diff has to.
    pub variant: usize,
}

impl Role {
    pub fn whole(log: &Log, units: &Units) -> Self {
        let is_counted = log.module.only.is_none();
        let speaks_for = Ends { before: is_counted, after: is_counted };
        Self { unit: units.of_log(log), speaks_for, continues: Vec::new(), variant: 0 }
    }
}

/// What is kept of a log until all others have been seen.
pub(super) struct LtoSummary {
    id: Token,
    phase: Phase,
    source: Vec<u8>,
    instructions_after: u64,
    role: Role,
    /// Hashes of the symbols that pass from the compile to the link: the lowest, so that both
    /// sides keep the same ones.
    symbols: Vec<u64>,
}

impl LtoSummary {
    pub fn of(log: &Log, units: &Units) -> Self {
        let phase = log.module.phase;
        let mut symbols: Vec<u64> = (log.functions.iter())
            .filter(|function| function.body.is_none())
            .filter_map(|function| match phase {
                Phase::Prelink => (function.instructions_after > 0).then_some(&function.function),
                _ => Some(function.was.as_ref().unwrap_or(&function.function)),
            })
            .map(|symbol| FxBuildHasher.hash_one(symbols::without_promotion(symbol.as_bytes())))
            .collect();
        symbols.sort_unstable();
        if phase != Phase::Lto {
            symbols = symbols[..symbols.len().min(SKETCH_SIZE)].to_vec();
        }
        let (source, instructions_after) = (log.source.as_bytes().to_vec(), log.module.instructions_after);
        Self {
            id: token(log.module.id.as_bytes()),
            phase,
            source,
            instructions_after,
            role: Role::whole(log, units),
            symbols,
        }
    }

    fn overlap(&self, link: &Self) -> usize {
        self.symbols.iter().filter(|symbol| link.symbols.binary_search(symbol).is_ok()).count()
    }
}

pub(super) fn roles(summaries: &[LtoSummary]) -> Vec<Role> {
    let mut roles: Vec<Role> = summaries.iter().map(|summary| summary.role.clone()).collect();
    let in_phase = |phase| (0..summaries.len()).filter(move |&index| summaries[index].phase == phase);
    let mut compiles: FxHashMap<&[u8], Vec<usize>> = FxHashMap::default();
    for compile in in_phase(Phase::Prelink) {
        compiles.entry(&summaries[compile].source).or_default().push(compile);
    }

    // A module that is linked into several programs counts once, at its largest.
    let mut links: Vec<usize> = in_phase(Phase::ThinLto).collect();
    links.sort_by_key(|&link| Reverse(summaries[link].instructions_after));
    for link in links {
        let candidates = compiles.get(&*summaries[link].source).into_iter().flatten().copied();
        let likeness = |&compile: &usize| {
            let same_file = summaries[compile].role.unit == summaries[link].role.unit;
            (summaries[compile].overlap(&summaries[link]), roles[compile].speaks_for.after, same_file)
        };
        if let Some(compile) = candidates.max_by_key(likeness) {
            let (unit, after) = (roles[compile].unit.clone(), roles[compile].speaks_for.after);
            (roles[link].unit, roles[link].speaks_for) = (unit, Ends { before: false, after });
            if after {
                roles[link].continues.push(summaries[compile].id);
            }
            roles[compile].speaks_for.after = false;
        }
    }

    let thinly_linked: FxHashSet<usize> =
        in_phase(Phase::Prelink).filter(|&at| !roles[at].speaks_for.after).collect();
    for link in in_phase(Phase::Lto) {
        for compile in in_phase(Phase::Prelink).filter(|compile| !thinly_linked.contains(compile)) {
            // With no symbols to go by, a compile that no thin link took is taken to be in this one.
            if summaries[compile].symbols.is_empty() || summaries[compile].overlap(&summaries[link]) > 0 {
                roles[compile].speaks_for.after = false;
                roles[link].speaks_for.before = false;
                roles[link].continues.push(summaries[compile].id);
            }
        }
    }
    roles
}
