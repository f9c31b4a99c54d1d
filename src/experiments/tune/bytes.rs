//! Makes a CMake project's outputs smaller. Each trial is a build of a copy, since it is the links that decide.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::process::Command;

use anyhow::{Context, Result, bail};

use super::cmake::CMakeProject;
use super::compiles::NO_COMPILES;
use super::{Session, groups, outcome};
use crate::advice::settings::{Edit, Goal};
use crate::advice::size;
use crate::advice::tuning::{NO_HELP, Trial, Tuning};
use crate::model::costs::Sum;
use crate::query::graph::jobs::Graph;
use crate::thresholds::tuning::LEAST_SHARE_OF_BYTES;

pub fn tune(command: &[OsString], session: &mut Session) -> Result<Tuning> {
    let first = session.record_first(Command::new(&command[0]).args(&command[1..]))?;
    let groups = Graph::of(&first).map_or(Vec::new(), |graph| groups::groups(&first, &graph, &[]));
    let (Some(group), session) = (groups.first(), &*session) else { bail!(NO_COMPILES) };
    let project = CMakeProject::of(&group.directory)
        .context("--goal bytes is for CMake and cargo: see `passtat size`")?;
    let targets = BTreeSet::from_iter(groups.iter().map(|group| &*group.target));
    let build_with = |edits: &[Edit]| {
        let of = |target| (target, edits.iter().flat_map(|edit| project.lines_of(edit, target)).collect());
        let copy = project.patched(&Vec::from_iter(targets.iter().copied().map(of)))?;
        Ok((project.build(&copy, &groups, session)?.products.bytes(), copy.patch()?))
    };
    // Paths are among the bytes, and a copy has others.
    let before: Sum = build_with(&[])?.0;
    let noise = LEAST_SHARE_OF_BYTES.of(before);
    let mut trials = Vec::from_iter(size::settings(&first).into_iter().map(Trial::of));
    let (mut chosen, mut best) = (Vec::new(), Err(NO_HELP.to_owned()));
    for trial in trials.iter_mut().take_while(|_| session.has_time_for_a_trial()) {
        (session.tell)(&format!("trying {}", trial.setting.change));
        let alone = vec![trial.setting.edit.clone()];
        let mut built = outcome(build_with(&alone));
        trial.saving = built.clone().map(|(after, _)| before - after);
        if trial.setting.is_safe && trial.helps(noise) {
            let together = [chosen.clone(), alone].concat();
            if !chosen.is_empty() {
                built = outcome(build_with(&together));
            }
            let so_far = best.as_ref().map_or(before, |(after, _)| *after);
            if built.as_ref().is_ok_and(|(after, _)| so_far - after > noise) {
                (trial.is_chosen, chosen, best) = (true, together, built);
            }
        }
    }
    let mut tuning = Tuning::new(Goal::Bytes, before, noise, trials);
    tuning.conclude(best, project.root.display().to_string());
    Ok(tuning)
}
