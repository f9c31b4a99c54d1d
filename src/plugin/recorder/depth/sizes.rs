//! What each opcode's instructions weigh, and what removing them would save.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::format::Histogram;
use crate::plugin::recorder::counts::{OPCODE_SLOTS, OpcodeNames};
use crate::plugin::recorder::host::{Instruction, Ir};

#[derive(Clone, Copy, Default)]
struct Figures {
    size: i64,
    saved: i64,
    uncosted: i64,
}

#[derive(Default)]
pub struct Sizes(BTreeMap<u32, Figures>);

impl Sizes {
    pub fn of(instructions: &[Instruction], ir: &impl Ir) -> Self {
        let mut sizes = Self::default();
        for (instruction, mut killers) in instructions.iter().zip(killers(instructions, ir)) {
            let own = sizes.0.entry(instruction.opcode).or_default();
            own.size += instruction.cost;
            own.uncosted += i64::from(!instruction.has_cost);
            while killers != 0 {
                sizes.0.entry(killers.trailing_zeros()).or_default().saved += instruction.cost;
                killers &= killers - 1;
            }
        }
        sizes
    }

    pub fn add(&mut self, other: &Self) {
        for (&opcode, figures) in &other.0 {
            let sum = self.0.entry(opcode).or_default();
            sum.size += figures.size;
            sum.saved += figures.saved;
            sum.uncosted += figures.uncosted;
        }
    }

    pub fn write(&self, histogram: &mut Histogram, names: &OpcodeNames) {
        let column = |figure: fn(&Figures) -> i64| {
            let mut column = [0; OPCODE_SLOTS];
            self.0.iter().for_each(|(&opcode, figures)| column[opcode as usize] = figure(figures));
            column
        };
        histogram.sizes = names.named(&column(|figures| figures.size));
        histogram.saved = names.named(&column(|figures| figures.saved));
        histogram.uncosted = names.named(&column(|figures| figures.uncosted).map(i64::unsigned_abs));
    }
}

/// For each instruction, a bit for each opcode whose removal takes it along: its own, and, if it is
/// only there for its users, any that takes all of those. Starting from "all" lets a cycle die too.
fn killers(instructions: &[Instruction], ir: &impl Ir) -> Vec<u128> {
    const UNREACHED: u128 = u128::MAX;
    let own = |index: usize| 1u128 << instructions[index].opcode;
    let index_of: FxHashMap<_, _> =
        instructions.iter().map(|instruction| instruction.handle).zip(0usize..).collect();
    let operands = |index: usize| {
        ir.operands(instructions[index].handle).filter_map(|operand| index_of.get(&operand).copied())
    };
    let mut is_used = vec![false; instructions.len()];
    (0..instructions.len()).flat_map(operands).for_each(|operand| is_used[operand] = true);

    // What nothing uses is dead already, and no other opcode can claim it.
    let mut pending: Vec<usize> =
        (0..instructions.len()).filter(|&index| instructions[index].has_effect || !is_used[index]).collect();
    let mut killers = vec![UNREACHED; instructions.len()];
    pending.iter().for_each(|&root| killers[root] = own(root));
    while let Some(user) = pending.pop() {
        for operand in operands(user) {
            let fewer = killers[operand] & (killers[user] | own(operand));
            if fewer != killers[operand] {
                killers[operand] = fewer;
                pending.push(operand);
            }
        }
    }
    killers
        .into_iter()
        .enumerate()
        .map(|(index, killers)| if killers == UNREACHED { own(index) } else { killers })
        .collect()
}
