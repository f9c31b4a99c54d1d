//! Code size in bytes.

pub mod outputs;
