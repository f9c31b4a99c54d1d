//! Every figure by which passtat calls something slow, large, changed or worth a word, with its reason.

pub mod changes;
pub mod findings;
pub mod investigation;
pub mod tuning;

/// Below this, nobody is waiting.
pub const NOTICEABLE_NS: i128 = 20_000_000;
/// With fewer samples, a time may be off by a third or more, and another pass may have been the slowest.
pub const FEW_SAMPLES: i128 = 10;
/// Below this, memory is no part of why a compile was slow or was ended.
pub const MUCH_MEMORY: u64 = 256 << 20;

/// A fraction, for exact figures.
#[derive(Clone, Copy)]
pub struct Share(pub i128, pub i128);

impl Share {
    /// Rounded up, so that a figure which reaches it has at least this share.
    pub fn of(self, whole: i128) -> i128 {
        (whole * self.0 + self.1 - 1).div_euclid(self.1)
    }
}

pub const HALF: Share = Share(1, 2);
/// What is left over is too little to change the story.
pub const NEARLY_ALL: Share = Share(9, 10);
