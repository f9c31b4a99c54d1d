//! What each command says, and in which order.

pub mod budgets;
mod cards;
pub mod compare;
pub mod cost;
mod definitions;
pub mod diff;
pub mod explain;
pub mod explain_advice;
mod explain_function;
mod explain_sentences;
pub mod explorer;
mod findings;
pub mod frontend;
pub mod gate;
pub mod graph;
pub mod histogram;
pub mod investigate;
mod investigate_sentences;
mod ir_size;
pub mod machine;
mod oddities;
pub mod pairs;
mod phases;
pub mod pipeline;
pub mod provenance;
mod ratios;
mod reasons;
mod remedies;
pub mod report;
pub mod reproduce;
pub mod sections;
pub mod size;
pub mod split;
pub mod stacks;
pub mod steps;
pub mod timings;
pub mod trend;
pub mod tune;
pub mod unfinished;

use super::units;
use crate::model::build::Build;
use crate::model::costs::{Sum, Time};
use crate::thresholds::FEW_SAMPLES;

const ROUGH_NOTE: &str = "~ marks a time that rests on fewer than 10 samples.";

/// Whether most of a time is `sampled`, and that rests on few samples.
fn is_rough(time: Time, sampled: Time, samples: Sum) -> bool {
    (1..FEW_SAMPLES).contains(&samples) && 2 * sampled.cpu > time.cpu
}

fn with_share(build: &Build, time_ns: Sum) -> String {
    format!("{} ({} of the time)", units::time(time_ns), units::percent_of(time_ns, build.total.time().cpu))
}

fn undivided_note(time_ns: Sum) -> String {
    format!(
        "{} of the back end couldn't be divided among its passes and functions, for lack of samples: the timer's \
         signal was blocked, no timer could be had, or this LLVM was built without backtraces.",
        units::time(time_ns)
    )
}

/// The first few, and how many more there are.
fn some_of(mut names: Vec<String>) -> String {
    const MOST: usize = 3;
    if names.len() > MOST + 1 {
        let more = names.split_off(MOST).len();
        names.push(format!("{more} more"));
    }
    names.join(", ")
}
