//! The verdicts on a labelled corpus of old and new programs.

use std::collections::{BTreeMap, VecDeque};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Answer {
    Eq,
    Neq,
    Error,
}

impl Answer {
    pub fn as_str(self) -> &'static str {
        ["Eq", "Neq", "Error"][self as usize]
    }
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    pub kind: String,
    pub benchmark: String,
    pub program: String,
    pub expected: Answer,
}

/// By configuration, in the corpus's order.
pub type Answers = BTreeMap<String, Vec<(Label, Answer)>>;

/// The pairs of one type under one configuration.
pub struct Score<'a> {
    pub configuration: &'a str,
    pub kind: &'a str,
    /// Empty if all benchmarks are taken together.
    pub benchmark: &'a str,
    /// What was expected, and the result.
    cases: Vec<(Answer, Answer)>,
}

impl Score<'_> {
    pub fn count(&self, expected: Answer, result: Answer) -> usize {
        self.cases.iter().filter(|&&case| case == (expected, result)).count()
    }

    pub fn errors(&self) -> usize {
        self.cases.iter().filter(|case| case.1 == Answer::Error).count()
    }
}

pub fn scores(results: &Answers, by_benchmark: bool) -> Vec<Score<'_>> {
    let mut groups: BTreeMap<(&str, &str, &str), Vec<_>> = BTreeMap::new();
    for JudgedPair { configuration, label, result, .. } in all(results) {
        let benchmark = if by_benchmark { &label.benchmark } else { "" };
        groups.entry((configuration, &label.kind, benchmark)).or_default().push((label.expected, result));
    }
    let score = |((configuration, kind, benchmark), cases)| Score { configuration, kind, benchmark, cases };
    groups.into_iter().map(score).collect()
}

pub struct JudgedPair<'a> {
    pub configuration: &'a str,
    pub label: &'a Label,
    pub result: Answer,
    pub old_result: Option<Answer>,
}

fn all(results: &Answers) -> impl Iterator<Item = JudgedPair<'_>> {
    results.iter().flat_map(|(configuration, verdicts)| {
        verdicts.iter().map(|(label, result)| JudgedPair {
            configuration,
            label,
            result: *result,
            old_result: None,
        })
    })
}

pub fn wrong(results: &Answers) -> Vec<JudgedPair<'_>> {
    all(results).filter(|pair| pair.result != pair.label.expected && pair.result != Answer::Error).collect()
}

pub struct ChangedAnswers<'a> {
    pub changed: Vec<JudgedPair<'a>>,
    pub only_new: usize,
    pub only_old: usize,
}

pub fn changed<'a>(results: &'a Answers, old: &'a Answers) -> ChangedAnswers<'a> {
    // Rows with one label are matched in their order.
    let mut earlier: BTreeMap<_, VecDeque<Answer>> = BTreeMap::new();
    all(old)
        .for_each(|pair| earlier.entry((pair.configuration, pair.label)).or_default().push_back(pair.result));
    let matched = all(results).map(|pair| JudgedPair {
        old_result: earlier.get_mut(&(pair.configuration, pair.label)).and_then(VecDeque::pop_front),
        ..pair
    });
    let (changed, new): (Vec<_>, Vec<_>) = matched
        .filter(|pair| pair.old_result != Some(pair.result))
        .partition(|pair| pair.old_result.is_some());
    ChangedAnswers { changed, only_new: new.len(), only_old: earlier.values().map(VecDeque::len).sum() }
}
