//! How far two single measurements of time can be trusted, going by the steps that did the same work in both.
//!
//! Say the unchanged steps took 100 s and then 106 s, and a changed one 10 s and then 20 s. The build grew by 16 s
//! as measured. If the machine was 6% slower, it grew by 8.9 s. Either may be the truth, since a new plugin or
//! setting slows every step. A verdict must hold for both, and for the changed step's own scatter.

use crate::model::costs::Sum;
use crate::thresholds::changes::{DEVIATIONS, LEAST_UNCHANGED_STEPS, USUAL_SCATTER};

#[derive(Clone, Copy)]
pub struct Noise {
    /// The new time of the unchanged steps, over their old.
    drift: f64,
    scatter: f64,
}

impl Noise {
    /// From the old and the new time of each unchanged step.
    pub fn of(unchanged: &[(Sum, Sum)]) -> Self {
        let old = unchanged.iter().map(|&(old, _)| old as f64).sum::<f64>();
        let new = unchanged.iter().map(|&(_, new)| new as f64).sum::<f64>();
        let squares = unchanged.iter().map(|&(old, _)| (old as f64).powi(2)).sum::<f64>();
        // As many equal steps would tell as much. The drift fits one long step exactly, whatever stands beside it.
        let effective = old.powi(2) / squares;
        if unchanged.len() < LEAST_UNCHANGED_STEPS || old == 0.0 || new == 0.0 || effective < 2.0 {
            return Self { drift: 1.0, scatter: USUAL_SCATTER };
        }
        let drift = new / old;
        let deviations =
            unchanged.iter().map(|&(old, new)| (new as f64 / drift - old as f64).powi(2)).sum::<f64>();
        let freedom = effective / (effective - 1.0);
        Self { drift, scatter: (freedom * deviations / squares).sqrt() }
    }

    /// The least and the most that some steps might have taken on the old side's machine. They took `measured`.
    /// `same_work` is that with each unchanged step at its old time, and `changed` are the others' times.
    pub fn bounds(self, measured: Sum, same_work: Sum, changed: &[Sum]) -> (Sum, Sum) {
        let changed_ns = changed.iter().sum::<Sum>();
        let corrected = same_work - changed_ns + (changed_ns as f64 / self.drift) as Sum;
        let spread =
            DEVIATIONS * self.scatter * changed.iter().map(|&time| (time as f64).powi(2)).sum::<f64>().sqrt();
        (measured.min(corrected) - spread as Sum, measured.max(corrected) + spread as Sum)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drift_and_scatter_widen_the_bounds() {
        let steady = Noise::of(&[(1000, 1060), (4000, 4240), (5000, 5300)]);
        assert_eq!(steady.bounds(12_600, 12_000, &[2000]), (11_886, 12_600));
        let (least, most) = Noise::of(&[(1000, 1200), (1000, 800), (1000, 1000)]).bounds(5000, 5000, &[2000]);
        assert!((4190..4210).contains(&least) && (5790..5810).contains(&most), "{least} {most}");
        for too_few in [&[][..], &[(100_000, 100_000), (10, 10), (10, 10)]] {
            assert_eq!(Noise::of(too_few).bounds(1000, 1000, &[1000]), (760, 1240));
        }
    }
}
