//! Safe views of the system: clocks, signals and files.

pub mod clock;
pub mod fault;
pub mod files;
pub mod libraries;
pub mod process_clock;
pub mod profiler;
pub mod rescue;
pub mod signals;
pub mod usage;
