//! The few figures that a trend keeps of each recording.

use crate::query::Sum;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Metric {
    Time,
    Memory,
    Instructions,
    Bytes,
    SourceBytes,
}

impl Metric {
    pub const ALL: [Self; 5] = [Self::Time, Self::Memory, Self::Instructions, Self::Bytes, Self::SourceBytes];

    pub fn name(self) -> &'static str {
        ["time", "memory", "instructions", "bytes", "source_bytes"][self as usize]
    }

    /// Whether two builds of one commit give the same figure.
    pub fn is_exact(self) -> bool {
        !matches!(self, Self::Time | Self::Memory)
    }
}

/// Why a recording is not of a whole build.
#[derive(Clone, PartialEq)]
pub enum Partial {
    Flawed,
    Cached,
    Incremental,
    Empty,
    /// It lacks some of the files that another recording compiled.
    Skipped {
        files: usize,
        first: String,
        other: usize,
    },
}

pub struct Point {
    pub recording: String,
    /// In the order of `Metric::ALL`.
    pub(super) figures: [Option<Sum>; 5],
    /// Without them its time is only what the logs saw of the compilers.
    pub has_steps: bool,
    pub partial: Option<Partial>,
}

impl Point {
    pub fn figure(&self, metric: Metric) -> Option<Sum> {
        self.figures[metric as usize]
    }
}
