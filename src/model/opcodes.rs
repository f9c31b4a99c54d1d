//! A figure for each opcode.

use std::ops::AddAssign;

use passtat::format::{Histogram, Opcodes};
use serde::{Deserialize, Serialize};

use super::costs::Sum;
use super::names::{Id, Names, miss};

/// Every opcode of LLVM 14 to 23, so that one that a build happens to lack is not taken for a typo.
const OPCODES: &str = "add addrspacecast alloca and ashr atomicrmw bitcast br call callbr catchpad catchret \
    catchswitch cleanuppad cleanupret cmpxchg extractelement extractvalue fadd fcmp fdiv fence fmul fneg fpext \
    fptosi fptoui fptrunc freeze frem fsub getelementptr icmp indirectbr insertelement insertvalue inttoptr \
    invoke landingpad load lshr mul or phi ptrtoaddr ptrtoint resume ret sdiv select sext shl shufflevector \
    sitofp srem store sub switch trunc udiv uitofp unreachable urem va_arg xor zext";

pub fn known_opcode(name: &str) -> anyhow::Result<&'static str> {
    let known = OPCODES.split_whitespace().find(|known| *known == name);
    known.ok_or_else(|| miss("opcode", name, OPCODES.split_whitespace().map(str::to_owned)))
}

/// Sparse, since a function has few of the opcodes, and a build has many functions.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ByOpcode(Vec<(Id, Sum)>);

impl ByOpcode {
    fn add(&mut self, opcode: Id, figure: Sum) {
        match self.0.binary_search_by_key(&opcode, |entry| entry.0) {
            Ok(index) => self.0[index].1 += figure,
            Err(index) => self.0.insert(index, (opcode, figure)),
        }
    }

    /// `sign` is 1 to add, and -1 to take away.
    pub(super) fn add_record<T>(&mut self, figures: &Opcodes<T>, sign: Sum, names: &mut Names)
    where
        T: Copy + Default + Into<Sum>,
    {
        for (opcode, figure) in figures.iter() {
            self.add(names.id(opcode.as_bytes()), sign * figure.into());
        }
    }

    pub fn get(&self, opcode: Id) -> Sum {
        self.0.binary_search_by_key(&opcode, |entry| entry.0).map_or(0, |index| self.0[index].1)
    }

    /// The figures that are not 0.
    pub fn iter(&self) -> impl Iterator<Item = (Id, Sum)> {
        self.0.iter().copied().filter(|entry| entry.1 != 0)
    }

    pub fn total(&self) -> Sum {
        self.iter().map(|entry| entry.1).sum()
    }

    /// By name, the largest magnitude first.
    pub fn ranked(&self, names: &Names) -> Vec<(String, Sum)> {
        let mut ranked: Vec<_> = self.iter().map(|(opcode, figure)| (names.get(opcode), figure)).collect();
        ranked.sort_by(|a, b| b.1.abs().cmp(&a.1.abs()).then_with(|| a.0.cmp(&b.0)));
        ranked
    }
}

impl AddAssign<&Self> for ByOpcode {
    fn add_assign(&mut self, other: &Self) {
        for (opcode, figure) in other.iter() {
            self.add(opcode, figure);
        }
    }
}

/// Some instructions, by opcode.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct OpcodeCounts {
    pub counts: ByOpcode,
    pub sizes: ByOpcode,
    pub saved: ByOpcode,
    pub uncosted: ByOpcode,
}

impl OpcodeCounts {
    pub(super) fn add_record(&mut self, histogram: &Histogram, sign: Sum, opcodes: &mut Names) {
        self.counts.add_record(&histogram.opcodes, sign, opcodes);
        self.sizes.add_record(&histogram.sizes, sign, opcodes);
        self.saved.add_record(&histogram.saved, sign, opcodes);
        self.uncosted.add_record(&histogram.uncosted, sign, opcodes);
    }
}
