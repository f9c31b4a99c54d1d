//! What a precompiled header would save, and what belongs in it.

use rustc_hash::FxHashSet;

use crate::model::costs::Sum;
use crate::model::front_end::FrontEnds;
use crate::model::front_end::headers::HeaderRow;
use crate::model::paths;
use crate::thresholds::HALF;
use crate::thresholds::findings::{COMMON_HEADER, LEAST_COMPILES, PRECOMPILED_HEADER, WORTH_PRECOMPILING};

pub struct Precompiled<'a> {
    /// They include the rest. The costliest first.
    pub headers: Vec<&'a HeaderRow>,
    /// If each were read once, and no more. Loading what a compile uses of them takes some of that back.
    pub saving_ns: Sum,
}

impl<'a> Precompiled<'a> {
    /// Of the headers that many compiles read. `None` if that saves too little.
    pub fn of(rows: &'a [HeaderRow], front_ends: &FrontEnds) -> Option<Self> {
        let is_common = |row: &&HeaderRow| {
            row.figures.compiles >= LEAST_COMPILES.max(COMMON_HEADER.of(front_ends.compiles as Sum) as usize)
                && !paths::is_a_source(row.path.as_bytes())
        };
        let common: FxHashSet<&str> = rows.iter().filter(is_common).map(|row| &*row.path).collect();
        let saved =
            |row: &HeaderRow| row.figures.self_cpu_ns - row.figures.self_cpu_ns / row.figures.compiles as Sum;
        let saving_ns: Sum = rows.iter().filter(is_common).map(saved).sum();
        let is_outermost = |row: &&HeaderRow| match &row.chain[..] {
            [.., last] if paths::is_a_source(last.as_bytes()) => {
                row.figures.in_sources_cpu_ns >= HALF.of(row.figures.cpu_ns)
            }
            chain => chain.iter().all(|includer| !common.contains(&**includer)),
        };
        let matters = |row: &&HeaderRow| {
            row.figures.is_direct && row.figures.cpu_ns >= PRECOMPILED_HEADER.of(saving_ns)
        };
        let headers: Vec<_> = rows.iter().filter(is_common).filter(is_outermost).filter(matters).collect();
        (!headers.is_empty() && saving_ns >= WORTH_PRECOMPILING.of(front_ends.phases.total()))
            .then_some(Self { headers, saving_ns })
    }
}
