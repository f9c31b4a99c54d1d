//! A series of recordings: their figures, where those stepped, and why.

pub mod build;
pub mod causes;
pub mod changes;
mod precompiling;
pub mod series;
mod skipped;
mod sources;

use anyhow::Result;
use build::Build;
use causes::Cause;
use changes::Change;
use series::{Metric, Point};
use skipped::Skips;

use crate::model::recording::Recording;

pub struct Trend {
    pub points: Vec<Point>,
    pub changes: Vec<Change>,
    /// One for each change.
    pub causes: Vec<Option<Cause>>,
}

impl Trend {
    /// `read` gives the recording with that index. Only two are held at a time, so those on each side
    /// of a change are asked for again.
    pub fn of(names: Vec<String>, mut read: impl FnMut(usize) -> Result<(Build, Recording)>) -> Result<Self> {
        let (mut points, mut skips) = (Vec::new(), Skips::default());
        for (index, name) in names.into_iter().enumerate() {
            let (build, recording) = read(index)?;
            points.push(build.point(name, &recording));
            if points[index].partial.is_none() {
                skips.check(&mut points, &build, recording);
            }
        }
        drop(skips);

        let changes = changes::find(&points);
        let (mut held, mut causes) = (Vec::<(usize, Build)>::new(), Vec::new());
        for change in &changes {
            let wanted = [change.from, change.at];
            held.retain(|(index, _)| wanted.contains(index));
            for index in wanted {
                if held.iter().all(|(known, _)| *known != index) {
                    held.push((index, read(index)?.0));
                }
            }
            held.sort_by_key(|(index, _)| *index);
            causes.push(causes::of(change, [&held[0].1, &held[1].1]));
        }
        Ok(Self { points, changes, causes })
    }

    pub fn has(&self, metric: Metric) -> bool {
        self.points.iter().any(|point| point.figure(metric).is_some())
    }
}
