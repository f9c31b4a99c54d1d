//! A build as a graph of jobs. A job is what a build tool schedules: a step, with all the steps that it starts.

use passtat::format::paths::is_built;
use passtat::format::{Places, Role};
use rustc_hash::FxHashMap;

use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::edges::{RecordedFile, StepEdges};
use crate::model::paths::Root;
use crate::model::runs::RecordedRun;
use crate::model::steps::Step;
use crate::model::token::token;

/// Each step that one of these starts is a job, as is each that the recorded command itself starts.
const BUILD_TOOLS: [&str; 9] =
    ["make", "gmake", "bmake", "ninja", "ninja-build", "samu", "cargo", "scons", "xmake"];

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub step: &'a Step,
    pub edges: &'a StepEdges,
    run: usize,
}

/// A later job needs an earlier one.
#[derive(Clone, Copy)]
pub struct Edge {
    pub job: u32,
    /// `None` where one started the other.
    pub file: Option<u32>,
}

pub struct Job<'a> {
    /// The first started the others.
    pub members: Vec<Member<'a>>,
    pub reads: Places,
    pub writes: Vec<usize>,
    pub users: Vec<Edge>,
    /// On the wall clock.
    pub start: Sum,
    pub end: Sum,
    /// What it takes when it need not wait for a processor.
    pub time_ns: Sum,
    pub cpu_ns: Sum,
    /// The part of `cpu_ns` in linkers, without link-time optimization.
    pub link_ns: Sum,
    /// Whether it ran for an earlier build, and came with `--base`.
    pub is_carried: bool,
    /// The jobs of a build tool that it ran, as a build script may.
    inner: Vec<usize>,
}

pub struct Graph<'a> {
    /// Each comes after those that it needs.
    pub jobs: Vec<Job<'a>>,
    /// Of all runs, each path once.
    pub files: Vec<&'a RecordedFile>,
    /// By file, the last job that wrote it.
    pub makers: Vec<Option<u32>>,
    /// The processor time in no job: that of the build tools, and of their questions to compilers.
    pub overhead_ns: Sum,
    /// The part of that which came before the first job.
    pub lead_ns: Sum,
    /// The project's directory.
    pub root: Root,
    /// By run, the place in `files` of each of its own.
    places: Vec<Vec<u32>>,
}

impl<'a> Job<'a> {
    fn of(members: Vec<Member<'a>>, is_carried: bool) -> Self {
        let steps = || members.iter().map(|member| member.step);
        let start = steps().map(|step| step.start).min().unwrap_or(0);
        let end = steps().map(|step| step.start + step.time.wall).max().unwrap_or(0);
        let cpu_ns = steps().map(|step| step.time.cpu).sum();
        let link_ns = steps().map(|step| step.cost.outside.link_ns).sum();
        let (reads, writes, users, inner) = Default::default();
        Self {
            time_ns: (end - start).min(cpu_ns),
            members,
            reads,
            writes,
            users,
            start,
            end,
            cpu_ns,
            link_ns,
            is_carried,
            inner,
        }
    }

    /// The one that it is known by.
    pub fn step(&self) -> &'a Step {
        let rank = |step: &&Step| {
            (
                step.script.is_some(),
                step.output.is_some(),
                step.role == Some(Role::Link),
                step.role.is_some(),
                step.time.cpu,
            )
        };
        self.members.iter().map(|member| member.step).max_by_key(rank).expect("a job has a step")
    }

    /// Whether it is or runs a compile, a link or an archive.
    pub fn has_a_tool(&self) -> bool {
        self.members.iter().any(|member| member.step.role.is_some_and(|role| role != Role::Probe))
    }

    pub fn peak_bytes(&self) -> u64 {
        self.members.iter().filter_map(|member| member.step.peak_memory_bytes).max().unwrap_or(0)
    }

    /// A crate's users may start and even end before it does, but a job is over only after its inner ones.
    fn moment(&self) -> Sum {
        if self.inner.is_empty() { self.start } else { self.end }
    }
}

impl<'a> Graph<'a> {
    /// `None` unless the build is whole, and has steps with their files.
    pub fn of(build: &'a Build) -> Option<Self> {
        let runs = Vec::from_iter(build.recording.runs.iter().filter(|run| run.is_exact));
        let last = *runs.last().filter(|_| !build.filter.is_narrowed())?;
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

    /// Some of a step's files, as places in `files`.
    pub fn placed(&self, member: Member, files: &Places) -> impl Iterator<Item = usize> {
        let places = &self.places[member.run];
        files.below(places.len()).map(|file| places[file] as usize)
    }

    fn add_jobs(&mut self, run: &'a RecordedRun, step_at: impl Fn(usize) -> Option<&'a Step>) {
        let all = &run.edges.steps;
        let is_a_build_tool = |place| step_at(place).is_some_and(|step| BUILD_TOOLS.contains(&&*step.tool));
        // By step, whether those that it starts are jobs of their own.
        let mut schedules = Vec::from_iter((0..all.len()).map(is_a_build_tool));
        for (place, edges) in all.iter().enumerate().rev() {
            let Some(parent) = edges.parent else { continue };
            schedules[parent] |= schedules[place] || all[parent].parent.is_none();
        }
        // Each with the one that it runs inside.
        let mut groups: Vec<(Vec<Member>, Option<usize>)> = Vec::new();
        let mut group_of: Vec<Option<usize>> = Vec::new();
        for (place, edges) in all.iter().enumerate() {
            let mut group = edges.parent.and_then(|parent| group_of[parent]);
            // The time in which a compiler waited for its plugin is a step with no process.
            if let Some(step) = step_at(place).filter(|step| step.pid != 0 || step.tool != "passtat") {
                let member = Member { step, edges, run: self.places.len() - 1 };
                let only_schedules = schedules[place] && step.coordinates && step.script.is_none();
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
            let (job, place) = (self.with_files(Job::of(members, run.is_carried())), self.jobs.len());
            outer.into_iter().for_each(|outer| self.jobs[first + outer].inner.push(place));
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

    /// Orders the jobs, and joins each to those that last wrote what it read.
    fn connect(&mut self) {
        let mut order = Vec::from_iter(std::mem::take(&mut self.jobs).into_iter().enumerate());
        order.sort_by_key(|(_, job)| (job.moment(), job.end));
        let mut place_of = vec![0; order.len()];
        for (place, (old, job)) in order.into_iter().enumerate() {
            place_of[old] = place;
            self.jobs.push(job);
        }
        self.makers = vec![None; self.files.len()];
        for place in 0..self.jobs.len() {
            let (earlier, [job, ..]) = self.jobs.split_at_mut(place) else { break };
            let inner = Vec::from_iter(job.inner.iter().map(|&old| place_of[old]).filter(|&it| it < place));
            for file in job.reads.below(self.files.len()) {
                let Some(maker) = self.makers[file].map(|maker| maker as usize) else { continue };
                // What a build script needs, the jobs inside it need too.
                let is_before = job.step().script.is_some() && earlier[maker].end <= job.start;
                for &user in inner.iter().filter(|&&user| is_before && user > maker).chain([&place]) {
                    earlier[maker].users.push(Edge { job: user as u32, file: Some(file as u32) });
                }
            }
            inner.into_iter().for_each(|it| earlier[it].users.push(Edge { job: place as u32, file: None }));
            job.writes.iter().for_each(|&file| self.makers[file] = Some(place as u32));
        }
    }

    /// Whether people write a file, and no tool.
    pub fn is_edited_by_hand(&self, file: usize) -> bool {
        self.is_own_input(file) && !is_built(self.files[file].path.as_bytes())
    }

    /// The project's objects and libraries that no job made, and so were up to date.
    pub fn up_to_date(&self) -> impl Iterator<Item = &'a RecordedFile> {
        let files =
            (0..self.files.len()).filter(|&file| self.is_own_input(file)).map(|file| self.files[file]);
        files.filter(|file| is_built(file.path.as_bytes()))
    }

    fn is_own_input(&self, file: usize) -> bool {
        let RecordedFile { is_own, is_written, modified, .. } = *self.files[file];
        is_own && !is_written && modified.is_some() && self.makers[file].is_none()
    }

    /// The steps that may have had more files than are known.
    pub fn unseen(&self) -> impl Iterator<Item = &'a Step> {
        self.jobs.iter().flat_map(|job| &job.members).filter(|it| it.edges.is_unseen).map(|it| it.step)
    }
}
