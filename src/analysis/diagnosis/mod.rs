//! Why a build was slow.

pub mod causes;
