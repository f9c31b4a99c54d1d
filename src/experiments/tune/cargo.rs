//! Tunes a cargo build. Each trial is a clean build of a copy of the workspace.

use std::ffi::OsString;
use std::path::PathBuf;
use std::thread;

use anyhow::{Result, bail};

use super::dependencies::Metadata;
use super::workspace::Workspace;
use super::{Session, installed_linkers, outcome};
use crate::advice::settings::{Goal, settings};
use crate::advice::size;
use crate::advice::tuning::{NO_HELP, Trial, Tuning};
use crate::experiments::private_target::PrivateTarget;
use crate::model::costs::Sum;
use crate::thresholds::tuning::{LEAST_NOISE, LEAST_SHARE_OF_BYTES};

pub fn tune(command: &[OsString], goal: Goal, session: &mut Session) -> Result<Tuning> {
    let workspace = Workspace::copy(command)?;
    let first = session.record_first(&workspace.build(&PrivateTarget::inside(&workspace.copy.root)?))?;
    let (session, mut notes) = (&*session, Vec::new());
    let edited = if goal == Goal::Edit { workspace.most_edited_files(&first) } else { Vec::new() };
    if goal.figure(&first) == 0 || goal == Goal::Edit && edited.is_empty() {
        bail!("the command made no program or library of the workspace's own");
    } else if goal == Goal::Edit {
        let names = Vec::from_iter(edited.iter().map(|it| it.to_string_lossy()));
        notes.push(format!("The edits were to {}.", names.join(", ")));
    }
    let metadata = Metadata::of(&workspace.copy.root, session.runner()?);
    let mut more = Vec::from_iter(installed_linkers(&first, None));
    if let (Ok(metadata), Goal::Time) = (&metadata, goal) {
        more.extend(metadata.settings(&workspace.copy.root, &first));
    }
    let candidates = if goal == Goal::Bytes { size::settings(&first) } else { settings(&first, goal, more) };
    let mut trials = Vec::from_iter(candidates.into_iter().map(Trial::of));
    let race = Race { command, goal, edited, session };
    let entrants = race.enter(&mut trials, metadata.as_ref().ok())?;
    let count = entrants.len();
    let (before, results) = match race.run(entrants) {
        Ok(raced) => raced,
        Err(error) => (goal.figure(&first), vec![outcome(Err(error)); count]),
    };
    let noise = if goal == Goal::Bytes { LEAST_SHARE_OF_BYTES } else { LEAST_NOISE }.of(before);
    for (trial, result) in trials.iter_mut().zip(&results) {
        trial.saving = result.clone().map(|(after, _)| before - after);
    }
    let mut chosen = choose(&trials, |trial| trial.helps(noise));
    let mut proved = chosen.first().map_or(Err(NO_HELP.to_owned()), |&best| results[best].clone());
    if chosen.len() > 1 {
        (session.tell)("building with all that helped");
        let mut together = Workspace::copy(command)?;
        let changed =
            chosen.iter().try_for_each(|&it| together.apply(&trials[it].setting.edit, session).map(drop));
        match outcome(race.run(vec![changed.map(|()| together)])).and_then(|(now, mut results)| {
            results.remove(0).map(|(after, patch)| (after * before / now, patch))
        }) {
            Ok(together) => proved = Ok(together),
            Err(reason) => {
                notes.push(format!(
                    "The last build did not finish ({reason}), so the patch has only the best change."
                ));
                chosen.truncate(1);
            }
        }
    }
    chosen.iter().for_each(|&place| trials[place].is_chosen = true);
    notes.extend(metadata.err().map(|error| format!("Dependencies were not looked at: {error:#}.")));
    let mut tuning = Tuning { notes, ..Tuning::new(goal, before, noise, trials) };
    tuning.conclude(proved, workspace.copy.original.display().to_string());
    Ok(tuning)
}

/// The places of the safe trials that help and go together, the best first.
fn choose(trials: &[Trial], helps: impl Fn(&Trial) -> bool) -> Vec<usize> {
    let mut order =
        Vec::from_iter((0..trials.len()).filter(|&it| trials[it].setting.is_safe && helps(&trials[it])));
    order.sort_by_key(|&place| -trials[place].saving.clone().unwrap_or(0));
    let mut chosen: Vec<usize> = Vec::new();
    for place in order {
        if chosen.iter().all(|&other| !trials[other].setting.edit.excludes(&trials[place].setting.edit)) {
            chosen.push(place);
        }
    }
    chosen
}

/// A machine's speed varies by more than most changes save. Builds that run at once are slowed alike.
struct Race<'a> {
    command: &'a [OsString],
    goal: Goal,
    /// From the root.
    edited: Vec<PathBuf>,
    session: &'a Session<'a>,
}

/// The goal's figure and the patch, or why there are none.
type Finish = Result<(Sum, String), String>;

impl<'a> Race<'a> {
    /// A changed copy for each of the first trials, as far as the time limit has room.
    fn enter(&self, trials: &mut [Trial], metadata: Option<&Metadata>) -> Result<Vec<Result<Workspace<'a>>>> {
        let (mut entrants, checks) = (Vec::<Result<Workspace>>::new(), PrivateTarget::new()?);
        // What could be the patch comes first. Each race has the build as it is too, and to combine takes a second.
        let patch = choose(trials, |_| true);
        for (front, &place) in patch.iter().enumerate() {
            trials[front..=place].rotate_right(1);
        }
        let reserve = if patch.len() > 1 && self.session.builds_left() >= patch.len() + 3 { 3 } else { 1 };
        for Trial { setting, .. } in trials {
            if self.session.builds_left() <= entrants.iter().flatten().count() + reserve {
                break;
            }
            let mut workspace = Workspace::copy(self.command)?;
            (self.session.tell)(&format!("trying {}", setting.change));
            entrants.push(workspace.prepare(setting, metadata, &checks, self.session).map(|()| workspace));
        }
        Ok(entrants)
    }

    /// Also returns the figure of the build as it is.
    fn run(&self, mut entrants: Vec<Result<Workspace<'a>>>) -> Result<(Sum, Vec<Finish>)> {
        if entrants.is_empty() {
            bail!("there is nothing to try");
        }
        entrants.insert(0, Ok(Workspace::copy(self.command)?));
        // Together they take about the memory of one build.
        let jobs = rayon::current_num_threads().div_ceil(entrants.len());
        let mut finishes = thread::scope(|scope| {
            let start = |workspace: Result<_>| scope.spawn(move || self.measure(&workspace?, jobs));
            let running = Vec::from_iter(entrants.into_iter().map(start));
            Vec::from_iter(running.into_iter().map(|build| build.join().expect("a build doesn't panic")))
        });
        Ok((finishes.remove(0)?.0.max(1), finishes.into_iter().map(outcome).collect()))
    }

    fn measure(&self, workspace: &Workspace, jobs: usize) -> Result<(Sum, String)> {
        let target = PrivateTarget::inside(&workspace.copy.root)?;
        let build =
            || self.session.record(workspace.build(&target).env("CARGO_BUILD_JOBS", jobs.to_string()));
        let (clean, mut edits_ns) = (self.goal.figure(&build()?), 0);
        for file in &self.edited {
            workspace.copy.touch(file)?;
            edits_ns += self.goal.figure(&build()?);
        }
        Ok((edits_ns.checked_div(self.edited.len() as Sum).unwrap_or(clean), workspace.copy.patch()?))
    }
}
