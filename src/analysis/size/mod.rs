//! Code size in bytes.

pub mod causes;
pub mod lines;
pub mod outputs;
pub mod overheads;
pub mod rankings;
