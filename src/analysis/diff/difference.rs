//! What changed between two recordings. Everything comes in pairs: old, then new.

use std::collections::{BTreeMap, BTreeSet};

use passtat::format::Stage;
use rustc_hash::FxHashMap;

use super::matching;
use crate::analysis::Sum;
use crate::analysis::opcodes::code::{BeforeAfter, Code, Detail};
use crate::analysis::time::Time;
use crate::analysis::time::totals::{Place, Times};
use crate::logs::filter::Filter;
use crate::logs::names::Id;
use crate::logs::passes::adds_only_scaffolding;
use crate::logs::recording::ModuleLog;
use crate::logs::symbols;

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
    /// By file and symbol, the passes that grew a function.
    growth: FxHashMap<(Id, Id), Vec<(Id, Sum)>>,
}

impl Side {
    pub fn new(filter: &Filter) -> Self {
        Self {
            code: Code::new(filter, Detail { functions: true, origins: None }),
            times: Times::new(filter, false),
            growth: FxHashMap::default(),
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
                self.growth
                    .entry((file, symbol))
                    .or_default()
                    .push((pass, hotspot.delta.unwrap_or(0).into()));
            }
        }
    }
}

/// The code of the build, a file or a function, after optimization.
#[derive(Clone, Default)]
pub struct Amount {
    pub before: Sum,
    pub instructions: Sum,
    pub size: Sum,
    pub opcodes: BTreeMap<String, Sum>,
}

impl Amount {
    fn add(&mut self, ends: &BeforeAfter, code: &Code) {
        self.before += ends.before.counts.total();
        self.instructions += ends.after.counts.total();
        self.size += ends.after.sizes.total();
        ends.after
            .counts
            .iter()
            .for_each(|(opcode, count)| *self.opcodes.entry(code.opcodes.get(opcode)).or_default() += count);
    }
}

#[derive(Default)]
pub struct Item {
    pub file: String,
    pub function: Option<String>,
    /// `None` where it doesn't exist.
    pub amounts: [Option<Amount>; 2],
    /// How much more each pass grew it than before.
    growth: BTreeMap<String, Sum>,
}

impl Item {
    pub fn figures(&self, measure: impl Fn(&Amount) -> Sum) -> [Sum; 2] {
        self.amounts.each_ref().map(|amount| amount.as_ref().map_or(0, &measure))
    }

    /// Whether the old side has it, and the new.
    pub fn exists(&self) -> [bool; 2] {
        self.amounts.each_ref().map(Option::is_some)
    }

    pub fn delta(&self) -> Sum {
        change(self.figures(|amount| amount.instructions))
    }

    pub fn differs(&self) -> bool {
        let [old, new] = self
            .amounts
            .each_ref()
            .map(|amount| amount.as_ref().map(|amount| (&amount.opcodes, amount.size)));
        // Code that is optimized away on one side and absent from the other is no change.
        old != new && self.figures(|amount| amount.instructions) != [0, 0]
    }

    /// The pass, or the front end, that did most towards its growth.
    pub fn grower(&self) -> Option<&str> {
        let passes = self.growth.iter().map(|(name, more)| (*more, name.as_str()));
        let (more, name) = passes.chain([(change(self.figures(|amount| amount.before)), FRONT_END)]).max()?;
        (self.delta() > 0 && 4 * more >= self.delta()).then_some(name)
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
pub struct Difference {
    pub total: Item,
    pub files: Vec<Item>,
    pub functions: Vec<Item>,
    /// Those whose count changed.
    pub opcodes: Vec<(String, [Sum; 2])>,
    /// Those that added or removed more than before. With the front end's, their changes add up
    /// to the total's.
    pub passes: Vec<(String, PassChange)>,
}

impl Difference {
    pub fn of(sides: &[Side; 2]) -> Self {
        let paths = sides.each_ref().map(|side| side.code.chosen.files.names.all());
        let pairs = matching::pairs([&paths[0], &paths[1]]);

        let mut total = Item::default();
        let mut files: Vec<Item> = matching::names(&pairs, &paths)
            .into_iter()
            .map(|file| Item { file, ..Item::default() })
            .collect();
        let mut functions: BTreeMap<(usize, String), Item> = BTreeMap::new();
        let mut passes: BTreeMap<String, PassChange> = BTreeMap::new();
        for (side, Side { code, times, growth, .. }) in sides.iter().enumerate() {
            let pair_of = matching::places(&pairs, side);
            total.amounts[side].get_or_insert_default().add(&code.total, code);
            code.files.iter().for_each(|(file, ends)| {
                files[pair_of[file]].amounts[side].get_or_insert_default().add(ends, code)
            });
            for (key @ (file, symbol), ends) in &code.functions {
                // Rust's symbols hold hashes, which differ between checkouts and versions.
                let function = symbols::demangled(&code.chosen.symbols.names.get(*symbol));
                let new = || Item {
                    file: files[pair_of[file]].file.clone(),
                    function: Some(function.clone()),
                    ..Item::default()
                };
                let item = functions.entry((pair_of[file], function.clone())).or_insert_with(new);
                item.amounts[side].get_or_insert_default().add(ends, code);
                for &(pass, delta) in growth.get(key).into_iter().flatten() {
                    *item.growth.entry(code.chosen.passes.names.get(pass)).or_default() +=
                        if side == 0 { -delta } else { delta };
                }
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
        let mut functions: Vec<Item> = functions.into_values().collect();
        files.retain(|file| file.amounts.iter().any(Option::is_some));
        for items in [&mut files, &mut functions] {
            items.sort_by_key(|item| -item.delta().abs());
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

fn changed_opcodes(total: &Item) -> Vec<(String, [Sum; 2])> {
    let names: BTreeSet<&String> =
        total.amounts.iter().flatten().flat_map(|amount| amount.opcodes.keys()).collect();
    let counts = |name: &String| total.figures(|amount| amount.opcodes.get(name).copied().unwrap_or(0));
    let mut opcodes: Vec<_> =
        names.into_iter().map(|name| (name.clone(), counts(name))).filter(|row| change(row.1) != 0).collect();
    opcodes.sort_by_key(|row| -change(row.1).abs());
    opcodes
}
