//! Tunes a C or C++ build. Its compiles are run again with each change, and under CMake the whole is then built once.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::cmake::CMakeProject;
use super::replays::{self, Changes, Group, LINE_TABLES, Plan};
use super::{Session, figure, outcome};
use crate::advice::tuning::{Goal, Trial, Tuning};
use crate::model::costs::Sum;
use crate::thresholds::tuning::{COMPILES_FOR_THE_NOISE, LEAST_NOISE};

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

pub fn tune(command: &[OsString], session: &mut Session) -> Result<Tuning> {
    let build = session.record_first(Command::new(&command[0]).args(&command[1..]))?;
    let (before, groups) = (figure(&build, Goal::Time), replays::groups(&build));
    if groups.is_empty() {
        bail!(
            "the command compiled no C or C++: is the build up to date? Clean it first, or give CMake --clean-first"
        );
    }
    let session = &*session;
    let (drift, noise) = drift_and_noise(&groups, session)?;
    let noise = noise.max(LEAST_NOISE.of(before));
    let project = CMakeProject::of(&groups[0].directory);
    let may_merge = Vec::from_iter(
        groups.iter().map(|group| project.as_ref().is_none_or(|it| it.can_merge(group, &groups))),
    );
    let try_out = |changes: Changes, known: Option<&Vec<Plan>>| -> Result<Vec<Plan>> {
        let each = groups.par_iter().enumerate();
        let plans = each.map(|(place, it)| {
            it.try_out(changes, may_merge[place], known.map(|all| &all[place]), drift, session)
        });
        // A change that costs a group time is not made there.
        plans.map(|plan| plan.map(|plan| if plan.saving_ns > 0 { plan } else { Plan::default() })).collect()
    };
    let saving = |plans: &Vec<Plan>| plans.iter().map(|plan| plan.saving_ns).sum::<Sum>();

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

    let (proof, patch, root, notes) =
        (Err("nothing helped".to_owned()), String::new(), String::new(), Vec::new());
    let mut tuning = Tuning { goal: Goal::Time, before, noise, trials, proof, patch, root, notes };
    let Some((_, plans)) = best else { return Ok(tuning) };
    match project {
        Some(project) => {
            (session.tell)("building with all that helped");
            tuning.root = project.root.display().to_string();
            let proved = outcome(project.prove(&groups, &plans, session));
            tuning.proof =
                proved.as_ref().map(|(build, _)| before - figure(build, Goal::Time)).map_err(String::clone);
            tuning.patch = proved.map(|(_, patch)| patch).unwrap_or_default();
        }
        None => tuning.proof = Err("only a CMake project can be patched, so nothing was linked".to_owned()),
    }
    if tuning.patch.is_empty() {
        tuning.notes = groups.iter().zip(&plans).flat_map(|(group, plan)| by_hand(group, plan)).collect();
    }
    Ok(tuning)
}

/// Runs some compiles again as they are. Returns how much longer they take now, and by how much a sum of all may be off.
fn drift_and_noise(groups: &[Group], session: &Session) -> Result<(f64, Sum)> {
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
    Ok((drift, (2.0 * spread * groups.iter().map(Group::cpu_ns).sum::<Sum>() as f64) as Sum))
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
        let sharing = paths(&mut (0..group.sources.len()).filter(|&place| group.sources[place].can_share));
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
