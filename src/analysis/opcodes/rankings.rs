//! The rows of `passtat histogram`, each list with the largest first.

use passtat::format::At;
use passtat::format::paths::Libraries;
use rustc_hash::{FxHashMap, FxHashSet};

use super::by_opcode::ByOpcode;
use super::code::{BeforeAfter, Code, OpcodeCounts, OriginTotal, Source};
use super::sites::SiteRow;
use crate::analysis::{Sum, share};
use crate::logs::names::Id;
use crate::logs::symbols::{self, Fold};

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

pub struct FunctionOpcodes {
    pub name: String,
    /// The first in the alphabet, of those with a copy.
    pub file: String,
    pub copies: usize,
    pub before: Sum,
    pub after: Sum,
    /// At the end that is asked about.
    pub opcodes: ByOpcode,
}

/// How much of the inlined code is that of libraries.
pub struct InlinedLibraries {
    pub instructions: Sum,
    /// Of all that was inlined.
    pub share: Option<f64>,
    /// Those that no line of the user's pulled in.
    pub without_site: Sum,
}

pub struct OriginRow {
    pub opcode: String,
    pub source: Source,
    pub count: Sum,
    /// Of all instructions with the opcode.
    pub share: Option<f64>,
}

pub struct InlinedRow<'a> {
    pub source: Source,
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

    fn function_names(self) -> FxHashMap<Id, String> {
        let ids: Vec<Id> =
            Vec::from_iter(self.code.functions.keys().map(|key| key.1).collect::<FxHashSet<_>>());
        let texts: Vec<String> = ids.iter().map(|&id| self.code.chosen.symbols.names.get(id)).collect();
        let rows = symbols::named(&texts, Fold::Namesakes, |at| self.code.lines.get(&ids[at]).copied());
        rows.iter().flat_map(|(name, places)| places.iter().map(|&at| (ids[at], name.clone()))).collect()
    }

    /// The opcodes of every file, or of every function.
    pub fn opcodes_of_each(self, function: bool) -> Vec<OpcodeRow<'a>> {
        let Code { chosen, files, functions, .. } = self.code;
        let root = chosen.root();
        let file = |id: Id| Some(root.shorten(&chosen.files.names.get(id)));
        let mut parts: Vec<_> = if function {
            let names = self.function_names();
            let name = |id: Id| Some(names[&id].clone());
            functions.iter().map(|(&(path, symbol), ends)| (file(path), name(symbol), ends)).collect()
        } else {
            files.iter().map(|(&path, ends)| (file(path), None, ends)).collect()
        };
        parts.sort_by_cached_key(|(file, function, ends)| {
            (-total(&self.wanted(&ends.at(self.end()).counts)), file.clone(), function.clone())
        });
        parts.into_iter().flat_map(|(file, function, ends)| self.rows_of(ends, file, function)).collect()
    }

    /// Every function once, with its copies in all files.
    pub fn functions(self) -> Vec<FunctionOpcodes> {
        let (chosen, root) = (&self.code.chosen, self.code.chosen.root());
        let mut by_name: FxHashMap<String, Vec<(Id, &BeforeAfter)>> = FxHashMap::default();
        let names = self.function_names();
        for (&(file, symbol), ends) in &self.code.functions {
            by_name.entry(names[&symbol].clone()).or_default().push((file, ends));
        }
        let row = |(name, copies): (String, Vec<(Id, &BeforeAfter)>)| {
            let count = |at| copies.iter().map(|(_, ends)| ends.at(at).counts.total()).sum();
            let mut opcodes = ByOpcode::default();
            copies.iter().for_each(|(_, ends)| opcodes.merge(&ends.at(self.end()).counts));
            let file = copies.iter().map(|(file, _)| chosen.files.names.get(*file)).min().unwrap_or_default();
            FunctionOpcodes {
                name,
                file: root.shorten(&file),
                copies: copies.len(),
                before: count(At::Before),
                after: count(At::After),
                opcodes,
            }
        };
        let mut rows: Vec<_> = by_name.into_iter().map(row).collect();
        rows.sort_by_cached_key(|row| (-row.opcodes.total(), -row.before, row.name.clone()));
        rows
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
    pub fn origins(self, most: usize) -> Vec<OriginRow> {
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
                source: self.code.named(source),
                count,
                share: share(count, whole),
            };
            rows.extend(sources.into_iter().take(most).map(row));
        }
        rows
    }

    /// All IR, with a location or not.
    fn of_all_origins(self) -> Sum {
        self.code.origins.values().map(|total| total.opcodes.total()).sum()
    }

    pub fn sites(self) -> Vec<SiteRow> {
        self.code.sites.ranked(self.of_all_origins())
    }

    pub fn inlined_libraries(self) -> InlinedLibraries {
        let (Code { origins, sites, .. }, libraries) = (self.code, Libraries::default());
        let is_of_library =
            |source: &Source| source.as_ref().is_some_and(|(_, path, _)| libraries.have(path));
        let by_path: Sum =
            origins.iter().filter(|(source, _)| is_of_library(source)).map(|(_, total)| total.inlined).sum();
        // Sites also know of the directories that a command gave with -isystem.
        let instructions = by_path.max(sites.total());
        let share = share(instructions, origins.values().map(|total| total.inlined).sum());
        InlinedLibraries { instructions, share, without_site: instructions - sites.total() }
    }

    pub fn inlined(self) -> Vec<InlinedRow<'a>> {
        let (origins, whole) = (&self.code.origins, self.of_all_origins());
        let mut rows: Vec<_> = (origins.iter().filter(|(_, total)| total.inlined > 0))
            .map(|(source, total)| InlinedRow {
                source: self.code.named(source),
                total,
                share: share(total.inlined, whole),
            })
            .collect();
        rows.sort_by(|a, b| (b.total.inlined, &a.source).cmp(&(a.total.inlined, &b.source)));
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
