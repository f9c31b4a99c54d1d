//! Turns logs into figures. It prints nothing and starts no process.

pub mod benchmark;
pub mod budget;
pub mod causes;
pub mod code;
pub mod copies;
pub mod corpus;
pub mod cost;
pub mod difference;
pub mod filter;
mod lto;
mod matching;
pub mod names;
pub mod paths;
pub mod rankings;
pub mod recording;
pub mod sameness;
mod sheet;
pub mod snapshots;
pub mod statistics;
pub mod suite;
pub mod symbols;
pub mod tally;
pub mod times;
pub mod unfinished;

/// Wide enough that no sum of a log's 64-bit figures wraps.
pub type Sum = i128;

/// `None` where there is no whole to be a part of.
pub fn share(part: Sum, whole: Sum) -> Option<f64> {
    (whole != 0).then(|| part as f64 / whole as f64)
}
