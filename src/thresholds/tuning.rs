//! For `passtat tune`.

use std::time::Duration;

use super::Share;

/// The default time limit, in builds.
pub const BUILDS_IN_THE_LIMIT: u32 = 5;
/// Copying and configuring a small project takes longer than building it.
pub const LEAST_LIMIT: Duration = Duration::from_secs(120);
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
