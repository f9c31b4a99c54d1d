//! What each command says, and in which order.

pub mod charts;
pub mod compare;
pub mod cost;
pub mod diff;
pub mod explain;
pub mod histogram;
pub mod pairs;
pub mod report;
pub mod reproduce;
pub mod unfinished;

use super::document::Value;
use crate::analysis::Sum;

/// With fewer samples than this, a time may be off by a third or more.
const FEW_SAMPLES: Sum = 10;
const ROUGH_NOTE: &str = "~ marks a back-end time that rests on fewer than 10 samples.";

/// A time, marked if most of it is `sampled_ns` and that rests on few samples.
fn marked(time_ns: Sum, sampled_ns: Sum, samples: Sum) -> Value {
    let is_rough = (1..FEW_SAMPLES).contains(&samples) && 2 * sampled_ns > time_ns;
    if is_rough { Value::Rough(time_ns) } else { Value::Whole(time_ns) }
}
