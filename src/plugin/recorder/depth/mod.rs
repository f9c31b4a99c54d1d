//! The statistics that look at single instructions: `sizes`, `origins` and `hoisting`.

mod graph;
mod hoisting;
mod origins;
mod sizes;

use std::collections::BTreeMap;

pub use hoisting::{Block, Layout};
pub use sizes::Sizes;

use super::counts::{OPCODE_SLOTS, OpcodeNames};
use super::functions::{FunctionId, Functions};
use super::host::{Handle, Ir, Scopes};
use super::passes::{PassId, Passes};
use crate::format::{At, Collect, Histogram, Hoist, Log, Statistic};
use hoisting::Tracker;
use origins::{Origins, Sources};

/// One function, or the whole module, at one end of the pipeline.
#[derive(Default)]
struct Survey {
    sizes: Sizes,
    origins: Origins,
    entry_allocas: u64,
}

#[derive(Default)]
struct End {
    module: Survey,
    scopes: Scopes,
    functions: BTreeMap<FunctionId, Survey>,
}

pub struct Depth {
    collect: Collect,
    before: End,
    after: End,
    sources: Sources,
    tracker: Tracker,
    hoists: BTreeMap<(PassId, FunctionId), [u32; OPCODE_SLOTS]>,
}

impl Depth {
    /// `None` if none of its statistics is demanded.
    pub fn of(collect: Collect) -> Option<Box<Self>> {
        [Statistic::Sizes, Statistic::Origins, Statistic::Hoisting]
            .into_iter()
            .any(|statistic| collect.has(statistic))
            .then(|| {
                let (before, after, sources, tracker, hoists) = Default::default();
                Box::new(Self { collect, before, after, sources, tracker, hoists })
            })
    }

    pub fn survey(&mut self, at: At, functions: &Functions, ir: &impl Ir) {
        let mut end = End { scopes: ir.scopes(), ..End::default() };
        for (row, id) in functions.rows.iter().zip(0..) {
            let Some(function) = row.handle.filter(|&function| ir.has_body(function)) else { continue };
            let instructions = ir.describe(function);
            let entry_allocas =
                instructions.iter().filter(|instruction| instruction.is_entry_alloca).count() as u64;
            let mut survey = Survey { entry_allocas, ..Survey::default() };
            if self.collect.has(Statistic::Sizes) {
                survey.sizes = Sizes::of(&instructions, ir);
            }
            if self.collect.has(Statistic::Origins) {
                survey.origins = Origins::of(&instructions, &mut self.sources, ir);
            }
            if at == At::Before {
                self.follow(id, Some(function), 0, ir);
            }
            end.module.sizes.add(&survey.sizes);
            end.module.origins.add(&survey.origins);
            end.module.entry_allocas += entry_allocas;
            end.functions.insert(id, survey);
        }
        *if at == At::Before { &mut self.before } else { &mut self.after } = end;
    }

    /// Charges `pass` with what was hoisted in a function since the last call.
    pub fn follow(&mut self, id: FunctionId, function: Option<Handle>, pass: PassId, ir: &impl Ir) {
        if self.collect.has(Statistic::Hoisting) {
            for opcode in
                self.tracker.hoisted(id, function.map(|function| ir.lay_out(function)).unwrap_or_default())
            {
                self.hoists.entry((pass, id)).or_insert([0; OPCODE_SLOTS])[opcode as usize] += 1;
            }
        }
    }

    fn end(&self, at: At) -> &End {
        if at == At::Before { &self.before } else { &self.after }
    }

    /// Adds the keys of `sizes` and `hoisting` to a function's histogram, or to the module's.
    pub fn complete(&self, histogram: &mut Histogram, function: Option<FunctionId>, names: &OpcodeNames) {
        let end = self.end(histogram.at);
        let Some(survey) = function.map_or(Some(&end.module), |id| end.functions.get(&id)) else { return };
        survey.sizes.write(histogram, names);
        if self.collect.has(Statistic::Hoisting) {
            histogram.entry_allocas = Some(survey.entry_allocas);
            if function.is_none() {
                histogram.globals = Some(end.scopes.globals);
                histogram.external_functions = Some(end.scopes.external_functions);
                histogram.internal_functions = Some(end.scopes.internal_functions);
                histogram.declared_functions = Some(end.scopes.declared_functions);
            }
        }
    }

    pub fn add_records<'a>(
        &'a self,
        log: &mut Log<'a>,
        functions: &'a Functions,
        passes: &'a Passes,
        names: &OpcodeNames,
    ) {
        let by_function = self.collect.has(Statistic::Functions);
        for at in [At::Before, At::After] {
            log.origins.extend(self.end(at).module.origins.records(at, None, &self.sources, names));
            for (&id, survey) in self.end(at).functions.iter().filter(|_| by_function) {
                let row = &functions.rows[id as usize];
                let name = if at == At::Before { &row.first_name } else { &row.name };
                log.origins.extend(survey.origins.records(at, Some(name), &self.sources, names));
            }
        }
        let mut lines: BTreeMap<(&str, Option<FunctionId>), [u32; OPCODE_SLOTS]> = BTreeMap::new();
        for (&(pass, id), counts) in &self.hoists {
            for function in [None].into_iter().chain(by_function.then_some(Some(id))) {
                let line = lines
                    .entry((&passes.rows[usize::from(pass)].name, function))
                    .or_insert([0; OPCODE_SLOTS]);
                line.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
            }
        }
        log.hoists.extend(lines.into_iter().map(|((name, function), counts)| Hoist {
            name: name.into(),
            function: function.map(|id| (*functions.rows[id as usize].name).into()),
            opcodes: names.named(&counts),
        }));
    }
}
