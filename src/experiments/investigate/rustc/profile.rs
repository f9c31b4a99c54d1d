//! Reads what `-Zself-profile` wrote, and gives each moment to the crate's own item that it was for.

use std::fs;
use std::path::Path;
use std::time::SystemTime;

use decodeme::EventDecoder;
use decodeme::event_payload::{EventPayload, Timestamp};
use rustc_hash::FxHashMap;

use super::sources::place_of_span;
use crate::model::shapes::Place;
use crate::model::symbols::Method;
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
    /// `None` for a format that we can't read.
    pub fn read(path: &Path, crate_name: &str, whole_ns: u64) -> Option<Self> {
        let events = EventDecoder::new(fs::read(path).ok()?, Some(path)).ok()?;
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
            let item = if asked.is_some() { None } else { local_item(argument, crate_name) };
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
        Some(profile)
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

/// The path of the first definition in an argument, with its crate. A query's key is spelt `app::{{impl}}[1]::f`, and
/// anything else `DefId(0:6 ~ app[385e]::{impl#1}::f)`. Both come out as `app`, `{impl#1}`, `f`.
fn definition_in(argument: &str) -> Option<Vec<String>> {
    let path = match argument.split_once("DefId(") {
        Some((_, rest)) => rest.split_once(')')?.0.split_once(" ~ ")?.1,
        None if argument.contains(' ') => return None,
        None => argument,
    };
    let mut parts = path.split("::");
    let mut all = vec![parts.next()?.split('[').next()?.to_owned()];
    for part in parts {
        let (name, number) = part.trim_end_matches(']').split_once('[').unwrap_or((part, "0"));
        all.push(match name.strip_prefix("{{") {
            Some(kind) => format!("{{{}#{number}}}", kind.trim_end_matches('}')),
            None if number == "0" => name.to_owned(),
            None => format!("{name}#{number}"),
        });
    }
    Some(all)
}

/// Closures and other nameless parts count for the item around them.
fn local_item(argument: &str, crate_name: &str) -> Option<String> {
    let path = definition_in(argument).filter(|path| path[0] == crate_name)?;
    Some(super::mir::item_of(path[1..].iter().map(String::as_str))).filter(|item| !item.is_empty())
}

/// The trait that a query has proved or checked, by its last name.
fn trait_in(query: &str, argument: &str) -> Option<String> {
    if OF_A_TRAIT.contains(&query) {
        return definition_in(argument)?.pop();
    }
    // What may be assumed comes before what is asked.
    let asked = argument.rsplit_once("value: ")?.1;
    let asked = asked.strip_prefix("TraitPredicate(").unwrap_or(asked).split(", polarity").next()?;
    let path = Method::of(asked.trim_end_matches([' ', '}']))?.of_trait?;
    let last_name =
        |path: &str| path.split(['<', '>', '(', ')']).next()?.rsplit("::").next().map(str::to_owned);
    match (&*last_name(path)?, path.split_once("dyn ")) {
        // To turn a value into a `dyn Future + Send` is to prove those.
        ("CoerceUnsized" | "Unsize", Some((_, bounds))) => {
            let traits = split(bounds, " + ").into_iter().filter(|bound| !bound.starts_with('\''));
            Some(Vec::from_iter(traits.filter_map(last_name)).join(" + "))
        }
        (name, _) => Some(name.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_argument_names_an_item_of_the_crate_or_a_trait() {
        for (argument, item) in [
            ("DefId(0:6 ~ a[385e]::m::{impl#0}::go::{closure#0})", Some("m::{impl#0}::go")),
            ("a::_[2]::{{impl}}[1]::go::{{closure}}", Some("_#2::{impl#1}::go")),
            ("DefId(2:6 ~ core[c1f1]::mem::swap)", None),
            ("a", None),
        ] {
            assert_eq!(local_item(argument, "a").as_deref(), item);
        }
        for (query, argument, name) in [
            (
                "evaluate_obligation",
                "value: TraitPredicate(<Vec<<T as Iterator>::Item> as std::marker::Send>, polarity:Positive)",
                "Send",
            ),
            (
                "codegen_select_candidate",
                "value: <Box<F> as ops::CoerceUnsized<Box<dyn Future<Output = u8> + marker::Send>>> }",
                "Future + Send",
            ),
            ("coherent_trait", "core::convert::From", "From"),
        ] {
            assert_eq!(trait_in(query, argument).unwrap(), name);
        }
        assert_eq!(
            trait_in(
                "layout_of",
                "caller_bounds: [value: TraitPredicate(<T as Copy>, polarity:Positive)], value: u8 }"
            ),
            None
        );
    }
}
