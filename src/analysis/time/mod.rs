//! Where the time went.

pub mod benchmark;
pub mod cost;
pub mod rankings;
pub mod reproduction;
pub mod totals;
