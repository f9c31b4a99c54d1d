//! The statistics that are off by default: one collector each.

mod collector;
mod fingerprints;
mod hoisting;
mod memory;
mod origins;
mod positions;
mod requests;
mod sites;
mod sizes;
mod snapshots;
mod timeline;
mod types;

pub use collector::{Collector, Event, FunctionId, Labels, PassId, Place, PositionId};
pub use snapshots::Snapshots;

use crate::format::{Collect, Statistic};

type Start = fn() -> Box<dyn Collector>;

fn start<C: Collector + Default + 'static>() -> Box<dyn Collector> {
    Box::<C>::default()
}

/// In the order of their lines in a log.
const COLLECTORS: [(Statistic, Start); 10] = [
    (Statistic::Sizes, start::<sizes::SizeCollector>),
    (Statistic::Origins, start::<origins::OriginCollector>),
    (Statistic::Origins, start::<sites::SiteCollector>),
    (Statistic::Hoisting, start::<hoisting::HoistCollector>),
    (Statistic::Fingerprints, start::<fingerprints::FingerprintCollector>),
    (Statistic::Timeline, start::<timeline::TimelineCollector>),
    (Statistic::Memory, start::<memory::MemoryCollector>),
    (Statistic::Pipeline, start::<positions::PositionCollector>),
    (Statistic::Pipeline, start::<requests::RequestCollector>),
    (Statistic::Types, start::<types::TypeCollector>),
];

/// A new collector for each statistic that is demanded.
pub fn demanded(collect: Collect) -> impl Iterator<Item = (Statistic, Box<dyn Collector>)> {
    COLLECTORS
        .into_iter()
        .filter(move |row| collect.has(row.0))
        .map(|(statistic, start)| (statistic, start()))
}
