//! Whether two builds hold the same code, by their fingerprints.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use passtat::format::SymbolKind;
use rustc_hash::FxHashMap;

use super::sides::{OldNew, Pair, Side};
use super::units::UnitPair;
use crate::model::build::Build;
use crate::model::filter::Filter;
use crate::model::fingerprints::{Definition, Fingerprints, Key};
use crate::model::names::{self, Id};
use crate::model::symbols;

/// The functions that it lists run before `main`, and can set any variable.
const CONSTRUCTORS: &[u8] = b"llvm.global_ctors";
const DESTRUCTORS: &[u8] = b"llvm.global_dtors";

impl Fingerprints {
    /// For each symbol, the definitions that other files can refer to.
    fn shared(&self) -> FxHashMap<Id, Vec<Key>> {
        let mut shared: FxHashMap<Id, Vec<Key>> = FxHashMap::default();
        for (&key, _) in self.definitions.iter().filter(|(_, definition)| definition.is_shared) {
            shared.entry(key.1).or_default().push(key);
        }
        shared
    }

    fn reach(&self, shared: &FxHashMap<Id, Vec<Key>>, seeds: impl IntoIterator<Item = Key>) -> BTreeSet<Key> {
        let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(seeds));
        while let Some(key @ (file, _)) = pending.pop() {
            if !reached.insert(key) {
                continue;
            }
            for &symbol in &self.definitions[&key].uses {
                let own = self.definitions.get(&(file, symbol));
                pending.extend(own.map(|_| (file, symbol)));
                // The linker may choose another file's copy.
                if own.is_none_or(|own| own.is_shared) {
                    pending.extend(shared.get(&symbol).into_iter().flatten());
                }
            }
        }
        reached
    }

    fn modules(&self) -> impl Iterator<Item = (Key, &Definition)> {
        let modules = self.definitions.iter().filter(|(_, definition)| definition.kind == SymbolKind::Module);
        modules.map(|(&key, definition)| (key, definition))
    }

    /// The hashes of modules that have nothing in a section, and whose assembly names none of their symbols.
    fn plain_modules(&self) -> BTreeSet<&[u8]> {
        let plain = self.modules().filter(|(_, module)| module.uses.is_empty());
        plain.flat_map(|(_, module)| module.hashes.iter().map(|hash| &*hash.2)).collect()
    }

    /// What the verdict covers.
    fn scope(&self, filter: &Filter) -> BTreeSet<Key> {
        let is_chosen = Vec::from_iter(self.units.iter().map(|unit| filter.has_unit(unit)));
        let in_files = self.definitions.keys().copied().filter(|key| is_chosen[key.0 as usize]);
        let Some(wanted) = &filter.function else { return in_files.collect() };
        let shared = self.shared();
        let mut scope =
            self.reach(&shared, in_files.filter(|key| symbols::is_called(&self.symbols.get(key.1), wanted)));
        if scope.is_empty() {
            return scope;
        }
        // Any file's sections and assembly may run first, or be what the function reads or calls.
        scope.extend(self.reach(&shared, self.modules().map(|(key, _)| key)));
        let hooks = if wanted == "main" { &[CONSTRUCTORS, DESTRUCTORS][..] } else { &[CONSTRUCTORS] };
        for &key in self.definitions.keys().filter(|key| hooks.contains(&self.symbols.bytes(key.1))) {
            let constructed = self.reach(&shared, [key]);
            if wanted == "main"
                || constructed
                    .intersection(&scope)
                    .any(|key| self.definitions[key].kind == SymbolKind::Variable)
            {
                scope.extend(constructed);
            }
        }
        scope
    }

    fn defined(&self) -> BTreeSet<Id> {
        self.definitions.keys().map(|key| key.1).collect()
    }
}

pub struct Mismatch {
    pub file: String,
    pub symbol: String,
    pub kind: SymbolKind,
    pub exists: OldNew<bool>,
}

pub struct Sameness {
    pub compared: usize,
    pub mismatches: Vec<Mismatch>,
    /// What the code uses and no log defines: libraries, assembly, and files that were not recorded.
    pub undefined: BTreeSet<String>,
    pub is_one_llvm: bool,
}

/// In what the builds' filter chose, and all that a chosen function uses.
pub fn compare(builds: OldNew<&Build>, units: &[UnitPair]) -> Result<Sameness> {
    let (sides, filter) = (builds.map(|build| &build.fingerprints), &builds.new.filter);
    let (mut all, mut undefined) = (BTreeMap::<(usize, &[u8]), Pair<&Definition>>::new(), BTreeSet::new());
    for side in Side::BOTH {
        let (fingerprints, defined) = (sides[side], sides[side].defined());
        if fingerprints.lacking > 0 || fingerprints.definitions.is_empty() {
            bail!(
                "the {} side has logs without fingerprints: record both with PASSTAT_COLLECT=+fingerprints",
                side.name()
            );
        }
        let pair_of = FxHashMap::from_iter(
            units.iter().zip(0..).filter_map(|(it, place)| Some((it.units[side].as_ref()?, place))),
        );
        for key @ (unit, symbol) in fingerprints.scope(&builds[side].filter) {
            let definition = &fingerprints.definitions[&key];
            let unknown = definition.uses.iter().filter(|symbol| !defined.contains(symbol));
            undefined.extend(unknown.map(|&symbol| fingerprints.symbols.get(symbol)));
            let Some(&pair) = pair_of.get(&fingerprints.units[unit as usize]) else { continue };
            all.entry((pair, fingerprints.symbols.bytes(symbol))).or_default()[side] = Some(definition);
        }
    }
    if filter.function.is_some() {
        // A file that comes or goes bears on no function, if its module is like one of the other side's.
        let plain = sides.map(Fingerprints::plain_modules);
        all.retain(|&(pair, _), definitions| {
            let (side, definition) = definitions.latest();
            definition.kind != SymbolKind::Module
                || units[pair].units[side.other()].is_some()
                || !definition.hashes.iter().all(|hash| plain[side.other()].contains(&*hash.2))
        });
    }
    if all.is_empty() {
        return Err(miss(sides, filter));
    }
    let mut mismatches = Vec::new();
    for (&(pair, symbol), definitions) in &all {
        if definitions.old.map(|old| &old.hashes) != definitions.new.map(|new| &new.hashes) {
            mismatches.push(Mismatch {
                file: units[pair].name.clone(),
                symbol: passtat::format::Text::from(symbol).to_string(),
                kind: definitions.latest().1.kind,
                exists: definitions.map(|definition| definition.is_some()),
            });
        }
    }
    let is_one_llvm = sides.old.llvm_versions == sides.new.llvm_versions;
    Ok(Sameness { compared: all.len(), mismatches, undefined, is_one_llvm })
}

fn miss(sides: OldNew<&Fingerprints>, filter: &Filter) -> anyhow::Error {
    let Some(wanted) = &filter.function else {
        let files = sides.iter().flat_map(|side| &side.units).map(|unit| unit.name().to_owned());
        return names::miss("file", filter.file.as_deref().unwrap_or_default(), files);
    };
    let known = sides
        .iter()
        .flat_map(|side| side.defined().into_iter().map(|it| symbols::folded(&side.symbols.text(it))));
    names::miss("function that is left after optimization", wanted, known)
}
