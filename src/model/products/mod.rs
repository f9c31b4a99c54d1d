//! The sections and symbols of the programs, libraries and objects that a build produced.

pub mod lines;
pub mod uses;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::Path;

use lines::Lines;
use passtat::format::{SizeFile, Symbol, Text};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use uses::Use;

use super::costs::Sum;
use super::detail::Detail;
use super::names::{Id, Names};
use super::packed::Column;
use super::symbols::without_promotion;

pub struct SizedSymbol {
    /// In `Products::symbols`.
    pub symbol: Id,
    pub aliases: Box<[Id]>,
    /// In `Products::texts`.
    pub section: Id,
    pub file: Option<Id>,
    pub is_exported: bool,
    pub bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Mnemonic {
    /// In `Products::texts`.
    pub name: Id,
    pub count: u64,
    pub bytes: u64,
}

pub struct Product {
    pub path: String,
    pub is_linked: bool,
    pub inputs: u64,
    pub file_bytes: u64,
    /// By name: its bytes, and whether it is loaded.
    pub sections: BTreeMap<String, (Sum, bool)>,
    pub symbols: Vec<SizedSymbol>,
    /// The bytes of inline functions and their like that an earlier object has too, and that are not in `symbols`.
    pub repeated: BTreeMap<Use, Sum>,
    pub is_disassembled: bool,
    /// By a place in `symbols`, or with none for the code outside them.
    pub machine: Column<(Option<usize>, Vec<Mnemonic>)>,
}

/// Whether `wanted` names the output at `path`.
pub fn is_called(path: &str, wanted: &str) -> bool {
    Path::new(path).ends_with(wanted.trim_start_matches("./"))
}

impl Product {
    pub fn is_called(&self, wanted: &str) -> bool {
        is_called(&self.path, wanted)
    }

    /// What it takes in memory, and adds to a program.
    pub fn bytes(&self) -> Sum {
        let loaded = self.sections.values().filter(|(_, is_loaded)| *is_loaded);
        loaded.map(|(bytes, _)| bytes).sum::<Sum>() - self.repeated_bytes()
    }

    pub fn repeated_bytes(&self) -> Sum {
        self.repeated.values().sum()
    }
}

#[derive(Default)]
pub struct Products {
    pub all: Vec<Product>,
    pub symbols: Names,
    pub texts: Names,
    pub lines: Lines,
    weak_in_objects: FxHashSet<Id>,
}

impl Products {
    pub(super) fn add(&mut self, file: &SizeFile, detail: Detail) {
        if detail.lines {
            self.lines.add(file);
        }
        let has_machine = detail.machine && !file.mnemonics.is_empty();
        // The bytes of all products depend on the symbols that another object may repeat.
        let is_wanted =
            |line: &Symbol| detail.symbols || has_machine || !file.output.linked && line.weak == Some(true);
        let mut output = Product {
            path: file.output.path.to_string(),
            is_linked: file.output.linked,
            inputs: file.output.inputs,
            file_bytes: file.output.file_bytes,
            sections: BTreeMap::new(),
            symbols: Vec::new(),
            repeated: BTreeMap::new(),
            is_disassembled: file.output.disassembled == Some(true),
            machine: Column::default(),
        };
        for section in &file.sections {
            // lld fills the last page of what is read-only after relocation, and that is no code or data.
            if section.name == ".relro_padding" {
                continue;
            }
            output.sections.entry(section.name.to_string()).or_insert((0, section.loaded)).0 +=
                Sum::from(section.bytes);
        }
        let mut mnemonics = FxHashMap::<Option<u64>, Vec<Mnemonic>>::default();
        for line in file.mnemonics.iter().filter(|_| has_machine) {
            let name = self.texts.id(line.opcode.as_bytes());
            let mnemonic = Mnemonic { name, count: line.count, bytes: line.bytes };
            mnemonics.entry(line.symbol_place).or_default().push(mnemonic);
        }
        if let Some(lines) = mnemonics.remove(&None) {
            output.machine.push(&(None, lines));
        }
        for (place, line) in (0..).zip(&file.symbols).filter(|(_, line)| is_wanted(line)) {
            let mut id = |name: &Text| self.symbols.id(without_promotion(name.as_bytes()));
            let (symbol, aliases) = (id(&line.symbol), line.aliases.iter().map(id).collect());
            if !output.is_linked && line.weak == Some(true) && !self.weak_in_objects.insert(symbol) {
                *output.repeated.entry(Use::of_section(&line.section.to_string(), true)).or_default() +=
                    Sum::from(line.bytes);
                continue;
            }
            if let Some(lines) = mnemonics.remove(&Some(place)) {
                output.machine.push(&(Some(output.symbols.len()), lines));
            }
            output.symbols.push(SizedSymbol {
                symbol,
                aliases,
                section: self.texts.id(line.section.as_bytes()),
                file: line.file.as_ref().map(|file| self.texts.id(file.as_bytes())),
                is_exported: line.exported == Some(true),
                bytes: line.bytes,
            });
        }
        output.symbols.shrink_to_fit();
        self.all.push(output);
    }

    pub(super) fn forget_symbols(&mut self) {
        for product in &mut self.all {
            (product.symbols, product.machine) = Default::default();
        }
        (self.symbols, self.weak_in_objects) = Default::default();
    }

    /// By their names, except that two lone ones are taken to be the same.
    pub fn has_the_outputs_of(&self, other: &Self) -> bool {
        let names = |side: &Self| {
            let name = |it: &Product| {
                Path::new(&it.path).file_name().filter(|_| side.all.len() > 1).map(OsStr::to_owned)
            };
            let mut names = Vec::from_iter(side.all.iter().map(|output| (name(output), output.is_linked)));
            names.sort();
            names
        };
        names(self) == names(other)
    }

    /// Those that are loaded come first, and add up to `bytes`. Then the largest do.
    pub fn by_use(&self) -> Vec<(Use, Sum)> {
        let mut sums: BTreeMap<Use, Sum> = BTreeMap::new();
        for output in &self.all {
            let mut rest = Sum::from(output.file_bytes);
            for (name, &(bytes, is_loaded)) in &output.sections {
                let kind = Use::of_section(name, is_loaded);
                *sums.entry(kind).or_default() += bytes;
                rest -= if kind == Use::Zeros { 0 } else { bytes };
            }
            for (&kind, bytes) in &output.repeated {
                *sums.entry(kind).or_default() -= bytes;
            }
            *sums.entry(Use::Tables).or_default() += rest.max(0);
        }
        let mut rows: Vec<_> = sums.into_iter().filter(|(_, bytes)| *bytes > 0).collect();
        rows.sort_by_key(|&(kind, bytes)| (!kind.is_loaded(), -bytes));
        rows
    }

    /// Those whose machine instructions were not recorded.
    pub fn not_disassembled(&self) -> usize {
        self.all.iter().filter(|product| !product.is_disassembled).count()
    }

    pub fn exported(&self) -> usize {
        self.all.iter().flat_map(|product| &product.symbols).filter(|symbol| symbol.is_exported).count()
    }

    pub fn file_bytes(&self) -> Sum {
        self.all.iter().map(|output| Sum::from(output.file_bytes)).sum()
    }

    /// The figure that budgets and trends follow.
    pub fn bytes(&self) -> Sum {
        self.all.iter().map(Product::bytes).sum()
    }
}
