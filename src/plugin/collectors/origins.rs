//! The source functions that instructions came from, by their debug locations.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::collector::{Collector, FunctionId, Labels, Needs, Surveys};
use crate::format::stream::Stream;
use crate::format::{At, Origin, Text};
use crate::plugin::llvm::{Function, Instruction, Module, OPCODE_NAMES, OPCODE_SLOTS, SourceFunction};

#[derive(Default)]
pub struct OriginCollector {
    surveys: Surveys<Origins>,
    sources: Sources,
}

impl OriginCollector {
    fn wanted(&self, labels: &dyn Labels) -> impl Iterator<Item = (At, Option<FunctionId>, &Origins)> {
        let most = if labels.has_functions() { usize::MAX } else { 1 };
        [At::Before, At::After].into_iter().flat_map(move |at| {
            self.surveys.at(at).iter().take(most).map(move |(&function, origins)| (at, function, origins))
        })
    }
}

impl Collector for OriginCollector {
    fn needs(&self) -> Needs {
        Needs { final_module: true, ..Needs::default() }
    }

    fn survey<'a>(&mut self, at: At, ir: Module<'a>, functions: &[(FunctionId, Function<'a>)]) {
        let measure = |function| Origins::of(&ir.instructions(function, false), &mut self.sources);
        self.surveys.take(at, functions, measure, Origins::add);
    }

    fn lines(&self, labels: &dyn Labels) -> usize {
        self.wanted(labels).map(|(_, _, origins)| origins.0.len()).sum()
    }

    fn write(&self, labels: &dyn Labels, stream: &mut Stream) {
        for (at, function, origins) in self.wanted(labels) {
            origins.write(at, function.map(|id| labels.function(id, at)), &self.sources, stream);
        }
    }
}

/// Each source function once, in the order that they were met.
#[derive(Default)]
struct Sources {
    all: Vec<SourceFunction>,
    ids: FxHashMap<SourceFunction, usize>,
}

#[derive(Default)]
struct Share {
    opcodes: BTreeMap<u32, u64>,
    inlined: u64,
    sites: u64,
}

/// By the source's id. `None` takes the instructions with no location.
#[derive(Default)]
struct Origins(BTreeMap<Option<usize>, Share>);

impl Origins {
    fn of(instructions: &[Instruction], sources: &mut Sources) -> Self {
        let mut origins = Self::default();
        let mut ids = FxHashMap::default();
        let mut sites = FxHashSet::default();
        for instruction in instructions {
            let id = instruction.subprogram().map(|subprogram| {
                *ids.entry(subprogram).or_insert_with(|| {
                    *sources.ids.entry(subprogram.source()).or_insert_with_key(|source| {
                        sources.all.push(source.clone());
                        sources.all.len() - 1
                    })
                })
            });
            let share = origins.0.entry(id).or_default();
            *share.opcodes.entry(instruction.opcode()).or_default() += 1;
            if let Some(site) = instruction.inlined_at() {
                share.inlined += 1;
                share.sites += u64::from(sites.insert((id, site)));
            }
        }
        origins
    }

    fn add(&mut self, other: &Self) {
        for (&id, share) in &other.0 {
            let sum = self.0.entry(id).or_default();
            share
                .opcodes
                .iter()
                .for_each(|(&opcode, count)| *sum.opcodes.entry(opcode).or_default() += count);
            sum.inlined += share.inlined;
            sum.sites += share.sites;
        }
    }

    fn write(&self, at: At, function: Option<&[u8]>, sources: &Sources, stream: &mut Stream) {
        let record = |(id, share): (&Option<usize>, &Share)| {
            let source = id.map(|id| &sources.all[id]);
            let mut counts = [0; OPCODE_SLOTS];
            share.opcodes.iter().for_each(|(&opcode, &count)| counts[opcode as usize] = count);
            Origin {
                at,
                function: function.map(Text::from),
                origin: source.map(|source| source.name.as_slice().into()),
                file: source.map(|source| source.file.as_slice().into()),
                line: source.map(|source| source.line.into()),
                inlined: share.inlined,
                sites: share.sites,
                opcodes: OPCODE_NAMES.named(&counts),
            }
        };
        self.0.iter().for_each(|share| stream.add(&record(share)));
    }
}
