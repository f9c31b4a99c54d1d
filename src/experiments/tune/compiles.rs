//! Tunes a C or C++ build. Its compiles are run again with each change, and under CMake the whole is then built once.

use std::ffi::OsString;
use std::process::Command;

use anyhow::{Result, bail};
use rayon::prelude::*;

use super::cmake::CMakeProject;
use super::groups::{self, Group};
use super::links::{self, Link};
use super::replays::{LINE_TABLES, Plan, Replay};
use super::{Session, installed_linkers, outcome};
use crate::advice::settings::{Edit, Goal, settings};
use crate::advice::tuning::{Trial, Tuning};
use crate::experiments::job::Interrupted;
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::paths::last_part;
use crate::query::graph::jobs::Graph;
use crate::thresholds::tuning::{COMPILES_FOR_THE_NOISE, LEAST_NOISE, MOST_REPLAYS, UNITY_BATCH};

pub const NO_COMPILES: &str =
    "the command compiled no C or C++: is the build up to date? Clean it first, or give CMake --clean-first";

struct Tuner<'a> {
    goal: Goal,
    groups: Vec<Group>,
    links: Vec<Link>,
    edited: Vec<String>,
    project: Option<CMakeProject>,
    /// What a compile takes now, over what it took in the build.
    drift: f64,
    /// One in so many batches of sources is run again.
    stride: usize,
    session: &'a Session<'a>,
}

/// Some changes that go together, and what they did to each group.
struct Combination {
    edits: Vec<Edit>,
    plans: Vec<Plan>,
}

pub fn tune(command: &[OsString], goal: Goal, session: &mut Session) -> Result<Tuning> {
    let build = session.record_first(Command::new(&command[0]).args(&command[1..]))?;
    let (mut tuner, spread) = Tuner::of(&build, goal, session)?;
    let before = if goal == Goal::Edit { tuner.for_an_edit_ns() } else { goal.figure(&build) };
    let noise = ((2.0 * spread * before as f64) as Sum).max(LEAST_NOISE.of(before));
    let trials =
        settings(&build, goal, installed_linkers(&build, tuner.links.first().map(|link| &link.words[0])))
            .into_iter()
            .map(Trial::of)
            .collect();
    let mut tuning = Tuning::new(goal, before, noise, trials);
    let helpers = tuner.try_each(&mut tuning);
    let Some(Combination { edits, mut plans }) = tuner.combine(helpers, &mut tuning) else {
        return Ok(tuning);
    };
    if tuner.stride > 1 {
        let tried: usize = (0..tuner.groups.len()).map(|place| tuner.sample(place).len()).sum();
        tuning.notes.push(format!("The changes were compared on a sample of {tried} compiles."));
        // Only a run of all tells which sources clash.
        (tuner.session.tell)("trying what helped on all compiles");
        tuner.stride = 1;
        match outcome(tuner.try_out(edits, None)) {
            Ok(all) => plans = all.plans,
            Err(reason) => {
                return Ok(Tuning {
                    proof: Err(format!("it was not shown on all compiles: {reason}")),
                    ..tuning
                });
            }
        }
    }
    for plan in plans.iter_mut().filter(|plan| tuner.saving_of(plan) <= 0) {
        *plan = Plan::default();
    }
    tuner.prove(&plans, &build, &mut tuning)?;
    tuning.notes.extend(tuner.note_on_edits(&plans));
    if tuning.patch.is_empty() {
        tuning.notes.extend(tuner.groups.iter().zip(&plans).flat_map(|(group, plan)| by_hand(group, plan)));
    }
    Ok(tuning)
}

impl<'a> Tuner<'a> {
    /// Also returns the share by which a sum of times may be off.
    fn of(build: &Build, goal: Goal, session: &'a Session<'a>) -> Result<(Self, f64)> {
        let Some(graph) = Graph::of(build) else { bail!(NO_COMPILES) };
        let edited = groups::most_edited_files(&graph);
        let mut groups = groups::groups(build, &graph, &edited);
        let Some(first) = groups.first() else { bail!(NO_COMPILES) };
        let project = CMakeProject::of(&first.directory);
        // If this can't run, nor can the trials, and each of those says why.
        let (drift, spread) = drift_and_spread(&groups, session).unwrap_or((1.0, 0.0));
        for group in &mut groups {
            let replay = Replay::of(group, session)?;
            let can_share = group.sources.par_iter().map(|it| {
                it.can_share && (it.switches.is_empty() || !replay.configures_a_library(it).unwrap_or(true))
            });
            let can_share: Vec<bool> = can_share.collect();
            group
                .sources
                .iter_mut()
                .zip(can_share)
                .for_each(|(source, can_share)| source.can_share = can_share);
        }
        // The compiles that an edit reaches may be in any batch.
        let count = if goal == Goal::Edit { 1 } else { groups.iter().map(|group| group.sources.len()).sum() };
        let (links, stride) = (links::links(&graph, &edited), count.div_ceil(MOST_REPLAYS));
        Ok((Self { goal, groups, links, edited, project, drift, stride, session }, spread))
    }

    fn for_each_edit(&self, time_ns: Sum) -> Sum {
        time_ns / self.edited.len().max(1) as Sum
    }

    fn for_an_edit_ns(&self) -> Sum {
        let links = self.links.iter().map(|link| link.cpu_ns * link.edits);
        self.for_each_edit(self.groups.iter().map(Group::edits_ns).chain(links).sum())
    }

    fn saving_of(&self, plan: &Plan) -> Sum {
        if self.goal == Goal::Edit { self.for_each_edit(plan.edit_saving_ns) } else { plan.saving_ns }
    }

    /// A change is made only in the groups that gain by it. If none does, this is what it loses.
    fn saving(&self, plans: &[Plan]) -> Sum {
        match plans.iter().map(|plan| self.saving_of(plan).max(0)).sum::<Sum>() {
            0 => plans.iter().map(|plan| self.saving_of(plan)).sum(),
            gain => gain,
        }
    }

    /// `known` has the batches of an earlier trial.
    fn try_out(&self, edits: Vec<Edit>, known: Option<&[Plan]>) -> Result<Combination> {
        let plans = self.groups.par_iter().enumerate().map(|(place, group)| {
            let is_possible = |edit: &&Edit| {
                self.project.as_ref().is_none_or(|project| project.can_say(edit, group, &self.groups))
            };
            let edits = Vec::from_iter(edits.iter().filter(is_possible).cloned());
            Replay::of(group, self.session)?.try_out(
                &edits,
                &self.sample(place),
                known.map(|all| &all[place]),
                self.drift,
            )
        });
        let mut plans: Vec<Plan> = plans.collect::<Result<_>>()?;
        if plans.iter().all(Plan::changes_nothing) {
            let apart = self.groups.iter().flat_map(|group| &group.sources).find(|source| !source.can_share);
            let example = apart.map_or(String::new(), |it| {
                format!(", as {} sets a macro that another file has", last_part(&it.path))
            });
            bail!("it fits none of the sources{example}");
        }
        let all_ns: Sum =
            self.groups.iter().flat_map(|group| &group.sources).map(|source| source.cpu_ns).sum();
        let mut tried_ns: Sum = 0;
        for (place, group) in self.groups.iter().enumerate() {
            tried_ns += self.sample(place).iter().map(|&it| group.sources[it].cpu_ns).sum::<Sum>();
        }
        plans.iter_mut().for_each(|plan| plan.saving_ns = plan.saving_ns * all_ns / tried_ns.max(1));
        Ok(Combination { plans, edits })
    }

    /// The places of those of a group's sources that are run again.
    fn sample(&self, group: usize) -> Vec<usize> {
        let earlier: usize =
            self.groups[..group].iter().map(|it| it.sources.len().div_ceil(UNITY_BATCH)).sum();
        let is_tried = |place: &usize| (earlier + place / UNITY_BATCH).is_multiple_of(self.stride);
        (0..self.groups[group].sources.len()).filter(is_tried).collect()
    }

    fn relink(&self, options: &[String]) -> Result<Sum> {
        let savings = self.links.par_iter().map(|link| {
            let saving_ns = link.saving_ns(options, self.session)?;
            Ok(if self.goal == Goal::Edit { self.for_each_edit(saving_ns * link.edits) } else { saving_ns })
        });
        savings.sum()
    }

    /// Returns the safe ones that help, each with its trial's place.
    fn try_each(&self, tuning: &mut Tuning) -> Vec<(usize, Combination)> {
        let mut helpers = Vec::new();
        tuning.trials.retain(|trial| match trial.setting.edit {
            Edit::WiderHeader => self.groups.iter().any(|group| !group.own_headers.is_empty()),
            Edit::UnusedIncludes => {
                self.groups.iter().flat_map(|it| &it.sources).any(|it| !it.unused_lines.is_empty())
            }
            _ => true,
        });
        for (place, trial) in tuning.trials.iter_mut().enumerate() {
            if !self.session.has_time_for_a_trial() {
                break;
            }
            (self.session.tell)(&format!("trying {}", trial.setting.change));
            if let Edit::Options(options) = &trial.setting.edit {
                trial.saving = outcome(self.relink(options));
                continue;
            }
            let tried = outcome(self.try_out(vec![trial.setting.edit.clone()], None));
            trial.saving = tried.as_ref().map(|it| self.saving(&it.plans)).map_err(String::clone);
            helpers.extend(tried.ok().filter(|_| trial.helps(tuning.noise)).map(|tried| (place, tried)));
        }
        helpers
    }

    /// Starts with the best, and adds each of the others that still pays.
    fn combine(&self, mut helpers: Vec<(usize, Combination)>, tuning: &mut Tuning) -> Option<Combination> {
        helpers.sort_by_key(|(_, alone)| -self.saving(&alone.plans));
        let batches =
            helpers.iter().find(|(_, it)| it.edits == [Edit::Unity]).map(|(_, it)| it.plans.clone());
        let mut helpers = helpers.into_iter();
        let (first, mut best) = helpers.next()?;
        tuning.trials[first].is_chosen = true;
        for (place, alone) in helpers {
            if !self.session.has_time_for_a_trial()
                || best.edits.iter().any(|it| it.excludes(&alone.edits[0]))
            {
                continue;
            }
            (self.session.tell)(&format!("adding {}", tuning.trials[place].setting.change));
            // The noise shrinks with what is left of the build.
            let so_far = self.saving(&best.plans);
            let least = so_far + tuning.noise * (tuning.before - so_far) / tuning.before;
            let both = self.try_out([best.edits.clone(), alone.edits].concat(), batches.as_deref());
            if let Some(both) = both.ok().filter(|both| self.saving(&both.plans) > least) {
                (best, tuning.trials[place].is_chosen) = (both, true);
            }
        }
        Some(best)
    }

    fn prove(&self, plans: &[Plan], first: &Build, tuning: &mut Tuning) -> Result<()> {
        let Some(project) = &self.project else {
            tuning.proof = Err("only a CMake project can be patched, so nothing was linked".to_owned());
            return Ok(());
        };
        (self.session.tell)("building with all that helped");
        let copy = project.with_plans(&self.groups, plans)?;
        let (built, root, patch) = (
            project.build(&copy, &self.groups, self.session),
            project.root.display().to_string(),
            copy.patch()?,
        );
        let was_cut_short =
            built.as_ref().is_err_and(|error| error.is::<Interrupted>() || self.session.left().is_zero());
        // The copy builds only the targets that compile, and no docs or tests' runs.
        let in_tools = |build: &Build| {
            build.steps.iter().filter(|it| it.role.is_some()).map(|it| it.time.cpu).sum::<Sum>()
        };
        let saved = |last| {
            if self.goal == Goal::Edit { self.saving(plans) } else { in_tools(first) - in_tools(&last) }
        };
        let before = tuning.before;
        tuning.conclude(outcome(built.map(|last| (before - saved(last), patch.clone()))), root.clone());
        if was_cut_short {
            (tuning.patch, tuning.root) = (patch, root);
        }
        Ok(())
    }

    fn note_on_edits(&self, plans: &[Plan]) -> Option<String> {
        let files = Vec::from_iter(self.edited.iter().map(|path| last_part(path))).join(", ");
        if self.goal == Goal::Edit {
            return Some(format!(
                "These times are of the steps that an edit to one of {files} runs again, each run apart."
            ));
        }
        let before_ns = self.for_an_edit_ns();
        let after_ns = before_ns - self.for_each_edit(plans.iter().map(|plan| plan.edit_saving_ns).sum());
        let factor = after_ns as f64 / before_ns as f64;
        (after_ns > before_ns + LEAST_NOISE.of(before_ns)).then(|| {
            format!("A rebuild after an edit to one of {files} would take {factor:.1} times as long. To make rebuilds quick instead, use --goal edit.")
        })
    }
}

/// Runs some compiles again as they are. Returns how much longer they take now, and the share by which their sum may be off.
fn drift_and_spread(groups: &[Group], session: &Session) -> Result<(f64, f64)> {
    (session.tell)("measuring the noise");
    let all = Vec::from_iter(
        groups.iter().flat_map(|group| group.sources.iter().map(move |source| (group, source))),
    );
    let some = all.par_iter().step_by(all.len().div_ceil(COMPILES_FOR_THE_NOISE));
    let pairs = some.map(|(group, source)| {
        Ok((source.cpu_ns as f64, Replay::of(group, session)?.time(&[], source.path.as_ref(), None)? as f64))
    });
    let pairs: Vec<(f64, f64)> = pairs.collect::<Result<_>>()?;
    let then: f64 = pairs.iter().map(|pair| pair.0).sum();
    let drift = pairs.iter().map(|pair| pair.1).sum::<f64>() / then;
    let spread = pairs.iter().map(|(then, now)| (now / drift - then).powi(2)).sum::<f64>().sqrt() / then;
    Ok((drift, spread))
}

fn by_hand(group: &Group, plan: &Plan) -> Vec<String> {
    let paths =
        |places: &[usize]| Vec::from_iter(places.iter().map(|&it| &*group.sources[it].path)).join(" ");
    let mut notes = Vec::new();
    for batch in &plan.batches {
        notes.push(format!("Compile as one file that includes them: {}", paths(batch)));
    }
    if !plan.headers.is_empty() {
        let own = String::from_iter(plan.own_headers.iter().map(|path| format!(", \"{path}\"")));
        notes.push(format!(
            "Include <{}>{own} in a common.hpp, compile that with -x c++-header -o common.hpp.gch (clang: and \
             -fpch-instantiate-templates), and give -include common.hpp to: {}",
            plan.headers.join(">, <"),
            paths(&Vec::from_iter((0..group.sources.len()).filter(|&it| plan.is_for(&group.sources[it]))))
        ));
    }
    for declaration in &plan.instances {
        notes.push(format!(
            "End common.hpp with `extern template {declaration};`, and put the same without `extern` in one of those sources."
        ));
    }
    for source in plan.trimmed.iter().map(|&place| &group.sources[place]) {
        notes.extend(
            source.unused_lines.iter().map(|line| format!("Remove the #include at {}:{line}.", source.path)),
        );
    }
    notes.extend(
        plan.line_tables.then(|| format!("Add {LINE_TABLES} after the other options of {}.", group.target)),
    );
    notes
}
