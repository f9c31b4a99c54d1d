//! The files of a recording, one at a time. `export` and `trace` stream these, and all else takes a `Build`.

mod consistency;
pub mod frames;
pub mod lto;
pub mod recording;
mod sizes;
pub mod stacks;
pub mod steps;
mod targets;
