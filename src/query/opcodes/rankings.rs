//! The rows of `passtat histogram`, each list with the largest first.

use std::borrow::Cow;
use std::sync::Arc;

use passtat::format::At;
use passtat::format::paths::Libraries;
use rustc_hash::FxHashMap;

use super::by_opcode::ByOpcode;
use super::code::{BeforeAfter, Code, OriginTotal, PackedEnds, Source};
use super::rows::{OpcodeRow, OpcodeRows, Part};
use super::sites::SiteRow;
use crate::model::names::Id;
use crate::model::symbols::{self, Fold};
use crate::query::packed::{Packed, Packer};
use crate::query::{Sum, share};

/// The part of the code that is asked about.
#[derive(Clone, Copy)]
pub struct OpcodeQuery<'a> {
    pub code: &'a Code,
    /// Both ends if `None`.
    pub at: Option<At>,
    pub opcode: Option<&'a str>,
}

pub struct FunctionOpcodes {
    pub name: Arc<str>,
    /// The first in the alphabet, of those with a copy.
    pub file: Arc<str>,
    pub copies: usize,
    pub before: Sum,
    pub after: Sum,
    opcodes: Packed,
}

impl FunctionOpcodes {
    pub fn count(&self, at: At) -> Sum {
        if at == At::Before { self.before } else { self.after }
    }

    /// At the end that is asked about.
    pub fn opcodes(&self) -> ByOpcode {
        ByOpcode::unpack(&mut self.opcodes.read())
    }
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
        self.opcode.is_none_or(|wanted| self.code.opcodes.bytes(opcode) == wanted.as_bytes())
    }

    fn wanted(self, figures: &ByOpcode) -> Vec<(String, Sum)> {
        let mut ranked = figures.ranked(&self.code.opcodes);
        ranked.retain(|(name, _)| self.opcode.is_none_or(|wanted| name == wanted));
        ranked
    }

    fn ranked_opcodes(self, ends: &BeforeAfter) -> Vec<Id> {
        let sides = [At::Before, At::After].into_iter().filter(|&side| self.at.is_none_or(|at| at == side));
        let all = sides.flat_map(|side| ends.at(side).counts.iter()).map(|entry| entry.0);
        let mut opcodes = Vec::from_iter(all.filter(|&opcode| self.is_wanted(opcode)));
        opcodes.sort_by_cached_key(|&opcode| {
            let count = |at| ends.at(at).counts.get(opcode);
            (-count(self.end()), -count(At::Before), self.code.opcodes.text(opcode), opcode)
        });
        opcodes.dedup();
        opcodes
    }

    fn rows_of(self, parts: Vec<Part<'a>>) -> OpcodeRows<'a> {
        let rows = parts.iter().zip(0..).flat_map(|(Part { ends, .. }, part)| {
            self.ranked_opcodes(&ends.unpacked()).into_iter().map(move |opcode| OpcodeRow { part, opcode })
        });
        OpcodeRows::new(rows.collect(), parts, self.end())
    }

    pub fn opcodes(self) -> OpcodeRows<'a> {
        self.rows_of(vec![Part { file: None, function: None, ends: Cow::Owned(self.code.total.packed()) }])
    }

    /// By id.
    fn file_names(self) -> Vec<Arc<str>> {
        let (chosen, root) = (&self.code.chosen, self.code.chosen.root());
        chosen.files.names.all().iter().map(|path| root.shorten(path).into()).collect()
    }

    /// Each function's name, and its copies with their files.
    fn copies(self) -> impl Iterator<Item = (Arc<str>, Vec<(Id, &'a PackedEnds)>)> {
        let Code { chosen, functions, lines, .. } = self.code;
        let mut keys = Vec::from_iter(functions.keys().map(|&(file, symbol)| (symbol, file)));
        keys.sort_unstable();
        let ids = Vec::from_iter(keys.chunk_by(|a, b| a.0 == b.0).map(|copies| copies[0].0));
        let texts = Vec::from_iter(ids.iter().map(|&id| chosen.symbols.names.text(id)));
        let rows =
            symbols::named(&texts, Fold::Namesakes, |at| Some((*lines.get(ids[at] as usize)?)?.get().into()));
        rows.into_iter().map(move |(name, places)| {
            let of_symbol = |symbol: Id| {
                keys[keys.partition_point(|key| key.0 < symbol)..]
                    .iter()
                    .take_while(move |key| key.0 == symbol)
            };
            let copies = places.iter().flat_map(|&at| of_symbol(ids[at]));
            (name, copies.map(|&(symbol, file)| (file, &functions[&(file, symbol)])).collect())
        })
    }

    /// The opcodes of every file, or of every function.
    pub fn opcodes_of_each(self, function: bool) -> OpcodeRows<'a> {
        let files = self.file_names();
        let part =
            |file: Id, function, ends| Part { file: Some(files[file as usize].clone()), function, ends };
        let mut parts = Vec::new();
        if function {
            for (name, copies) in self.copies() {
                parts.extend(
                    copies
                        .into_iter()
                        .map(|(file, ends)| part(file, Some(name.clone()), Cow::Borrowed(ends))),
                );
            }
        } else {
            parts.extend(
                self.code.files.iter().map(|(&file, ends)| part(file, None, Cow::Owned(ends.packed()))),
            );
        }
        parts.sort_by_cached_key(|part| {
            let ends = part.ends.unpacked();
            let wanted = ends.at(self.end()).counts.iter().filter(|entry| self.is_wanted(entry.0));
            (-wanted.map(|entry| entry.1).sum::<Sum>(), part.file.clone(), part.function.clone())
        });
        self.rows_of(parts)
    }

    /// Every function once, with its copies in all files.
    pub fn functions(self) -> Vec<FunctionOpcodes> {
        let (paths, files) = (self.code.chosen.files.names.all(), self.file_names());
        let row = |(name, copies): (Arc<str>, Vec<(Id, &PackedEnds)>)| {
            let (mut before, mut after, mut opcodes) = (0, 0, ByOpcode::default());
            for ends in copies.iter().map(|(_, ends)| ends.unpacked()) {
                before += ends.before.counts.total();
                after += ends.after.counts.total();
                opcodes.merge(&ends.at(self.end()).counts);
            }
            let first = copies.iter().map(|&(file, _)| file as usize).min_by_key(|&file| &paths[file]);
            let (file, mut packer) =
                (files[first.expect("a function has a copy")].clone(), Packer::default());
            opcodes.pack(&mut packer);
            FunctionOpcodes { name, file, copies: copies.len(), before, after, opcodes: packer.done() }
        };
        let mut rows: Vec<_> = self.copies().map(row).collect();
        let order = |row: &FunctionOpcodes| (-row.count(self.end()), -row.before);
        rows.sort_unstable_by(|a, b| order(a).cmp(&order(b)).then_with(|| a.name.cmp(&b.name)));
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
