//! How long a build must take: with any number of processors, and with so many.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::jobs::{Edge, Graph, Job};
use crate::model::costs::Sum;

const JOBS: [usize; 7] = [1, 2, 4, 8, 16, 32, 64];

/// A job of the critical path.
pub struct Leg<'a> {
    pub job: &'a Job<'a>,
    /// The earliest that it can start.
    pub start_ns: Sum,
    /// Until the next can start.
    pub time_ns: Sum,
}

pub struct Forecast {
    pub jobs: usize,
    pub time_ns: Sum,
    /// If the jobs that run together all have their peaks at once.
    pub peak_memory_bytes: u64,
}

impl Graph<'_> {
    /// From a job's start. cargo starts a library as soon as the metadata of those that it uses is written.
    fn time_until(&self, job: &Job, edge: Edge) -> Sum {
        let metadata =
            edge.file.map(|file| self.files[file as usize]).filter(|file| file.path.ends_with(".rmeta"));
        match metadata
            .and_then(|file| file.modified)
            .map(Sum::from)
            .filter(|at| (job.start..job.end).contains(at))
        {
            Some(written) => {
                (job.time_ns as f64 * (written - job.start) as f64 / (job.end - job.start) as f64) as Sum
            }
            None => job.time_ns,
        }
    }

    /// The longest chain in which each job needs the last, the first job first.
    pub fn critical_path(&self) -> Vec<Leg<'_>> {
        // By job, its earliest start, and the job that sets that.
        let mut starts: Vec<(Sum, Option<usize>)> = vec![(0, None); self.jobs.len()];
        for (place, job) in self.jobs.iter().enumerate() {
            for &edge in &job.users {
                let start = (starts[place].0 + self.time_until(job, edge), Some(place));
                starts[edge.job as usize] = starts[edge.job as usize].max(start);
            }
        }
        let ends = self.jobs.iter().zip(&starts).map(|(job, start)| start.0 + job.time_ns);
        let (mut end, mut last) = ends.zip(0..).max().map_or((0, None), |(end, place)| (end, Some(place)));
        let mut path = Vec::new();
        while let Some(place) = last {
            path.push(Leg {
                job: &self.jobs[place],
                start_ns: starts[place].0,
                time_ns: end - starts[place].0,
            });
            (end, last) = starts[place];
        }
        path.reverse();
        path
    }

    pub fn critical_path_ns(&self) -> Sum {
        self.critical_path().iter().map(|leg| leg.time_ns).sum()
    }

    /// Each with a processor for each job.
    pub fn forecasts(&self) -> Vec<Forecast> {
        if self.jobs.is_empty() { Vec::new() } else { JOBS.map(|jobs| self.forecast(jobs)).into() }
    }

    /// Of the jobs that are ready it starts that which the build tool started first.
    fn forecast(&self, jobs: usize) -> Forecast {
        let (mut needs, mut ready_at) = (vec![0; self.jobs.len()], vec![0; self.jobs.len()]);
        self.jobs.iter().flat_map(|job| &job.users).for_each(|edge| needs[edge.job as usize] += 1);
        let mut ready = BinaryHeap::from_iter((0..needs.len()).filter(|&job| needs[job] == 0).map(Reverse));
        // Both by the time at which a job leaves them.
        let (mut waiting, mut running) = (BinaryHeap::<Reverse<(Sum, usize)>>::new(), BinaryHeap::new());
        let (mut now, mut bytes, mut peak_memory_bytes) = (0, 0u64, 0);
        loop {
            while let Some(Reverse(place)) = (running.len() < jobs).then(|| ready.pop()).flatten() {
                let job = &self.jobs[place];
                running.push(Reverse((now + job.time_ns, place)));
                bytes = bytes.saturating_add(job.peak_bytes());
                for &edge in &job.users {
                    let user = edge.job as usize;
                    ready_at[user] = ready_at[user].max(now + self.time_until(job, edge));
                    needs[user] -= 1;
                    if needs[user] == 0 {
                        waiting.push(Reverse((ready_at[user], user)));
                    }
                }
            }
            peak_memory_bytes = peak_memory_bytes.max(bytes);
            let Some(&Reverse((next, _))) = running.peek().max(waiting.peek()) else { break };
            now = next;
            while let Some(place) = due(&mut running, now) {
                bytes = bytes.saturating_sub(self.jobs[place].peak_bytes());
            }
            while let Some(place) = due(&mut waiting, now) {
                ready.push(Reverse(place));
            }
        }
        // Threads inside a job, and the build tool, need processors too.
        let work_ns = self.jobs.iter().map(|job| job.cpu_ns).sum::<Sum>() + self.overhead_ns - self.lead_ns;
        Forecast { jobs, time_ns: self.lead_ns + now.max(work_ns / jobs as Sum), peak_memory_bytes }
    }
}

fn due(queue: &mut BinaryHeap<Reverse<(Sum, usize)>>, now: Sum) -> Option<usize> {
    queue.peek().filter(|Reverse((time, _))| *time <= now)?;
    queue.pop().map(|Reverse((_, place))| place)
}
