//! A row for each opcode of the build, of each file or of each function.

use std::borrow::Cow;
use std::cell::{Ref, RefCell};
use std::sync::Arc;

use passtat::format::At;

use crate::model::costs::{Ends, Sum};
use crate::model::names::Id;
use crate::model::opcodes::OpcodeCounts;
use crate::model::packed::Packed;
use crate::query::share;

/// The histograms of the build, a file or a function.
pub struct Owner<'a> {
    pub file: Option<Arc<str>>,
    pub function: Option<Arc<str>>,
    pub code: Cow<'a, Packed<Ends<OpcodeCounts>>>,
}

/// There can be millions, so `OpcodeRows` has their figures.
pub struct OpcodeRow {
    pub(super) owner: u32,
    pub opcode: Id,
}

pub struct OpcodeRows<'a> {
    pub rows: Vec<OpcodeRow>,
    pub(super) owners: Vec<Owner<'a>>,
    /// The end that the figures with no `at` are of.
    pub(super) end: At,
    /// The owner that was last asked about, whose other rows come next.
    pub(super) unpacked: RefCell<(Option<u32>, Ends<OpcodeCounts>)>,
}

impl<'a> OpcodeRows<'a> {
    pub fn owner(&self, row: &OpcodeRow) -> &Owner<'a> {
        &self.owners[row.owner as usize]
    }

    fn at(&self, row: &OpcodeRow, at: At) -> Ref<'_, OpcodeCounts> {
        if self.unpacked.borrow().0 != Some(row.owner) {
            self.unpacked.replace((Some(row.owner), self.owner(row).code.get()));
        }
        Ref::map(self.unpacked.borrow(), |(_, ends)| ends.at(at))
    }

    pub fn count(&self, row: &OpcodeRow, at: At) -> Sum {
        self.at(row, at).counts.get(row.opcode)
    }

    pub fn delta(&self, row: &OpcodeRow) -> Sum {
        self.count(row, At::After) - self.count(row, At::Before)
    }

    pub fn size(&self, row: &OpcodeRow, at: At) -> Sum {
        self.at(row, at).sizes.get(row.opcode)
    }

    pub fn share(&self, row: &OpcodeRow) -> Option<f64> {
        share(self.count(row, self.end), self.at(row, self.end).counts.total())
    }

    /// Of the instructions that have a cost.
    pub fn mean_size(&self, row: &OpcodeRow) -> Option<f64> {
        share(self.size(row, self.end), self.count(row, self.end) - self.uncosted(row))
    }

    pub fn saved(&self, row: &OpcodeRow) -> Sum {
        self.at(row, self.end).saved.get(row.opcode)
    }

    pub fn saved_share(&self, row: &OpcodeRow) -> Option<f64> {
        share(self.saved(row), self.at(row, self.end).sizes.total())
    }

    pub fn uncosted(&self, row: &OpcodeRow) -> Sum {
        self.at(row, self.end).uncosted.get(row.opcode)
    }
}
