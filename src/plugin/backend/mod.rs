//! Samples the back end, whose legacy pass manager has no callbacks.
//!
//! A timer on the wall clock gives fine samples, which a short back end needs. But each is an interrupt
//! of its own, and would disturb a thread that has gone on to other work. So one on the thread's processor
//! time, which rides on the kernel's tick, takes over after the first few.

mod samples;

use std::time::Duration;

pub use samples::{Samples, Weight};

use super::llvm::{Activity, Address, BackendReader};
use super::sys::signals::SignalTimer;

/// How often to look for a back end that hasn't begun as promptly as usual.
const PATIENT_PERIOD: Duration = Duration::from_millis(5);
/// The longest period that is kept by the wall clock.
const FINE_PERIOD: Duration = Duration::from_millis(2);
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
    pub reader: BackendReader,
    pub samples: Samples,
    fine: Option<SignalTimer>,
    patient: Option<SignalTimer>,
    /// The period of `patient` once passes run, if only the progress file needs it.
    heartbeat: Option<Duration>,
    /// `None` from the first pass on.
    samples_before_passes: Option<u32>,
    /// Whether all that comes before the first pass is the host's other work.
    awaits_first_pass: bool,
}

impl Sampler {
    /// Unless it `is_fine`, it only looks once in each `heartbeat`.
    pub fn start(reader: BackendReader, instructions: usize, is_fine: bool, heartbeat: Duration) -> Self {
        let samples = Samples::new(instructions);
        let fine = is_fine.then(|| SignalTimer::on_wall_time(samples.period())).flatten();
        let patient = SignalTimer::on_thread_time(PATIENT_PERIOD);
        Self {
            reader,
            samples,
            fine,
            patient,
            heartbeat: (!is_fine).then_some(heartbeat),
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
        self.samples_before_passes =
            self.samples_before_passes.filter(|_| !is_in_passes).map(|count| count.saturating_add(1));
        let period = self.samples.period();
        let (fine, patient) = match self.samples_before_passes {
            Some(..PROMPT_SAMPLES) => (period.min(FINE_PERIOD), PATIENT_PERIOD),
            Some(_) => (Duration::ZERO, PATIENT_PERIOD),
            None if period <= FINE_PERIOD && self.fine.is_some() => (period, Duration::ZERO),
            None => (Duration::ZERO, self.heartbeat.unwrap_or(period)),
        };
        self.fine.iter_mut().for_each(|timer| timer.set(fine));
        self.patient.iter_mut().for_each(|timer| timer.set(patient));
    }

    pub fn stop(&mut self) {
        (self.fine, self.patient) = (None, None);
    }
}
