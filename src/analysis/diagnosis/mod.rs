//! Why a build was slow.

pub mod build;
pub mod causes;
pub mod commands;
pub mod generics;
pub mod options;
pub mod remedies;
mod suspect;
