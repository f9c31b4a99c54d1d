//! Samples the back end, which runs on the legacy pass manager and has no callbacks.
//!
//! A timer on the wall clock gives fine samples, but would interrupt the waits of a thread that has
//! gone on to other work. So one on the thread's processor time stands in while the first pass is
//! slow to come.

mod samples;

use std::time::Duration;

pub use samples::{Samples, Weight};

use super::llvm::{Activity, Address, LegacyStackReader};
use super::sys::signals::SignalTimer;

/// How often to look for a back end that hasn't begun as promptly as usual.
const PATIENT_PERIOD: Duration = Duration::from_millis(5);
/// The samples on the wall clock before the first pass.
const PROMPT_SAMPLES: u32 = 30;

/// Where the back end is.
pub struct Position<'a> {
    /// Whether its pass manager is at work.
    pub is_in_passes: bool,
    pub pass: Option<&'a [u8]>,
    pub function: Option<Address>,
    pub pass_time: Duration,
    pub function_time: Duration,
}

pub struct Sampler {
    pub reader: LegacyStackReader,
    pub samples: Samples,
    fine: Option<SignalTimer>,
    patient: Option<SignalTimer>,
    /// The period of `patient` once passes run, if there is no `fine`.
    heartbeat: Duration,
    /// `None` from the first pass on.
    samples_before_passes: Option<u32>,
    /// Whether all that comes before the first pass is the host's other work.
    awaits_first_pass: bool,
}

impl Sampler {
    /// Unless it `is_fine`, it only looks once in each `heartbeat`.
    pub fn start(reader: LegacyStackReader, instructions: usize, is_fine: bool, heartbeat: Duration) -> Self {
        let samples = Samples::new(instructions);
        let fine = is_fine.then(|| SignalTimer::on_wall_time(samples.period())).flatten();
        let patient = SignalTimer::on_thread_time(PATIENT_PERIOD);
        Self {
            reader,
            samples,
            fine,
            patient,
            heartbeat,
            samples_before_passes: Some(0),
            awaits_first_pass: false,
        }
    }

    /// Keeps looking finely, and counts no time, until a pass is seen.
    pub fn await_first_pass(&mut self) {
        self.awaits_first_pass = true;
    }

    /// Takes a sample, and shows it to `look`. It runs in a signal handler.
    pub fn sample(&mut self, look: impl FnOnce(Position)) {
        if self.awaits_first_pass {
            if self.reader.read(|activity, _| activity == Activity::Emission) {
                return self.samples.start_again();
            }
            self.awaits_first_pass = false;
        }
        let is_in_passes = self.reader.read(|activity, function| {
            let (pass_time, function_time) = self.samples.take(activity, function);
            let pass = if let Activity::Pass(name) = activity { Some(name) } else { None };
            let is_in_passes = pass.is_some() || activity == Activity::Manager;
            look(Position { is_in_passes, pass, function, pass_time, function_time });
            is_in_passes
        });
        if is_in_passes && self.samples_before_passes.take().is_some() {
            let period = if self.fine.is_some() { Duration::ZERO } else { self.heartbeat };
            self.patient.iter_mut().for_each(|patient| patient.set(period));
        }
        self.samples_before_passes = self.samples_before_passes.map(|count| count.saturating_add(1));
        let is_overdue = self.samples_before_passes >= Some(PROMPT_SAMPLES);
        let period = if is_overdue { Duration::ZERO } else { self.samples.period() };
        self.fine.iter_mut().for_each(|fine| fine.set(period));
    }

    pub fn stop(&mut self) {
        (self.fine, self.patient) = (None, None);
    }
}
