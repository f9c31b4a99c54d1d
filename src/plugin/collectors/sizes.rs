//! What each opcode's instructions weigh, and what removing them would save.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::collector::{Collector, FunctionId, Needs, Surveys};
use crate::format::{At, Histogram};
use crate::plugin::llvm::{Function, Instruction, Module, OPCODE_NAMES, OPCODE_SLOTS};

#[derive(Default)]
pub struct SizeCollector(Surveys<Sizes>);

impl Collector for SizeCollector {
    fn needs(&self) -> Needs {
        Needs { final_module: true, histograms: true, ..Needs::default() }
    }

    fn survey<'a>(&mut self, at: At, ir: Module<'a>, functions: &[(FunctionId, Function<'a>)]) {
        self.0.take(at, functions, |function| Sizes::of(function, ir), Sizes::add);
    }

    fn complete(&self, histogram: &mut Histogram, function: Option<FunctionId>) {
        self.0.at(histogram.at).get(&function).into_iter().for_each(|sizes| sizes.write(histogram));
    }
}

#[derive(Clone, Copy, Default)]
struct Figures {
    size: i64,
    saved: i64,
    uncosted: i64,
}

#[derive(Default)]
pub struct Sizes(BTreeMap<u32, Figures>);

impl Sizes {
    pub fn of<'a>(function: Function<'a>, ir: Module<'a>) -> Self {
        let instructions = ir.instructions(function, true);
        let mut sizes = Self::default();
        for (instruction, mut killers) in instructions.iter().zip(killers(&instructions)) {
            let own = sizes.0.entry(instruction.opcode()).or_default();
            let cost = instruction.cost().unwrap_or(0);
            own.size += cost;
            own.uncosted += i64::from(instruction.cost().is_none());
            while killers != 0 {
                sizes.0.entry(killers.trailing_zeros()).or_default().saved += cost;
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

    pub fn write(&self, histogram: &mut Histogram) {
        let column = |figure: fn(&Figures) -> i64| {
            let mut column = [0; OPCODE_SLOTS];
            self.0.iter().for_each(|(&opcode, figures)| column[opcode as usize] = figure(figures));
            column
        };
        histogram.sizes = OPCODE_NAMES.named(&column(|figures| figures.size));
        histogram.saved = OPCODE_NAMES.named(&column(|figures| figures.saved));
        histogram.uncosted = OPCODE_NAMES.named(&column(|figures| figures.uncosted).map(i64::unsigned_abs));
    }
}

/// For each instruction, a bit for each opcode whose removal takes it along: its own, and, if it is
/// only there for its users, any that takes all of those. Starting from "all" lets a cycle die too.
fn killers(instructions: &[Instruction]) -> Vec<u128> {
    const UNREACHED: u128 = u128::MAX;
    let own = |index: usize| 1u128 << instructions[index].opcode();
    let index_of: FxHashMap<_, _> = instructions.iter().map(Instruction::address).zip(0usize..).collect();
    let operands =
        |index: usize| instructions[index].operands().filter_map(|operand| index_of.get(&operand).copied());
    let mut is_used = vec![false; instructions.len()];
    (0..instructions.len()).flat_map(operands).for_each(|operand| is_used[operand] = true);

    // What nothing uses is dead already, and no other opcode can claim it.
    let mut pending: Vec<usize> = (0..instructions.len())
        .filter(|&index| instructions[index].has_effect() || !is_used[index])
        .collect();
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
