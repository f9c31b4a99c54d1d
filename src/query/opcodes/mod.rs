//! What the IR is made of: the rows of `passtat histogram`, each list with the largest first.

pub mod origins;
pub mod rows;
pub mod types;

use std::borrow::Cow;
use std::sync::Arc;

use passtat::format::At;
use rows::{OpcodeRow, OpcodeRows, Owner};

use super::rankings::groups;
use super::{ranked, rollup};
use crate::model::build::Build;
use crate::model::costs::{Ends, Sum};
use crate::model::names::Id;
use crate::model::opcodes::{ByOpcode, OpcodeCounts};
use crate::model::packed::Packed;
use crate::model::snapshots::{Snapshot, Snapshots};
use crate::model::symbols::{self, Fold};

/// The part of the code that is asked about.
#[derive(Clone, Copy)]
pub struct OpcodeQuery<'a> {
    pub build: &'a Build,
    /// Both ends if `None`.
    pub at: Option<At>,
    pub opcode: Option<&'a str>,
}

/// A function's histograms in one file, with that file's name.
type Copy<'a> = (Arc<str>, &'a Packed<Ends<OpcodeCounts>>);

pub struct FunctionOpcodes {
    pub name: Arc<str>,
    /// The first in the alphabet, of those with a copy.
    pub file: Arc<str>,
    pub copies: usize,
    pub instructions: Ends<Sum>,
    /// At the end that is asked about.
    pub opcodes: Packed<ByOpcode>,
}

pub struct HoistRow {
    pub pass: String,
    pub function: Option<String>,
    pub opcode: String,
    pub count: Sum,
}

impl<'a> OpcodeQuery<'a> {
    pub fn end(self) -> At {
        self.at.unwrap_or(At::After)
    }

    fn is_wanted(self, opcode: Id) -> bool {
        self.opcode.is_none_or(|wanted| self.build.code.opcodes.bytes(opcode) == wanted.as_bytes())
    }

    fn wanted(self, figures: &ByOpcode) -> Vec<(String, Sum)> {
        let mut ranked = figures.ranked(&self.build.code.opcodes);
        ranked.retain(|(name, _)| self.opcode.is_none_or(|wanted| name == wanted));
        ranked
    }

    fn ranked_opcodes(self, ends: &Ends<OpcodeCounts>) -> Vec<Id> {
        let shown = [At::Before, At::After].into_iter().filter(|&end| self.at.is_none_or(|at| at == end));
        let all = shown.flat_map(|end| ends.at(end).counts.iter()).map(|entry| entry.0);
        let mut opcodes = Vec::from_iter(all.filter(|&opcode| self.is_wanted(opcode)));
        opcodes.sort_by_cached_key(|&opcode| {
            let count = |at| ends.at(at).counts.get(opcode);
            (-count(self.end()), -count(At::Before), self.build.code.opcodes.text(opcode), opcode)
        });
        opcodes.dedup();
        opcodes
    }

    fn rows_of(self, mut owners: Vec<Owner<'a>>) -> OpcodeRows<'a> {
        owners.sort_by_cached_key(|owner| {
            let ends = owner.code.get();
            let wanted = ends.at(self.end()).counts.iter().filter(|entry| self.is_wanted(entry.0));
            (-wanted.map(|entry| entry.1).sum::<Sum>(), owner.file.clone(), owner.function.clone())
        });
        let mut rows = Vec::new();
        for (Owner { code, .. }, owner) in owners.iter().zip(0..) {
            rows.extend(
                self.ranked_opcodes(&code.get()).into_iter().map(|opcode| OpcodeRow { owner, opcode }),
            );
        }
        OpcodeRows { rows, owners, end: self.end(), unpacked: Default::default() }
    }

    pub fn opcodes(self) -> OpcodeRows<'a> {
        self.rows_of(vec![Owner {
            file: None,
            function: None,
            code: Cow::Owned(Packed::of(&self.build.code.total)),
        }])
    }

    pub fn opcodes_of_files(self) -> OpcodeRows<'a> {
        let mut owners = Vec::new();
        for (unit, code) in &self.build.code.units {
            let file = Some(self.build.root.shorten(unit.name()).into());
            owners.push(Owner { file, function: None, code: Cow::Owned(Packed::of(&code.total)) });
        }
        self.rows_of(owners)
    }

    pub fn opcodes_of_functions(self) -> OpcodeRows<'a> {
        let mut owners = Vec::new();
        self.each_function(|name, copies| {
            for (file, code) in copies {
                owners.push(Owner {
                    file: Some(file),
                    function: Some(name.clone()),
                    code: Cow::Borrowed(code),
                });
            }
        });
        self.rows_of(owners)
    }

    /// Calls `visit` with each function's name and its copies.
    fn each_function(self, mut visit: impl FnMut(Arc<str>, Vec<Copy<'a>>)) {
        let mut copies: Vec<(Id, Copy)> = Vec::new();
        for (unit, code) in &self.build.code.units {
            let file: Arc<str> = self.build.root.shorten(unit.name()).into();
            copies.extend(code.functions.iter().map(|(&function, code)| (function, (file.clone(), code))));
        }
        copies.sort_unstable_by_key(|copy| copy.0);
        let functions = Vec::from_iter(copies.chunk_by(|a, b| a.0 == b.0).map(|same| same[0].0));
        for group in groups(self.build, &functions, Fold::Namesakes) {
            let of_function = |&function: &Id| {
                let from = &copies[copies.partition_point(|copy| copy.0 < function)..];
                from.iter().take_while(move |copy| copy.0 == function).map(|copy| copy.1.clone())
            };
            visit(group.name, group.functions.iter().flat_map(of_function).collect());
        }
    }

    /// Every function once, with its copies in all files.
    pub fn functions(self) -> Vec<FunctionOpcodes> {
        let mut rows = Vec::new();
        self.each_function(|name, copies| {
            let (mut instructions, mut opcodes) = (Ends::default(), ByOpcode::default());
            for ends in copies.iter().map(|(_, code)| code.get()) {
                instructions += Ends { before: ends.before.counts.total(), after: ends.after.counts.total() };
                opcodes += &ends.at(self.end()).counts;
            }
            let file = copies.iter().map(|copy| copy.0.clone()).min().expect("a function has a copy");
            rows.push(FunctionOpcodes {
                name,
                file,
                copies: copies.len(),
                instructions,
                opcodes: Packed::of(&opcodes),
            });
        });
        rows.sort_by_key(|row| (-row.instructions.at(self.end()), -row.instructions.before));
        rows
    }

    /// Each pass's changes to each opcode that is asked about.
    fn changes(self) -> impl Iterator<Item = (String, String, Sum)> {
        self.build.passes.iter().flat_map(move |(&(pass, _), total)| {
            let changes = self.wanted(&total.opcodes).into_iter();
            changes.map(move |(opcode, change)| (self.build.pass(pass), opcode, change))
        })
    }

    pub fn changes_by_opcode(self) -> Vec<(String, Sum)> {
        let mut rows = ranked(self.changes().map(|(_, opcode, change)| (opcode, change)), |it| it.abs());
        rows.retain(|row| row.1 != 0);
        rows
    }

    pub fn changes_by_pass(self) -> Vec<(String, Sum)> {
        ranked(self.changes().map(|(pass, _, change)| (pass, change)), |change| change.abs())
    }

    pub fn hoists(self) -> Vec<HoistRow> {
        let mut rows = Vec::new();
        for (&(pass, function), figures) in &self.build.code.hoists {
            let function =
                function.map(|function| symbols::demangled(&self.build.functions.symbol(function)));
            for (opcode, count) in self.wanted(figures) {
                rows.push(HoistRow {
                    pass: self.build.pass(pass),
                    function: function.clone(),
                    opcode,
                    count,
                });
            }
        }
        rows.sort_by_cached_key(|row| {
            (-row.count, row.pass.clone(), row.function.clone(), row.opcode.clone())
        });
        rows
    }
}

pub struct HoistingPass<'a> {
    pub name: &'a str,
    pub count: Sum,
    pub opcodes: Vec<(String, Sum)>,
}

pub fn hoists_by_pass(rows: &[HoistRow]) -> Vec<HoistingPass<'_>> {
    let with_opcodes = |(pass, count)| {
        let own = rows.iter().filter(|row| row.pass == pass).map(|row| (row.opcode.clone(), row.count));
        HoistingPass { name: pass, count, opcodes: ranked(own, |&count| count) }
    };
    ranked(rows.iter().map(|row| (&*row.pass, row.count)), |&count| count)
        .into_iter()
        .map(with_opcodes)
        .collect()
}

/// One opcode in one snapshot.
pub struct SnapshotRow<'a> {
    pub snapshot: &'a Snapshot,
    pub opcode: String,
    pub count: Sum,
    /// Since the compile's snapshot before.
    pub delta: Option<Sum>,
    pub size: Sum,
}

/// Within a snapshot the largest come first. An opcode that has just gone still has a row.
pub fn snapshot_rows<'a>(snapshots: &'a Snapshots, opcode: Option<&str>) -> Vec<SnapshotRow<'a>> {
    let mut rows = Vec::new();
    for (index, snapshot) in snapshots.all.iter().enumerate() {
        let before = snapshots.all[..index].last().filter(|before| before.series == snapshot.series);
        let gone = before.iter().flat_map(|before| before.code.counts.iter()).map(|(id, _)| (id, 0));
        let counts = rollup(snapshot.code.counts.iter().chain(gone));
        let named = counts.into_iter().map(|(id, count)| ((snapshots.opcodes.get(id), id), count));
        for ((name, id), count) in ranked(named, |&count| count) {
            if opcode.is_none_or(|wanted| wanted == name) {
                let delta = before.map(|before| count - before.code.counts.get(id));
                rows.push(SnapshotRow {
                    snapshot,
                    opcode: name,
                    count,
                    delta,
                    size: snapshot.code.sizes.get(id),
                });
            }
        }
    }
    rows
}
