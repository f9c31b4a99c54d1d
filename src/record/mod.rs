//! Runs a build with a stub preloaded into its programs, and stores its steps and their files.

pub mod base;
pub mod before;
mod cargo;
pub mod child;
pub mod commands;
mod earlier;
mod files;
pub mod gaps;
mod holding;
mod hosts;
mod image;
mod message;
pub mod output_dir;
pub mod outputs;
mod preload;
pub mod processes;
mod reasons;
pub mod recorder;
mod reuse;
pub mod run_file;
mod steps;
pub mod store;
mod survey;
mod tree;

use std::time::SystemTime;

/// In nanoseconds since 1970, as the stub and the logs have their times.
pub fn now_ns() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_nanos() as u64)
}
