//! Tunes a C or C++ build. Its compiles are run again with each change, and under CMake the whole is then built once.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::cmake::CMakeProject;
use super::replays::{self, Changes, Group, LINE_TABLES, Plan};
use super::{Session, figure, outcome};
use crate::advice::tuning::{Goal, Trial, Tuning};
use crate::experiments::job::Interrupted;
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::paths::last_part;
use crate::thresholds::tuning::{COMPILES_FOR_THE_NOISE, LEAST_NOISE};

pub const NO_COMPILES: &str =
    "the command compiled no C or C++: is the build up to date? Clean it first, or give CMake --clean-first";
const NONE: Changes = Changes { unity: false, precompiled: false, line_tables: false };
const CANDIDATES: [(Changes, &str, &str); 3] = [
    (Changes { unity: true, ..NONE }, "unity batches", "quick rebuilds: an edit compiles its whole batch"),
    (
        Changes { precompiled: true, ..NONE },
        "a precompiled header of the libraries' headers",
        "errors for a missing #include",
    ),
    (Changes { line_tables: true, ..NONE }, "line tables only (-g1)", "variables in the debugger"),
];

pub fn tune(command: &[OsString], goal: Goal, session: &mut Session) -> Result<Tuning> {
    let build = session.record_first(Command::new(&command[0]).args(&command[1..]))?;
    let (mut groups, edited) = replays::groups(&build);
    if groups.is_empty() {
        bail!(NO_COMPILES);
    }
    let (session, edits) = (&*session, edited.len().max(1) as Sum);
    let for_an_edit_ns = groups.iter().map(Group::edits_ns).sum::<Sum>() / edits;
    let before = if goal == Goal::Edit { for_an_edit_ns } else { figure(&build, goal) };
    // If this can't run, nor can the trials, and each of those says why.
    let (drift, spread) = drift_and_spread(&groups, session).unwrap_or((1.0, 0.0));
    groups.par_iter_mut().for_each(|group| group.set_apart_what_configures_a_library(session));
    let noise = ((2.0 * spread * before as f64) as Sum).max(LEAST_NOISE.of(before));
    let of_plan = |plan: &Plan| if goal == Goal::Edit { plan.edit_saving_ns / edits } else { plan.saving_ns };
    let project = CMakeProject::of(&groups[0].directory);
    let may_merge = Vec::from_iter(
        groups.iter().map(|group| project.as_ref().is_none_or(|it| it.can_merge(group, &groups))),
    );
    let try_out = |changes: Changes, known: Option<&Vec<Plan>>| -> Result<Vec<Plan>> {
        let each = groups.par_iter().enumerate();
        each.map(|(place, it)| {
            it.try_out(changes, may_merge[place], known.map(|all| &all[place]), drift, session)
        })
        .collect()
    };
    // A change is made only in the groups that gain by it. If none does, this is what it loses.
    let saving = |plans: &Vec<Plan>| match plans.iter().map(|plan| of_plan(plan).max(0)).sum::<Sum>() {
        0 => plans.iter().map(of_plan).sum(),
        gain => gain,
    };

    let (mut trials, mut helpers) = (Vec::new(), Vec::new());
    for (changes, change, gives_up) in CANDIDATES {
        let mut trial = Trial::new(change, gives_up, true);
        if changes.line_tables && !groups.iter().any(|group| group.has_full_debug_info) {
            continue;
        } else if session.has_time_for_a_trial() {
            (session.tell)(&format!("trying {change}"));
            let plans = outcome(try_out(changes, None));
            trial.saving = plans.as_ref().map(saving).map_err(String::clone);
            helpers.extend(
                plans.ok().filter(|_| trial.helps(noise)).map(|plans| (trials.len(), changes, plans)),
            );
        }
        trials.push(trial);
    }
    helpers.sort_by_key(|(.., plans)| -saving(plans));
    let batches = helpers.iter().find(|helper| helper.1.unity).map(|helper| helper.2.clone());
    let mut best: Option<(Changes, Vec<Plan>)> = None;
    for (place, more, alone) in helpers {
        let next = match &best {
            None => Some((more, alone)),
            Some((so_far, plans)) if session.has_time_for_a_trial() => {
                (session.tell)(&format!("adding {}", trials[place].change));
                let both = Changes {
                    unity: so_far.unity || more.unity,
                    precompiled: so_far.precompiled || more.precompiled,
                    line_tables: so_far.line_tables || more.line_tables,
                };
                // The noise shrinks with what is left of the build.
                let least = saving(plans) + noise * (before - saving(plans)) / before;
                try_out(both, batches.as_ref()).ok().filter(|new| saving(new) > least).map(|new| (both, new))
            }
            Some(_) => None,
        };
        trials[place].is_chosen = next.is_some();
        best = next.or(best);
    }

    let mut tuning = Tuning::new(goal, before, noise, trials);
    let Some((_, plans)) = best else { return Ok(tuning) };
    let plans =
        Vec::from_iter(plans.into_iter().map(|plan| if of_plan(&plan) > 0 { plan } else { Plan::default() }));
    match project {
        Some(project) => {
            (session.tell)("building with all that helped");
            let lines =
                groups.iter().zip(&plans).map(|(group, plan)| (&*group.target, project.lines(group, plan)));
            let copy = project.patched(&Vec::from_iter(lines))?;
            let (built, root, patch) =
                (project.build(&copy, &groups, session), project.root.display().to_string(), copy.patch()?);
            let was_cut_short =
                built.as_ref().is_err_and(|error| error.is::<Interrupted>() || session.left().is_zero());
            // The copy builds only the targets that compile, and no docs or tests' runs.
            let in_tools = |build: &Build| {
                build.steps.iter().filter(|it| it.role.is_some()).map(|it| it.time.cpu).sum::<Sum>()
            };
            let saved =
                |last| if goal == Goal::Edit { saving(&plans) } else { in_tools(&build) - in_tools(&last) };
            tuning.conclude(outcome(built.map(|last| (before - saved(last), patch.clone()))), root.clone());
            if was_cut_short {
                (tuning.patch, tuning.root) = (patch, root);
            }
        }
        None => tuning.proof = Err("only a CMake project can be patched, so nothing was linked".to_owned()),
    }
    let (files, after_ns) = (
        Vec::from_iter(edited.iter().map(|path| last_part(path))).join(", "),
        for_an_edit_ns - plans.iter().map(|plan| plan.edit_saving_ns).sum::<Sum>() / edits,
    );
    if goal == Goal::Edit {
        tuning.notes.push(format!(
            "These times are of the compiles that an edit to one of {files} runs again, each run apart, with no links."
        ));
    } else if after_ns > for_an_edit_ns + LEAST_NOISE.of(for_an_edit_ns) {
        let factor = after_ns as f64 / for_an_edit_ns as f64;
        tuning.notes.push(format!(
            "An edit to one of {files} would compile for {factor:.1} times as long. To make rebuilds quick instead, use --goal edit."
        ));
    }
    if tuning.patch.is_empty() {
        tuning.notes.extend(groups.iter().zip(&plans).flat_map(|(group, plan)| by_hand(group, plan)));
    }
    Ok(tuning)
}

/// Runs some compiles again as they are. Returns how much longer they take now, and the share by which their sum may be off.
fn drift_and_spread(groups: &[Group], session: &Session) -> Result<(f64, f64)> {
    (session.tell)("measuring the noise");
    let all = Vec::from_iter(
        groups.iter().flat_map(|group| group.sources.iter().map(move |source| (group, source))),
    );
    let some = all.par_iter().step_by(all.len().div_ceil(COMPILES_FOR_THE_NOISE));
    let pairs =
        some.map(|(group, source)| Ok((source.cpu_ns as f64, group.time_as_it_is(source, session)? as f64)));
    let pairs: Vec<(f64, f64)> = pairs.collect::<Result<_>>()?;
    let then: f64 = pairs.iter().map(|pair| pair.0).sum();
    let drift = pairs.iter().map(|pair| pair.1).sum::<f64>() / then;
    let spread = pairs.iter().map(|(then, now)| (now / drift - then).powi(2)).sum::<f64>().sqrt() / then;
    Ok((drift, spread))
}

fn by_hand(group: &Group, plan: &Plan) -> Vec<String> {
    let paths = |places: &mut dyn Iterator<Item = usize>| {
        Vec::from_iter(places.map(|it| &*group.sources[it].path)).join(" ")
    };
    let mut notes = Vec::new();
    for batch in &plan.batches {
        notes.push(format!("Compile as one file that includes them: {}", paths(&mut batch.iter().copied())));
    }
    if !plan.headers.is_empty() {
        let sharing = paths(&mut group.sharing().into_iter());
        notes.push(format!(
            "Include <{}> in a common.hpp, compile that with -x c++-header -o common.hpp.gch (clang: and \
             -fpch-instantiate-templates), and give -include common.hpp to: {sharing}",
            plan.headers.join(">, <")
        ));
    }
    notes.extend(
        plan.line_tables.then(|| format!("Add {LINE_TABLES} after the other options of {}.", group.target)),
    );
    notes
}
