//! The commands that both launch programs and analyse what those leave.

pub mod clone_ir;
pub mod suite;
