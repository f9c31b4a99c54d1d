//! What a build's IR is made of: opcodes, their sizes and origins, and who moved them.

use passtat::format::{At, Histogram, Log, Text};
use rustc_hash::{FxHashMap, FxHashSet};

use super::costs::{Ends, Sum, or_zero};
use super::detail::Detail;
use super::filter::{Filter, Selection};
use super::functions::Functions;
use super::names::{Id, Names};
use super::opcodes::{ByOpcode, OpcodeCounts};
use super::origins::{Defined, Origins};
use super::packed::Packed;
use super::read::recording::ModuleLog;
use super::types::Types;
use super::units::Unit;

/// What lives at the top of a scope, in the order of `Code::scopes`.
pub const SCOPES: [&str; 5] = [
    "global variables",
    "entry-block allocas",
    "external functions",
    "internal functions",
    "declared functions",
];

#[derive(Default)]
pub struct UnitCode {
    pub total: Ends<OpcodeCounts>,
    pub functions: FxHashMap<Id, Packed<Ends<OpcodeCounts>>>,
}

#[derive(Default)]
pub struct Code {
    pub opcodes: Names,
    pub total: Ends<OpcodeCounts>,
    pub scopes: Ends<[Sum; SCOPES.len()]>,
    pub units: FxHashMap<Unit, UnitCode>,
    pub origins: Origins,
    pub types: Types,
    /// By pass, and by function where those were recorded.
    pub hoists: FxHashMap<(Id, Option<Id>), ByOpcode>,
}

/// Which of a log's lines count. A module's line has all of its functions in it, those that it imported too.
struct Lines<'a> {
    imported: FxHashSet<&'a Text<'a>>,
    /// From a function's first symbol to its last.
    renamed: FxHashMap<&'a Text<'a>, &'a Text<'a>>,
    is_narrowed: bool,
    keeps_functions: bool,
}

impl<'a> Lines<'a> {
    fn of(log: &'a Log, filter: &Filter, detail: Detail) -> Self {
        let (mut imported, mut renamed) = (FxHashSet::default(), FxHashMap::default());
        for function in &log.functions {
            if function.body.is_some() {
                imported.extend(function.was.iter().chain([&function.function]));
            }
            if let Some(was) = &function.was {
                renamed.insert(was, &function.function);
            }
        }
        let (is_narrowed, keeps_functions) = (filter.function.is_some(), detail.opcodes_of_functions);
        Self { imported, renamed, is_narrowed, keeps_functions }
    }

    /// The sign with which a line goes into the totals, and its function if that is a chosen one.
    fn weigh(&self, at: At, symbol: &Option<Text>, functions: &mut Functions) -> (Sum, Option<Id>) {
        match symbol {
            None => (Sum::from(!self.is_narrowed), None),
            Some(symbol) if self.imported.contains(symbol) => (-Sum::from(!self.is_narrowed), None),
            Some(_) if !self.is_narrowed && !self.keeps_functions => (0, None),
            Some(symbol) => {
                let last = if at == At::Before { self.renamed.get(symbol).copied() } else { None };
                let function = functions.named(last.unwrap_or(symbol));
                (Sum::from(self.is_narrowed && function.is_some()), function)
            }
        }
    }
}

impl Code {
    pub(super) fn add(
        &mut self,
        entry: &ModuleLog,
        functions: &mut Functions,
        filter: &Filter,
        detail: Detail,
    ) {
        let (log, speaks_for) = (entry.log, entry.role.speaks_for);
        let lines = Lines::of(log, filter, detail);
        for histogram in log.histograms.iter().filter(|histogram| *speaks_for.at(histogram.at)) {
            let (sign, function) = lines.weigh(histogram.at, &histogram.function, functions);
            if sign != 0 {
                let unit = self.units.entry(entry.role.unit.clone()).or_default();
                for total in [&mut self.total, &mut unit.total] {
                    total.at_mut(histogram.at).add_record(histogram, sign, &mut self.opcodes);
                }
                self.add_scopes(histogram, sign);
            }
            if let (Some(function), true) = (function, detail.opcodes_of_functions) {
                let unit = self.units.entry(entry.role.unit.clone()).or_default();
                let mut ends = unit.functions.get(&function).map(Packed::get).unwrap_or_default();
                ends.at_mut(histogram.at).add_record(histogram, 1, &mut self.opcodes);
                unit.functions.insert(function, Packed::of(&ends));
            }
        }
        let Some(at) = detail.origins.filter(|&at| *speaks_for.at(at)) else { return };
        let defined = Defined::of(log);
        for origin in log.origins.iter().filter(|origin| origin.at == at) {
            let (sign, _) = lines.weigh(at, &origin.function, functions);
            if sign != 0 {
                self.origins.add(origin, sign, &defined, &mut self.opcodes);
            }
        }
        for site in &log.sites {
            if at == At::After
                && !lines.imported.contains(&site.function)
                && functions.named(&site.function).is_some()
            {
                self.origins.add_site(site, &log.module.directory);
            }
        }
    }

    fn add_scopes(&mut self, line: &Histogram, sign: Sum) {
        let counts = [
            line.globals,
            line.entry_allocas,
            line.external_functions,
            line.internal_functions,
            line.declared_functions,
        ];
        for (sum, count) in self.scopes.at_mut(line.at).iter_mut().zip(counts) {
            *sum += sign * or_zero(count);
        }
    }

    pub(super) fn add_hoists(
        &mut self,
        log: &Log,
        passes: &mut Selection,
        functions: &mut Functions,
        filter: &Filter,
    ) {
        let by_function = log.hoists.iter().any(|hoist| hoist.function.is_some());
        for hoist in log.hoists.iter().filter(|hoist| hoist.function.is_some() == by_function) {
            let Some(pass) = passes.choose(hoist.name.as_bytes()) else { continue };
            let function = hoist.function.as_ref().and_then(|symbol| functions.named(symbol));
            if function.is_some() || filter.function.is_none() {
                self.hoists.entry((pass, function)).or_default().add_record(
                    &hoist.opcodes,
                    1,
                    &mut self.opcodes,
                );
            }
        }
    }
}
