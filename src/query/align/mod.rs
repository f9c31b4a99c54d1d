//! Which file of one build is which of another, and what became of those that only one has.

pub mod checkouts;
mod counterparts;
pub mod coverage;
pub mod difference;
mod lineage;
pub mod paths;
pub mod sameness;
mod sides;
pub mod timings;
pub mod units;

pub use sides::{OldNew, Pair, Side};

use crate::model::build::Build;
use crate::model::detail::Detail;
use crate::model::filter::Filter;

/// Gives the build of one side.
pub type Load<'a> = &'a mut dyn FnMut(Side, &Filter, Detail) -> anyhow::Result<Build>;
