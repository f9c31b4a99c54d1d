//! The bytes of a build's products by symbol, section and file, each list with the largest first.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::histories::{cause_of_growth, histories};
use super::{ranked, rollup};
use crate::model::build::Build;
use crate::model::costs::{Ends, Sum};
use crate::model::filter::Filter;
use crate::model::names::{Id, miss, row};
use crate::model::products::uses::Use;
use crate::model::products::{Product, Products, SizedSymbol};
use crate::model::symbols::{self, Fold, Source};
use crate::model::units::Unit;

pub const NO_SYMBOL: &str = "(no symbol)";
pub const NO_FILE: &str = "(unknown source)";

pub struct SymbolRow {
    pub name: String,
    /// This and the next four are of the largest instance.
    pub symbol: String,
    pub section: String,
    pub unit: Option<Unit>,
    pub definition: Option<(String, u64)>,
    pub grower: Option<String>,
    /// Whether another row has its name, for a function of another file.
    pub has_namesakes: bool,
    pub bytes: Sum,
    pub instances: usize,
    /// More than the instances where several products have one.
    pub copies: usize,
    /// With each instance once. `None` for data, and where there is no log.
    pub instructions: Option<Ends<Sum>>,
}

pub struct DroppedRow {
    pub name: String,
    pub copies: Sum,
    pub cpu_ns: Sum,
}

/// What the logs say of a function that reached the back end. A build has many, so the figures are narrow.
struct Compiled<'a> {
    /// The first in the alphabet, of those with a copy.
    unit: &'a Unit,
    /// These two are of its largest copy.
    instructions: Ends<u32>,
    grower: Option<Id>,
    copies: u32,
    /// Of them all.
    cpu_ns: u64,
}

pub struct Sizes<'a> {
    pub build: &'a Build,
    pub filter: &'a Filter,
    /// By a function's id.
    compiled: Vec<Option<Compiled<'a>>>,
    /// By symbol and unit, the functions that share their symbol.
    namesakes: FxHashMap<(Id, &'a str), Id>,
    crates: FxHashSet<&'a str>,
    /// That of the whole recording, if it has just one and linked no object.
    lone_source: Option<&'a Unit>,
}

impl<'a> Sizes<'a> {
    /// `filter` chooses symbols, and so the build may have been loaded with none.
    pub fn of(build: &'a Build, filter: &'a Filter) -> Self {
        let (mut compiled, mut namesakes) = (Vec::<Option<Compiled>>::new(), FxHashMap::default());
        let narrow = |figure: Sum| u32::try_from(figure).unwrap_or(u32::MAX);
        // A build script is a program of its own, and no product has anything of it.
        for history in histories(build).filter(|it| it.is_final && !it.unit().is_a_build_script()) {
            let (unit, Ends { before, after }) = (history.unit(), history.instructions);
            let first = Compiled { unit, instructions: Ends::default(), grower: None, copies: 0, cpu_ns: 0 };
            let known = row(&mut compiled, history.function).get_or_insert(first);
            known.unit = known.unit.min(unit);
            known.copies += 1;
            known.cpu_ns = known.cpu_ns.saturating_add(history.time.cpu as u64);
            if narrow(after) > known.instructions.after {
                let added = rollup(history.growth(build).map(|hotspot| (hotspot.pass, hotspot.work.delta)));
                let named = added
                    .into_iter()
                    .map(|(pass, delta)| ((build.pass_names.names.bytes(pass), pass), delta));
                known.grower = cause_of_growth(named, after - before).map(|(_, pass)| pass);
                known.instructions = Ends { before: narrow(before), after: narrow(after) };
            }
            if build.functions.has_namesakes(history.function) {
                let symbol = build.functions.all[history.function as usize].symbol;
                namesakes.insert((symbol, unit.name()), history.function);
            }
        }
        let mut units =
            build.modules.iter().map(|module| &module.role.unit).filter(|it| !it.is_a_build_script());
        let crates = units.clone().filter_map(|unit| Some(&*unit.as_crate()?.name)).collect();
        let lone_source = units.next().filter(|&first| {
            units.all(|unit| unit == first) && build.products.all.iter().all(|product| product.inputs == 0)
        });
        Self { build, filter, compiled, namesakes, crates, lone_source }
    }

    pub fn products(&self) -> &'a Products {
        &self.build.products
    }

    pub fn is_narrowed(&self) -> bool {
        self.filter.function.is_some() || self.filter.file.is_some()
    }

    /// An error if the filter lets no symbol through.
    pub fn check_filter(&self) -> Result<()> {
        match (&self.filter.function, &self.filter.file) {
            _ if self.all_chosen().next().is_some() => Ok(()),
            (Some(wanted), _) => Err(miss(
                "symbol",
                wanted,
                self.products().symbols.all().iter().map(|it| symbols::folded(it)),
            )),
            (None, Some(wanted)) => {
                let files = Sizes::of(self.build, &self.build.filter).files();
                Err(miss("file", wanted, files.into_iter().map(|row| row.0)))
            }
            (None, None) => Ok(()),
        }
    }

    /// The function of the logs that a product's symbol is.
    pub fn function_of(&self, symbol: &SizedSymbol) -> Option<Id> {
        let (Products { symbols: names, texts, .. }, functions) = (self.products(), &self.build.functions);
        [&symbol.symbol].into_iter().chain(&symbol.aliases).find_map(|&name| {
            let name = functions.symbols.names.find(names.bytes(name))?;
            let function = functions.only_one_of(name);
            let function =
                function.or_else(|| self.namesakes.get(&(name, &*texts.text(symbol.file?))).copied())?;
            self.compiled.get(function as usize)?.as_ref().map(|_| function)
        })
    }

    fn compiled(&self, symbol: &SizedSymbol) -> Option<&Compiled<'a>> {
        self.compiled[self.function_of(symbol)? as usize].as_ref()
    }

    pub fn unit_of(&self, symbol: &SizedSymbol) -> Option<Unit> {
        let Products { texts, symbols: names, .. } = self.products();
        if let Some(source) = symbol.file.map(|file| texts.text(file)) {
            return Some(
                self.build.units.get(&*source).cloned().unwrap_or_else(|| Unit::Source(source.into())),
            );
        }
        let name = names.text(symbol.symbol);
        match (self.compiled(symbol).map(|it| it.unit), symbols::crate_of(&name)) {
            // An instance of a dependency's generic is compiled by its user, and is still the dependency's code.
            (Some(Unit::Crate(user)), Some(author))
                if user.name != author && self.is_a_dependency(&author) =>
            {
                Some(Unit::of_crate(author))
            }
            (Some(unit), _) => Some(unit.clone()),
            (None, Some(author)) => Some(Unit::of_crate(author)),
            // A lone source's data is in no log. What starts with `_` is the C library's.
            (None, None) if name.starts_with('_') && !name.starts_with("_Z") => None,
            (None, None) if Use::of_section(&texts.text(symbol.section), true) == Use::Code => None,
            (None, None) => self.lone_source.cloned(),
        }
    }

    /// `u8` in `<u8 as Debug>::fmt` is no crate, and the standard library's generics are their user's code.
    fn is_a_dependency(&self, name: &str) -> bool {
        self.crates.contains(name) && !["core", "alloc", "std"].contains(&name)
    }

    /// After optimization.
    pub fn instructions_of(&self, symbol: &SizedSymbol) -> Option<Sum> {
        Some(self.compiled(symbol)?.instructions.after.into())
    }

    /// Whether the filter lets a product's symbol through, or with `None`, its bytes outside any.
    pub fn chooses(&self, product: &Product, symbol: Option<&SizedSymbol>) -> bool {
        let filter = self.filter;
        let is_whole = filter.file.as_ref().is_none_or(|wanted| product.is_called(wanted));
        let Some(symbol) = symbol else { return is_whole && filter.function.is_none() };
        filter.has_symbol(&self.products().symbols.text(symbol.symbol))
            && (is_whole || self.unit_of(symbol).is_some_and(|unit| filter.has_unit(&unit)))
    }

    pub fn chosen(&self, product: &'a Product) -> impl Iterator<Item = &'a SizedSymbol> {
        product.symbols.iter().filter(move |symbol| self.chooses(product, Some(symbol)))
    }

    pub fn all_chosen(&self) -> impl Iterator<Item = &'a SizedSymbol> {
        self.with_products().map(|(_, symbol)| symbol)
    }

    pub fn with_products(&self) -> impl Iterator<Item = (&'a Product, &'a SizedSymbol)> {
        self.products()
            .all
            .iter()
            .flat_map(|product| self.chosen(product).map(move |symbol| (product, symbol)))
    }

    /// Unless `unfolds`, the instances of a template or generic are one row.
    pub fn symbols(&self, unfolds: bool) -> Vec<SymbolRow> {
        let (mut all, functions) = (Vec::from_iter(self.all_chosen()), &self.build.functions);
        all.sort_by_key(|symbol| symbol.symbol);
        let copies = Vec::from_iter(all.chunk_by(|a, b| a.symbol == b.symbol));
        let names = Vec::from_iter(copies.iter().map(|it| self.products().symbols.text(it[0].symbol)));
        let source =
            |place: usize| self.function_of(copies[place][0]).map(|function| functions.source(function));
        let (fold, mut rows) = (if unfolds { Fold::Nothing } else { Fold::Instances }, Vec::new());
        for (name, places) in symbols::named(&names, fold, |place| source(place).unwrap_or_default()) {
            let mut group = Vec::from_iter(places.iter().flat_map(|&place| copies[place]).copied());
            let home = |symbol: &SizedSymbol| {
                let function = self
                    .function_of(symbol)
                    .filter(|&it| functions.has_namesakes(it) && !name.contains("<>"))?;
                Some(functions.files.bytes(functions.definition(function)?.0))
            };
            group.sort_by_cached_key(|symbol| home(symbol));
            for same in group.chunk_by(|a, b| home(a) == home(b)) {
                rows.push(self.row(name.to_string(), same.to_vec(), same.len() < group.len()));
            }
        }
        rows.sort_by(|a, b| (b.bytes, &a.name).cmp(&(a.bytes, &b.name)));
        rows
    }

    fn row(&self, name: String, mut group: Vec<&SizedSymbol>, has_namesakes: bool) -> SymbolRow {
        let (Products { texts, symbols: names, .. }, functions) = (self.products(), &self.build.functions);
        let (bytes, copies) = (group.iter().map(|symbol| Sum::from(symbol.bytes)).sum(), group.len());
        group.sort_by_key(|symbol| (symbol.symbol, u64::MAX - symbol.bytes));
        group.dedup_by_key(|symbol| symbol.symbol);
        let mut instructions: Option<Ends<Sum>> = None;
        for Ends { before, after } in
            group.iter().filter_map(|symbol| Some(self.compiled(symbol)?.instructions))
        {
            *instructions.get_or_insert_default() += Ends { before: before.into(), after: after.into() };
        }
        let largest =
            group.iter().max_by_key(|it| (it.bytes, names.bytes(it.symbol))).expect("a group has a member");
        let definition = self.function_of(largest).and_then(|function| functions.definition(function));
        SymbolRow {
            name,
            symbol: names.get(largest.symbol),
            section: texts.get(largest.section),
            unit: self.unit_of(largest),
            definition: definition.and_then(|(file, line)| Some((functions.files.get(file), line?))),
            grower: self.compiled(largest).and_then(|it| it.grower).map(|pass| self.build.pass(pass)),
            has_namesakes,
            bytes,
            instances: group.len(),
            copies,
            instructions,
        }
    }

    /// Each with whether it is loaded. Under a filter, only the chosen symbols' bytes.
    pub fn sections(&self) -> Vec<((String, bool), Sum)> {
        let Products { all, texts, .. } = self.products();
        if self.is_narrowed() {
            let symbols = self.all_chosen().map(|it| ((texts.get(it.section), true), Sum::from(it.bytes)));
            return ranked(symbols, |&bytes| bytes);
        }
        let sections = all.iter().flat_map(|product| &product.sections);
        ranked(sections.map(|(name, &(bytes, is_loaded))| ((name.clone(), is_loaded), bytes)), |&bytes| bytes)
    }

    /// They add up to `Products::bytes`.
    pub fn files(&self) -> Vec<(String, Sum)> {
        let file = |symbol| self.unit_of(symbol).map_or(NO_FILE.to_owned(), |unit| unit.name().to_owned());
        let mut sums = rollup(self.all_chosen().map(|symbol| (file(symbol), Sum::from(symbol.bytes))));
        let rest = self.products().bytes() - sums.values().sum::<Sum>();
        if rest > 0 && !self.is_narrowed() {
            sums.insert(NO_SYMBOL.to_owned(), rest);
        }
        ranked(sums, |&bytes| bytes)
    }

    /// The functions that were compiled more often than they were kept.
    pub fn dropped(&self) -> Vec<DroppedRow> {
        let (products, functions) = (self.products(), &self.build.functions);
        let mut kept = Vec::<Sum>::new();
        for symbol in products.all.iter().flat_map(|product| &product.symbols) {
            for &name in symbol.aliases.iter().chain([&symbol.symbol]) {
                *row(&mut kept, name) += 1;
            }
        }
        let mut made = FxHashMap::<Id, (u32, u64)>::default();
        for (compiled, function) in self.compiled.iter().zip(&functions.all) {
            if let Some(compiled) = compiled {
                let (copies, cpu_ns) = made.entry(function.symbol).or_default();
                (*copies, *cpu_ns) = (*copies + compiled.copies, cpu_ns.saturating_add(compiled.cpu_ns));
            }
        }
        let (mut names, mut figures) = (Vec::new(), Vec::new());
        for (symbol, (copies, cpu_ns)) in made {
            let name = functions.symbols.names.text(symbol);
            // One that is in no product may be in one that was not noted, or was stripped.
            let kept = products.symbols.find(name.as_bytes()).and_then(|id| kept.get(id as usize).copied());
            let dropped = Sum::from(copies) - kept.unwrap_or(1).max(1);
            if dropped > 0 && self.filter.has_symbol(&name) {
                names.push(name);
                figures.push((dropped, Sum::from(cpu_ns) * dropped / Sum::from(copies)));
            }
        }
        let mut rows = Vec::new();
        for (name, places) in symbols::named(&names, Fold::Instances, |_| Source::default()) {
            let copies = places.iter().map(|&place| figures[place].0).sum();
            rows.push(DroppedRow {
                name: name.to_string(),
                copies,
                cpu_ns: places.iter().map(|&it| figures[it].1).sum(),
            });
        }
        rows.sort_by_key(|row| -row.cpu_ns);
        rows
    }
}
