//! A build's instructions by opcode, type and intrinsic.

use std::collections::BTreeMap;

use passtat::format::{Text, Typed};
use rustc_hash::FxHashSet;

use super::costs::{Ends, Sum, or_zero};
use super::filter::{Filter, Selection};
use super::functions::Functions;
use super::read::recording::ModuleLog;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct InstructionKind {
    pub opcode: String,
    pub of_type: String,
    pub intrinsic: Option<String>,
}

/// Under `--pass`, `after` is that pass's change and `before` is 0.
#[derive(Default)]
pub struct Types(pub BTreeMap<InstructionKind, Ends<Sum>>);

impl Types {
    pub(super) fn add(
        &mut self,
        entry: &ModuleLog,
        passes: &mut Selection,
        functions: &mut Functions,
        filter: &Filter,
    ) {
        let imported = entry.log.functions.iter().filter(|function| function.body.is_some());
        let (imported, speaks_for) =
            (FxHashSet::from_iter(imported.map(|it| &it.function)), entry.role.speaks_for);
        for line in &entry.log.types {
            match (&line.name, &line.function, filter.pass.is_some()) {
                (Some(pass), _, true) if passes.choose(pass.as_bytes()).is_some() => {
                    self.count(line, Ends { before: 0, after: or_zero(line.delta) });
                }
                (_, Some(symbol), false)
                    if !imported.contains(symbol) && functions.named(symbol).is_some() =>
                {
                    let before = or_zero(line.before) * Sum::from(speaks_for.before);
                    self.count(
                        line,
                        Ends { before, after: or_zero(line.after) * Sum::from(speaks_for.after) },
                    );
                }
                _ => {}
            }
        }
    }

    fn count(&mut self, line: &Typed, counts: Ends<Sum>) {
        let intrinsic = line.intrinsic.as_ref().map(Text::to_string);
        let kind =
            InstructionKind { opcode: line.opcode.to_string(), of_type: line.of_type.to_string(), intrinsic };
        *self.0.entry(kind).or_default() += counts;
    }
}
