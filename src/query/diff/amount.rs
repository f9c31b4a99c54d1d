//! The code of the build, a file or a function, after optimization.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::model::names::Names;
use crate::query::Sum;
use crate::query::opcodes::code::BeforeAfter;
use crate::query::packed::{Packed, Packer, Unpacker};

/// An amount that is still being added up.
#[derive(Default)]
pub struct Tally<'a> {
    pub before: Sum,
    pub instructions: Sum,
    pub size: Sum,
    pub opcodes: BTreeMap<Cow<'a, str>, Sum>,
}

impl<'a> Tally<'a> {
    pub fn add(&mut self, ends: &BeforeAfter, opcodes: &'a Names) {
        self.before += ends.before.counts.total();
        self.instructions += ends.after.counts.total();
        self.size += ends.after.sizes.total();
        for (opcode, count) in ends.after.counts.iter() {
            *self.opcodes.entry(opcodes.text(opcode)).or_default() += count;
        }
    }

    pub fn done(self) -> Amount {
        let mut packer = Packer::default();
        [self.before, self.instructions, self.size].into_iter().for_each(|figure| packer.figure(figure));
        for (name, count) in self.opcodes {
            packer.bytes(name.as_bytes());
            packer.figure(count);
        }
        Amount(packer.done())
    }
}

/// The fields of a `Tally` in their order, packed, as every function has one on each side.
pub struct Amount(Packed);

impl Amount {
    pub fn of(ends: &BeforeAfter, opcodes: &Names) -> Self {
        let mut tally = Tally::default();
        tally.add(ends, opcodes);
        tally.done()
    }

    fn past(&self, figures: usize) -> Unpacker<'_> {
        let mut rest = self.0.read();
        (0..figures).for_each(|_| _ = rest.figure());
        rest
    }

    pub fn before(&self) -> Sum {
        self.past(0).figure()
    }

    pub fn instructions(&self) -> Sum {
        self.past(1).figure()
    }

    pub fn size(&self) -> Sum {
        self.past(2).figure()
    }

    pub fn opcodes(&self) -> impl Iterator<Item = (&[u8], Sum)> {
        let mut rest = self.past(3);
        std::iter::from_fn(move || (!rest.is_empty()).then(|| (rest.bytes(), rest.figure())))
    }

    pub fn count(&self, opcode: &[u8]) -> Sum {
        self.opcodes().find(|entry| entry.0 == opcode).map_or(0, |entry| entry.1)
    }

    /// Whether they have the same size and opcodes.
    pub fn ends_like(&self, other: &Self) -> bool {
        self.past(2) == other.past(2)
    }
}
