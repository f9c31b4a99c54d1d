//! Where a pass runs, and what it did there.

use passtat::format::Stage;

use super::Time;
use crate::query::Sum;

/// Where a pass runs. An analysis is the optimizer's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    Optimizer,
    Analysis,
    Backend,
}

impl From<Stage> for Place {
    fn from(stage: Stage) -> Self {
        if stage == Stage::Backend { Self::Backend } else { Self::Optimizer }
    }
}

impl Place {
    pub fn stage(self) -> &'static str {
        if self == Self::Backend { Stage::Backend } else { Stage::Optimizer }.as_str()
    }
}

/// What a pass did, to a build or to one function.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub time: Time,
    pub runs: Sum,
    pub delta: Sum,
    pub samples: Sum,
}

impl Work {
    pub fn add(&mut self, other: &Self) {
        self.time += other.time;
        self.runs += other.runs;
        self.delta += other.delta;
        self.samples += other.samples;
    }
}
