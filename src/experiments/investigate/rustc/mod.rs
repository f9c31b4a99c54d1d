//! A private run of rustc with its own unstable instruments, which name the items and macros that stacks can't.

mod macro_stats;
mod mir;
mod profile;
mod sources;

use std::cmp::Reverse;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::compile::Compile;
use crate::advice::investigation::Investigation;
use crate::advice::measure::End;
use crate::advice::subject::{Kind, Subject};
use crate::experiments::runner::{Ran, file_in};
use crate::model::activities::Activity;
use crate::model::shapes::{Feature, Place};
use crate::model::symbols;
use crate::thresholds::investigation::{LEAST_SHARE_OF_A_CULPRIT, part};
use macro_stats::Row;
use mir::Dumps;
use profile::Profile;
use sources::Sources;

const DUMP: [&str; 2] = ["-Zdump-mir=built", "-Zmir-include-spans=on"];

fn run(compile: &Compile, options: &[&str], directories: &[&str]) -> Result<Ran> {
    let mut compile = compile.with(&[&DUMP, options].concat(), compile.limits.cpu_time_ns);
    compile.invocation.set_variable("RUSTC_BOOTSTRAP", "1");
    compile.run_writing("", None, &[&["-Zdump-mir-dir"], directories].concat())
}

/// Measures the source of the function that is slow in LLVM.
pub fn look_at_the_function(compile: &Compile, found: &mut Investigation) -> Result<()> {
    let (Some(place), Some(symbol)) = (found.place_of("function"), &found.spot.symbol) else { return Ok(()) };
    let ran = run(compile, &["-Zno-codegen"], &[])?;
    let dumps = Dumps::find(ran.scratch.path());
    if let Some(item) = dumps.item_at(&symbols::plain(symbol), &place) {
        found.source_shape = dumps.shape(item, "");
    }
    Ok(())
}

pub fn look_at_the_crate(compile: &Compile, found: &mut Investigation) -> Result<()> {
    // Older releases have no such option.
    let more = if found.major >= 21 { &["-Zmacro-stats"][..] } else { &[] };
    let ran = run(compile, &[&["-Zself-profile-events=default,args"], more].concat(), &["-Zself-profile"])?;
    let (dumps, sources) =
        (Dumps::find(ran.scratch.path()), Sources::of(&compile.invocation, ran.scratch.path()));
    let code = Code { dumps, sources };
    // rustc writes the names in its profile as it ends.
    let profile = file_in(ran.scratch.path(), ".mm_profdata").filter(|_| ran.measure.end == End::Finished);
    let (expansion_ns, mut subjects) =
        (time_in(found, Activity::Macros), std::mem::take(&mut found.subjects));
    let procedural_ns = subjects.iter().map(|subject| subject.time_ns).sum();
    subjects.extend(declared_macro(&ran, &code.sources, expansion_ns.saturating_sub(procedural_ns)));
    let mut costliest_item = None;
    let crate_name = String::from_utf8_lossy(&found.command.crate_name().unwrap_or_default()).into_owned();
    match profile.and_then(|path| Profile::read(&path, &crate_name, found.spot.weight_ns())) {
        Some(profile) => {
            if let Some(subject) = subjects.first_mut().filter(|it| matches!(it.kind, Kind::ProceduralMacro))
            {
                subject.place = profile.slowest_expansion.clone();
            }
            let (derives, item) = code.derives_and_item(&profile.items);
            subjects.extend(derives);
            let least_ns = item.map_or(0, |(_, time_ns)| time_ns);
            // Where one item asks for all of it, that item says more.
            if let Some((subject, impls)) = code.of_the_trait(&profile).filter(|it| it.0.time_ns > least_ns) {
                let (detail, place) = (subject.name.clone().unwrap_or_default(), subject.place.clone());
                found.source_shape.0.push(Feature { name: "impls".to_owned(), figure: impls, detail, place });
                subjects.push(subject);
            }
            costliest_item = item.map(|(item, time_ns)| (item.to_owned(), time_ns));
        }
        // An item's MIR is built just before most of the work on it.
        None if found.baseline.end != End::Finished && expansion_ns < found.spot.weight_ns() / 2 => {
            costliest_item = code.dumps.last().map(|item| (item.to_owned(), found.spot.time_ns));
        }
        None => found.lacks_items = true,
    }
    if let Some((item, time_ns)) = costliest_item {
        let name = code.dumps.name(&item, &code.sources);
        if subjects.iter().all(|other| other.time_ns <= time_ns) {
            found.source_shape = code.dumps.shape(&item, &name);
        }
        subjects.push(Subject {
            kind: Kind::Declaration,
            name: Some(name),
            place: code.place(&item),
            time_ns,
        });
    }
    subjects.sort_by_key(|subject| Reverse(subject.time_ns));
    found.subjects = subjects;
    Ok(())
}

fn time_in(found: &Investigation, wanted: Activity) -> u64 {
    found.spot.activities.iter().find(|(activity, _)| *activity == wanted).map_or(0, |(_, time_ns)| *time_ns)
}

/// The `macro_rules` that made most code. rustc times none of them, so each has the share of `time_ns` that it has
/// of the bytes.
fn declared_macro(ran: &Ran, sources: &Sources, time_ns: u64) -> Option<Subject> {
    let rows = macro_stats::rows(ran.lines());
    let all_bytes: u64 = rows.iter().map(|row| row.bytes).sum();
    let Row { name, uses, bytes } =
        rows.into_iter().filter(|row| row.name.ends_with('!')).max_by_key(|row| row.bytes)?;
    let (definition, place) = sources.of_a_macro(name.rsplit("::").next()?.trim_end_matches('!'));
    let time_ns = (time_ns as f64 * bytes as f64 / all_bytes.max(1) as f64) as u64;
    Some(Subject { kind: Kind::Macro { uses, bytes, definition }, name: Some(name), place, time_ns })
}

/// What tells where an item is.
struct Code {
    dumps: Dumps,
    sources: Sources,
}

impl Code {
    fn place(&self, item: &str) -> Option<Place> {
        self.dumps.place(item).or_else(|| self.sources.of_an_item(item.rsplit("::").next()?))
    }

    /// All that derives generate, and the costliest of the other items.
    fn derives_and_item<'a>(
        &self,
        items: &'a FxHashMap<String, u64>,
    ) -> (Option<Subject>, Option<(&'a str, u64)>) {
        let mut each: FxHashMap<String, u64> = FxHashMap::default();
        let mut uses: FxHashMap<(Place, String), u64> = FxHashMap::default();
        let mut costliest = None;
        for (item, &time_ns) in items {
            match self.dumps.derive(item, &self.sources) {
                Some((name, place)) => {
                    *each.entry(name.clone()).or_default() += time_ns;
                    *uses.entry((place, name)).or_default() += time_ns;
                }
                None => costliest = costliest.max(Some((time_ns, item.as_str()))),
            }
        }
        let costliest_derived = uses.iter().map(|((place, _), &time_ns)| (time_ns, place.clone())).max();
        let mut each = Vec::from_iter(each);
        each.sort_by_key(|(_, time_ns)| Reverse(*time_ns));
        let derives = costliest_derived.map(|(most_ns, place)| {
            let time_ns = each.iter().map(|(_, time_ns)| time_ns).sum();
            let name = Some(each[0].0.clone());
            let leader = Some(place.clone()).filter(|_| most_ns >= part(time_ns, LEAST_SHARE_OF_A_CULPRIT));
            Subject {
                name,
                place: leader,
                time_ns,
                kind: Kind::Derives { each, uses: uses.len(), costliest: (place, most_ns) },
            }
        });
        (derives, costliest.map(|(time_ns, item)| (item, time_ns)))
    }

    /// The costliest, and how many impls asked about it.
    fn of_the_trait(&self, profile: &Profile) -> Option<(Subject, u64)> {
        let total = |items: &FxHashMap<String, u64>| items.values().sum::<u64>();
        let (name, items) = profile.traits.iter().max_by_key(|(_, items)| total(items))?;
        let askers = || items.iter().filter(|(item, _)| !item.is_empty());
        let costliest = askers().max_by_key(|(_, time_ns)| **time_ns).map(|(item, _)| item);
        let impls = askers().filter(|(item, _)| item.ends_with('}')).count() as u64;
        let subject = Subject {
            kind: Kind::Trait {
                items: askers().count(),
                costliest: costliest.map(|item| self.dumps.name(item, &self.sources)),
            },
            name: Some(name.clone()),
            place: costliest.and_then(|item| self.place(item)).or_else(|| self.sources.of_an_item(name)),
            time_ns: total(items),
        };
        Some((subject, impls))
    }
}
