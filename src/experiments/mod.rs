//! The commands that both launch programs and analyse what those leave. They print nothing.

pub mod bench;
pub mod cost;
pub mod investigate;
pub mod pairs;
pub mod products;
pub mod reproduce;
