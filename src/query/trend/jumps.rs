//! Finds the builds where a metric jumped, and takes no noise for a jump.

use super::series::Point;
use crate::model::costs::Sum;
use crate::query::align::OldNew;
use crate::query::metric::Metric;
use crate::query::statistics::median;
use crate::thresholds::changes::{
    EXACT_JUMP, JUMP_FACTOR, JUMP_FACTOR_AT_THE_END, JUMP_FACTOR_OF_FEW, LEAST_JUMP_BYTES, LEAST_JUMP_NS,
};

pub struct Jump {
    pub metric: Metric,
    /// The build that stands for the old figure, and the one that jumped.
    pub from: usize,
    pub at: usize,
    /// Of time and memory, the old one is the median since the last jump.
    pub figures: OldNew<Sum>,
}

/// A recording's index, and its figure.
type Sample = (usize, Sum);

/// In the order of the recordings.
pub fn find(points: &[Point]) -> Vec<Jump> {
    let samples = |metric| {
        let whole = points.iter().enumerate().filter(|(_, point)| point.partial.is_none());
        Vec::from_iter(whole.filter_map(|(index, point)| Some((index, point.figure(metric)?))))
    };
    let (exact, noisy): (Vec<_>, Vec<_>) =
        Metric::OF_A_TREND.into_iter().partition(|metric| metric.is_exact());
    let exact: Vec<Jump> = exact.into_iter().flat_map(|metric| of_exact(metric, &samples(metric))).collect();
    let mut jumps = Vec::new();
    for metric in noisy {
        // The time of logs alone is not that of all steps.
        let (of_steps, of_logs): (Vec<_>, Vec<_>) =
            samples(metric).into_iter().partition(|&(index, _)| points[index].has_steps);
        jumps.extend([of_steps, of_logs].iter().flat_map(|samples| of_noisy(metric, samples, &exact)));
    }
    jumps.extend(exact);
    jumps.sort_by_key(|jump| (jump.at, jump.metric));
    jumps
}

fn of_exact(metric: Metric, samples: &[Sample]) -> Vec<Jump> {
    let all = samples.windows(2).map(|two| Jump {
        metric,
        from: two[0].0,
        at: two[1].0,
        figures: OldNew { old: two[0].1, new: two[1].1 },
    });
    all.filter(|jump| jump.figures.change().abs() >= EXACT_JUMP.of(jump.figures.old).max(1)).collect()
}

fn of_noisy(metric: Metric, samples: &[Sample], exact: &[Jump]) -> Vec<Jump> {
    let least = if metric == Metric::Time { LEAST_JUMP_NS } else { LEAST_JUMP_BYTES };
    let has_exact = |at, way| exact.iter().any(|jump| jump.at == at && jump.figures.change().signum() == way);
    // The samples since the last jump, without the spikes.
    let (mut level, mut jumps) = (Vec::from_iter(samples.first().copied()), Vec::new());
    for (place, &(at, figure)) in samples.iter().enumerate().skip(1) {
        let old = median(&Vec::from_iter(level.iter().map(|sample| sample.1 as f64)));
        let way = (figure - old as Sum).signum();
        let is_beyond = |figure: Sum, factor: f64| {
            let (low, high) = if way > 0 { (old, figure as f64) } else { (figure as f64, old) };
            high >= low * factor && high - low >= least
        };
        let factor = if level.len() < 3 { JUMP_FACTOR_OF_FEW } else { JUMP_FACTOR };
        if !is_beyond(figure, factor) {
            level.push((at, figure));
            continue;
        }
        let is_confirmed = match samples.get(place + 1) {
            // If the figure fell back and the code stayed, the code was not why.
            Some(&(next, figure)) => is_beyond(figure, factor) || has_exact(at, way) && has_exact(next, -way),
            None => has_exact(at, way) || is_beyond(figure, JUMP_FACTOR_AT_THE_END),
        };
        // A high level of one measurement was itself a spike, as on a cold start.
        let ends_a_spike = level.len() == 1 && way < 0 && !has_exact(at, way);
        if is_confirmed && !ends_a_spike {
            let typical = level.iter().rev().min_by_key(|sample| (sample.1 - old as Sum).abs());
            jumps.extend(typical.map(|&(from, _)| Jump {
                metric,
                from,
                at,
                figures: OldNew { old: old as Sum, new: figure },
            }));
        }
        if is_confirmed {
            level = vec![(at, figure)];
        }
    }
    jumps
}
