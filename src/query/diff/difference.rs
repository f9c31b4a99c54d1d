//! What changed between two recordings. Everything comes in pairs: old, then new.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use passtat::format::{Stage, Text};

use super::amount::{Amount, Tally};
use super::matching::{self, FilePair};
use crate::model::filter::Filter;
use crate::model::names::{Id, row};
use crate::model::passes::adds_only_scaffolding;
use crate::model::recording::ModuleLog;
use crate::model::symbols;
use crate::query::Sum;
use crate::query::opcodes::code::{Code, Detail};
use crate::query::time::Time;
use crate::query::time::totals::{Depth, Place, Times};

/// Stands among the passes for the IR that came in.
pub const FRONT_END: &str = "(front end)";

/// What one recording adds up to, after optimization.
pub struct SideTotals {
    pub instructions: Sum,
    pub size: Sum,
    pub time: Time,
}

/// One recording.
pub struct Side {
    pub code: Code,
    pub times: Times,
    /// By file: a symbol, a pass that grew it, and how much.
    growth: Vec<Vec<(Id, Id, i64)>>,
}

impl Side {
    pub fn new(filter: &Filter) -> Self {
        Self {
            code: Code::new(filter, Detail { functions: true, origins: None }),
            times: Times::down_to(Depth::Files, filter),
            growth: Vec::new(),
        }
    }

    pub fn totals(&self) -> SideTotals {
        let after = &self.code.total.after;
        SideTotals {
            instructions: after.counts.total(),
            size: after.sizes.total(),
            time: self.times.total.time(),
        }
    }

    pub fn add(&mut self, entry: &ModuleLog) {
        self.code.add(entry);
        self.times.add(entry);
        let chosen = &mut self.code.chosen;
        let Some(file) = chosen.files.choose(entry.file.as_bytes()) else { return };
        for hotspot in entry
            .log
            .hotspots
            .iter()
            .filter(|hotspot| hotspot.stage == Stage::Optimizer && hotspot.delta > Some(0))
            .filter(|hotspot| !adds_only_scaffolding(hotspot.name.as_bytes()))
        {
            if let Some(symbol) = chosen.symbol(&hotspot.function) {
                let pass = chosen.passes.names.id(hotspot.name.as_bytes());
                row(&mut self.growth, file).push((symbol, pass, hotspot.delta.unwrap_or(0)));
            }
        }
    }
}

/// The build, a file or a function.
#[derive(Default)]
pub struct Item<'a> {
    pub file: Arc<str>,
    symbol: Option<&'a [u8]>,
    /// `None` where it doesn't exist.
    pub amounts: [Option<Amount>; 2],
    /// The pass, or the front end, that did most towards its growth.
    pub grower: Option<Arc<str>>,
}

/// Rust's symbols hold hashes, which differ between checkouts and versions, and their names don't.
fn name_of(symbol: &[u8]) -> String {
    symbols::demangled(&Text::from(symbol).to_string())
}

impl Item<'_> {
    /// Made when it is asked for, since few are shown.
    pub fn function(&self) -> Option<String> {
        self.symbol.map(name_of)
    }

    pub fn figures(&self, measure: impl Fn(&Amount) -> Sum) -> [Sum; 2] {
        self.amounts.each_ref().map(|amount| amount.as_ref().map_or(0, &measure))
    }

    /// Whether the old side has it, and the new.
    pub fn exists(&self) -> [bool; 2] {
        self.amounts.each_ref().map(Option::is_some)
    }

    pub fn delta(&self) -> Sum {
        change(self.figures(Amount::instructions))
    }

    pub fn differs(&self) -> bool {
        let is_alike = matches!(&self.amounts, [Some(old), Some(new)] if old.ends_like(new));
        // Code that is optimized away on one side and absent from the other is no change.
        !is_alike && self.figures(Amount::instructions) != [0, 0]
    }

    /// `growth` has how much more each pass grew it than before.
    fn main_grower(&self, growth: &BTreeMap<String, Sum>) -> Option<Arc<str>> {
        let passes = growth.iter().map(|(name, more)| (*more, name.as_str()));
        let (more, name) = passes.chain([(change(self.figures(Amount::before)), FRONT_END)]).max()?;
        (self.delta() > 0 && 4 * more >= self.delta()).then(|| name.into())
    }
}

pub fn change([old, new]: [Sum; 2]) -> Sum {
    new - old
}

#[derive(Default)]
pub struct PassChange {
    /// What it added to the IR.
    pub deltas: [Sum; 2],
    pub times: [Time; 2],
    /// The most of that which can have lasted.
    lasting: [Sum; 2],
}

/// Each list has the largest change first.
pub struct Difference<'a> {
    pub total: Item<'a>,
    pub files: Vec<Item<'a>>,
    pub functions: Vec<Item<'a>>,
    /// Those whose count changed.
    pub opcodes: Vec<(String, [Sum; 2])>,
    /// Those that added or removed more than before. With the front end's, their changes add up
    /// to the total's.
    pub passes: Vec<(String, PassChange)>,
}

impl<'a> Difference<'a> {
    pub fn of(sides: &'a [Side; 2]) -> Self {
        let paths = sides.each_ref().map(|side| side.code.chosen.files.names.all());
        let pairs = matching::pairs([&paths[0], &paths[1]]);

        let mut total = Item::default();
        let mut files: Vec<Item> = matching::names(&pairs, &paths)
            .into_iter()
            .map(|file| Item { file: file.into(), ..Item::default() })
            .collect();
        let mut functions = functions(sides, &pairs, &files);
        let mut passes: BTreeMap<String, PassChange> = BTreeMap::new();
        for (side, Side { code, times, .. }) in sides.iter().enumerate() {
            let pair_of = matching::places(&pairs, side);
            total.amounts[side] = Some(Amount::of(&code.total, &code.opcodes));
            for (file, ends) in &code.files {
                files[pair_of[file]].amounts[side] = Some(Amount::of(ends, &code.opcodes));
            }
            // A log doesn't have every pass's change to one function.
            if !code.chosen.symbols.is_narrowed() {
                passes.entry(FRONT_END.to_owned()).or_default().deltas[side] =
                    code.total.before.counts.total();
                for (&(name, _), pass) in
                    times.passes.iter().filter(|((_, place), _)| *place == Place::Optimizer)
                {
                    let row = passes.entry(times.chosen.passes.names.get(name)).or_default();
                    (row.deltas[side], row.times[side]) = (pass.work.delta, pass.work.time);
                    row.lasting[side] = pass.lasting;
                }
            }
        }
        files.retain(|file| file.amounts.iter().any(Option::is_some));
        for items in [&mut files, &mut functions] {
            items.sort_by_cached_key(|item| -item.delta().abs());
        }
        let mut passes: Vec<_> = passes.into_iter().filter(|(_, pass)| change(pass.deltas) != 0).collect();
        passes.sort_by_key(|(_, pass)| -change(pass.deltas).abs());
        Self { opcodes: changed_opcodes(&total), total, files, functions, passes }
    }

    pub fn is_empty(&self) -> bool {
        self.opcodes.is_empty()
            && self.passes.is_empty()
            && !self.functions.iter().chain(&self.files).any(Item::differs)
    }

    /// The pass that did most in the direction of the total's change.
    pub fn main_pass(&self) -> Option<&(String, PassChange)> {
        let direction = self.total.delta().signum();
        let fall = |pass: &PassChange| (-direction * change(pass.deltas.map(|delta| delta.max(0)))).max(0);
        let lost_supply: Sum = self.passes.iter().map(|(_, pass)| fall(pass)).sum();
        let credit = |(name, pass): &&(String, PassChange)| {
            let added = direction * change(if name == FRONT_END { pass.deltas } else { pass.lasting });
            // A pass gets no credit for having had less, or more, to remove.
            let removed = direction * change(pass.deltas.map(|delta| delta.min(0)));
            added + (removed - lost_supply).max(0)
        };
        let along = self.passes.iter().filter(|(_, pass)| change(pass.deltas).signum() == direction);
        along.rev().max_by_key(credit).filter(|pass| credit(pass) > 0)
    }

    /// How many files, and how many functions, have code on this side and are not on the other.
    pub fn only_on(&self, side: usize) -> [usize; 2] {
        let is_alone = |item: &&Item| item.differs() && !item.exists()[1 - side];
        [&self.files, &self.functions].map(|items| items.iter().filter(is_alone).count())
    }
}

/// By file and name. `files` has one for each pair. Only one file's names are held at a time.
fn functions<'a>(sides: &'a [Side; 2], pairs: &[FilePair], files: &[Item]) -> Vec<Item<'a>> {
    #[derive(Default)]
    struct Function<'a> {
        symbol: Option<&'a [u8]>,
        tallies: [Option<Tally<'a>>; 2],
        growth: BTreeMap<String, Sum>,
    }

    let symbols_by_file = sides.each_ref().map(|side| {
        let mut symbols: Vec<Vec<Id>> = Vec::new();
        side.code.functions.keys().for_each(|&(file, symbol)| row(&mut symbols, file).push(symbol));
        symbols
    });
    let mut items = Vec::new();
    for (pair, Item { file: file_name, .. }) in pairs.iter().zip(files) {
        let mut functions: BTreeMap<String, Function> = BTreeMap::new();
        for (side, Side { code, growth, .. }) in sides.iter().enumerate() {
            let Some(file) = pair[side] else { continue };
            let mut growth = growth.get(file).cloned().unwrap_or_default();
            growth.sort_unstable();
            for &id in symbols_by_file[side].get(file).into_iter().flatten() {
                let symbol = code.chosen.symbols.names.bytes(id);
                let function = functions.entry(name_of(symbol)).or_default();
                function.symbol = Some(symbol);
                let ends = code.functions[&(file as Id, id)].unpacked();
                function.tallies[side].get_or_insert_default().add(&ends, &code.opcodes);
                let first = growth.partition_point(|entry| entry.0 < id);
                for &(_, pass, delta) in growth[first..].iter().take_while(|entry| entry.0 == id) {
                    *function.growth.entry(code.chosen.passes.names.get(pass)).or_default() +=
                        Sum::from(delta) * if side == 0 { -1 } else { 1 };
                }
            }
        }
        items.extend(functions.into_values().map(|Function { symbol, tallies, growth }| {
            let amounts = tallies.map(|tally| tally.map(Tally::done));
            let item = Item { file: file_name.clone(), symbol, amounts, grower: None };
            Item { grower: item.main_grower(&growth), ..item }
        }));
    }
    items
}

fn changed_opcodes(total: &Item) -> Vec<(String, [Sum; 2])> {
    let names: BTreeSet<&[u8]> =
        total.amounts.iter().flatten().flat_map(Amount::opcodes).map(|entry| entry.0).collect();
    let row = |name: &[u8]| (Text::from(name).to_string(), total.figures(|amount| amount.count(name)));
    let mut opcodes: Vec<_> = names.into_iter().map(row).filter(|row| change(row.1) != 0).collect();
    opcodes.sort_by_key(|row| -change(row.1).abs());
    opcodes
}
