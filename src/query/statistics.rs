//! Tests that assume nothing of a distribution: build times have long tails.

use libm::erfc;

use crate::thresholds::changes::SIGNIFICANCE;

/// The normal quantile for a 95% interval.
const Z_95: f64 = 1.959_963_984_540_054;
/// Up to this many samples on the smaller side, and with no ties, the test is exact.
const MOST_FOR_EXACT: usize = 8;

fn sorted(samples: &[f64]) -> Vec<f64> {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted
}

/// Interpolates between samples, which are sorted.
fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = share * (sorted.len() - 1) as f64;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    below + (above - below) * place.fract()
}

pub fn median(samples: &[f64]) -> f64 {
    quantile(&sorted(samples), 0.5)
}

/// Of the ratios above 0, since a logarithm needs that.
pub fn geometric_mean(ratios: impl Iterator<Item = f64>) -> Option<f64> {
    let logarithms = Vec::from_iter(ratios.map(f64::ln).filter(|logarithm| logarithm.is_finite()));
    (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

/// Tukey's: the whiskers end at the last samples within 1.5 heights of the box.
pub struct BoxPlot {
    pub quartiles: [f64; 3],
    pub whiskers: [f64; 2],
    pub outliers: Vec<f64>,
}

impl BoxPlot {
    pub fn of(samples: &[f64]) -> Option<Self> {
        let samples = Some(sorted(samples)).filter(|samples| !samples.is_empty())?;
        let quartiles @ [first, _, third] = [0.25, 0.5, 0.75].map(|share| quantile(&samples, share));
        let reach = 1.5 * (third - first);
        let (usual, outliers): (Vec<f64>, Vec<f64>) =
            samples.iter().partition(|&sample| (first - reach..=third + reach).contains(sample));
        let whiskers = [*usual.first().unwrap_or(&first), *usual.last().unwrap_or(&third)];
        Some(Self { quartiles, whiskers, outliers })
    }

    /// The points that reach furthest.
    pub fn extremes(&self) -> impl Iterator<Item = f64> {
        self.whiskers.iter().chain(&self.outliers).copied()
    }
}

/// The two-sided p-value of the Mann-Whitney U test, by the methods that SciPy chooses.
pub fn mann_whitney(old: &[f64], new: &[f64]) -> f64 {
    let (all, new_sorted) = (sorted(&[old, new].concat()), sorted(new));
    let beaten = |sample: &f64| {
        new_sorted.partition_point(|other| other < sample)
            + new_sorted.partition_point(|other| other <= sample)
    };
    let (pairs, count) = ((old.len() * new.len()) as f64, all.len() as f64);
    let u = old.iter().map(beaten).sum::<usize>() as f64 / 2.0;
    let u = u.min(pairs - u);
    let ties: f64 =
        all.chunk_by(|a, b| a == b).map(|tied| (tied.len() as f64).powi(3) - tied.len() as f64).sum();
    if ties == 0.0 && old.len().min(new.len()) <= MOST_FOR_EXACT {
        return (2.0 * chances(old.len(), new.len())[..=u as usize].iter().sum::<f64>()).min(1.0);
    }
    let variance = pairs / 12.0 * (count + 1.0 - ties / (count * (count - 1.0)));
    if variance <= 0.0 { 1.0 } else { erfc((pairs / 2.0 - u - 0.5) / (2.0 * variance).sqrt()).min(1.0) }
}

/// The chance of each U, from 0 up: the coefficients of a Gaussian binomial.
fn chances(old: usize, new: usize) -> Vec<f64> {
    let (few, many) = (old.min(new), old.max(new));
    let mut ways = vec![0.0; few * many + 1];
    ways[0] = 1.0;
    for step in 1..=few {
        (many + step..ways.len()).rev().for_each(|u| ways[u] -= ways[u - many - step]);
        (step..ways.len()).for_each(|u| ways[u] += ways[u - step]);
    }
    let all: f64 = ways.iter().sum();
    ways.into_iter().map(|ways| ways / all).collect()
}

/// The p-value that these numbers of samples give at best.
pub fn least_p(old: usize, new: usize) -> f64 {
    let apart: Vec<f64> = (0..old + new).map(|sample| sample as f64).collect();
    mann_whitney(&apart[..old], &apart[old..])
}

/// Holm's correction: the chance of any false alarm among all tests stays within the level.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut corrected, mut highest) = (vec![1.0; p_values.len()], 0.0f64);
    for (rank, index) in order.into_iter().enumerate() {
        highest = highest.max(p_values[index] * (p_values.len() - rank) as f64);
        corrected[index] = highest.min(1.0);
    }
    corrected
}

/// A 95% interval for new over old: the Hodges-Lehmann interval, on all ratios of a new sample to an
/// old one. `None` with too few samples, or an old one of 0.
pub fn ratio_interval(old: &[f64], new: &[f64]) -> Option<[f64; 2]> {
    let pairs = old.len() * new.len();
    let outside = if old.len().min(new.len()) <= MOST_FOR_EXACT {
        let cumulative = chances(old.len(), new.len())
            .into_iter()
            .scan(0.0, |sum, chance| Some(std::mem::replace(sum, *sum + chance) + chance));
        cumulative.take_while(|&chance| chance <= SIGNIFICANCE / 2.0).count()
    } else {
        let pairs = pairs as f64;
        (pairs / 2.0 - Z_95 * (pairs * (old.len() + new.len() + 1) as f64 / 12.0).sqrt() + 0.5) as usize
    };
    let (old, new) = (sorted(old), sorted(new));
    (outside > 0 && !old.contains(&0.0))
        .then(|| [outside, pairs + 1 - outside].map(|rank| ranked_ratio(&old, &new, rank)))
}

/// The ratio of this rank, from 1, without making them all. The samples are sorted.
fn ranked_ratio(old: &[f64], new: &[f64], rank: usize) -> f64 {
    let ratios_up_to = |limit: f64| {
        let mut within = 0;
        let of_sample = |old: &f64| {
            within += new[within..].iter().take_while(|&new| new / old <= limit).count();
            within
        };
        old.iter().map(of_sample).sum::<usize>()
    };
    // Floats from 0 up are in the order of their bits, so this ends on the very ratio.
    let (mut low, mut high) = (0, f64::INFINITY.to_bits());
    while low < high {
        let middle = low.midpoint(high);
        if ratios_up_to(f64::from_bits(middle)) >= rank { high = middle } else { low = middle + 1 }
    }
    f64::from_bits(low)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are those of SciPy's `mannwhitneyu`.
    #[test]
    fn p_values_equal_scipys() {
        let steps = |count: u32, start: f64, step: f64| {
            (0..count).map(|index| start + step * f64::from(index)).collect::<Vec<_>>()
        };
        for (old, new, expected) in [
            (vec![19.0, 22.0, 16.0, 29.0, 24.0], vec![20.0, 11.0, 17.0, 12.0], 1.11111111e-01),
            (steps(8, 0.0, 1.0), steps(30, 2.5, 1.0), 2.49061969e-05),
            (steps(20, 0.0, 1.0), steps(20, 5.5, 1.0), 1.05812114e-02),
            (vec![1.0, 1.0, 2.0, 2.0, 3.0, 3.0], vec![2.0, 3.0, 3.0, 4.0, 4.0, 5.0], 3.93932702e-02),
            (vec![7.0; 10], vec![7.0; 10], 1.0),
        ] {
            let p = mann_whitney(&old, &new);
            assert!((p / expected - 1.0).abs() < 1e-6, "{p} for {expected}");
        }
    }

    #[test]
    fn each_ratio_is_found_by_its_rank() {
        let (old, new) = ([0.3, 1.0, 1.0, 7.0], [0.0, 0.1, 1.0, 2.1, 2.1]);
        let all: Vec<f64> = old.iter().flat_map(|old| new.map(|new| new / old)).collect();
        assert_eq!((1..=20).map(|rank| ranked_ratio(&old, &new, rank)).collect::<Vec<_>>(), sorted(&all));
    }

    #[test]
    fn holm_steps_down() {
        assert_eq!(holm(&[0.25, 0.0625, 0.125, 0.75]), [0.5, 0.25, 0.375, 0.75]);
    }

    #[test]
    fn the_interval_leaves_out_what_the_tables_say() {
        // For 5 and 5 samples the critical U is 2, so two ratios go at each end.
        assert_eq!(
            ratio_interval(&[1.0, 2.0, 4.0, 8.0, 16.0], &[1.0, 2.0, 4.0, 8.0, 16.0]),
            Some([0.125, 8.0])
        );
        assert_eq!(ratio_interval(&[1.0, 2.0, 3.0], &[1.0, 2.0, 3.0]), None);
    }
}
