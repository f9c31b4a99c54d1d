//! What the report's page needs to lead from one thing to another: the parts of each file, each
//! function's size along the pipeline, and the trees of includes and of stack frames.

pub mod heat;
mod heaviest;
pub mod links;
pub mod tree;
