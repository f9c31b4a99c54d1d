//! Where the time went.

pub mod benchmark;
pub mod cost;
pub mod definitions;
pub mod hotspots;
pub mod lanes;
mod measure;
pub mod parts;
pub mod pipeline;
pub mod processes;
pub mod rankings;
pub mod size_shares;
pub mod stacks;
pub mod steps;
pub mod totals;
mod work;

pub use measure::{Time, self_times};
