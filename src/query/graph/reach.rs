//! All that runs again once some jobs do.

use passtat::format::Places;

use super::jobs::{Edge, Graph, Job};
use crate::model::costs::Sum;

#[derive(Clone, Copy, Default)]
pub struct Reach {
    pub jobs: usize,
    pub cpu_ns: Sum,
    pub link_ns: Sum,
    /// Of those that were marked.
    pub marked_jobs: usize,
    pub marked_cpu_ns: Sum,
}

impl Graph<'_> {
    /// By cause, the jobs that have it among their `causes` and all that follow them. A job counts once under each.
    ///
    /// It walks the graph once for 128 causes, each of which is a bit.
    pub(super) fn reach(
        &self,
        count: usize,
        causes: &[Places],
        is_marked: &[bool],
        passes_on: impl Fn(&Job, Edge) -> bool,
    ) -> Vec<Reach> {
        let mut causes = Vec::from_iter(causes.iter().map(|causes| causes.below(count)));
        let mut next = Vec::from_iter(causes.iter_mut().map(Iterator::next));
        let (mut all, mut masks) = (vec![Reach::default(); count], vec![0u128; self.jobs.len()]);
        for first in (0..count).step_by(128) {
            for (place, job) in self.jobs.iter().enumerate() {
                let mut mask = std::mem::take(&mut masks[place]);
                while let Some(cause) = next[place].filter(|&cause| cause < first + 128) {
                    mask |= 1 << (cause - first);
                    next[place] = causes[place].next();
                }
                if mask == 0 {
                    continue;
                }
                for &edge in job.users.iter().filter(|&&edge| passes_on(job, edge)) {
                    masks[edge.job as usize] |= mask;
                }
                while mask != 0 {
                    let reach = &mut all[first + mask.trailing_zeros() as usize];
                    reach.jobs += 1;
                    reach.cpu_ns += job.cpu_ns;
                    reach.link_ns += job.link_ns;
                    if is_marked.get(place) == Some(&true) {
                        reach.marked_jobs += 1;
                        reach.marked_cpu_ns += job.cpu_ns;
                    }
                    mask &= mask - 1;
                }
            }
        }
        all
    }
}
