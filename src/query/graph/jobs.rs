//! A build as a graph of jobs. A job is what a build tool schedules: a step, with all the steps that it starts.

use passtat::format::paths::is_built;
use passtat::format::{Places, Role};

use crate::model::costs::Sum;
use crate::model::edges::{RecordedFile, StepEdges};
use crate::model::paths::Root;
use crate::model::steps::Step;

#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub step: &'a Step,
    pub edges: &'a StepEdges,
    pub(super) run: usize,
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
    pub(super) is_left_out: bool,
    /// The jobs of a build tool that it ran, as a build script may.
    pub(super) inner: Vec<usize>,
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
    pub(super) places: Vec<Vec<u32>>,
}

impl<'a> Job<'a> {
    pub(super) fn of(members: Vec<Member<'a>>, is_carried: bool) -> Self {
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
            is_left_out: false,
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
    pub(super) fn moment(&self) -> Sum {
        if self.inner.is_empty() { self.start } else { self.end }
    }
}

impl<'a> Graph<'a> {
    /// Some of a step's files, as places in `files`.
    pub fn placed(&self, member: Member, files: &Places) -> impl Iterator<Item = usize> {
        let places = &self.places[member.run];
        files.below(places.len()).map(|file| places[file] as usize)
    }

    /// Whether people write a file, and no tool.
    pub fn is_edited_by_hand(&self, file: usize) -> bool {
        let path = &self.files[file].path;
        self.is_own_input(file) && !is_built(path.as_bytes()) && !path.contains("/CMakeFiles/")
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
