//! How much of a pass's growth can still be there when the optimizer ends.

use std::cell::OnceCell;

use passtat::format::{At, Log, Opcodes, Text};
use rustc_hash::FxHashMap;

use super::costs::Sum;

/// LCSSA's phis only rename a value for the loop passes, and the next clean-up takes them out again.
pub fn adds_only_scaffolding(pass: &[u8]) -> bool {
    pass == b"LCSSAPass"
}

/// What is left of a module and of its functions.
pub(super) struct Remains<'a> {
    log: &'a Log<'a>,
    /// By function. One that was inlined and deleted has none.
    opcodes: OnceCell<FxHashMap<Option<&'a Text<'a>>, &'a Opcodes<'a, u64>>>,
    removed_phis: Sum,
}

fn figure<T: Copy + Default + Into<Sum>>(opcodes: &Opcodes<T>, wanted: &[u8]) -> Sum {
    opcodes.iter().find(|(name, _)| name.as_bytes() == wanted).map_or(0, |(_, figure)| figure.into())
}

impl<'a> Remains<'a> {
    pub fn of(log: &'a Log<'a>) -> Self {
        let removed_phis = log.passes.iter().map(|pass| (-figure(&pass.opcodes, b"phi")).max(0)).sum();
        Self { log, opcodes: OnceCell::new(), removed_phis }
    }

    fn left_of(&self, function: Option<&'a Text<'a>>) -> Option<&'a Opcodes<'a, u64>> {
        let mut last = self.log.histograms.iter().filter(|line| line.at == At::After);
        if function.is_none() {
            return last.find(|line| line.function.is_none()).map(|line| &line.opcodes);
        }
        let all = self.opcodes.get_or_init(|| last.map(|it| (it.function.as_ref(), &it.opcodes)).collect());
        all.get(&function).copied()
    }

    /// An upper bound: of each opcode, no more can have lasted than is left.
    pub fn lasting(
        &self,
        function: Option<&'a Text>,
        pass: &Text,
        delta: Sum,
        changes: &Opcodes<i64>,
    ) -> Sum {
        let delta = if adds_only_scaffolding(pass.as_bytes()) { delta - self.removed_phis } else { delta };
        if delta <= 0 || changes.iter().next().is_none() {
            return delta.max(0);
        }
        let Some(left) = self.left_of(function) else { return delta };
        let bounds =
            changes.iter().map(|(name, added)| Sum::from(added).clamp(0, figure(left, name.as_bytes())));
        delta.min(bounds.sum())
    }
}
