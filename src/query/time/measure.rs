//! A time on both clocks. Rankings, shares and verdicts go by the processor's.

use std::ops::{Add, AddAssign, Sub};

use passtat::format::{Log, Text};

use crate::query::Sum;

/// In nanoseconds. In a log that records no waits, the two are the same.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Time {
    pub wall: Sum,
    pub cpu: Sum,
}

impl Time {
    /// From a record's time and its wait.
    pub fn of(time_ns: impl Into<Option<u64>>, wait_ns: Option<u64>) -> Self {
        let time_ns = time_ns.into().unwrap_or(0);
        Self { wall: time_ns.into(), cpu: time_ns.saturating_sub(wait_ns.unwrap_or(0)).into() }
    }
}

impl Add for Time {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { wall: self.wall + other.wall, cpu: self.cpu + other.cpu }
    }
}

impl AddAssign for Time {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

/// What is left, and never less than nothing.
impl Sub for Time {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { wall: (self.wall - other.wall).max(0), cpu: (self.cpu - other.cpu).max(0) }
    }
}

/// The processor time of each pass and analysis of a log.
pub fn self_times<'a>(log: &'a Log) -> impl Iterator<Item = (&'a Text<'a>, u64)> {
    let passes = log.passes.iter().map(|pass| (&pass.name, pass.time_ns, pass.wait_ns));
    let analyses = log.analyses.iter().map(|analysis| (&analysis.name, analysis.time_ns, analysis.wait_ns));
    passes.chain(analyses).map(|(name, time_ns, wait_ns)| (name, Time::of(time_ns, wait_ns).cpu as u64))
}
