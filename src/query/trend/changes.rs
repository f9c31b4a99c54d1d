//! Finds the recordings where a metric stepped, and takes no noise for a step.

use super::series::{Metric, Point};
use crate::query::Sum;
use crate::query::statistics::median;

const EXACT_PERCENT: Sum = 1;
/// A measurement may be off by a quarter, and the median of a few by nearly as much.
const FACTOR: f64 = 1.5;
/// A level of one or two measurements may be a quarter low, and the next a quarter high.
const FACTOR_OF_FEW: f64 = 1.7;
/// For the last recording, which no other can confirm.
const FACTOR_AT_THE_END: f64 = 3.0;
const LEAST_TIME_NS: f64 = 200e6;
const LEAST_MEMORY_BYTES: f64 = (32 << 20) as f64;

pub struct Change {
    pub metric: Metric,
    /// The recording that stands for the old figure, and the one that stepped.
    pub from: usize,
    pub at: usize,
    /// Of time and memory, the old one is the median since the last step.
    pub figures: [Sum; 2],
}

impl Change {
    pub fn delta(&self) -> Sum {
        self.figures[1] - self.figures[0]
    }
}

/// A recording's index, and its figure.
type Sample = (usize, Sum);

/// In the order of the recordings.
pub fn find(points: &[Point]) -> Vec<Change> {
    let samples = |metric| {
        let whole = points.iter().enumerate().filter(|(_, point)| point.partial.is_none());
        Vec::from_iter(whole.filter_map(|(index, point)| Some((index, point.figure(metric)?))))
    };
    let (exact, noisy): (Vec<_>, Vec<_>) = Metric::ALL.into_iter().partition(|metric| metric.is_exact());
    let exact: Vec<Change> =
        exact.into_iter().flat_map(|metric| of_exact(metric, &samples(metric))).collect();
    let mut changes = Vec::new();
    for metric in noisy {
        // The time of logs alone is not that of all steps.
        let (of_steps, of_logs): (Vec<_>, Vec<_>) =
            samples(metric).into_iter().partition(|&(index, _)| points[index].has_steps);
        changes.extend([of_steps, of_logs].iter().flat_map(|samples| of_noisy(metric, samples, &exact)));
    }
    changes.extend(exact);
    changes.sort_by_key(|change| (change.at, change.metric));
    changes
}

fn of_exact(metric: Metric, samples: &[Sample]) -> Vec<Change> {
    let all = samples.windows(2).map(|two| Change {
        metric,
        from: two[0].0,
        at: two[1].0,
        figures: [two[0].1, two[1].1],
    });
    all.filter(|change| 100 * change.delta().abs() >= (EXACT_PERCENT * change.figures[0]).max(1)).collect()
}

fn of_noisy(metric: Metric, samples: &[Sample], exact: &[Change]) -> Vec<Change> {
    let least = if metric == Metric::Time { LEAST_TIME_NS } else { LEAST_MEMORY_BYTES };
    let has_exact = |at, way| exact.iter().any(|change| change.at == at && change.delta().signum() == way);
    // The samples since the last step, without the spikes.
    let (mut level, mut changes) = (Vec::from_iter(samples.first().copied()), Vec::new());
    for (place, &(at, figure)) in samples.iter().enumerate().skip(1) {
        let old = median(&Vec::from_iter(level.iter().map(|sample| sample.1 as f64)));
        let way = (figure - old as Sum).signum();
        let is_beyond = |figure: Sum, factor: f64| {
            let (low, high) = if way > 0 { (old, figure as f64) } else { (figure as f64, old) };
            high >= low * factor && high - low >= least
        };
        let factor = if level.len() < 3 { FACTOR_OF_FEW } else { FACTOR };
        if !is_beyond(figure, factor) {
            level.push((at, figure));
            continue;
        }
        let is_confirmed = match samples.get(place + 1) {
            // If the figure fell back and the code stayed, the code was not why.
            Some(&(next, figure)) => is_beyond(figure, factor) || has_exact(at, way) && has_exact(next, -way),
            None => has_exact(at, way) || is_beyond(figure, FACTOR_AT_THE_END),
        };
        // A high level of one measurement was itself a spike, as on a cold start.
        let ends_a_spike = level.len() == 1 && way < 0 && !has_exact(at, way);
        if is_confirmed && !ends_a_spike {
            let typical = level.iter().rev().min_by_key(|sample| (sample.1 - old as Sum).abs());
            changes.extend(typical.map(|&(from, _)| Change {
                metric,
                from,
                at,
                figures: [old as Sum, figure],
            }));
        }
        if is_confirmed {
            level = vec![(at, figure)];
        }
    }
    changes
}
