//! What a command asks the loader for.

use passtat::format::At;

/// The tables that load only when asked for, since all at once would not fit in a reader's memory.
#[derive(Clone, Copy, Default)]
pub struct Detail {
    pub functions: bool,
    /// Each pass on each function, for the whole build.
    pub hotspots: bool,
    /// Each module's own functions, and those of its hotspots that changed a size or are of a slow function.
    pub histories: bool,
    /// With the rest of its hotspots too.
    pub whole_histories: bool,
    /// Each module's own passes.
    pub passes_of_modules: bool,
    /// Those of the build and of each unit, and each pass's changes.
    pub opcodes: bool,
    pub opcodes_of_functions: bool,
    pub opcodes_by_type: bool,
    pub origins: Option<At>,
    pub pipelines: bool,
    pub fingerprints: bool,
    /// Each step's own headers and templates.
    pub includes: bool,
    /// Of templates.
    pub instances: bool,
    /// Of the instances of Rust's generics.
    pub types: bool,
    /// What each `#include` is worth.
    pub savings: bool,
    pub products: bool,
    pub symbols: bool,
    pub lines: bool,
    /// Machine instructions, and the symbols of the products that have them.
    pub machine: bool,
    /// These leave out most of a large recording, for a table of steps and their edges. Then no step's time is divided.
    pub without_logs: bool,
    pub without_front_ends: bool,
}
