//! What each command says, and in which order.

pub mod budgets;
pub mod compare;
pub mod cost;
mod definitions;
pub mod diff;
pub mod explain;
pub mod explain_advice;
mod explain_build;
mod explain_function;
pub mod explorer;
pub mod frontend;
pub mod gate;
pub mod histogram;
pub mod investigate;
mod ir_size;
pub mod pairs;
pub mod pipeline;
pub mod provenance;
mod remedies;
pub mod report;
pub mod reproduce;
pub mod sections;
pub mod size;
pub mod stacks;
pub mod steps;
pub mod timings;
pub mod trend;
pub mod unfinished;

use super::units;
use crate::query::Sum;
use crate::query::time::Time;
use crate::query::time::totals::Times;

/// With fewer samples than this, a time may be off by a third or more.
const FEW_SAMPLES: Sum = 10;
/// Below this, memory is no part of why a compile was slow or was ended.
const MUCH_MEMORY: u64 = 256 << 20;
const ROUGH_NOTE: &str = "~ marks a time that rests on fewer than 10 samples.";

/// Whether most of a time is `sampled`, and that rests on few samples.
fn is_rough(time: Time, sampled: Time, samples: Sum) -> bool {
    (1..FEW_SAMPLES).contains(&samples) && 2 * sampled.cpu > time.cpu
}

fn with_share(times: &Times, time_ns: Sum) -> String {
    format!("{} ({} of the time)", units::time(time_ns), units::percent_of(time_ns, times.whole().cpu))
}

fn undivided_note(time_ns: Sum) -> String {
    format!(
        "{} of the back end couldn't be divided among its passes and functions, for lack of samples: the timer's \
         signal was blocked, no timer could be had, or this LLVM was built without backtraces.",
        units::time(time_ns)
    )
}
