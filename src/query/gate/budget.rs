//! Rules of the form `METRIC<=LIMIT`.

use std::cmp::Reverse;
use std::str::FromStr;

use anyhow::{Context, Result};

use crate::model::costs::Sum;
use crate::query::Outcome;
use crate::query::align::OldNew;
use crate::query::metric::Metric;
use crate::thresholds::changes::{MEMORY_ALLOWANCE_BYTES, MEMORY_ALLOWANCE_PERCENT, TIME_ALLOWANCE_NS};

/// Percentages are kept in millionths, so that a limit that is just met is met.
const MILLION: Sum = 1_000_000;
const KIB: f64 = 1024.0;

fn amount(metric: Metric, text: &str) -> Option<Sum> {
    let units: &[(&str, f64)] = match metric {
        _ if metric.is_of_the_ir() => &[],
        Metric::Time => &[("ms", 1e6), ("s", 1e9), ("min", 6e10)],
        _ => &[
            ("KiB", KIB),
            ("MiB", KIB * KIB),
            ("GiB", KIB * KIB * KIB),
            ("kB", 1e3),
            ("MB", 1e6),
            ("GB", 1e9),
        ],
    };
    let with_unit = units.iter().find_map(|(unit, scale)| {
        let figure = text.strip_suffix(unit)?.trim_end().parse::<f64>().ok()?;
        (0.0..=1e12).contains(&figure).then(|| (figure * scale).round() as Sum)
    });
    // Nobody means nanoseconds, or bytes of memory.
    with_unit.or(text.parse::<u64>().ok().map(Sum::from).filter(|&figure| figure == 0 || metric.is_exact()))
}

#[derive(Clone, Copy)]
enum Limit {
    Ceiling(Sum),
    Growth(Sum),
    Percent(Sum),
}

#[derive(Clone)]
pub struct Rule {
    pub text: String,
    pub metric: Metric,
    limit: Limit,
}

impl FromStr for Rule {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (metric, limit) =
            text.split_once("<=").context("expected METRIC<=LIMIT, such as 'instructions<=+2%'")?;
        let (metric, limit) = (metric.trim().parse()?, limit.trim());
        let parsed = match limit.strip_prefix('+').map(|growth| (growth, growth.strip_suffix('%'))) {
            None => amount(metric, limit).map(Limit::Ceiling),
            Some((growth, None)) => amount(metric, growth).map(Limit::Growth),
            Some((_, Some(percent))) => (percent.parse::<f64>().ok())
                .filter(|percent| (0.0..=1e9).contains(percent))
                .map(|percent| Limit::Percent((percent * MILLION as f64).round() as Sum)),
        };
        let limit = parsed.with_context(|| {
            let (ceiling, growth) = match metric {
                _ if metric.is_of_the_ir() => ("5000", "+10"),
                Metric::Time => ("90s", "+500ms"),
                Metric::Memory => ("2GiB", "+50MiB"),
                _ => ("5000, 2MiB", "+10, +4KiB"),
            };
            format!("unknown limit \"{limit}\": expected a ceiling ({ceiling}) or a growth ({growth}, +2%)")
        })?;
        Ok(Self { text: text.to_owned(), metric, limit })
    }
}

impl Rule {
    /// With the allowance for noise.
    pub fn allowed(&self, old: Sum) -> Sum {
        let limit = match self.limit {
            Limit::Ceiling(ceiling) => ceiling,
            Limit::Growth(growth) => old + growth,
            Limit::Percent(millionths) => old + old.saturating_mul(millionths) / (100 * MILLION),
        };
        let (fixed, percent) = self.allowance();
        limit + fixed + limit * percent / 100
    }

    /// By how much a growth may exceed its limit by chance: a fixed part, and a percentage. For time,
    /// `noise.rs` adds to that. Whoever sets a ceiling has chosen its headroom.
    pub fn allowance(&self) -> (Sum, Sum) {
        match self.metric {
            Metric::Time if !self.is_a_ceiling() => (TIME_ALLOWANCE_NS, 0),
            Metric::Memory if !self.is_a_ceiling() => (MEMORY_ALLOWANCE_BYTES, MEMORY_ALLOWANCE_PERCENT),
            _ => (0, 0),
        }
    }

    pub fn is_a_ceiling(&self) -> bool {
        matches!(self.limit, Limit::Ceiling(_))
    }

    /// How much a part counts against it.
    pub fn weight(&self, figures: OldNew<Sum>) -> Sum {
        if self.is_a_ceiling() { figures.new } else { figures.change() }
    }
}

/// What a rule comes to on the total, a file or a function.
pub struct Verdict<'a> {
    pub rule: &'a Rule,
    pub function: Option<String>,
    pub file: Option<String>,
    pub figures: OldNew<Sum>,
    pub allowed: Sum,
    pub outcome: Outcome,
    /// Set if it is over its limit: the parts that weigh most against the rule, the heaviest first.
    pub contributors: Option<Vec<(String, Sum)>>,
}

impl Verdict<'_> {
    pub fn is_over(&self) -> bool {
        self.figures.new > self.allowed
    }
}

/// Of one rule's verdicts, those that are over the limit with the worst first, or else the closest call.
pub fn of_note<'a>(verdicts: impl Iterator<Item = Verdict<'a>>) -> Vec<Verdict<'a>> {
    let order = |verdict: &Verdict| (Reverse(verdict.outcome), verdict.allowed - verdict.figures.new);
    let (mut over, mut closest) = (Vec::new(), None);
    for verdict in verdicts {
        if verdict.is_over() {
            over.push(verdict);
        } else if closest.as_ref().is_none_or(|known| order(&verdict) < order(known)) {
            closest = Some(verdict);
        }
    }
    over.sort_by_key(order);
    if over.is_empty() { Vec::from_iter(closest) } else { over }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_that_is_just_met_holds() {
        let allowed = |limit: &str| format!("instructions <= {limit}").parse::<Rule>().unwrap().allowed(1000);
        assert_eq!(["1011", "+11", "+1.1%", "+1.09%"].map(allowed), [1011, 1011, 1011, 1010]);
        let wrong = "instructions<5 instrs<=5 op.cal<=5 size<=2% size<=+nan% size<=-1 size<= time<=5 bytes<=1s size<=1KiB";
        for rule in wrong.split(' ') {
            assert!(rule.parse::<Rule>().is_err(), "{rule}");
        }
    }
}
