//! The rows of `passtat histogram`, each list with the largest first.

use passtat::format::At;
use rustc_hash::FxHashMap;

use super::by_opcode::ByOpcode;
use super::code::{BeforeAfter, Code, OpcodeCounts, OriginTotal, Source};
use crate::analysis::{Sum, share};
use crate::logs::names::Id;
use crate::logs::symbols;

/// The part of the code that is asked about.
#[derive(Clone, Copy)]
pub struct OpcodeQuery<'a> {
    pub code: &'a Code,
    /// Both ends if `None`.
    pub at: Option<At>,
    pub opcode: Option<&'a str>,
}

/// One opcode in the build, a file or a function.
pub struct OpcodeRow<'a> {
    pub file: Option<String>,
    pub function: Option<String>,
    pub name: String,
    opcode: Id,
    ends: &'a BeforeAfter,
    /// The end that the figures with no `at` are of.
    end: &'a OpcodeCounts,
}

impl OpcodeRow<'_> {
    pub fn count(&self, at: At) -> Sum {
        self.ends.at(at).counts.get(self.opcode)
    }

    pub fn delta(&self) -> Sum {
        self.count(At::After) - self.count(At::Before)
    }

    pub fn size(&self, at: At) -> Sum {
        self.ends.at(at).sizes.get(self.opcode)
    }

    pub fn share(&self) -> Option<f64> {
        share(self.end.counts.get(self.opcode), self.end.counts.total())
    }

    /// Of the instructions that have a cost.
    pub fn mean_size(&self) -> Option<f64> {
        share(self.end.sizes.get(self.opcode), self.end.counts.get(self.opcode) - self.uncosted())
    }

    pub fn saved(&self) -> Sum {
        self.end.saved.get(self.opcode)
    }

    pub fn saved_share(&self) -> Option<f64> {
        share(self.saved(), self.end.sizes.total())
    }

    pub fn uncosted(&self) -> Sum {
        self.end.uncosted.get(self.opcode)
    }
}

pub struct OriginRow<'a> {
    pub opcode: String,
    pub source: &'a Source,
    pub count: Sum,
    /// Of all instructions with the opcode.
    pub share: Option<f64>,
}

pub struct InlinedRow<'a> {
    pub source: &'a Source,
    pub total: &'a OriginTotal,
    /// Of all IR.
    pub share: Option<f64>,
}

pub struct HoistRow {
    pub pass: String,
    pub function: Option<String>,
    pub opcode: String,
    pub count: Sum,
}

pub struct PassHoists {
    pub pass: String,
    pub count: Sum,
    pub opcodes: Vec<(String, Sum)>,
}

fn total(figures: &[(String, Sum)]) -> Sum {
    figures.iter().map(|entry| entry.1).sum()
}

impl<'a> OpcodeQuery<'a> {
    pub fn end(self) -> At {
        self.at.unwrap_or(At::After)
    }

    fn is_wanted(self, opcode: Id) -> bool {
        self.opcode.is_none_or(|wanted| self.code.opcodes.get(opcode) == wanted)
    }

    fn wanted(self, figures: &ByOpcode) -> Vec<(String, Sum)> {
        let mut ranked = figures.ranked(&self.code.opcodes);
        ranked.retain(|(name, _)| self.opcode.is_none_or(|wanted| name == wanted));
        ranked
    }

    fn rows_of(
        self,
        ends: &'a BeforeAfter,
        file: Option<String>,
        function: Option<String>,
    ) -> Vec<OpcodeRow<'a>> {
        let sides = [At::Before, At::After].into_iter().filter(|&side| self.at.is_none_or(|at| at == side));
        let mut opcodes: Vec<Id> =
            sides.flat_map(|side| ends.at(side).counts.iter()).map(|entry| entry.0).collect();
        opcodes.sort_unstable();
        opcodes.dedup();
        let row = |opcode| OpcodeRow {
            file: file.clone(),
            function: function.clone(),
            name: self.code.opcodes.get(opcode),
            opcode,
            ends,
            end: ends.at(self.end()),
        };
        let mut rows: Vec<_> =
            opcodes.into_iter().filter(|&opcode| self.is_wanted(opcode)).map(row).collect();
        let order = |row: &OpcodeRow| (-row.count(self.end()), -row.count(At::Before));
        rows.sort_by(|a, b| order(a).cmp(&order(b)).then_with(|| a.name.cmp(&b.name)));
        rows
    }

    pub fn opcodes(self) -> Vec<OpcodeRow<'a>> {
        self.rows_of(&self.code.total, None, None)
    }

    /// The opcodes of every file, or of every function.
    pub fn opcodes_of_each(self, function: bool) -> Vec<OpcodeRow<'a>> {
        let Code { chosen, files, functions, .. } = self.code;
        let root = chosen.root();
        let file = |id: Id| Some(root.shorten(&chosen.files.names.get(id)));
        let mut parts: Vec<_> = if function {
            let name = |id: Id| Some(symbols::demangled(&chosen.symbols.names.get(id)));
            functions.iter().map(|(&(path, symbol), ends)| (file(path), name(symbol), ends)).collect()
        } else {
            files.iter().map(|(&path, ends)| (file(path), None, ends)).collect()
        };
        parts.sort_by_cached_key(|(file, function, ends)| {
            (-total(&self.wanted(&ends.at(self.end()).counts)), file.clone(), function.clone())
        });
        parts.into_iter().flat_map(|(file, function, ends)| self.rows_of(ends, file, function)).collect()
    }

    /// The changes of the passes that the filter chose, by opcode.
    pub fn changes_by_opcode(self) -> Vec<(String, Sum)> {
        let mut all = ByOpcode::default();
        self.code.passes.values().for_each(|figures| all.merge(figures));
        self.wanted(&all)
    }

    /// The changes in the chosen opcode, by pass.
    pub fn changes_by_pass(self) -> Vec<(String, Sum)> {
        let named = |(&pass, figures): (&Id, &ByOpcode)| {
            Some((self.code.chosen.passes.names.get(pass), self.wanted(figures).pop()?.1))
        };
        let mut rows: Vec<(String, Sum)> = self.code.passes.iter().filter_map(named).collect();
        rows.sort_by(|a, b| (b.1.abs(), &a.0).cmp(&(a.1.abs(), &b.0)));
        rows
    }

    /// For each opcode, the `most` source functions that it came from most.
    pub fn origins(self, most: usize) -> Vec<OriginRow<'a>> {
        let mut by_opcode: FxHashMap<Id, Vec<(Sum, &Source)>> = FxHashMap::default();
        for (source, total) in &self.code.origins {
            for (opcode, count) in total.opcodes.iter().filter(|entry| self.is_wanted(entry.0)) {
                by_opcode.entry(opcode).or_default().push((count, source));
            }
        }
        let mut opcodes: Vec<(Sum, String, _)> = (by_opcode.into_iter())
            .map(|(id, sources)| {
                (sources.iter().map(|entry| entry.0).sum(), self.code.opcodes.get(id), sources)
            })
            .collect();
        opcodes.sort_by(|a, b| (b.0, &a.1).cmp(&(a.0, &b.1)));
        let mut rows = Vec::new();
        for (whole, opcode, mut sources) in opcodes {
            sources.sort_by_key(|&(count, source)| (-count, source));
            let row = |(count, source)| OriginRow {
                opcode: opcode.clone(),
                source,
                count,
                share: share(count, whole),
            };
            rows.extend(sources.into_iter().take(most).map(row));
        }
        rows
    }

    pub fn inlined(self) -> Vec<InlinedRow<'a>> {
        let origins = &self.code.origins;
        let whole: Sum = origins.values().map(|total| total.opcodes.total()).sum();
        let mut rows: Vec<_> = (origins.iter().filter(|(_, total)| total.inlined > 0))
            .map(|(source, total)| InlinedRow { source, total, share: share(total.inlined, whole) })
            .collect();
        rows.sort_by_key(|row| (-row.total.inlined, row.source));
        rows
    }

    pub fn hoists(self) -> Vec<HoistRow> {
        let chosen = &self.code.chosen;
        let mut rows = Vec::new();
        for (&(pass, symbol), figures) in &self.code.hoists {
            let pass = chosen.passes.names.get(pass);
            let function = symbol.map(|symbol| symbols::demangled(&chosen.symbols.names.get(symbol)));
            let row =
                |(opcode, count)| HoistRow { pass: pass.clone(), function: function.clone(), opcode, count };
            rows.extend(self.wanted(figures).into_iter().map(row));
        }
        rows.sort_by(|a, b| {
            (b.count, &a.pass, &a.function, &a.opcode).cmp(&(a.count, &b.pass, &b.function, &b.opcode))
        });
        rows
    }

    pub fn hoists_by_pass(self) -> Vec<PassHoists> {
        let mut passes: FxHashMap<Id, ByOpcode> = FxHashMap::default();
        self.code
            .hoists
            .iter()
            .for_each(|(&(pass, _), figures)| passes.entry(pass).or_default().merge(figures));
        let row = |(&pass, figures)| {
            let opcodes = self.wanted(figures);
            PassHoists { pass: self.code.chosen.passes.names.get(pass), count: total(&opcodes), opcodes }
        };
        let mut rows: Vec<_> = passes.iter().map(row).filter(|row| !row.opcodes.is_empty()).collect();
        rows.sort_by(|a, b| (b.count, &a.pass).cmp(&(a.count, &b.pass)));
        rows
    }
}
