//! Finds and reads recordings, and knows what their files, functions and passes are called.

mod consistency;
pub mod edges;
pub mod filter;
mod lto;
pub mod names;
pub mod passes;
pub mod paths;
pub mod recording;
pub mod runs;
pub mod shapes;
mod sizes;
pub mod snapshots;
pub mod stacks;
pub mod steps;
pub mod symbols;
pub mod targets;
pub mod unfinished;
pub mod units;
