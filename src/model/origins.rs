//! The source functions that instructions came from, and the user's lines that pulled library code in.

use passtat::format::{Log, Origin, Site, Text};
use rustc_hash::{FxHashMap, FxHashSet};

use super::costs::Sum;
use super::names::{Id, Names, row};
use super::opcodes::ByOpcode;
use super::{paths, symbols};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SourceFunction {
    /// In a key, the family that the instances of a template share.
    pub name: String,
    pub path: String,
    pub line: u64,
}

#[derive(Default)]
pub struct OriginTotal {
    pub opcodes: ByOpcode,
    pub inlined: Sum,
    pub sites: Sum,
    /// Distinct symbols: the instances of a template.
    pub instances: FxHashSet<Id>,
    /// The functions that are defined on its line. Line tables name no class, and their symbols do.
    on_its_line: FxHashSet<Id>,
}

#[derive(Default)]
pub struct Origins {
    /// `None` is for instructions with no location.
    pub totals: FxHashMap<Option<SourceFunction>, OriginTotal>,
    /// The library's instructions, by the user's file, its line and the function that it calls.
    pub sites: FxHashMap<(Id, u64, Id), Sum>,
    /// Of symbols, families and files.
    pub names: Names,
    /// By a symbol's id.
    families: Vec<Option<Id>>,
}

/// The symbols of one log, by file and line.
pub(super) struct Defined<'a> {
    directory: &'a Text<'a>,
    symbols: FxHashMap<(&'a Text<'a>, u64), Vec<&'a Text<'a>>>,
}

impl<'a> Defined<'a> {
    pub fn of(log: &'a Log) -> Self {
        let mut defined = Self { directory: &log.module.directory, symbols: FxHashMap::default() };
        for function in &log.functions {
            if let (Some(file), Some(line), false) = (&function.file, function.line, log.origins.is_empty()) {
                defined.symbols.entry((file, line)).or_default().push(&function.function);
            }
        }
        defined
    }
}

impl Origins {
    pub(super) fn add<'a>(
        &mut self,
        origin: &'a Origin,
        sign: Sum,
        defined: &Defined<'a>,
        opcodes: &mut Names,
    ) {
        let instance = origin.origin.as_ref().map(|symbol| self.names.id(symbol.as_bytes()));
        let source = instance.map(|id| {
            let family = *row(&mut self.families, id)
                .get_or_insert_with(|| self.names.id(symbols::family(&self.names.text(id)).as_bytes()));
            let path =
                origin.file.as_ref().map_or(String::new(), |file| paths::absolute(defined.directory, file));
            SourceFunction { name: self.names.get(family), path, line: origin.line.unwrap_or(0) }
        });
        let total = self.totals.entry(source).or_default();
        total.opcodes.add_record(&origin.opcodes, sign, opcodes);
        total.inlined += sign * Sum::from(origin.inlined);
        total.sites += sign * Sum::from(origin.sites);
        total.instances.extend(instance);
        let is_mangled =
            origin.origin.as_ref().is_some_and(|name| matches!(name.as_bytes(), [b'_', b'Z' | b'R', ..]));
        if let (Some(file), Some(line), false) = (&origin.file, origin.line, is_mangled) {
            for symbol in defined.symbols.get(&(file, line)).into_iter().flatten() {
                total.on_its_line.insert(self.names.id(symbol.as_bytes()));
            }
        }
    }

    pub(super) fn add_site(&mut self, site: &Site, directory: &Text) {
        let file = self.names.id(paths::absolute(directory, &site.file).as_bytes());
        let callee = self.names.id(site.callee.as_bytes());
        *self.sites.entry((file, site.line, callee)).or_default() += Sum::from(site.instructions);
    }

    /// The source function with this key in `totals`, under the name that it has in other tables.
    pub fn named(&self, key: &Option<SourceFunction>) -> Option<SourceFunction> {
        let total = &self.totals[key];
        let texts = |ids: &FxHashSet<Id>| {
            let mut texts: Vec<String> = ids.iter().map(|&id| self.names.get(id)).collect();
            texts.sort_unstable();
            texts
        };
        let (instances, mut mangled) = (texts(&total.instances), texts(&total.on_its_line));
        let name = symbols::plain(instances.first()?);
        mangled.retain(|symbol| symbols::is_called(symbol, &name));
        // A macro can define the methods of several classes on one line.
        let is_known = !mangled.is_empty()
            && mangled.windows(2).all(|it| symbols::family(&it[0]) == symbols::family(&it[1]));
        let name = symbols::shared_name(if is_known { &mangled } else { &instances });
        Some(SourceFunction { name, ..key.clone()? })
    }
}
