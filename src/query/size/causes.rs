//! What the logs say of each function that may have ended up in an output.

use passtat::format::{Stage, Text};
use rustc_hash::FxHashMap;

use crate::model::names::{Id, Names, row};
use crate::model::passes::adds_only_scaffolding;
use crate::model::recording::ModuleLog;
use crate::model::{paths, symbols, units};
use crate::query::time::Time;
use crate::query::{Sum, narrow};

/// Of a function's largest copy, except where it says otherwise. A build has many, so the figures are narrow.
#[derive(Clone, Default)]
pub struct History {
    pub before: u32,
    pub after: u32,
    /// The pass that added most, and how much. Ids are in `Histories::texts`.
    pub grower: Option<(Id, u32)>,
    pub source: Option<Id>,
    /// Where it is defined, by its debug information.
    pub definition: Option<(Id, u32)>,
    /// The copies that got as far as the back end, and the processor time of them all.
    pub copies: u32,
    pub cpu_ns: u64,
}

#[derive(Default)]
pub struct Histories {
    symbols: Names,
    pub texts: Names,
    rows: Vec<History>,
    sources: Vec<Id>,
}

impl Histories {
    pub fn add(&mut self, ModuleLog { log, file, counts_before, counts_after }: &ModuleLog) {
        // A build script is a program of its own, and no output has anything of it.
        if units::is_a_build_script(file) {
            return;
        }
        let source = self.texts.id(file.as_bytes());
        if self.sources.len() < 2 && !self.sources.contains(&source) {
            self.sources.push(source);
        }
        let mut growers: FxHashMap<&Text, (u32, &Text)> = FxHashMap::default();
        for hotspot in log.hotspots.iter().filter(|it| it.stage == Stage::Optimizer && it.delta > Some(0)) {
            if !adds_only_scaffolding(hotspot.name.as_bytes()) {
                let most = growers.entry(&hotspot.function).or_insert((0, &hotspot.name));
                *most = (narrow(hotspot.delta.unwrap_or(0)), &hotspot.name).max(*most);
            }
        }
        for function in log.functions.iter().filter(|it| it.body.is_none() && it.instructions_after > 0) {
            let id = self.symbols.id(symbols::without_promotion(function.function.as_bytes()));
            let history = row(&mut self.rows, id);
            let time = Time::of(function.time_ns, function.wait_ns)
                + Time::of(function.backend_time_ns, function.backend_wait_ns);
            history.cpu_ns = history.cpu_ns.saturating_add(time.cpu as u64);
            history.copies += u32::from(*counts_after);
            let (before, after) = (
                narrow(function.instructions_before) * u32::from(*counts_before),
                narrow(function.instructions_after) * u32::from(*counts_after),
            );
            // Logs come in no fixed order, and one of a link has no source of its own.
            let is_first = history.source.is_none_or(|known| file.as_bytes() < self.texts.bytes(known));
            if *counts_before && is_first {
                history.source = Some(source);
            }
            (history.before, history.after) = (history.before.max(before), history.after.max(after));
            if let Some(&(delta, pass)) =
                growers.get(&function.function).filter(|it| history.grower.is_none_or(|known| it.0 > known.1))
            {
                history.grower = Some((self.texts.id(pass.as_bytes()), delta));
            }
            if let Some((path, line)) =
                function.file.as_ref().zip(function.line).filter(|_| history.definition.is_none())
            {
                history.definition = Some((
                    self.texts.id(paths::absolute(&log.module.directory, path).as_bytes()),
                    narrow(line),
                ));
            }
        }
    }

    pub fn of(&self, symbol: &[u8]) -> Option<&History> {
        self.rows.get(self.symbols.find(symbol)? as usize)
    }

    /// Whether a crate of this name was compiled. `u8` in `<u8 as Debug>::fmt` is none.
    pub fn has_crate(&self, name: &str) -> bool {
        self.texts.find(name.as_bytes()).is_some()
    }

    /// The source of the whole recording, if it has just one.
    pub fn only_source(&self) -> Option<Id> {
        if let [only] = self.sources[..] { Some(only) } else { None }
    }

    /// Each function with the copies of it that are in no output, and their share of its time. `kept`
    /// says how many are.
    pub fn dropped(&self, kept: impl Fn(&[u8]) -> u32) -> impl Iterator<Item = (Id, u32, Sum)> {
        self.rows.iter().zip(0..).filter_map(move |(history, id)| {
            let dropped = history.copies.saturating_sub(kept(self.symbols.bytes(id)));
            (dropped > 0).then(|| {
                (id, dropped, Sum::from(history.cpu_ns) * Sum::from(dropped) / Sum::from(history.copies))
            })
        })
    }

    pub fn symbol(&self, id: Id) -> String {
        self.symbols.get(id)
    }
}
