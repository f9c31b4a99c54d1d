//! A figure for each opcode.

use passtat::format::Opcodes;

use crate::model::names::{Id, Names};
use crate::query::Sum;
use crate::query::packed::{Packer, Unpacker};

/// Sparse, since a function has few of the opcodes, and a build has many functions.
#[derive(Clone, Default)]
pub struct ByOpcode(Vec<(Id, Sum)>);

impl ByOpcode {
    pub fn add(&mut self, opcode: Id, figure: Sum) {
        match self.0.binary_search_by_key(&opcode, |entry| entry.0) {
            Ok(index) => self.0[index].1 += figure,
            Err(index) => self.0.insert(index, (opcode, figure)),
        }
    }

    /// `sign` is 1 to add, and -1 to take away.
    pub fn add_record<T: Copy + Default + Into<Sum>>(
        &mut self,
        figures: &Opcodes<T>,
        sign: Sum,
        names: &mut Names,
    ) {
        for (opcode, figure) in figures.iter() {
            self.add(names.id(opcode.as_bytes()), sign * figure.into());
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(opcode, figure)| self.add(opcode, figure));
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

    pub fn pack(&self, packer: &mut Packer) {
        packer.figure(self.0.len() as Sum);
        for &(opcode, figure) in &self.0 {
            packer.figure(opcode.into());
            packer.figure(figure);
        }
    }

    pub fn unpack(packed: &mut Unpacker) -> Self {
        Self((0..packed.figure() as usize).map(|_| (packed.figure() as Id, packed.figure())).collect())
    }

    /// By name, the largest magnitude first.
    pub fn ranked(&self, names: &Names) -> Vec<(String, Sum)> {
        let mut ranked: Vec<_> = self.iter().map(|(opcode, figure)| (names.get(opcode), figure)).collect();
        ranked.sort_by(|a, b| b.1.abs().cmp(&a.1.abs()).then_with(|| a.0.cmp(&b.0)));
        ranked
    }
}
