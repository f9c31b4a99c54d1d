//! How much of a pass's growth can still be there when the optimizer ends.

use passtat::format::{At, Log, Opcodes, Text};

use crate::model::passes::adds_only_scaffolding;
use crate::query::Sum;

/// What is left of a module or a function.
pub struct Remains<'a> {
    /// `None` where the log has no histogram, as for a function that was inlined and deleted.
    opcodes: Option<&'a Opcodes<'a, u64>>,
    removed_phis: Sum,
}

fn figure<T: Copy + Default + Into<Sum>>(opcodes: &Opcodes<T>, wanted: &[u8]) -> Sum {
    opcodes.iter().find(|(name, _)| name.as_bytes() == wanted).map_or(0, |(_, figure)| figure.into())
}

impl<'a> Remains<'a> {
    pub fn of(log: &'a Log<'a>, function: Option<&Text>) -> Self {
        let last =
            log.histograms.iter().find(|line| line.at == At::After && line.function.as_ref() == function);
        Self {
            opcodes: last.map(|line| &line.opcodes),
            removed_phis: log.passes.iter().map(|pass| (-figure(&pass.opcodes, b"phi")).max(0)).sum(),
        }
    }

    /// An upper bound: of each opcode, no more can have lasted than is left.
    pub fn lasting(&self, pass: &Text, delta: Sum, changes: &Opcodes<i64>) -> Sum {
        let delta = if adds_only_scaffolding(pass.as_bytes()) { delta - self.removed_phis } else { delta };
        let bound = self.opcodes.filter(|_| delta > 0 && changes.iter().next().is_some()).map(|left| {
            changes.iter().map(|(name, added)| Sum::from(added).clamp(0, figure(left, name.as_bytes()))).sum()
        });
        delta.min(bound.unwrap_or(delta)).max(0)
    }
}
