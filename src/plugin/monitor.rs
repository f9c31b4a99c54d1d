//! Watches a compile from timer signals: samples its back end, and keeps its progress file fresh.
//!
//! The heartbeat runs on the thread's processor time, so it never interrupts a system call. The
//! sampler needs the finer wall clock, and runs only while the back end does.

use std::os::unix::ffi::OsStrExt;
use std::time::{Duration, Instant};

use super::backend::{Activity, Samples};
use super::ffi::{Alarm, AlarmClock, Clock, HostIr, Lookout};
use super::progress::{self, ProgressFile};
use super::recorder::Recorder;
use super::settings::SETTINGS;
use crate::format::{Progress, Stage, State};

const HEARTBEAT: Duration = Duration::from_millis(50);
/// How often to look for a back end that hasn't begun as promptly as usual.
const PATIENT_LOOK: Duration = Duration::from_millis(5);
/// The samples to wait for the back end's first pass.
const PROMPT_LOOKS: u32 = 30;

pub struct Backend {
    pub lookout: Lookout,
    pub samples: Samples,
    sampler: Option<Alarm>,
    looks_in_vain: u32,
    has_begun: bool,
}

/// What the monitor reads of its pipeline.
pub struct Subject<'a> {
    pub id: &'a str,
    pub source: &'a [u8],
    pub recorder: &'a Recorder<HostIr, Clock>,
}

pub struct Monitor {
    heartbeat: Option<Alarm>,
    progress: Option<ProgressFile>,
    pub backend: Option<Backend>,
    started: Instant,
    /// When the back end last wrote the progress file.
    written: Option<Instant>,
    has_crashed: bool,
}

impl Monitor {
    pub fn start(progress: Option<ProgressFile>) -> Self {
        let heartbeat = progress.as_ref().and_then(|_| Alarm::start(AlarmClock::ThreadTime, HEARTBEAT));
        Self {
            heartbeat,
            progress,
            backend: None,
            started: Instant::now(),
            written: None,
            has_crashed: false,
        }
    }

    /// The log is whole for now. The back end, if one comes, marks it unfinished at its first pass.
    pub fn await_backend(&mut self, lookout: Lookout, samples: Samples, is_sampled: bool) {
        self.remove_progress();
        self.heartbeat = Alarm::start(AlarmClock::ThreadTime, PATIENT_LOOK);
        let sampler = is_sampled.then(|| Alarm::start(AlarmClock::Wall, samples.period())).flatten();
        self.backend = Some(Backend { lookout, samples, sampler, looks_in_vain: 0, has_begun: false });
    }

    /// Runs in a signal handler.
    pub fn tick(&mut self, subject: &Subject, clock: AlarmClock) {
        if !self.has_crashed {
            self.observe(subject, Some(clock), State::Running);
        }
    }

    /// Runs in a signal handler. The host may live on, to write its crash report.
    pub fn crashed(&mut self, subject: &Subject) {
        self.observe(subject, None, State::Crashed);
        self.has_crashed = true;
        self.stop();
    }

    /// Says that the log is whole.
    pub fn remove_progress(&mut self) {
        self.progress.iter_mut().for_each(ProgressFile::remove);
    }

    pub fn stop(&mut self) {
        self.heartbeat = None;
        self.backend.iter_mut().for_each(|backend| backend.sampler = None);
    }

    fn observe(&mut self, subject: &Subject, clock: Option<AlarmClock>, state: State) {
        let now = Instant::now();
        let place = match &mut self.backend {
            None => subject.recorder.whereabouts(),
            Some(backend) => {
                let (activity, function) = backend.lookout.look();
                let function = function.and_then(|function| subject.recorder.id_of(function));
                if let Some(clock) = clock {
                    backend.sample(activity, function, clock, now, &mut self.heartbeat);
                }
                let is_due = self.written.is_none_or(|written| now - written >= HEARTBEAT);
                if state == State::Running && (activity == Activity::Emission || !is_due) {
                    return;
                }
                self.written = Some(now);
                Progress {
                    stage: Stage::Backend,
                    name: if let Activity::Pass(pass) = activity {
                        Some(progress::name(backend.lookout.name(pass)))
                    } else {
                        None
                    },
                    pass_time_ns: (now - backend.samples.pass_since).as_nanos() as u64,
                    function_time_ns: function
                        .map(|_| (now - backend.samples.function_since).as_nanos() as u64),
                    ..subject.recorder.standing(function)
                }
            }
        };
        if let Some(file) = &mut self.progress {
            let progress = Progress {
                id: subject.id.into(),
                directory: SETTINGS.working_dir.as_os_str().as_bytes().into(),
                pid: std::process::id().into(),
                run: SETTINGS.run.as_deref().map(Into::into),
                state,
                time_ns: (now - self.started).as_nanos() as u64,
                ..place
            };
            file.write(subject.source, &progress);
        }
    }
}

impl Drop for Monitor {
    /// clang outlives a crash or a fatal error in its back end, and then ends in good order.
    fn drop(&mut self) {
        if !self.has_crashed && !self.backend.as_ref().is_some_and(|backend| backend.has_begun) {
            self.remove_progress();
        }
    }
}

impl Backend {
    fn sample(
        &mut self,
        activity: Activity,
        function: Option<u32>,
        clock: AlarmClock,
        now: Instant,
        heartbeat: &mut Option<Alarm>,
    ) {
        if !self.has_begun && activity != Activity::Emission {
            self.has_begun = true;
            match &self.sampler {
                Some(_) => *heartbeat = None,
                None => heartbeat.iter_mut().for_each(|heartbeat| heartbeat.set(HEARTBEAT)),
            }
            if self.looks_in_vain >= PROMPT_LOOKS {
                self.samples.restart();
            }
        }
        if clock == AlarmClock::Wall || self.sampler.is_none() {
            self.looks_in_vain += u32::from(!self.has_begun);
            self.samples.add(activity, function, now);
        }
        if let Some(sampler) = &mut self.sampler {
            let is_overdue = !self.has_begun && self.looks_in_vain >= PROMPT_LOOKS;
            sampler.set(if is_overdue { Duration::ZERO } else { self.samples.period() });
        }
    }
}
