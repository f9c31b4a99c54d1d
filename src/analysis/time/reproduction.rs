//! A pass's run in a compile, and whether its replay was as slow.

use std::path::PathBuf;

use crate::logs::unfinished::Fate;

/// A replay may be this many times faster, and still count.
const MOST_SPEEDUP: u64 = 3;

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
    pub symbol: String,
    /// Of the run in the compile.
    pub time_ns: u64,
    /// Set if that run didn't end.
    pub fate: Option<Fate>,
    pub ir: PathBuf,
    pub script: PathBuf,
    /// What the script runs.
    pub command_line: String,
    pub replay: ReplayEnd,
}

impl Reproduction {
    pub fn has_reproduced(&self) -> bool {
        let has_crashed = self.fate == Some(Fate::Crashed);
        match self.replay {
            ReplayEnd::Stopped { .. } => true,
            ReplayEnd::Failed { .. } => has_crashed,
            ReplayEnd::Finished { pass_time_ns } => {
                !has_crashed && pass_time_ns >= self.time_ns / MOST_SPEEDUP
            }
        }
    }
}
