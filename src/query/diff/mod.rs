//! What changed between two recordings, and whether that is allowed.

pub mod amount;
pub mod budget;
pub mod checkouts;
pub mod corpus;
mod counterparts;
pub mod coverage;
pub mod difference;
pub mod evidence;
pub mod gate;
pub mod inventory;
pub mod judgement;
pub mod matching;
mod noise;
pub mod pass_times;
pub mod resources;
pub mod sameness;
pub mod sides;
pub mod timings;
pub mod usage;
