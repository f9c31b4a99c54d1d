//! Folds a build's steps into jobs, and joins those by their files.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use passtat::format::Role;
use rustc_hash::FxHashMap;

use super::jobs::{Edge, Graph, Job, Member};
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::paths::Root;
use crate::model::runs::RecordedRun;
use crate::model::steps::Step;
use crate::model::token::token;

/// Each step that one of these starts is a job, as is each that the recorded command itself starts.
const BUILD_TOOLS: [&str; 9] =
    ["make", "gmake", "bmake", "ninja", "ninja-build", "samu", "cargo", "scons", "xmake"];

impl<'a> Graph<'a> {
    /// `None` unless the build is whole, and has steps with their files.
    pub fn of(build: &'a Build) -> Option<Self> {
        let runs = Vec::from_iter(build.recording.runs.iter().filter(|run| run.is_exact));
        let (Some(&last), false) = (runs.last(), build.filter.is_narrowed()) else { return None };
        let root = Root::of([&format!("{}/", last.edges.project(&last.directory))]);
        let (jobs, files, makers, places) = Default::default();
        let mut graph = Self { jobs, files, makers, overhead_ns: 0, lead_ns: 0, root, places };
        let steps = FxHashMap::from_iter(
            build.steps.iter().filter_map(|step| Some(((step.run?, step.place?), step))),
        );
        let mut known = FxHashMap::default();
        for run in runs {
            graph.add_files(run, &mut known);
            let id = token(&run.id);
            graph.add_jobs(run, |place| steps.get(&(id, place)).copied());
        }
        graph.drop_repeated();
        let first_start = graph.jobs.iter().filter(|job| !job.is_carried).map(|job| job.start).min();
        graph.lead_ns =
            first_start.map_or(0, |start| (start - Sum::from(last.start)).clamp(0, graph.overhead_ns));
        graph.add_sleep(last.processors);
        graph.connect();
        Some(graph)
    }

    fn add_files(&mut self, run: &'a RecordedRun, known: &mut FxHashMap<&'a str, usize>) {
        let mut places = Vec::new();
        for file in &run.edges.files {
            let place = *known.entry(&file.path).or_insert(self.files.len());
            if place == self.files.len() {
                self.files.push(file)
            } else {
                self.files[place] = file
            }
            places.push(place as u32);
        }
        self.places.push(places);
    }

    fn add_jobs(&mut self, run: &'a RecordedRun, step_at: impl Fn(usize) -> Option<&'a Step>) {
        let all = &run.edges.steps;
        let is_a_build_tool = |place| step_at(place).is_some_and(|step| BUILD_TOOLS.contains(&&*step.tool));
        // By step, whether those that it starts are jobs of their own.
        let mut schedules = Vec::from_iter((0..all.len()).map(is_a_build_tool));
        let mut has_children = vec![false; all.len()];
        for (place, edges) in all.iter().enumerate().rev() {
            let Some(parent) = edges.parent else { continue };
            schedules[parent] |= schedules[place] || all[parent].parent.is_none() && !run.is_carried();
            has_children[parent] = true;
        }
        // Each with the one that it runs inside.
        let mut groups: Vec<(Vec<Member>, Option<usize>)> = Vec::new();
        let mut group_of: Vec<Option<usize>> = Vec::new();
        for (place, edges) in all.iter().enumerate() {
            let mut group = edges.parent.and_then(|parent| group_of[parent]);
            // The time in which a compiler waited for its plugin is a step with no process.
            if let Some(step) = step_at(place).filter(|step| step.pid != 0 || step.tool != "passtat") {
                let member = Member { step, edges, run: self.places.len() - 1 };
                let only_schedules =
                    (schedules[place] || !has_children[place]) && step.coordinates && step.script.is_none();
                if let Some(group) = group.filter(|_| edges.parent.is_some_and(|parent| !schedules[parent])) {
                    groups[group].0.push(member);
                } else if is_a_build_tool(place) || only_schedules || step.role == Some(Role::Probe) {
                    self.overhead_ns += step.time.cpu;
                } else {
                    groups.push((vec![member], group));
                    group = Some(groups.len() - 1);
                }
            }
            group_of.push(group);
        }
        let first = self.jobs.len();
        for (members, outer) in groups {
            let (mut job, place) = (self.with_files(Job::of(members, run.is_carried())), self.jobs.len());
            if let Some(outer) = outer {
                self.jobs[first + outer].inner.push(place);
            }
            let is_of_cargo =
                job.members[0].edges.parent.and_then(&step_at).is_some_and(|it| it.tool == "cargo");
            // What `cargo run` and `cargo test` start after the build.
            job.is_left_out =
                is_of_cargo && !job.has_a_tool() && job.step().script.is_none() && job.writes.is_empty();
            self.jobs.push(job);
        }
    }

    fn with_files(&self, mut job: Job<'a>) -> Job<'a> {
        job.reads = match job.members[..] {
            // The first run's places are the graph's, and a copy of a large build's would not fit.
            [Member { edges, run: 0, .. }] => edges.reads.clone(),
            _ => job
                .members
                .iter()
                .flat_map(|&it| self.placed(it, &it.edges.reads))
                .map(|file| file as u32)
                .collect(),
        };
        for Member { edges, run, .. } in &job.members {
            job.writes.extend(edges.writes.iter().map(|&file| self.places[*run][file] as usize));
        }
        job
    }

    /// With `--append` a run may do again what an earlier one did, which is then a base to it.
    fn drop_repeated(&mut self) {
        let (mut last_runs, mut repeated) = (vec![0; self.files.len()], vec![false; self.places.len()]);
        for job in &self.jobs {
            job.writes.iter().for_each(|&file| last_runs[file] = job.members[0].run);
        }
        for job in self.jobs.iter_mut().filter(|job| !job.writes.is_empty()) {
            let run = job.members[0].run;
            job.is_left_out = job.writes.iter().all(|&file| last_runs[file] > run);
            repeated[run] |= job.is_left_out;
        }
        self.jobs.iter_mut().for_each(|job| job.is_carried |= repeated[job.members[0].run]);
    }

    /// A generator may wait for a server or a timer. What it waited while a processor was free is its own time.
    fn add_sleep(&mut self, processors: u64) {
        let working = self.jobs.iter().filter(|job| job.inner.is_empty());
        let mut changes = Vec::from_iter(working.flat_map(|job| [(job.start, 1), (job.end, -1)]));
        changes.sort_unstable();
        // By moment, the time until then in which no more jobs ran than there are processors.
        let (mut free, mut free_ns, mut running, mut since) = (FxHashMap::default(), 0, 0, 0);
        for (moment, change) in changes {
            free_ns += if running <= Sum::from(processors) { moment - since } else { 0 };
            (running, since) = (running + change, moment);
            free.insert(moment, free_ns);
        }
        for job in self.jobs.iter_mut().filter(|job| job.inner.is_empty() && !job.has_a_tool()) {
            job.time_ns = job.time_ns.max(free[&job.end] - free[&job.start]);
        }
    }

    /// Joins each job to those that last wrote what it read.
    fn connect(&mut self) {
        let mut order = Vec::from_iter((0..self.jobs.len()).filter(|&job| !self.jobs[job].is_left_out));
        order.sort_by_key(|&job| (self.jobs[job].moment(), self.jobs[job].end));
        let mut last_makers = vec![None; self.files.len()];
        for &job in &order {
            self.jobs[job].writes.iter().for_each(|&file| last_makers[file] = Some(job));
        }
        let (mut makers, mut users) = (vec![None; self.files.len()], vec![Vec::new(); self.jobs.len()]);
        for &place in &order {
            let job = &self.jobs[place];
            for file in job.reads.below(self.files.len()) {
                // A base's job still holds where its input was made again with the same bytes.
                let later = || last_makers[file].filter(|&maker| job.is_carried && maker != place);
                let Some(maker): Option<usize> = makers[file].or_else(later) else { continue };
                users[maker].push(Edge { job: place as u32, file: Some(file as u32) });
                // What a build script needs, the jobs inside it need too.
                if !job.inner.is_empty() && job.step().script.is_some() && self.jobs[maker].end <= job.start {
                    users[maker]
                        .extend(job.inner.iter().map(|&it| Edge { job: it as u32, file: Some(file as u32) }));
                }
            }
            job.inner.iter().for_each(|&it| users[it].push(Edge { job: place as u32, file: None }));
            job.writes.iter().for_each(|&file| makers[file] = Some(place));
        }
        self.jobs.iter_mut().zip(users).for_each(|(job, users)| job.users = users);
        self.sort(&order);
    }

    /// Leaves the jobs of `order`, each after those that it needs, and otherwise in that order.
    fn sort(&mut self, order: &[usize]) {
        let (mut needs, mut ranks) = (vec![0; self.jobs.len()], vec![None; self.jobs.len()]);
        for (rank, &job) in order.iter().enumerate() {
            ranks[job] = Some(rank);
            self.jobs[job].users.iter().for_each(|edge| needs[edge.job as usize] += 1);
        }
        // A job that still needs another comes last, which ends a circle too.
        let mut queue =
            BinaryHeap::from_iter(order.iter().map(|&job| Reverse((needs[job] > 0, ranks[job], job))));
        let (mut old, mut places) = (Vec::from_iter(self.jobs.drain(..).map(Some)), vec![None; needs.len()]);
        while let Some(Reverse((_, Some(_), place))) = queue.pop() {
            let Some(job) = old[place].take() else { continue };
            for user in job.users.iter().map(|edge| edge.job as usize) {
                needs[user] -= 1;
                if needs[user] == 0 && ranks[user].is_some() {
                    queue.push(Reverse((false, ranks[user], user)));
                }
            }
            places[place] = Some(self.jobs.len() as u32);
            self.jobs.push(job);
        }
        self.makers = vec![None; self.files.len()];
        for (job, place) in self.jobs.iter_mut().zip(0..) {
            job.users.retain_mut(|edge| {
                edge.job = places[edge.job as usize].unwrap_or(0);
                edge.job > place
            });
            job.writes.iter().for_each(|&file| self.makers[file] = Some(place));
        }
    }
}
