//! The functions on which a pass's run could be saved.

use passtat::format::Stage;
use passtat::format::pass_names::is_called;
use rustc_hash::FxHashMap;

use crate::model::costs::Time;
use crate::model::filter::Selection;
use crate::model::read::recording::Recording;
use crate::model::symbols;
use crate::model::unfinished::{Fate, Unfinished};

/// A function that has the name, and how the pass fared on it.
#[derive(Default)]
pub struct Candidate {
    pub symbol: String,
    pub time_ns: u64,
    /// The id of its log, if the pass is the back end's.
    pub backend_id: Option<String>,
    /// With `size`, it chooses among functions on which the pass has no time of its own.
    pub module_time_ns: u64,
    pub size: u64,
    pub crate_name: Option<String>,
    pub fate: Option<Fate>,
}

pub fn is_in(compile: &Unfinished, pass: &str) -> bool {
    compile.pass.as_ref().is_some_and(|running| is_called(running, pass))
}

pub fn candidates(
    recording: &mut Recording,
    passes: &mut Selection,
    functions: &mut Selection,
    pass: &str,
    symbol: Option<&str>,
) -> Vec<Candidate> {
    let mut candidates = Vec::new();
    recording.read(&|_| {}, |entry| {
        let log = entry.log;
        let runs = log.passes.iter().filter(|pass| passes.choose(pass.name.as_bytes()).is_some());
        let module_time_ns = runs.map(|pass| Time::of(pass.time_ns, pass.wait_ns).cpu as u64).sum();
        let hotspots = log.hotspots.iter().filter(|hotspot| is_called(&hotspot.name.to_string(), pass));
        let hotspots: FxHashMap<_, _> =
            hotspots.map(|hotspot| (hotspot.function.as_bytes(), hotspot)).collect();
        for function in
            log.functions.iter().filter(|function| functions.choose(function.function.as_bytes()).is_some())
        {
            let hotspot = hotspots.get(function.function.as_bytes());
            let is_backend = hotspot.is_some_and(|hotspot| hotspot.stage == Stage::Backend);
            candidates.push(Candidate {
                symbol: function.function.to_string(),
                time_ns: hotspot.map_or(0, |hotspot| Time::of(hotspot.time_ns, hotspot.wait_ns).cpu as u64),
                backend_id: is_backend.then(|| log.module.id.to_string()),
                module_time_ns,
                // One that is there at both ends is there for every pass.
                size: function.instructions_before.min(function.instructions_after),
                crate_name: log.module.crate_name.as_ref().map(ToString::to_string),
                fate: None,
            });
        }
    });
    for compile in &recording.unfinished {
        // A pass on the whole module is on no function, and so on each.
        let found = compile.symbol.as_deref().or(symbol);
        if is_in(compile, pass)
            && let Some(symbol) =
                found.filter(|found| symbol.is_none_or(|wanted| symbols::is_called(found, wanted)))
        {
            let backend_id =
                (compile.stage == Stage::Backend).then(|| String::from_utf8_lossy(&compile.id).into_owned());
            candidates.push(Candidate {
                symbol: symbol.to_owned(),
                time_ns: compile.cpu_ns(compile.pass_time_ns),
                backend_id,
                fate: Some(compile.fate),
                ..Candidate::default()
            });
        }
    }
    candidates
}
