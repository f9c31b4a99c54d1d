//! What passes move up, and what lives at the top of a scope.

mod graph;
mod tracker;

use std::collections::BTreeMap;

use super::collector::{Collector, Event, FunctionId, Labels, Needs, PassId, Surveys};
use crate::format::stream::Stream;
use crate::format::{At, Histogram, Hoist};
use crate::plugin::llvm::{Function, Ir, Module, OPCODE_NAMES, OPCODE_SLOTS, Scopes};
use tracker::Tracker;

type ByOpcode = [u32; OPCODE_SLOTS];

#[derive(Default)]
pub struct HoistCollector {
    entry_allocas: Surveys<u64>,
    scopes: BTreeMap<At, Scopes>,
    tracker: Tracker,
    hoists: BTreeMap<(PassId, FunctionId), ByOpcode>,
}

impl HoistCollector {
    fn by_name<'a>(&self, labels: &'a dyn Labels) -> BTreeMap<(&'a str, Option<FunctionId>), ByOpcode> {
        let mut lines = BTreeMap::new();
        for (&(pass, id), counts) in &self.hoists {
            for function in [None].into_iter().chain(labels.has_functions().then_some(Some(id))) {
                let line = lines.entry((labels.pass(pass), function)).or_insert([0; OPCODE_SLOTS]);
                line.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
            }
        }
        lines
    }
}

impl Collector for HoistCollector {
    fn needs(&self) -> Needs {
        Needs { recounts: true, final_module: true, histograms: true, ..Needs::default() }
    }

    fn survey<'a>(&mut self, at: At, ir: Module<'a>, functions: &[(FunctionId, Function<'a>)]) {
        let entry_allocas = |function| {
            ir.instructions(function, false)
                .iter()
                .filter(|instruction| instruction.is_entry_alloca())
                .count() as u64
        };
        self.entry_allocas.take(at, functions, entry_allocas, |sum, count| *sum += count);
        self.scopes.insert(at, ir.scopes());
        for &(id, function) in functions.iter().filter(|_| at == At::Before) {
            self.tracker.hoisted(id, ir.lay_out(function));
        }
    }

    fn notice(&mut self, event: &Event, ir: Module) {
        let &Event::Recounted { function, pass } = event else { return };
        let layout = ir.watched(function).map(|function| ir.lay_out(function)).unwrap_or_default();
        for opcode in self.tracker.hoisted(function, layout) {
            self.hoists.entry((pass, function)).or_insert([0; OPCODE_SLOTS])[opcode as usize] += 1;
        }
    }

    fn complete(&self, histogram: &mut Histogram, function: Option<FunctionId>) {
        histogram.entry_allocas = self.entry_allocas.at(histogram.at).get(&function).copied();
        if let Some(scopes) = self.scopes.get(&histogram.at).filter(|_| function.is_none()) {
            histogram.globals = Some(scopes.globals);
            histogram.external_functions = Some(scopes.external_functions);
            histogram.internal_functions = Some(scopes.internal_functions);
            histogram.declared_functions = Some(scopes.declared_functions);
        }
    }

    fn lines(&self, labels: &dyn Labels) -> usize {
        self.by_name(labels).len()
    }

    fn write(&self, labels: &dyn Labels, stream: &mut Stream) {
        for ((name, function), counts) in self.by_name(labels) {
            let function = function.map(|id| labels.function(id, At::After).into());
            stream.add(&Hoist { name: name.into(), function, opcodes: OPCODE_NAMES.named(&counts) });
        }
    }
}
