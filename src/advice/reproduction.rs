//! A pass's run in a compile, and whether its replay was as slow.

use std::path::PathBuf;

use super::measure::End;
use crate::model::unfinished::Fate;
use crate::thresholds::investigation::{LEAST_TO_REPRODUCE_NS, MOST_SPEEDUP_OF_A_REPLAY};

/// As it was in the user's compile.
#[derive(Clone)]
pub struct PassRun {
    pub pass: String,
    /// `None` for a pass on the whole module.
    pub symbol: Option<String>,
    pub time_ns: u64,
    /// Of all its runs on the function: a loop pass has one for each loop.
    pub all_runs_ns: u64,
    /// Set if it didn't end.
    pub fate: Option<Fate>,
}

impl PassRun {
    pub fn was_slow(&self) -> bool {
        self.time_ns.max(self.all_runs_ns) >= LEAST_TO_REPRODUCE_NS
    }

    /// A replay that takes this long is slow too.
    pub fn enough_ns(&self) -> u64 {
        self.time_ns.max(LEAST_TO_REPRODUCE_NS) / MOST_SPEEDUP_OF_A_REPLAY
    }
}

pub struct Reproduction {
    pub original: PassRun,
    pub ir: PathBuf,
    /// Whether the IR has no other function.
    pub is_cut_down: bool,
    pub script: PathBuf,
    /// What the script runs.
    pub command_line: String,
    /// Of the replay.
    pub end: End,
    /// The pass's processor time in the replay, or all of it if that didn't finish.
    pub time_ns: u64,
}

impl Reproduction {
    pub fn has_reproduced(&self) -> bool {
        if self.original.fate == Some(Fate::Crashed) {
            return matches!(self.end, End::Failed(_) | End::OutOfMemory);
        }
        let has_failed = matches!(self.end, End::Failed(_));
        !has_failed && self.original.was_slow() && self.time_ns >= self.original.enough_ns()
    }
}
