//! The hash of each function and variable after optimization, and what each refers to.

use std::collections::{BTreeMap, BTreeSet};

use passtat::format::{Phase, SymbolKind};

use super::names::{Id, Names};
use super::read::recording::ModuleLog;
use super::units::Unit;

/// One symbol of one unit. LTO and Rust's many modules can give it several hashes.
#[derive(Default)]
pub struct Definition {
    pub kind: SymbolKind,
    pub is_shared: bool,
    /// Each with its variant: which of the source's outputs it is in.
    /// Sorted, as a set would take ten times the room for the usual one.
    pub hashes: Vec<(usize, Phase, Box<[u8]>)>,
    pub uses: Vec<Id>,
}

/// A unit's place in `Fingerprints::units`, and a symbol.
pub type Key = (Id, Id);

#[derive(Default)]
pub struct Fingerprints {
    pub units: Vec<Unit>,
    pub symbols: Names,
    pub definitions: BTreeMap<Key, Definition>,
    /// Logs with no fingerprint at all.
    pub lacking: usize,
    pub llvm_versions: BTreeSet<String>,
    places: BTreeMap<Unit, Id>,
}

impl Fingerprints {
    pub(super) fn add(&mut self, ModuleLog { log, role }: &ModuleLog) {
        self.lacking += usize::from(log.fingerprints.is_empty() && log.module.only.is_none());
        self.llvm_versions.insert(log.module.llvm.to_string());
        let unit = *self.places.entry(role.unit.clone()).or_insert_with(|| {
            self.units.push(role.unit.clone());
            self.units.len() as Id - 1
        });
        for line in &log.fingerprints {
            let definition =
                self.definitions.entry((unit, self.symbols.id(line.symbol.as_bytes()))).or_default();
            definition.kind = line.kind;
            definition.is_shared |= !line.local && line.kind != SymbolKind::Module;
            let hash = (role.variant, log.module.phase, line.hash.as_bytes().into());
            if let Err(place) = definition.hashes.binary_search(&hash) {
                definition.hashes.reserve_exact(1);
                definition.hashes.insert(place, hash);
            }
            definition.uses.extend(line.uses.iter().map(|symbol| self.symbols.id(symbol.as_bytes())));
        }
    }
}
