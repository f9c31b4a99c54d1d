//! With link-time optimization a source is logged twice. This decides which log speaks for its
//! instructions before optimization, and which for those after.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use passtat::format::{Log, Phase};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::symbols;
use super::units::Units;

/// Enough symbols to tell two modules of one name apart.
const SKETCH_SIZE: usize = 32;

/// What a log counts for.
#[derive(Clone)]
pub struct Role {
    pub file: String,
    pub counts_before: bool,
    pub counts_after: bool,
    /// The other file or crate in whose module full LTO went on with it.
    pub merged_into: Option<String>,
}

impl Role {
    pub fn whole(log: &Log, units: &Units) -> Self {
        let counts = log.module.only.is_none();
        Self { file: units.name_of_log(log), counts_before: counts, counts_after: counts, merged_into: None }
    }
}

/// What is kept of a log until all others have been seen.
pub struct LtoSummary {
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
        Self { phase, source, instructions_after, role: Role::whole(log, units), symbols }
    }

    fn overlap(&self, link: &Self) -> usize {
        self.symbols.iter().filter(|symbol| link.symbols.binary_search(symbol).is_ok()).count()
    }
}

pub fn roles(summaries: &[LtoSummary]) -> Vec<Role> {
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
            let same_file = summaries[compile].role.file == summaries[link].role.file;
            (summaries[compile].overlap(&summaries[link]), roles[compile].counts_after, same_file)
        };
        if let Some(compile) = candidates.max_by_key(likeness) {
            roles[link] = Role { counts_before: false, ..roles[compile].clone() };
            roles[compile].counts_after = false;
        }
    }

    let thinly_linked: FxHashSet<usize> =
        in_phase(Phase::Prelink).filter(|&at| !roles[at].counts_after).collect();
    for link in in_phase(Phase::Lto) {
        for compile in in_phase(Phase::Prelink).filter(|compile| !thinly_linked.contains(compile)) {
            // With no symbols to go by, a compile that no thin link took is taken to be in this one.
            if summaries[compile].symbols.is_empty() || summaries[compile].overlap(&summaries[link]) > 0 {
                roles[compile].counts_after = false;
                roles[link].counts_before = false;
                roles[compile].merged_into =
                    Some(roles[link].file.clone()).filter(|it| *it != roles[compile].file);
            }
        }
    }
    roles
}
