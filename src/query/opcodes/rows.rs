//! A row for each opcode of the build, of each file or of each function.

use std::borrow::Cow;
use std::cell::{Ref, RefCell};
use std::sync::Arc;

use passtat::format::At;

use super::code::{BeforeAfter, OpcodeCounts, PackedEnds};
use crate::model::names::Id;
use crate::query::{Sum, share};

/// The build, a file or a function.
pub struct Part<'a> {
    pub file: Option<Arc<str>>,
    pub function: Option<Arc<str>>,
    pub ends: Cow<'a, PackedEnds>,
}

/// There can be millions, so `OpcodeRows` has their figures.
pub struct OpcodeRow {
    pub(super) part: u32,
    pub opcode: Id,
}

pub struct OpcodeRows<'a> {
    pub rows: Vec<OpcodeRow>,
    parts: Vec<Part<'a>>,
    /// The end that the figures with no `at` are of.
    end: At,
    /// The part that was last asked about, whose other rows come next.
    unpacked: RefCell<(Option<u32>, BeforeAfter)>,
}

impl<'a> OpcodeRows<'a> {
    pub(super) fn new(rows: Vec<OpcodeRow>, parts: Vec<Part<'a>>, end: At) -> Self {
        Self { rows, parts, end, unpacked: RefCell::default() }
    }

    pub fn part(&self, row: &OpcodeRow) -> &Part<'a> {
        &self.parts[row.part as usize]
    }

    fn at(&self, row: &OpcodeRow, at: At) -> Ref<'_, OpcodeCounts> {
        if self.unpacked.borrow().0 != Some(row.part) {
            self.unpacked.replace((Some(row.part), self.part(row).ends.unpacked()));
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
