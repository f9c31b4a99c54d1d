//! Code size in bytes.

pub mod causes;
pub mod lines;
pub mod options;
pub mod outputs;
pub mod overheads;
pub mod rankings;
