//! A pass's run in a compile, and whether its replay was as slow.

use std::path::PathBuf;

use crate::model::unfinished::Fate;

/// A replay may be this many times faster, and still count.
const MOST_SPEEDUP: u64 = 3;
/// A pass that took less was not slow, however well the replay matches it.
const LEAST_SLOW_NS: u64 = 50_000_000;

pub enum ReplayEnd {
    /// At the time limit.
    Stopped {
        wall_time_ns: u64,
    },
    Failed {
        complaint: String,
    },
    Finished {
        pass_time_ns: u64,
    },
}

pub struct Reproduction {
    pub pass: String,
    /// `None` for a pass on the whole module.
    pub symbol: Option<String>,
    /// Of the run in the compile.
    pub time_ns: u64,
    /// Of all its runs on the function: a loop pass has one for each loop.
    pub all_runs_ns: u64,
    /// Set if that run didn't end.
    pub fate: Option<Fate>,
    pub ir: PathBuf,
    /// Whether the IR has no other function.
    pub is_cut_down: bool,
    pub script: PathBuf,
    /// What the script runs.
    pub command_line: String,
    pub replay: ReplayEnd,
}

impl Reproduction {
    pub fn was_slow(&self) -> bool {
        self.time_ns.max(self.all_runs_ns) >= LEAST_SLOW_NS
    }

    pub fn has_reproduced(&self) -> bool {
        let has_crashed = self.fate == Some(Fate::Crashed);
        match self.replay {
            ReplayEnd::Failed { .. } => has_crashed,
            ReplayEnd::Stopped { wall_time_ns: time_ns } | ReplayEnd::Finished { pass_time_ns: time_ns } => {
                !has_crashed && self.was_slow() && time_ns >= self.time_ns.max(LEAST_SLOW_NS) / MOST_SPEEDUP
            }
        }
    }
}
