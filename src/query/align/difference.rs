//! What changed in the IR between two builds.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::sides::{OldNew, Pair, Side};
use super::units::UnitPair;
use crate::model::build::Build;
use crate::model::costs::{Ends, PassKind, Sum, Work};
use crate::model::names::{Id, Names};
use crate::model::opcodes::OpcodeCounts;
use crate::model::packed::Packed;
use crate::model::symbols;
use crate::query::histories::{cause_of_growth, histories_of};
use crate::query::metric::Metric;

/// Stands among the passes for the IR that came in.
const FRONT_END: &str = "(front end)";

/// Some code after optimization. Its opcodes go by name, since each build has ids of its own.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Amount {
    size: Sum,
    opcodes: BTreeMap<String, Sum>,
}

/// An item that is still being added up.
#[derive(Default)]
struct Tally {
    symbol: Option<(Names, Id)>,
    amounts: Pair<Amount>,
    /// How much more each pass, or the front end, added than before.
    added: BTreeMap<String, Sum>,
}

impl Tally {
    fn add(&mut self, side: Side, code: &Ends<OpcodeCounts>, build: &Build) {
        let amount = self.amounts[side].get_or_insert_default();
        amount.size += code.after.sizes.total();
        for (opcode, count) in code.after.counts.iter() {
            *amount.opcodes.entry(build.code.opcodes.get(opcode)).or_default() += count;
        }
        self.add_growth(side, FRONT_END.to_owned(), code.before.counts.total());
    }

    fn add_growth(&mut self, side: Side, cause: String, added: Sum) {
        *self.added.entry(cause).or_default() += if side == Side::New { added } else { -added };
    }

    fn done(self, file: Option<Arc<File>>) -> Item {
        let instructions =
            self.amounts.each().map(|amount| amount.iter().flat_map(|it| it.opcodes.values()).sum::<Sum>());
        Item {
            file,
            symbol: self.symbol,
            grower: cause_of_growth(self.added, instructions.change()).map(Box::from),
            // Code that is optimized away on one side and absent from the other is no change.
            differs: self.amounts.old != self.amounts.new && instructions != OldNew::default(),
            instructions: instructions.map(|figure| figure as i64),
            exists: self.amounts.each().map(Option::is_some),
            amounts: Packed::of(&[self.amounts.old, self.amounts.new].map(Option::unwrap_or_default)),
        }
    }
}

#[derive(PartialEq)]
pub struct File {
    pub name: String,
    pub is_a_crate: bool,
}

/// The build, a file or a function.
pub struct Item {
    pub file: Option<Arc<File>>,
    symbol: Option<(Names, Id)>,
    /// The pass, or the front end, that did most towards its growth.
    pub grower: Option<Box<str>>,
    pub differs: bool,
    instructions: OldNew<i64>,
    exists: OldNew<bool>,
    amounts: Packed<[Amount; 2]>,
}

impl Item {
    /// Made when it is asked for, since few are shown.
    pub fn function(&self) -> Option<String> {
        self.symbol.as_ref().map(|(names, id)| symbols::demangled(&names.text(*id)))
    }

    /// For a metric of the IR.
    pub fn figures(&self, metric: Metric) -> OldNew<Sum> {
        let amounts = || {
            let [old, new] = self.amounts.get();
            OldNew { old, new }
        };
        match metric {
            Metric::Size => amounts().map(|amount| amount.size),
            Metric::Opcode(opcode) => {
                amounts().map(|amount| amount.opcodes.get(opcode).copied().unwrap_or(0))
            }
            _ => self.instructions.map(Sum::from),
        }
    }

    pub fn exists(&self) -> OldNew<bool> {
        self.exists
    }

    pub fn delta(&self) -> Sum {
        self.figures(Metric::Instructions).change()
    }
}

/// Each list has the largest change first.
pub struct Difference {
    pub total: Item,
    pub files: Vec<Item>,
    pub functions: Vec<Item>,
    /// Those whose count changed.
    pub opcodes: Vec<(String, OldNew<Sum>)>,
    /// Those that added or removed more than before. With the front end's, their changes add up to the total's.
    pub passes: Vec<(String, OldNew<Work>)>,
}

impl Difference {
    pub fn of(builds: OldNew<&Build>, units: &[UnitPair]) -> Self {
        let (mut total, mut opcodes) = (Tally::default(), BTreeMap::<String, OldNew<Sum>>::new());
        for side in Side::BOTH {
            let code = &builds[side].code;
            total.add(side, &code.total, builds[side]);
            for (opcode, count) in code.total.after.counts.ranked(&code.opcodes) {
                opcodes.entry(opcode).or_default()[side] = count;
            }
        }
        let mut opcodes = Vec::from_iter(opcodes.into_iter().filter(|(_, counts)| counts.change() != 0));
        opcodes.sort_by_key(|(_, counts)| -counts.change().abs());
        let (files, functions) = (Vec::new(), Vec::new());
        let mut difference =
            Self { total: total.done(None), files, functions, opcodes, passes: passes(builds) };
        for pair in units {
            difference.add_unit(builds, pair);
        }
        for items in [&mut difference.files, &mut difference.functions] {
            items.sort_by_cached_key(|item| -(item.delta().abs() as i64));
        }
        difference
    }

    /// Functions go by name: Rust's symbols hold hashes, which differ between checkouts and versions.
    fn add_unit(&mut self, builds: OldNew<&Build>, UnitPair { units, name }: &UnitPair) {
        let (mut whole, mut functions) = (Tally::default(), BTreeMap::<String, Tally>::new());
        for side in Side::BOTH {
            let (build, Some(unit)) = (builds[side], &units[side]) else { continue };
            let Some(code) = build.code.units.get(unit) else { continue };
            let name_of = |function: Id| symbols::demangled(&build.functions.symbol(function));
            whole.add(side, &code.total, build);
            for (&function, code) in &code.functions {
                let tally = functions.entry(name_of(function)).or_default();
                tally.symbol = Some((
                    build.functions.symbols.names.clone(),
                    build.functions.all[function as usize].symbol,
                ));
                tally.add(side, &code.get(), build);
            }
            for history in histories_of(build, unit).filter(|history| history.growth(build).next().is_some())
            {
                let Some(tally) = functions.get_mut(&name_of(history.function)) else { continue };
                for hotspot in history.growth(build) {
                    tally.add_growth(side, build.pass(hotspot.pass), hotspot.work.delta);
                }
            }
        }
        let file =
            Some(Arc::new(File { name: name.clone(), is_a_crate: units.latest().1.as_crate().is_some() }));
        self.functions.extend(functions.into_values().map(|tally| tally.done(file.clone())));
        if whole.amounts.iter().any(Option::is_some) {
            self.files.push(whole.done(file));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.opcodes.is_empty()
            && self.passes.is_empty()
            && !self.functions.iter().chain(&self.files).any(|it| it.differs)
    }

    /// The pass that did most in the direction of the total's change, and its own change.
    pub fn main_pass(&self) -> Option<(&str, Sum)> {
        let way = self.total.delta().signum();
        let along = |work: OldNew<Work>, figure: fn(Work) -> Sum| way * work.map(figure).change();
        let lost_supply: Sum =
            self.passes.iter().map(|&(_, work)| (-along(work, |it| it.delta.max(0))).max(0)).sum();
        // A pass gets no credit for having had less, or more, to remove.
        let credit =
            |work| along(work, |it| it.lasting) + (along(work, |it| it.delta.min(0)) - lost_supply).max(0);
        let candidates =
            self.passes.iter().rev().filter(|&&(_, work)| along(work, |it| it.delta) > 0 && credit(work) > 0);
        let (name, work) = candidates.max_by_key(|&&(_, work)| credit(work))?;
        Some((name, work.map(|it| it.delta).change()))
    }

    /// How many files, and how many functions, have code on this side and are not on the other.
    pub fn only_on(&self, side: Side) -> (usize, usize) {
        let count =
            |items: &[Item]| items.iter().filter(|item| item.differs && !item.exists()[side.other()]).count();
        (count(&self.files), count(&self.functions))
    }
}

fn passes(builds: OldNew<&Build>) -> Vec<(String, OldNew<Work>)> {
    // A log doesn't have every pass's change to one function.
    if builds.new.filter.function.is_some() {
        return Vec::new();
    }
    let came_in = builds.map(|build| build.code.total.before.counts.total());
    let front_end = came_in.map(|delta| Work { delta, lasting: delta, ..Work::default() });
    let mut passes = BTreeMap::from([(FRONT_END.to_owned(), front_end)]);
    for side in Side::BOTH {
        for (&(pass, _), total) in
            builds[side].passes.iter().filter(|((_, kind), _)| *kind == PassKind::Optimizer)
        {
            passes.entry(builds[side].pass(pass)).or_default()[side] = total.work;
        }
    }
    let mut passes = Vec::from_iter(passes.into_iter().filter(|(_, work)| work.old.delta != work.new.delta));
    passes.sort_by_key(|(_, work)| -(work.new.delta - work.old.delta).abs());
    passes
}
