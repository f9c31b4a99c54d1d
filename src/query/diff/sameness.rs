//! Whether two recordings hold the same code, by their fingerprints.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use passtat::format::{Phase, SymbolKind};
use rustc_hash::FxHashMap;

use super::matching::{self};
use crate::model::filter::Filter;
use crate::model::names::{self, Id, Names};
use crate::model::recording::ModuleLog;
use crate::model::symbols;

/// The functions that it lists run before `main`, and can set any variable.
const CONSTRUCTORS: &[u8] = b"llvm.global_ctors";
const DESTRUCTORS: &[u8] = b"llvm.global_dtors";

/// One symbol of one file. LTO and Rust's many modules can give it several hashes.
#[derive(Default)]
struct Definition {
    kind: SymbolKind,
    is_shared: bool,
    /// Each with its variant: which of the source's outputs it is in.
    /// Sorted, as a set would take ten times the room for the usual one.
    hashes: Vec<(usize, Phase, Box<[u8]>)>,
    uses: Vec<Id>,
}

/// A file and a symbol.
type Key = (Id, Id);

#[derive(Default)]
pub struct Fingerprints {
    files: Names,
    symbols: Names,
    definitions: BTreeMap<Key, Definition>,
    /// Logs with no fingerprint at all.
    lacking: usize,
    llvm_versions: BTreeSet<String>,
}

impl Fingerprints {
    pub fn add(&mut self, entry: &ModuleLog, variant: usize) {
        self.lacking += usize::from(entry.log.fingerprints.is_empty() && entry.log.module.only.is_none());
        self.llvm_versions.insert(entry.log.module.llvm.to_string());
        let file = self.files.id(entry.file.as_bytes());
        for fingerprint in &entry.log.fingerprints {
            let definition =
                self.definitions.entry((file, self.symbols.id(fingerprint.symbol.as_bytes()))).or_default();
            definition.kind = fingerprint.kind;
            definition.is_shared |= !fingerprint.local && fingerprint.kind != SymbolKind::Module;
            let hash = (variant, entry.log.module.phase, fingerprint.hash.as_bytes().into());
            if let Err(place) = definition.hashes.binary_search(&hash) {
                definition.hashes.reserve_exact(1);
                definition.hashes.insert(place, hash);
            }
            definition.uses.extend(fingerprint.uses.iter().map(|symbol| self.symbols.id(symbol.as_bytes())));
        }
    }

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
            for &symbol in self.definitions[&key].uses.iter().filter(|_| !reached.contains(&key)) {
                let own = self.definitions.get(&(file, symbol));
                pending.extend(own.map(|_| (file, symbol)));
                // The linker may choose another file's copy.
                if own.is_none_or(|own| own.is_shared) {
                    pending.extend(shared.get(&symbol).into_iter().flatten());
                }
            }
            reached.insert(key);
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
        let files: Vec<bool> = self
            .files
            .all()
            .iter()
            .map(|path| filter.file.as_ref().is_none_or(|wanted| wanted.matches(path)))
            .collect();
        let in_files = self.definitions.keys().copied().filter(|key| files[key.0 as usize]);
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

    fn symbols_in(&self, file: usize) -> BTreeSet<&[u8]> {
        self.definitions
            .range((file as Id, 0)..=(file as Id, Id::MAX))
            .map(|(key, _)| self.symbols.bytes(key.1))
            .collect()
    }

    fn defined(&self) -> BTreeSet<Id> {
        self.definitions.keys().map(|key| key.1).collect()
    }
}

pub struct Mismatch {
    pub file: String,
    pub symbol: String,
    pub kind: SymbolKind,
    /// Whether the old side has it, and the new.
    pub exists: [bool; 2],
}

pub struct Sameness {
    pub compared: usize,
    pub mismatches: Vec<Mismatch>,
    /// What the code uses and no log defines: libraries, assembly, and files that were not recorded.
    pub undefined: BTreeSet<String>,
    pub is_one_llvm: bool,
}

pub fn compare(sides: [&Fingerprints; 2], filter: &Filter) -> Result<Sameness> {
    for (side, name) in sides.iter().zip(["old", "new"]) {
        if side.lacking > 0 || side.definitions.is_empty() {
            bail!(
                "the {name} side has logs without fingerprints: record both with PASSTAT_COLLECT=+fingerprints"
            );
        }
    }
    let paths = sides.map(|side| side.files.all());
    let pairs = matching::with_renamed(matching::pairs([&paths[0], &paths[1]]), |side, file| {
        Some(sides[side].symbols_in(file))
    });
    let files = matching::names(&pairs, &paths);
    let mut undefined = BTreeSet::new();
    let mut all: BTreeMap<(usize, &[u8]), [Option<&Definition>; 2]> = BTreeMap::new();
    for (index, side) in sides.iter().enumerate() {
        let pair_of = matching::places(&pairs, index);
        let defined = side.defined();
        for key in side.scope(filter) {
            undefined.extend(
                side.definitions[&key]
                    .uses
                    .iter()
                    .filter(|symbol| !defined.contains(symbol))
                    .map(|&symbol| side.symbols.get(symbol)),
            );
            all.entry((pair_of[&key.0], side.symbols.bytes(key.1))).or_default()[index] =
                Some(&side.definitions[&key]);
        }
    }
    if filter.function.is_some() {
        // A file that comes or goes bears on no function, if its module is like one of the other side's.
        let plain = sides.map(Fingerprints::plain_modules);
        all.retain(|&(pair, _), definitions| {
            match (pairs[pair].iter().position(Option::is_none), definitions) {
                (Some(other), [Some(module), None] | [None, Some(module)])
                    if module.kind == SymbolKind::Module =>
                {
                    !module.hashes.iter().all(|hash| plain[other].contains(&*hash.2))
                }
                _ => true,
            }
        });
    }
    if all.is_empty() {
        return Err(match (&filter.function, &filter.file) {
            (Some(wanted), _) => {
                let known = sides
                    .iter()
                    .flat_map(|side| side.defined().into_iter().map(|symbol| side.symbols.get(symbol)))
                    .map(|symbol| symbols::folded(&symbol));
                names::miss("function that is left after optimization", wanted, known)
            }
            (_, wanted) => names::miss("file", wanted.as_ref().map_or("", |it| &it.text), paths.concat()),
        });
    }
    let differs =
        |[old, new]: &[Option<&Definition>; 2]| old.map(|old| &old.hashes) != new.map(|new| &new.hashes);
    let mismatches =
        all.iter().filter(|(_, definitions)| differs(definitions)).map(|(&(pair, symbol), definitions)| {
            Mismatch {
                file: files[pair].clone(),
                symbol: passtat::format::Text::from(symbol).to_string(),
                kind: definitions
                    .iter()
                    .flatten()
                    .next()
                    .map(|definition| definition.kind)
                    .unwrap_or_default(),
                exists: definitions.map(|definition| definition.is_some()),
            }
        });
    let is_one_llvm = sides[0].llvm_versions == sides[1].llvm_versions;
    Ok(Sameness { compared: all.len(), mismatches: mismatches.collect(), undefined, is_one_llvm })
}
