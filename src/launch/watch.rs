//! Sees the programs of a build that have no plugin, by reading /proc. That can't disturb them.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, SystemTime};

use passtat::format::Step;
use rustc_hash::{FxHashMap, FxHashSet};

use super::processes::{self, Pid, Program, Status};
use super::programs::{self, Part};

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
/// The pause grows so that looking takes at most one part in this many of the build's processor time.
const PAUSE_PER_COST: u32 = 250;
/// Pauses may fall this far behind, so that a short build is seen finely, and one dear look leaves no hole.
const MOST_CREDIT: Duration = Duration::from_secs(2);
/// A program is a step if it works for this long, or the build waits for it for the next.
const LEAST_WORK: Duration = Duration::from_millis(20);
const LEAST_WAIT: Duration = Duration::from_millis(100);

pub struct Watcher {
    stop: mpsc::Sender<()>,
    thread: JoinHandle<Vec<Step<'static>>>,
}

impl Watcher {
    /// Watches `root` and all that it starts. The `earlier` processes were there before it.
    pub fn start(root: Pid, earlier: FxHashSet<Pid>, processors: usize) -> Option<Self> {
        let (stop, stopped) = mpsc::channel();
        let watch = move || {
            let mut tree = Tree { root, others: earlier, looked_at: now(), ..Tree::default() };
            let (mut pause, mut credit) = (SHORTEST_PAUSE, MOST_CREDIT);
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                let before = processes::time_of_this_thread();
                let busy = tree.look().clamp(1, processors) as u32;
                let cost = processes::time_of_this_thread() - before;
                let owed = cost * PAUSE_PER_COST / busy;
                pause = SHORTEST_PAUSE.max(owed.saturating_sub(credit));
                credit = (credit + pause).saturating_sub(owed).min(MOST_CREDIT);
            }
            tree.end(|_| true, now());
            tree.steps
        };
        Some(Self { stop, thread: thread::Builder::new().spawn(watch).ok()? })
    }

    pub fn finish(self) -> Vec<Step<'static>> {
        drop(self.stop);
        self.thread.join().unwrap_or_default()
    }
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

struct Process {
    parent: Pid,
    /// What `step` describes.
    program: Option<Program>,
    step: Step<'static>,
    /// The step that it is a part of, as `cc1` is of gcc's.
    whole: Option<(Pid, Part)>,
    start: Duration,
    cpu: Duration,
    /// Its processor time between the last two looks, as a share of that time.
    rate: f64,
    with_children: Duration,
    /// The age at which to look again for a file that it writes.
    next_search: Duration,
}

#[derive(Default)]
struct Tree {
    root: Pid,
    looked_at: Duration,
    ours: FxHashMap<Pid, Process>,
    others: FxHashSet<Pid>,
    steps: Vec<Step<'static>>,
}

impl Tree {
    /// Returns how many processes are at work.
    fn look(&mut self) -> usize {
        let (alive, now) = (processes::all(), now());
        let interval = now.saturating_sub(self.looked_at);
        self.others.retain(|pid| alive.contains(pid));
        // On average a process ended halfway between two looks.
        self.end(|pid| !alive.contains(&pid), self.looked_at + interval / 2);
        alive.iter().for_each(|&pid| _ = self.admit(pid, now, interval));

        let parents: FxHashSet<Pid> = self
            .ours
            .values()
            .filter(|process| process.whole.is_none())
            .map(|process| process.parent)
            .collect();
        let mut pids: Vec<Pid> = self.ours.keys().copied().collect();
        // Parents first, so that a part finds its whole.
        pids.sort_by_key(|pid| (self.ours[pid].start, *pid));
        pids.into_iter().for_each(|pid| self.update(pid, parents.contains(&pid), now, interval));
        self.looked_at = now;
        self.ours.values().filter(|process| process.rate > 0.0).count()
    }

    /// Whether the process is the build's.
    fn admit(&mut self, pid: Pid, now: Duration, interval: Duration) -> bool {
        if self.ours.contains_key(&pid) {
            return true;
        }
        if !self.others.insert(pid) {
            return false;
        }
        let Some(Status { parent, .. }) = processes::status(pid) else { return false };
        if pid != self.root && !self.admit(parent, now, interval) {
            return false;
        }
        self.others.remove(&pid);
        let age = processes::processor_time(pid).unwrap_or_default().clamp(interval / 2, interval);
        let start = if pid == self.root { now - interval } else { now - age };
        let process = Process {
            parent,
            program: None,
            step: Step::default(),
            whole: None,
            start: start.max(self.ours.get(&parent).map_or(Duration::ZERO, |parent| parent.start)),
            cpu: Duration::ZERO,
            rate: 0.0,
            with_children: Duration::ZERO,
            next_search: LEAST_WORK,
        };
        self.ours.insert(pid, process);
        true
    }

    fn update(&mut self, pid: Pid, has_children: bool, now: Duration, interval: Duration) {
        let Some(mut process) = self.ours.remove(&pid) else { return };
        let age = now.saturating_sub(process.start);
        let cpu = processes::processor_time(pid).unwrap_or_default().max(process.cpu);
        let has_worked = cpu > process.cpu;
        process.rate = (cpu - process.cpu).div_duration_f64(interval.min(age).max(Duration::from_micros(1)));
        process.cpu = cpu;
        process.with_children += if has_children { interval.min(age) } else { Duration::ZERO };
        // What has not run has not changed.
        if let Some(status) =
            (has_worked || process.program.is_none()).then(|| processes::status(pid)).flatten()
        {
            if process.program.as_ref() != Some(&status.program)
                && let Some(step) = programs::describe(pid)
            {
                let parent = self.ours.get(&process.parent);
                process.whole = parent.and_then(|parent| {
                    parent.whole.or_else(|| Some((process.parent, Part::of(&step, &parent.step)?)))
                });
                (process.program, process.step) = (Some(status.program), step);
            }
            process.step.peak_memory_bytes = process.step.peak_memory_bytes.max(status.peak_memory_bytes);
        }
        if process.step.output.is_none() && !has_children && age >= process.next_search {
            process.next_search = 2 * age;
            process.step.output = processes::written_file(pid, self.root).map(Into::into);
        }
        self.ours.insert(pid, process);
    }

    fn end(&mut self, has_ended: impl Fn(Pid) -> bool, at: Duration) {
        let mut ended: Vec<Pid> = self.ours.keys().copied().filter(|&pid| has_ended(pid)).collect();
        // Parts first, while their wholes are still there.
        ended.sort_by_key(|pid| (self.ours[pid].whole.is_none(), *pid));
        for pid in ended {
            let Some(Process { mut step, whole, start, cpu, rate, with_children, .. }) =
                self.ours.remove(&pid)
            else {
                continue;
            };
            let time = at.saturating_sub(start);
            let cpu = cpu + at.saturating_sub(self.looked_at).mul_f64(rate);
            if let Some((whole, part)) = whole.and_then(|(pid, part)| Some((self.ours.get_mut(&pid)?, part)))
            {
                part.add(cpu, step.peak_memory_bytes, &mut whole.step);
                continue;
            }
            (step.start, step.time_ns) = (start.as_nanos() as u64, time.as_nanos() as u64);
            step.cpu_time_ns += cpu.as_nanos() as u64;
            let cpu = Duration::from_nanos(step.cpu_time_ns);
            step.coordinates = (2 * with_children > time && 2 * cpu < time).then_some(true);
            // What a driver names is written by the program that it runs.
            step.output.take_if(|_| step.coordinates.is_some());
            // A driver has the command that people would type.
            let is_of_note = step.coordinates.is_none() || step.input.is_some();
            if step.tool != "" && (cpu >= LEAST_WORK || is_of_note && time >= LEAST_WAIT) {
                self.steps.push(step);
            }
        }
    }
}
