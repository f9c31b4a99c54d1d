//! Whether a change is allowed: it passes, it fails, or the recordings can't tell.

pub mod budget;
pub mod contributors;
pub mod ledger;
pub mod logs;
mod noise;
pub mod resources;
mod usage;

use budget::{Rule, Verdict};

use super::Outcome;
use super::align::coverage::Assumption;
use super::align::sameness::Sameness;
use super::metric::Metric;
use crate::model::filter::Filter;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Each {
    Function,
    File,
}

/// What was asked for.
#[derive(Clone, Copy)]
pub struct Question<'a> {
    pub filter: &'a Filter,
    pub assumption: Option<Assumption>,
    pub same_code: bool,
    pub rules: &'a [Rule],
    pub each: Option<Each>,
}

impl Question<'_> {
    pub fn is_a_check(&self) -> bool {
        self.same_code || !self.rules.is_empty()
    }

    /// Whether a check rests on the logs, and not only on steps and products.
    pub fn checks_logs(&self) -> bool {
        self.same_code || self.rules.iter().any(|rule| rule.metric.is_of_the_ir())
    }

    pub fn shows_counts(&self) -> bool {
        !self.same_code || !self.rules.is_empty()
    }

    pub fn judges(&self, metric: Metric) -> bool {
        self.rules.iter().any(|rule| rule.metric == metric)
    }
}

#[derive(Default)]
pub struct Judgement<'a> {
    pub verdicts: Vec<Verdict<'a>>,
    /// `None` if there is no budget.
    pub of_budgets: Option<Outcome>,
    pub of_code: Option<(Sameness, Outcome)>,
}

impl<'a> Judgement<'a> {
    pub fn add(&mut self, verdicts: Vec<Verdict<'a>>) {
        self.of_budgets = self.of_budgets.max(verdicts.iter().map(|verdict| verdict.outcome).max());
        self.verdicts.extend(verdicts);
    }

    /// `None` for a diff that is no check.
    pub fn outcome(&self) -> Option<Outcome> {
        self.of_budgets.max(self.of_code.as_ref().map(|(_, outcome)| *outcome))
    }
}
