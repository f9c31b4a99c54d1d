//! The commands that both launch programs and analyse what those leave. They print nothing.

pub mod bench;
mod confinement;
pub mod cost;
pub mod investigate;
mod invocation;
pub mod job;
mod llvm_tools;
mod opt_options;
pub mod pairs;
mod private_target;
mod replay;
pub mod reproduce;
mod runner;
mod saved;
pub mod tune;
