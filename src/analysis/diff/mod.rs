//! What changed between two recordings, and whether that is allowed.

pub mod budget;
pub mod corpus;
pub mod difference;
mod matching;
pub mod sameness;
