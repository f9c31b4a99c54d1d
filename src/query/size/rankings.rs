//! The rows of `passtat size`, each list with the largest first.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::causes::{Histories, History};
use super::outputs::{self, Outputs, SizedOutput, SizedSymbol};
use super::overheads::Use;
use crate::model::filter::{Filter, WantedFile};
use crate::model::names::Id;
use crate::model::symbols::{self, Fold};
use crate::model::units;
use crate::query::Sum;

pub const NO_SYMBOL: &str = "(no symbol)";
pub const NO_FILE: &str = "(unknown source)";

#[derive(Default)]
pub struct SymbolRow {
    pub name: String,
    /// This and the next four are of the largest instance.
    pub symbol: String,
    pub section: String,
    pub file: Option<String>,
    pub definition: Option<(String, u64)>,
    pub grower: Option<(String, i64)>,
    pub bytes: Sum,
    pub instances: usize,
    /// More than the instances where several outputs have one, or local symbols share a name.
    pub copies: usize,
    /// Before and after optimization, with each instance once. `None` for data, and where there is no log.
    pub instructions: Option<[Sum; 2]>,
}

pub struct DroppedRow {
    pub name: String,
    pub copies: Sum,
    pub cpu_ns: Sum,
}

#[derive(Clone, Copy)]
pub struct Sizes<'a> {
    pub outputs: &'a Outputs,
    pub histories: &'a Histories,
    pub filter: &'a Filter,
}

impl<'a> Sizes<'a> {
    pub fn is_narrowed(self) -> bool {
        self.filter.function.is_some() || self.filter.file.is_some()
    }

    fn history(self, symbol: &SizedSymbol) -> Option<&'a History> {
        let mut names = std::iter::once(&symbol.symbol).chain(&symbol.aliases);
        names.find_map(|&name| self.histories.of(self.outputs.symbols.bytes(name)))
    }

    /// Its source, or in Rust its crate.
    pub fn file_of(self, symbol: &SizedSymbol) -> Option<String> {
        let (Outputs { texts, symbols: names, .. }, Histories { texts: of_logs, .. }) =
            (self.outputs, self.histories);
        let name = names.get(symbol.symbol);
        // A lone source's data is in no log. What starts with `_` is the C library's, and where objects
        // were noted, what they lack is from one that an earlier build made.
        let is_the_users = (!name.starts_with('_') || name.starts_with("_Z"))
            && Use::of_section(&texts.get(symbol.section), true) != Use::Code;
        let lone_source = || {
            let source = self.histories.only_source().filter(|_| is_the_users)?;
            self.outputs.all.iter().all(|output| output.inputs == 0).then(|| of_logs.get(source))
        };
        let of_the_log =
            self.history(symbol).and_then(|history| history.source).map(|file| of_logs.get(file));
        // An instance of a dependency's generic is compiled by its user, and is still the dependency's code.
        let author = symbols::crate_of(&name);
        let is_a_dependency = |author: &String| {
            !["core", "alloc", "std"].contains(&author.as_str())
                && of_the_log.as_deref().is_some_and(|compiler| units::crate_in(compiler) != author)
                && self.histories.has_crate(author)
        };
        (symbol.file.map(|file| texts.get(file)))
            .or_else(|| author.clone().filter(is_a_dependency))
            .or(of_the_log.clone())
            .or(author)
            .or_else(lone_source)
    }

    /// The symbols of an output that the filter lets through.
    pub fn chosen(self, output: &'a SizedOutput) -> impl Iterator<Item = &'a SizedSymbol> {
        let Filter { function, file, .. } = self.filter;
        output.symbols.iter().filter(move |symbol| {
            let is_in = |wanted: &WantedFile| self.file_of(symbol).is_some_and(|path| wanted.matches(&path));
            function
                .as_ref()
                .is_none_or(|wanted| symbols::is_called(&self.outputs.symbols.get(symbol.symbol), wanted))
                && file
                    .as_ref()
                    .is_none_or(|wanted| outputs::is_called(&output.path, &wanted.text) || is_in(wanted))
        })
    }

    fn all_chosen(self) -> impl Iterator<Item = &'a SizedSymbol> {
        self.outputs.all.iter().flat_map(move |output| self.chosen(output))
    }

    /// Unless `unfolds`, the instances of a template or generic are one row.
    pub fn symbols(self, unfolds: bool) -> Vec<SymbolRow> {
        let mut copies: FxHashMap<Id, Vec<&SizedSymbol>> = FxHashMap::default();
        self.all_chosen().for_each(|symbol| copies.entry(symbol.symbol).or_default().push(symbol));
        let (names, copies): (Vec<String>, Vec<_>) =
            copies.into_iter().map(|(id, copies)| (self.outputs.symbols.get(id), copies)).unzip();
        let lines: Vec<Option<u64>> =
            copies.iter().map(|it| Some(self.history(it[0])?.definition?.1.into())).collect();
        let groups =
            symbols::named(&names, if unfolds { Fold::Nothing } else { Fold::Instances }, |at| lines[at]);
        let row = |(name, group): (Arc<str>, Vec<usize>)| {
            self.row(name.to_string(), group.iter().flat_map(|&at| &copies[at]).copied().collect())
        };
        let mut rows: Vec<SymbolRow> = groups.into_iter().map(row).collect();
        rows.sort_by(|a, b| (b.bytes, &a.name).cmp(&(a.bytes, &b.name)));
        rows
    }

    fn row(self, name: String, mut group: Vec<&SizedSymbol>) -> SymbolRow {
        let (Outputs { texts, symbols: names, .. }, of_logs) = (self.outputs, &self.histories.texts);
        let (bytes, copies) = (group.iter().map(|symbol| Sum::from(symbol.bytes)).sum(), group.len());
        group.sort_by_key(|symbol| (symbol.symbol, u64::MAX - symbol.bytes));
        group.dedup_by_key(|symbol| symbol.symbol);
        let histories = || group.iter().filter_map(|symbol| self.history(symbol));
        let largest = group
            .iter()
            .max_by_key(|symbol| (symbol.bytes, names.bytes(symbol.symbol)))
            .expect("a group has a member");
        let history = self.history(largest);
        // Growth that later passes took back explains nothing.
        let grower = history.and_then(|it| {
            it.grower
                .filter(|&(_, delta)| it.after > it.before && delta >= (it.after - it.before).div_ceil(4))
        });
        SymbolRow {
            name,
            symbol: names.get(largest.symbol),
            section: texts.get(largest.section),
            file: self.file_of(largest),
            definition: history
                .and_then(|it| it.definition)
                .map(|(file, line)| (of_logs.get(file), line.into())),
            grower: grower.map(|(pass, delta)| (of_logs.get(pass), delta.into())),
            bytes,
            instances: group.len(),
            copies,
            instructions: histories()
                .map(|it| [it.before, it.after].map(Sum::from))
                .reduce(|a, b| [a[0] + b[0], a[1] + b[1]]),
        }
    }

    /// With whether each is loaded. Under a filter, only the chosen symbols' bytes.
    pub fn sections(self) -> Vec<(String, Sum, bool)> {
        let mut sums: BTreeMap<String, (Sum, bool)> = BTreeMap::new();
        if self.is_narrowed() {
            for symbol in self.all_chosen() {
                sums.entry(self.outputs.texts.get(symbol.section)).or_insert((0, true)).0 +=
                    Sum::from(symbol.bytes);
            }
        } else {
            for (name, &(bytes, is_loaded)) in self.outputs.all.iter().flat_map(|output| &output.sections) {
                sums.entry(name.clone()).or_insert((0, is_loaded)).0 += bytes;
            }
        }
        let mut rows: Vec<_> =
            sums.into_iter().map(|(name, (bytes, is_loaded))| (name, bytes, is_loaded)).collect();
        rows.sort_by_key(|row| -row.1);
        rows
    }

    /// They add up to `Outputs::bytes`.
    pub fn files(self) -> Vec<(String, Sum)> {
        let mut sums: BTreeMap<String, Sum> = BTreeMap::new();
        for symbol in self.all_chosen() {
            *sums.entry(self.file_of(symbol).unwrap_or_else(|| NO_FILE.to_owned())).or_default() +=
                Sum::from(symbol.bytes);
        }
        let rest = self.outputs.bytes() - sums.values().sum::<Sum>();
        sums.extend((rest > 0 && !self.is_narrowed()).then(|| (NO_SYMBOL.to_owned(), rest)));
        let mut rows = Vec::from_iter(sums);
        rows.sort_by_key(|row| -row.1);
        rows
    }

    /// The functions that were compiled more often than they were kept.
    pub fn dropped(self) -> Vec<DroppedRow> {
        let mut kept: FxHashMap<Id, u32> = FxHashMap::default();
        for symbol in self.outputs.all.iter().flat_map(|output| &output.symbols) {
            symbol
                .aliases
                .iter()
                .chain([&symbol.symbol])
                .for_each(|&name| *kept.entry(name).or_default() += 1);
        }
        // One that is in no output may be in one that was not noted, or was stripped.
        let kept =
            |name: &[u8]| self.outputs.symbols.find(name).and_then(|id| kept.get(&id).copied()).unwrap_or(1);
        let (mut names, mut figures) = (Vec::new(), Vec::new());
        for (id, copies, cpu_ns) in self.histories.dropped(kept) {
            let symbol = self.histories.symbol(id);
            if self.filter.function.as_ref().is_none_or(|wanted| symbols::is_called(&symbol, wanted)) {
                names.push(symbol);
                figures.push((Sum::from(copies), cpu_ns));
            }
        }
        let row = |(name, group): (Arc<str>, Vec<usize>)| DroppedRow {
            name: name.to_string(),
            copies: group.iter().map(|&at| figures[at].0).sum(),
            cpu_ns: group.iter().map(|&at| figures[at].1).sum(),
        };
        let mut rows: Vec<_> =
            symbols::named(&names, Fold::Instances, |_| None).into_iter().map(row).collect();
        rows.sort_by_key(|row| -row.cpu_ns);
        rows
    }
}
