//! Why a build was slow.

pub mod build;
pub mod causes;
