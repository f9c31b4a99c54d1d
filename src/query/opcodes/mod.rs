//! What the IR is made of.

pub mod by_opcode;
pub mod code;
pub mod rankings;
pub mod rows;
pub mod sites;
pub mod snapshots;
