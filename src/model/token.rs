//! Short stand-ins for ids.

/// Stands for the id of a log, a process or a run, at a third of the memory.
pub type Token = u128;

pub fn token(id: &[u8]) -> Token {
    twox_hash::XxHash3_128::oneshot(id)
}
