//! Why each job ran, traced to what changed outside the build.

use passtat::format::{Places, Role};
use rustc_hash::FxHashMap;

use super::Reach;
use super::jobs::{Edge, Graph, Job};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reason<'a> {
    Edited(&'a str),
    /// It is newer, and has the contents that it had.
    Touched(&'a str),
    /// No earlier run saw its contents.
    Newer(&'a str),
    /// A generator wrote it again, with the contents that it had.
    Rewritten(&'a str),
    Options(&'a [String]),
    /// One of these changed.
    Variables(&'a [String]),
    /// These three have the job's output, if it has one.
    Command(Option<&'a str>),
    Missing(Option<&'a str>),
    /// With the job's tool.
    Unknown(Option<&'a str>, &'a str),
    Clean,
}

pub struct Reasons<'a> {
    /// The costliest first. The marked jobs are the wasted ones.
    pub roots: Vec<(Reason<'a>, Reach)>,
    /// The jobs that made the bytes that were there, the costliest first.
    pub wasted: Vec<&'a Job<'a>>,
    /// All that ran.
    pub jobs: Vec<&'a Job<'a>>,
}

impl<'a> Reasons<'a> {
    pub fn of(graph: &'a Graph<'a>) -> Self {
        // By job, whether one that it needs ran, and the files that one only wrote again.
        let (mut follows, mut rewritten) =
            (vec![false; graph.jobs.len()], vec![Vec::new(); graph.jobs.len()]);
        let passes_on = |job: &Job, edge: Edge| {
            !graph.jobs[edge.job as usize].is_carried && graph.rewritten(job, edge).is_none()
        };
        for job in graph.jobs.iter().filter(|job| !job.is_carried) {
            for &edge in &job.users {
                follows[edge.job as usize] |= passes_on(job, edge);
                rewritten[edge.job as usize].extend(graph.rewritten(job, edge));
            }
        }
        let (mut ids, mut causes, is_clean) = (FxHashMap::default(), Vec::new(), graph.is_clean());
        for ((job, follows), rewritten) in graph.jobs.iter().zip(follows).zip(rewritten) {
            let mut own = Vec::new();
            if !job.is_carried {
                own = if is_clean { vec![Reason::Clean] } else { [graph.changes(job), rewritten].concat() };
                if own.is_empty() && !follows {
                    own.push(graph.last_resort(job));
                }
            }
            let id = |reason| {
                let next = ids.len() as u32;
                *ids.entry(reason).or_insert(next)
            };
            causes.push(Places::from_iter(own.into_iter().map(id)));
        }
        let is_wasted = Vec::from_iter(graph.jobs.iter().map(|job| graph.is_wasted(job)));
        let reach = graph.reach(ids.len(), &causes, &is_wasted, passes_on);
        let mut roots = Vec::from_iter(ids.into_iter().map(|(reason, id)| (reason, reach[id as usize])));
        roots.sort_by_key(|&(reason, reach)| (-reach.cpu_ns, reason));
        let mut wasted = Vec::from_iter(graph.jobs.iter().zip(is_wasted).filter(|it| it.1).map(|it| it.0));
        wasted.sort_by_key(|job| -job.cpu_ns);
        Self { roots, wasted, jobs: graph.jobs.iter().filter(|job| !job.is_carried).collect() }
    }

    /// The roots that are known changes since an earlier build.
    pub fn changes(&self) -> impl Iterator<Item = &(Reason<'a>, Reach)> {
        self.roots.iter().filter(|(reason, _)| !matches!(reason, Reason::Clean | Reason::Unknown(..)))
    }
}

impl<'a> Graph<'a> {
    /// `make clean` may leave depfiles, than which some sources are newer. Under new options cargo has new outputs.
    fn is_clean(&self) -> bool {
        let members = self.jobs.iter().flat_map(|job| &job.members);
        let compiles =
            members.filter(|it| it.step.role == Some(Role::Compile) && !it.edges.writes.is_empty());
        let all = Vec::from_iter(compiles.map(|it| &it.edges.changes));
        all.iter().all(|it| it.lacked_an_output && it.options.as_ref().is_none_or(Vec::is_empty))
            && all.iter().any(|it| it.newer == Places::default())
            && self.up_to_date().next().is_none()
            && self.jobs.iter().all(|job| !job.is_carried)
    }

    /// cargo compiles a crate after each run of its build script, whatever that wrote.
    fn rewritten(&self, job: &Job, edge: Edge) -> Option<Reason<'a>> {
        let file = self.files[edge.file? as usize];
        let is_a_generator = || !job.has_a_tool() && job.step().script.is_none();
        (file.is_the_same == Some(true) && is_a_generator()).then_some(Reason::Rewritten(&file.path))
    }

    /// Those that would have run it even if no other job had run.
    fn changes(&self, job: &Job<'a>) -> Vec<Reason<'a>> {
        let mut reasons = Vec::new();
        for &member in &job.members {
            let changes = &member.edges.changes;
            let is_from_outside =
                |&file: &usize| self.makers[file].is_none_or(|maker| self.jobs[maker as usize].is_carried);
            for file in
                self.placed(member, &changes.newer).filter(is_from_outside).map(|file| self.files[file])
            {
                reasons.push(match file.is_the_same {
                    Some(true) if file.is_written => Reason::Rewritten(&file.path),
                    Some(true) => Reason::Touched(&file.path),
                    Some(false) => Reason::Edited(&file.path),
                    None => Reason::Newer(&file.path),
                });
            }
            reasons.extend(changes.options.as_deref().filter(|names| !names.is_empty()).map(Reason::Options));
            reasons.extend(changes.variables.chunks(1).map(Reason::Variables));
        }
        reasons
    }

    /// A job may delete its own output first, and a link's command changes with a new object. So these are reasons only
    /// where nothing else is.
    fn last_resort(&self, job: &Job<'a>) -> Reason<'a> {
        let (step, changes) = (job.step(), || job.members.iter().map(|member| &member.edges.changes));
        let output = step.output.as_deref();
        if changes().any(|it| it.options.is_some()) {
            Reason::Command(output)
        } else if changes().any(|it| it.lacked_an_output) {
            Reason::Missing(output)
        } else if let Some(changes) = changes().find(|it| !it.watches.is_empty()) {
            Reason::Variables(&changes.watches)
        } else {
            let rewritten = job.users.iter().find_map(|&edge| self.rewritten(job, edge));
            rewritten.unwrap_or(Reason::Unknown(
                output.filter(|_| job.has_a_tool() || !job.users.is_empty()),
                &step.tool,
            ))
        }
    }

    /// Its depfile and the like don't count, where it has an output that matters.
    fn is_wasted(&self, job: &Job) -> bool {
        let products = job.writes.iter().copied().filter(|&file| self.files[file].is_a_product);
        let mut outputs =
            Vec::from_iter(job.users.iter().filter_map(|edge| Some(edge.file? as usize)).chain(products));
        if outputs.is_empty() {
            outputs.extend(job.writes.iter().filter(|&&file| self.files[file].modified.is_some()));
        }
        !job.is_carried
            && !outputs.is_empty()
            && outputs.iter().all(|&file| self.files[file].is_the_same == Some(true))
    }
}
