//! What the checks of a diff come to.

use anyhow::{Result, bail};
use passtat::format::Statistic;

use super::budget::{self, Metric, Verdict};
use super::difference::{Difference, Side};
use super::gate::{Gate, Question};
use super::resources::Each;
use super::sameness::{self, Fingerprints, Sameness};
use crate::model::recording::Recording;
use crate::query::Outcome;
use crate::query::time::totals::how_to_record;

pub struct Judgement<'a> {
    /// The broken ones first.
    pub verdicts: Vec<Verdict<'a>>,
    /// `None` if there is no budget.
    pub of_budgets: Option<Outcome>,
    pub of_code: Option<(Sameness, Outcome)>,
}

impl<'a> Judgement<'a> {
    /// With the verdicts that need no logs.
    pub fn of_resources(verdicts: Vec<Verdict<'a>>) -> Self {
        Self { of_budgets: verdicts.iter().map(|verdict| verdict.outcome).max(), verdicts, of_code: None }
    }

    pub fn add_counts(&mut self, question: &Question<'a>, gate: &Gate, difference: &'a Difference) {
        if question.rules.iter().all(|rule| rule.resource().is_some()) {
            return;
        }
        let items = match question.each {
            Some(Each::Function) => &difference.functions[..],
            Some(Each::File) => &difference.files,
            None => std::slice::from_ref(&difference.total),
        };
        let checks = budget::checks(question.rules, items);
        self.of_budgets = self.of_budgets.max(Some(gate.of_checks(&checks)));
        self.verdicts.extend(checks.iter().map(|check| check.verdict(gate.of_check(check), difference)));
    }

    pub fn add_code(&mut self, question: &Question, gate: &Gate, sides: [Fingerprints; 2]) -> Result<()> {
        let sameness = match sameness::compare(sides.each_ref(), question.filter) {
            Err(_) if gate.assumption.is_none() && !gate.lacks[1].is_empty() => {
                bail!("too little is on both sides to compare the code: the warnings say what is missing")
            }
            sameness => sameness?,
        };
        let outcome = gate.of_sameness(&sameness);
        self.of_code = Some((sameness, outcome));
        Ok(())
    }

    /// `None` for a diff that is no check.
    pub fn outcome(&self) -> Option<Outcome> {
        self.of_budgets.max(self.of_code.as_ref().map(|(_, outcome)| *outcome))
    }
}

pub fn all_have(recordings: &[Recording; 2], statistic: Statistic) -> bool {
    recordings.iter().all(|recording| recording.lacking(statistic) == 0)
}

/// An error if the logs lack what the question needs, or nothing in them matches its filter.
pub fn require_counts(question: &Question, recordings: &[Recording; 2], sides: &[Side; 2]) -> Result<()> {
    let needed = [
        (Statistic::Opcodes, true),
        (Statistic::Functions, question.filter.function.is_some() || question.each == Some(Each::Function)),
        (Statistic::Sizes, question.rules.iter().any(|rule| rule.metric == Metric::Size)),
    ];
    for (statistic, is_needed) in needed {
        if is_needed && !all_have(recordings, statistic) {
            bail!("not all logs have {}: {}", statistic.as_str(), how_to_record(statistic));
        }
    }
    if question.is_a_check() && !question.checks_logs() {
        // A table or an output may be selected, which no log has.
        return Ok(());
    }
    // What one side lacks is a change, and no mistake.
    sides[0].code.chosen.check().or_else(|_| sides[1].code.chosen.check())
}
