//! Rules of the form `METRIC<=LIMIT`.

use std::str::FromStr;

use anyhow::{Context, Result, bail};

use super::amount::Amount;
use super::difference::{Difference, Item, change};
use crate::query::opcodes::code::check_opcode;
use crate::query::{Outcome, Sum};

/// Percentages are kept in millionths, so that a limit that is just met is met.
const MILLION: Sum = 1_000_000;
/// How many parts a broken budget names.
pub const CONTRIBUTORS: usize = 3;

#[derive(Clone, PartialEq)]
pub enum Metric {
    Instructions,
    Size,
    Opcode(String),
    /// What is not counted in logs.
    Resource(Resource),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Resource {
    Bytes,
    SourceBytes,
    Time,
    Memory,
}

impl Resource {
    fn units(self) -> &'static [(&'static str, f64)] {
        const KIB: f64 = 1024.0;
        match self {
            Self::Time => &[("ms", 1e6), ("s", 1e9), ("min", 6e10)],
            _ => &[
                ("KiB", KIB),
                ("MiB", KIB * KIB),
                ("GiB", KIB * KIB * KIB),
                ("kB", 1e3),
                ("MB", 1e6),
                ("GB", 1e9),
            ],
        }
    }
}

impl Metric {
    fn amount(&self, text: &str) -> Option<Sum> {
        let whole = text.parse::<u64>().ok().map(Sum::from);
        let Self::Resource(resource) = self else { return whole };
        let with_unit = resource.units().iter().find_map(|(unit, scale)| {
            let figure = text.strip_suffix(unit)?.trim_end().parse::<f64>().ok()?;
            (0.0..=1e12).contains(&figure).then(|| (figure * scale).round() as Sum)
        });
        with_unit
            .or(whole.filter(|&figure| figure == 0 || !matches!(resource, Resource::Time | Resource::Memory)))
    }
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
        let metric = match (metric.trim(), metric.trim().strip_prefix("op.")) {
            ("instructions", _) => Metric::Instructions,
            ("size", _) => Metric::Size,
            ("bytes", _) => Metric::Resource(Resource::Bytes),
            ("source_bytes", _) => Metric::Resource(Resource::SourceBytes),
            ("time", _) => Metric::Resource(Resource::Time),
            ("memory", _) => Metric::Resource(Resource::Memory),
            (_, Some(opcode)) => check_opcode(opcode).map(|()| Metric::Opcode(opcode.to_owned()))?,
            (other, _) => bail!(
                "unknown metric \"{other}\": expected bytes, source_bytes, time, memory, instructions, size or op.NAME"
            ),
        };
        let limit = limit.trim();
        let whole = |digits: &str| metric.amount(digits);
        let parsed = match limit.strip_prefix('+').map(|growth| (growth, growth.strip_suffix('%'))) {
            None => whole(limit).map(Limit::Ceiling),
            Some((growth, None)) => whole(growth).map(Limit::Growth),
            Some((_, Some(percent))) => (percent.parse::<f64>().ok())
                .filter(|percent| (0.0..=1e9).contains(percent))
                .map(|percent| Limit::Percent((percent * MILLION as f64).round() as Sum)),
        };
        let limit = parsed.with_context(|| {
            let [ceiling, growth] = match metric {
                Metric::Resource(Resource::Time) => ["90s", "+500ms"],
                Metric::Resource(Resource::Memory) => ["2GiB", "+50MiB"],
                Metric::Resource(_) => ["5000, 2MiB", "+10, +4KiB"],
                _ => ["5000", "+10"],
            };
            format!("unknown limit \"{limit}\": expected a ceiling ({ceiling}) or a growth ({growth}, +2%)")
        })?;
        Ok(Self { text: text.to_owned(), metric, limit })
    }
}

/// What a rule comes to on one thing.
pub struct Verdict<'a> {
    pub rule: &'a Rule,
    pub function: Option<String>,
    pub file: Option<String>,
    pub figures: [Sum; 2],
    pub allowed: Sum,
    pub outcome: Outcome,
    /// Set if it is over its limit: the parts that weigh most against the rule, the heaviest first.
    pub contributors: Option<Vec<(String, Sum)>>,
}

/// One rule on the counts of one thing.
pub struct Check<'a> {
    pub rule: &'a Rule,
    pub item: &'a Item<'a>,
    pub figures: [Sum; 2],
    pub allowed: Sum,
}

impl<'a> Check<'a> {
    pub fn verdict(&self, outcome: Outcome, difference: &Difference) -> Verdict<'a> {
        let named =
            |(part, weight): (&Item, Sum)| (part.function().unwrap_or_else(|| part.file.to_string()), weight);
        let function = self.item.function();
        let has_parts = self.is_broken() && function.is_none();
        Verdict {
            rule: self.rule,
            function,
            file: Some(self.item.file.to_string()).filter(|file| !file.is_empty()),
            figures: self.figures,
            allowed: self.allowed,
            outcome,
            contributors: has_parts.then(|| self.contributors(difference).into_iter().map(named).collect()),
        }
    }

    pub fn is_broken(&self) -> bool {
        self.figures[1] > self.allowed
    }

    /// The parts that weigh most against the rule: the largest for a ceiling, else those that grew most.
    fn contributors<'b>(&self, difference: &'b Difference) -> Vec<(&'b Item<'b>, Sum)> {
        let weight = |part: &Item| {
            let figures = part.figures(|amount| self.rule.measure(amount));
            if self.rule.is_a_ceiling() { figures[1] } else { change(figures) }
        };
        let parts = if difference.functions.is_empty() { &difference.files } else { &difference.functions };
        let parts = parts.iter().filter(|part| self.item.file.is_empty() || part.file == self.item.file);
        let mut parts: Vec<_> = parts.map(|part| (part, weight(part))).collect();
        parts.retain(|(_, weight)| *weight > 0);
        parts.sort_by_key(|(_, weight)| -weight);
        parts.truncate(CONTRIBUTORS);
        parts
    }
}

impl Rule {
    fn measure(&self, amount: &Amount) -> Sum {
        match &self.metric {
            Metric::Instructions => amount.instructions(),
            Metric::Size => amount.size(),
            Metric::Opcode(opcode) => amount.count(opcode.as_bytes()),
            Metric::Resource(_) => 0,
        }
    }

    pub fn resource(&self) -> Option<Resource> {
        if let Metric::Resource(resource) = self.metric { Some(resource) } else { None }
    }

    pub fn allowed(&self, old: Sum) -> Sum {
        match self.limit {
            Limit::Ceiling(ceiling) => ceiling,
            Limit::Growth(growth) => old + growth,
            Limit::Percent(millionths) => old + old.saturating_mul(millionths) / (100 * MILLION),
        }
    }

    fn check<'a>(&'a self, item: &'a Item) -> Check<'a> {
        let figures = item.figures(|amount| self.measure(amount));
        Check { rule: self, item, figures, allowed: self.allowed(figures[0]) }
    }

    /// By how much a growth may exceed its limit by chance: a fixed part, and a percentage. For time, `noise.rs` adds to that. Whoever sets a
    /// ceiling has chosen its headroom.
    pub fn noise(&self) -> (Sum, Sum) {
        match self.resource().filter(|_| !self.is_a_ceiling()) {
            Some(Resource::Time) => (100_000_000, 0),
            Some(Resource::Memory) => (4 << 20, 5),
            _ => (0, 0),
        }
    }

    pub fn is_a_ceiling(&self) -> bool {
        matches!(self.limit, Limit::Ceiling(_))
    }
}

/// Those that are broken, the worst first, then the closest call of each rule that holds.
pub fn checks<'a>(rules: &'a [Rule], items: &'a [Item]) -> Vec<Check<'a>> {
    let mut all = Vec::new();
    for rule in rules.iter().filter(|rule| rule.resource().is_none()) {
        let (checks, margin) =
            (items.iter().map(|item| rule.check(item)), |it: &Check| it.allowed - it.figures[1]);
        let first = all.len();
        all.extend(checks.clone().filter(Check::is_broken));
        all[first..].sort_by_key(margin);
        if all.len() == first {
            all.extend(checks.min_by_key(margin));
        }
    }
    all.sort_by_key(|check| !check.is_broken());
    all
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::diff::amount::Tally;

    #[test]
    fn a_limit_that_is_just_met_holds() {
        let mut item = Item::default();
        item.amounts =
            [1000, 1011].map(|instructions| Some(Tally { instructions, ..Tally::default() }.done()));
        let is_broken = |limit: &str| {
            format!("instructions <= {limit}").parse::<Rule>().unwrap().check(&item).is_broken()
        };
        assert_eq!(
            ["1011", "+11", "+1.1%", "1010", "+10", "+1.09%"].map(is_broken),
            [false, false, false, true, true, true]
        );
        for wrong in [
            "instructions<5",
            "instrs<=5",
            "op.cal<=5",
            "size<=2%",
            "size<=+nan%",
            "size<=-1",
            "size<=",
            "time<=5",
            "bytes<=1s",
            "size<=1KiB",
        ] {
            assert!(wrong.parse::<Rule>().is_err(), "{wrong}");
        }
    }
}
