//! A series of builds: their figures, where those jumped, and why.

pub mod causes;
pub mod jumps;
pub mod series;
mod skipped;

use anyhow::Result;
use causes::Cause;
use jumps::Jump;
use series::Point;
use skipped::Skips;

use super::align::OldNew;
use super::metric::Metric;
use crate::model::build::Build;
use crate::model::detail::Detail;

pub struct Trend {
    pub points: Vec<Point>,
    pub jumps: Vec<(Jump, Option<Cause>)>,
}

impl Trend {
    /// `load` gives the build with that index. Only two are held at a time, so those on each side of a
    /// jump are asked for again.
    pub fn of(names: Vec<String>, mut load: impl FnMut(usize, Detail) -> Result<Build>) -> Result<Self> {
        let (mut points, mut skips) = (Vec::new(), Skips::default());
        let for_figures = Detail { products: true, ..Detail::default() };
        for (index, name) in names.into_iter().enumerate() {
            let build = load(index, for_figures)?;
            points.push(Point::of(name, &build));
            if points[index].partial.is_none() {
                skips.check(&mut points, build);
            }
        }
        drop(skips);

        let (mut held, mut jumps) = (Vec::<(usize, Build)>::new(), Vec::new());
        for jump in jumps::find(&points) {
            held.retain(|(index, _)| [jump.from, jump.at].contains(index));
            for index in [jump.from, jump.at] {
                if held.iter().all(|(known, _)| *known != index) {
                    held.push((
                        index,
                        load(
                            index,
                            Detail { functions: true, includes: true, symbols: true, ..for_figures },
                        )?,
                    ));
                }
            }
            held.sort_by_key(|(index, _)| *index);
            let cause = causes::of(&jump, OldNew { old: &held[0].1, new: &held[1].1 });
            jumps.push((jump, cause));
        }
        Ok(Self { points, jumps })
    }

    pub fn has(&self, metric: Metric) -> bool {
        self.points.iter().any(|point| point.figure(metric).is_some())
    }
}
