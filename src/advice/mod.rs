//! What stands out in a build, and what may be done about it. Nothing here reads a file or starts a process.

pub mod commands;
pub mod finding;
pub mod findings;
mod functions;
pub mod investigation;
pub mod measure;
pub mod oddities;
pub mod passes;
pub mod precompiled;
pub mod profile;
mod rebuild;
pub mod remedies;
pub mod reproduction;
pub mod settings;
pub mod size;
mod steps;
pub mod subject;
pub mod suspect;
mod trials;
pub mod tuning;
