//! The source functions that instructions came from, by their debug locations.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::format::{At, Origin, Text};
use crate::plugin::recorder::counts::{OPCODE_SLOTS, OpcodeNames};
use crate::plugin::recorder::host::{Handle, Instruction, Ir, Source};

/// Each source function once, in the order that they were met.
#[derive(Default)]
pub struct Sources {
    all: Vec<Source>,
    ids: FxHashMap<Source, usize>,
}

#[derive(Default)]
struct Share {
    opcodes: BTreeMap<u32, u64>,
    inlined: u64,
    sites: u64,
}

/// By the source's id. `None` takes the instructions with no location.
#[derive(Default)]
pub struct Origins(BTreeMap<Option<usize>, Share>);

impl Origins {
    pub fn of(instructions: &[Instruction], sources: &mut Sources, ir: &impl Ir) -> Self {
        let mut origins = Self::default();
        let mut ids: FxHashMap<Handle, usize> = FxHashMap::default();
        let mut sites = FxHashSet::default();
        for instruction in instructions {
            let id = instruction.subprogram.map(|subprogram| {
                *ids.entry(subprogram).or_insert_with(|| {
                    *sources.ids.entry(ir.source_of(subprogram)).or_insert_with_key(|source| {
                        sources.all.push(source.clone());
                        sources.all.len() - 1
                    })
                })
            });
            let share = origins.0.entry(id).or_default();
            *share.opcodes.entry(instruction.opcode).or_default() += 1;
            if let Some(site) = instruction.inlined_at {
                share.inlined += 1;
                share.sites += u64::from(sites.insert((id, site)));
            }
        }
        origins
    }

    pub fn add(&mut self, other: &Self) {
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

    pub fn records<'a>(
        &self,
        at: At,
        function: Option<&'a [u8]>,
        sources: &'a Sources,
        names: &OpcodeNames,
    ) -> Vec<Origin<'a>> {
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
                opcodes: names.named(&counts),
            }
        };
        self.0.iter().map(record).collect()
    }
}
