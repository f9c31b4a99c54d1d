//! For `passtat tune`.

use std::time::Duration;

use super::Share;

/// The default time limit, in builds.
pub const BUILDS_IN_THE_LIMIT: u32 = 5;
/// Copying and configuring a small project takes longer than building it.
pub const LEAST_LIMIT: Duration = Duration::from_secs(120);
/// Builds that run at once share the caches, and each takes up to this many times its time alone.
pub const SLOWER_IN_A_RACE: f64 = 1.2;
/// Two builds of the same thing differ by about this much of their processor time.
pub const LEAST_NOISE: Share = Share(5, 100);
/// Bytes are exact, but a smaller saving is not worth a setting.
pub const LEAST_SHARE_OF_BYTES: Share = Share(1, 100);
/// At most so many compiles run again unchanged.
pub const COMPILES_FOR_THE_NOISE: usize = 12;
/// Loading a precompiled header costs a compile little, so one that this share of the sources includes belongs there.
pub const COMMON_HEADER: Share = Share(15, 100);
/// Larger batches save little more, and leave processors idle.
pub const UNITY_BATCH: usize = 16;
/// The files whose edits stand for all.
pub const EDITED_FILES: usize = 3;
/// A build of more compiles than this has its changes compared on about so many.
pub const MOST_REPLAYS: usize = 128;
/// Each round of a search for the features that are needed takes a `cargo check`.
pub const ROUNDS_FOR_FEATURES: usize = 5;

// Estimates. They are rules of thumb, which a trial replaces by a measurement.

/// A change whose estimate is less than this share of the build could not be told from noise.
pub const WORTH_A_TRIAL: Share = Share(2, 100);
/// Of the crates that have debug information.
pub const LINE_TABLES_IN_RUST: Share = Share(12, 100);
pub const NO_DEBUG_INFORMATION: Share = Share(22, 100);
/// Of the crates that are compiled incrementally.
pub const INCREMENTAL_CACHE: Share = Share(15, 100);
/// Of a dependency, with all that only it needs.
pub const IN_UNUSED_FEATURES: Share = Share(1, 3);
/// Of the time in headers and templates, and then of that.
pub const SHARED_BY_A_BATCH: Share = Share(4, 5);
pub const SHARED_BY_A_HEADER: Share = Share(3, 4);
/// Of what a precompiled header of the libraries' headers saves.
pub const IN_OWN_HEADERS: Share = Share(1, 5);
/// Of the bytes, when the linker or LTO drops what nothing calls.
pub const WHOLE_PROGRAM: Share = Share(1, 10);
/// Of the code, when it is optimized for size.
pub const OPTIMIZED_FOR_SIZE: Share = Share(1, 5);
/// For a change that seldom saves much.
pub const A_LITTLE: Share = Share(1, 20);
