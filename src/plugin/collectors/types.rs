//! Instructions by opcode, type and intrinsic: those of each function, and each pass's changes.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::collector::{Collector, Event, FunctionId, Labels, Needs, PassId};
use crate::format::stream::Stream;
use crate::format::{At, Text, Typed};
use crate::plugin::llvm::{Function, InstructionKind, Ir, Module};

/// A place in `TypeCollector::kinds`.
type KindId = usize;

#[derive(Clone, Copy, Default)]
struct Count {
    before: u32,
    now: u32,
}

#[derive(Default)]
pub struct TypeCollector {
    kinds: Vec<InstructionKind>,
    ids: FxHashMap<InstructionKind, KindId>,
    functions: BTreeMap<FunctionId, BTreeMap<KindId, Count>>,
    /// None of them is 0.
    changes: BTreeMap<(PassId, KindId), i64>,
}

impl TypeCollector {
    fn count<'a>(&mut self, ir: Module<'a>, function: Option<Function<'a>>) -> BTreeMap<KindId, u32> {
        let mut counts = BTreeMap::new();
        for (kind, count) in function.map_or(Vec::new(), |function| ir.types(function)) {
            let id = *self.ids.entry(kind).or_insert_with_key(|kind| {
                self.kinds.push(kind.clone());
                self.kinds.len() - 1
            });
            *counts.entry(id).or_default() += count;
        }
        counts
    }

    fn line(&self, kind: KindId) -> Typed<'_> {
        let InstructionKind { opcode, of_type, intrinsic } = &self.kinds[kind];
        let intrinsic = (!intrinsic.is_empty()).then(|| Text::from(&intrinsic[..]));
        Typed { opcode: opcode[..].into(), of_type: of_type[..].into(), intrinsic, ..Typed::default() }
    }
}

impl Collector for TypeCollector {
    fn needs(&self) -> Needs {
        Needs { recounts: true, ..Needs::default() }
    }

    fn survey<'a>(&mut self, at: At, ir: Module<'a>, functions: &[(FunctionId, Function<'a>)]) {
        // The other end is where the recounts lead.
        if at != At::Before {
            return;
        }
        for &(id, function) in functions {
            let counts = self.count(ir, Some(function)).into_iter();
            self.functions.insert(id, counts.map(|(kind, now)| (kind, Count { before: now, now })).collect());
        }
    }

    fn notice(&mut self, event: &Event, ir: Module) {
        let &Event::Recounted { function, pass } = event else { return };
        let new = self.count(ir, ir.watched(function));
        let counts = self.functions.entry(function).or_default();
        for &kind in new.keys() {
            counts.entry(kind).or_default();
        }
        counts.retain(|&kind, count| {
            let now = new.get(&kind).copied().unwrap_or(0);
            if now != count.now {
                let change = self.changes.entry((pass, kind)).or_default();
                *change += i64::from(now) - i64::from(std::mem::replace(&mut count.now, now));
                if *change == 0 {
                    self.changes.remove(&(pass, kind));
                }
            }
            count.before > 0 || now > 0
        });
    }

    fn lines(&self, _: &dyn Labels) -> usize {
        self.functions.values().map(BTreeMap::len).sum::<usize>() + self.changes.len()
    }

    fn write(&self, labels: &dyn Labels, stream: &mut Stream) {
        for (&id, counts) in &self.functions {
            for (&kind, count) in counts {
                let (before, after) = (Some(count.before.into()), Some(count.now.into()));
                stream.add(&Typed {
                    function: Some(labels.function(id, At::After).into()),
                    before,
                    after,
                    ..self.line(kind)
                });
            }
        }
        for (&(pass, kind), &delta) in &self.changes {
            stream.add(&Typed {
                name: Some(labels.pass(pass).into()),
                delta: Some(delta),
                ..self.line(kind)
            });
        }
    }
}
