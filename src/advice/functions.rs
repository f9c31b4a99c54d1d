//! The functions and generics that stand out.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::finding::{Finding, Subject};
use super::remedies::{self, CompilerKind};
use super::suspect::{Cause, Suspect};
use crate::model::build::Build;
use crate::model::costs::{Sum, Time};
use crate::model::names::Id;
use crate::model::symbols;
use crate::query::histories::{History, histories};
use crate::query::rankings::{FileRow, Rankings};
use crate::thresholds::findings::*;
use crate::thresholds::{HALF, NEARLY_ALL, NOTICEABLE_NS};

pub struct FunctionFindings<'a> {
    pub all: Vec<Finding<Subject<'a>>>,
    /// The sizes of all functions, each at its larger end.
    pub instructions: Sum,
    /// Whether the slowest function was slow by accident.
    pub is_slowest_refuted: bool,
}

/// The other copies of a suspect.
#[derive(Clone, Copy, Default)]
struct Copies {
    /// Of all in its unit, itself among them.
    in_its_file_ns: Sum,
    /// Those with both of its sizes, and a back end if it has one.
    alike: Sum,
    alike_ns: Sum,
}

pub fn median_file_ns(rankings: &Rankings) -> Sum {
    let median = rankings.recorded_files().nth(rankings.recorded_files().count() / 2);
    median.map_or(0, |file| file.cost.time().cpu)
}

/// With a `function`, its slowest copy.
pub fn findings<'a>(rankings: &'a Rankings, function: Option<&str>) -> FunctionFindings<'a> {
    let (build, whole_ns) = (rankings.build, rankings.build.total.time().cpu);
    let least_ns = LEAST_NS.max(OF_THE_BUILD.of(whole_ns).min(FILES_WORTH * median_file_ns(rankings)));
    let (slowest, instructions) = slowest(build, function);
    let copies = copies_of(&slowest, build);
    let is_slowest_refuted = slowest.first().is_some_and(|first| refutation(first, copies[0]).is_some());
    let (mut all, mut seen) = (Vec::new(), FxHashSet::default());
    for (history, copies) in slowest.into_iter().zip(copies) {
        let file = rankings.recorded_files().find(|file| file.unit == history.module_unit());
        let (time_ns, file_time_ns) =
            (copies.in_its_file_ns, file.map_or(0, |file| file.cost.in_passes().cpu));
        let (refutation, suspect) = (refutation(&history, copies), Suspect::of(history, build));
        let cause = match refutation
            .unwrap_or_else(|| suspect.cause(speed_elsewhere(&suspect, build, instructions)))
        {
            Cause::Size if time_ns >= LARGE_NS.max(NEARLY_ALL.of(file_time_ns)) => Cause::Large,
            cause => cause,
        };
        let stands_out = time_ns >= least_ns && is_odd(&suspect, &cause, time_ns, file_time_ns, whole_ns);
        if (stands_out || function.is_some())
            && all.len() < MOST_OF_A_KIND
            && seen.insert(suspect.history.function)
        {
            let compiler =
                suspect.history.module.host_kind().map_or(CompilerKind::Clang, CompilerKind::of_host);
            let command = suspect.compile().step(build).map(|step| &*step.command);
            let (remedies, cost) =
                (remedies::for_function(&suspect, &cause, compiler, command), suspect.history.time);
            let subject = Subject::Function { suspect: Box::new(suspect), cause, file_time_ns };
            all.push(Finding { subject, cost, remedies, compiler });
        }
    }
    if function.is_none() {
        let files =
            rankings.files.par_iter().filter(|file| file.cost.in_passes().cpu >= LONG_NS.max(least_ns));
        let mut generics: Vec<_> = files.filter_map(|file| generic(build, file, least_ns)).collect();
        generics.sort_by_key(|finding| -finding.cost.cpu);
        all.extend(generics.into_iter().take(MOST_OF_A_KIND));
    }
    FunctionFindings { all, instructions, is_slowest_refuted }
}

/// Also returns the sizes of all functions.
fn slowest<'a>(build: &'a Build, function: Option<&str>) -> (Vec<History<'a>>, Sum) {
    let (mut slowest, mut instructions) = (Vec::<History>::new(), 0);
    let room = if function.is_some() { 1 } else { SUSPECTS };
    for history in histories(build) {
        instructions += history.size();
        let place = slowest.partition_point(|known| known.time.cpu >= history.time.cpu);
        if place < room
            && function.is_none_or(|it| symbols::is_called(&build.functions.symbol(history.function), it))
        {
            slowest.insert(place, history);
            slowest.truncate(room);
        }
    }
    (slowest, instructions)
}

fn copies_of(suspects: &[History], build: &Build) -> Vec<Copies> {
    let mut all = vec![Copies::default(); suspects.len()];
    for copy in histories(build) {
        for (suspect, copies) in suspects.iter().zip(&mut all).filter(|(it, _)| it.function == copy.function)
        {
            if copy.module_unit() == suspect.module_unit() {
                copies.in_its_file_ns += copy.time.cpu;
            }
            let is_alike = copy.instructions == suspect.instructions
                && copy.module.has_backend == suspect.module.has_backend;
            if is_alike && copy.module.id != suspect.module.id {
                (copies.alike, copies.alike_ns) = (copies.alike + 1, copies.alike_ns + copy.time.cpu);
            }
        }
    }
    all
}

fn refutation(suspect: &History, copies: Copies) -> Option<Cause> {
    let time_ns = copies.alike_ns.checked_div(copies.alike)?;
    let by_accident = NOTICEABLE_NS.max(REFUTING_FACTOR * time_ns)..BEYOND_NOISE_NS;
    by_accident.contains(&suspect.time.cpu).then_some(Cause::Refuted { copies: copies.alike, time_ns })
}

/// What its slowest pass takes for an instruction in the rest of the build.
fn speed_elsewhere(suspect: &Suspect, build: &Build, instructions: Sum) -> Option<f64> {
    let (slowest, others) = (suspect.slowest()?, instructions - suspect.history.size());
    let time_ns = build.passes.get(&(slowest.pass, slowest.kind))?.work.time.cpu - slowest.work.time.cpu;
    (others >= LEAST_INSTRUCTIONS_ELSEWHERE).then(|| time_ns.max(0) as f64 / others as f64)
}

/// The less that is wrong with a function, the more of its file's time it takes to be of note.
fn is_odd(suspect: &Suspect, cause: &Cause, time_ns: Sum, file_time_ns: Sum, whole_ns: Sum) -> bool {
    let is_long = time_ns >= LONG_NS;
    let leads = time_ns >= LEADS_THE_BUILD.of(whole_ns)
        || is_long && time_ns >= HALF.of(file_time_ns).min(LONG_OF_THE_BUILD.of(whole_ns));
    match cause {
        Cause::Uncounted => leads && is_long,
        Cause::SlowPass { speed, .. } => leads || speed.is_beyond_growth() && time_ns >= ODD_NS,
        Cause::Growth(_) if suspect.has_multiplied() || suspect.is_its_whole_module() => leads,
        Cause::Growth(_) => leads && time_ns >= INLINED_NS.min(NEARLY_ALL.of(file_time_ns)),
        Cause::Large => true,
        Cause::Size | Cause::Slight | Cause::Refuted { .. } => false,
    }
}

/// The costliest of a file's generics, if it stands out.
fn generic<'a>(build: &Build, file: &'a FileRow, least_ns: Sum) -> Option<Finding<Subject<'a>>> {
    let least_ns = least_ns.max(ODD_NS).max(GENERIC_OF_ITS_FILE.of(file.cost.in_passes().cpu));
    let mut copies =
        Vec::from_iter(build.modules_of(file.unit).iter().flat_map(|module| module.functions.rows()));
    copies.sort_by_key(|copy| -copy.time().cpu);
    let (mut most_ns, mut rest_ns) = (0, copies.iter().map(|copy| copy.time().cpu).sum::<Sum>());
    let mut families: BTreeMap<String, (Time, BTreeMap<Id, Time>)> = BTreeMap::new();
    for copy in copies {
        // Names are dear, and in most files the slowest few functions show that no generic stands out.
        if most_ns + rest_ns < least_ns {
            return None;
        }
        let (total, family) =
            families.entry(symbols::family(&build.functions.symbol(copy.function))).or_default();
        *family.entry(copy.function).or_default() += copy.time();
        *total += copy.time();
        (most_ns, rest_ns) = (most_ns.max(total.cpu), rest_ns - copy.time().cpu);
    }
    let is_spread = |(total, family): &(Time, BTreeMap<Id, Time>)| {
        family.len() >= LEAST_INSTANCES && family.values().all(|time| time.cpu <= HALF.of(total.cpu))
    };
    let (cost, family) = families.into_values().filter(is_spread).max_by_key(|(total, _)| total.cpu)?;
    if cost.cpu < least_ns {
        return None;
    }
    let name = symbols::shared_name(&Vec::from_iter(
        family.keys().map(|&function| build.functions.symbol(function)),
    ));
    let remedies = remedies::for_generic(&name);
    Some(Finding { remedies, ..Finding::of(Subject::Generic { name, instances: family.len(), file }, cost) })
}
