//! Why a build was slow.

pub mod build;
pub mod causes;
pub mod investigation;
pub mod oddities;
pub mod profile;
pub mod remedies;
