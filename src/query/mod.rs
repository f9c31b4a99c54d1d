//! Turns logs into figures. It reads no file, prints nothing and starts no process.

pub mod diff;
pub mod explorer;
pub mod frontend;
pub mod lasting;
pub mod opcodes;
pub mod packed;
pub mod size;
pub mod statistics;
pub mod time;
pub mod trend;

/// Wide enough that no sum of a log's 64-bit figures wraps.
pub type Sum = i128;

/// What a check comes to. Of several checks, the greatest counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Passes,
    /// It depends on something that is missing.
    Unknown,
    Fails,
}

impl Outcome {
    pub fn has_passed(self) -> Option<bool> {
        (self != Self::Unknown).then_some(self == Self::Passes)
    }
}

/// `None` where there is no whole to be a part of.
pub fn share(part: Sum, whole: Sum) -> Option<f64> {
    (whole != 0).then(|| part as f64 / whole as f64)
}

/// For a figure that is kept for each of a build's functions.
pub fn narrow(figure: impl TryInto<u32>) -> u32 {
    figure.try_into().unwrap_or(u32::MAX)
}
