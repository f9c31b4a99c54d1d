//! Why a build was slow.

pub mod activities;
pub mod build;
pub mod causes;
pub mod commands;
pub mod generics;
pub mod investigation;
pub mod measure;
pub mod oddities;
pub mod profile;
pub mod remedies;
pub mod reproduction;
mod suspect;
mod trials;
