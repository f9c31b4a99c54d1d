//! What the recorded edges say of a build: its critical path, what an edit costs, and why its steps ran.

pub mod dependencies;
pub mod edits;
mod folding;
pub mod jobs;
mod reach;
pub mod reasons;
pub mod schedule;

pub use reach::Reach;
