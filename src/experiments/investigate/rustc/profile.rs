//! Reads what `-Zself-profile` wrote, and gives each moment to the crate's own item that it was for.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use anyhow::{Result, anyhow};
use decodeme::EventDecoder;
use decodeme::event_payload::{EventPayload, Timestamp};
use rustc_hash::FxHashMap;

use super::sources::place_of_span;
use crate::model::shapes::Place;
use crate::model::symbols::syntax::split;

/// In these rustc waits for LLVM or the linker, or works for the profile itself.
const NOT_ITS_OWN: [&str; 6] =
    ["codegen_crate", "finish_ongoing", "join_worker", "link", "run_linker", "self_profile"];
/// The argument of these is a trait.
const OF_A_TRAIT: [&str; 3] = ["coherent_trait", "specialization_graph_of", "trait_impls_of"];

/// An item is known by its path without the crate, as in `m::{impl#0}::go`.
#[derive(Default)]
pub struct Profile {
    pub items: FxHashMap<String, u64>,
    /// By trait, and by the item that asked. That is empty where none did.
    pub traits: FxHashMap<String, FxHashMap<String, u64>>,
    /// Of a procedural macro.
    pub slowest_expansion: Option<Place>,
}

/// An event whose inner ones are still to come.
struct Open {
    start: SystemTime,
    self_ns: u64,
    is_its_own: bool,
    item: String,
    of_trait: Option<String>,
}

impl Profile {
    /// The profile has wall time, which a busy machine stretches. It is scaled so that all of it comes to `whole_ns`.
    pub fn read(path: &Path, whole_ns: u64) -> Result<Self> {
        let events = EventDecoder::new(fs::read(path)?, Some(path)).map_err(|error| anyhow!("{error}"))?;
        let (mut profile, mut open, mut all_ns) = (Self::default(), Vec::<Open>::new(), 0);
        let first_query = (0..events.num_events())
            .map(|at| events.decode_lightweight_event(at))
            .find(|it| events.decode_full_event(it.event_index).event_kind == "Query");
        let mut slowest_ns = 0;
        // An event is written at its end, so backwards each comes before those inside it.
        for index in (0..events.num_events()).rev() {
            let event = events.decode_full_event(index);
            let EventPayload::Timestamp(Timestamp::Interval { start, end }) = event.payload else { continue };
            if first_query.as_ref().is_none_or(|query| query.thread_id != event.thread_id) {
                continue;
            }
            while let Some(ended) = open.pop_if(|outer| outer.start >= end) {
                all_ns += profile.add(ended);
            }
            let time_ns = end.duration_since(start).unwrap_or_default().as_nanos() as u64;
            if let Some(outer) = open.last_mut() {
                outer.self_ns = outer.self_ns.saturating_sub(time_ns);
            }
            if event.label == "expand_proc_macro" && time_ns > slowest_ns {
                slowest_ns = time_ns;
                profile.slowest_expansion = event.additional_data.last().and_then(|span| place_of_span(span));
            }
            let (outer, argument) = (open.last(), event.additional_data.first().map_or("", |it| &**it));
            let asked = trait_in(&event.label, argument);
            let item = if asked.is_some() { None } else { local_item(argument) };
            open.push(Open {
                start,
                self_ns: time_ns,
                is_its_own: !NOT_ITS_OWN.iter().any(|start| event.label.starts_with(start)),
                of_trait: outer.and_then(|it| it.of_trait.clone()).or(asked),
                item: item.or_else(|| Some(outer?.item.clone())).unwrap_or_default(),
            });
        }
        all_ns += open.into_iter().map(|ended| profile.add(ended)).sum::<u64>();
        for time_ns in
            profile.items.values_mut().chain(profile.traits.values_mut().flat_map(|it| it.values_mut()))
        {
            *time_ns = (*time_ns as f64 * whole_ns as f64 / all_ns.max(1) as f64) as u64;
        }
        Ok(profile)
    }

    /// Returns the time that counts.
    fn add(&mut self, Open { self_ns, is_its_own, item, of_trait, .. }: Open) -> u64 {
        if !is_its_own {
            return 0;
        }
        if let Some(name) = of_trait {
            *self.traits.entry(name).or_default().entry(item.clone()).or_default() += self_ns;
        }
        if !item.is_empty() {
            *self.items.entry(item).or_default() += self_ns;
        }
        self_ns
    }
}

/// The crate's number and the path of the first `DefId(0:6 ~ app[385e]::m::f)`.
fn first_definition(argument: &str) -> Option<(&str, &str)> {
    let (number, rest) = argument.split_once("DefId(")?.1.split_once(':')?;
    Some((number, rest.split_once(')')?.0.split_once("]::")?.1))
}

/// Closures and other nameless parts count for the item around them.
fn local_item(argument: &str) -> Option<String> {
    let (_, path) = first_definition(argument).filter(|(number, _)| *number == "0")?;
    Some(super::mir::item_of(path.split("::")))
}

/// The trait that a query has proved or checked, by its last name.
fn trait_in(query: &str, argument: &str) -> Option<String> {
    let path = if OF_A_TRAIT.contains(&query) {
        first_definition(argument)?.1
    } else {
        // What may be assumed comes before what is asked.
        let asked = argument.rsplit_once("TraitPredicate(<").filter(|(before, _)| {
            before
                .rfind("value: ")
                .is_some_and(|at| before.rfind("caller_bounds").is_none_or(|bounds| bounds < at))
        });
        let predicate = asked?.1.split_once(">, polarity")?.0;
        *split(predicate, " as ").get(1)?
    };
    Some(path.split('<').next()?.rsplit("::").next()?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_names_an_item_of_the_crate_or_a_trait() {
        assert_eq!(
            local_item("DefId(0:6 ~ a[385e]::m::{impl#0}::go::{closure#0})").unwrap(),
            "m::{impl#0}::go"
        );
        assert_eq!(local_item("DefId(2:6 ~ core[c1f1]::mem::swap)"), None);
        let goal = "value: Binder { value: TraitPredicate(<Vec<<T as Iterator>::Item> as std::marker::Send>, polarity:Positive)";
        assert_eq!(trait_in("evaluate_obligation", goal).unwrap(), "Send");
        assert_eq!(trait_in("coherent_trait", "DefId(2:9 ~ core[c1f1]::convert::From)").unwrap(), "From");
    }
}
