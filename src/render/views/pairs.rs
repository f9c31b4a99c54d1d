//! `passtat pairs`: verdicts against expectations.

use std::collections::BTreeMap;

use crate::analysis::diff::corpus::{Answer, Answers, Label};
use crate::render::document::{Builder, Table, Unit};

pub fn totals(results: &Answers, by_benchmark: bool) -> Table {
    let mut groups: BTreeMap<(&str, &str, &str), Vec<_>> = BTreeMap::new();
    for (configuration, verdicts) in results {
        for (label, result) in verdicts {
            let benchmark = if by_benchmark { &label.benchmark } else { "" };
            groups
                .entry((configuration, &label.kind, benchmark))
                .or_default()
                .push((label.expected, *result));
        }
    }
    let rows: Vec<_> = groups.into_iter().collect();
    let table = Table::of("totals", "How were the pairs judged?", &rows, usize::MAX)
        .text("configuration", "configuration", |row| row.0.0)
        .text("type", "type", |row| row.0.1)
        .shown_if(rows.iter().any(|row| !row.0.1.is_empty()))
        .when(by_benchmark, |table| table.text("benchmark", "benchmark", |row| row.0.2));
    let cases = [
        ("eq_eq", "eq/eq", Answer::Eq, Answer::Eq),
        ("eq_neq", "eq/neq", Answer::Eq, Answer::Neq),
        ("neq_neq", "neq/neq", Answer::Neq, Answer::Neq),
        ("neq_eq", "neq/eq", Answer::Neq, Answer::Eq),
    ];
    let table = cases.into_iter().fold(table, |table, (key, title, expected, result)| {
        table.column(key, title, Unit::Count, |row| {
            row.1.iter().filter(|&&case| case == (expected, result)).count()
        })
    });
    table
        .column("errors", "errors", Unit::Count, |row| {
            row.1.iter().filter(|case| case.1 == Answer::Error).count()
        })
        .note("Columns are expected/result. eq/neq is a missed proof. neq/eq should be 0.")
        .done()
}

type Listed<'a> = (&'a String, &'a Label, Answer, Option<Answer>);

fn listing<'a>(key: &'static str, title: &str, rows: &'a [Listed]) -> Builder<'a, Listed<'a>> {
    Table::of(key, title, rows, usize::MAX)
        .text("configuration", "configuration", |row| row.0)
        .text("type", "type", |row| &row.1.kind)
        .shown_if(rows.iter().any(|row| !row.1.kind.is_empty()))
        .text("benchmark", "benchmark", |row| &row.1.benchmark)
        .text("program", "program", |row| &row.1.program)
        .text("expected", "expected", |row| row.1.expected.as_str())
        .text("result", "result", |row| row.2.as_str())
}

fn all(results: &Answers) -> impl Iterator<Item = Listed<'_>> {
    results.iter().flat_map(|(configuration, verdicts)| {
        verdicts.iter().map(move |(label, result)| (configuration, label, *result, None))
    })
}

pub fn wrong(results: &Answers) -> Table {
    let rows: Vec<_> = all(results).filter(|row| row.2 != row.1.expected && row.2 != Answer::Error).collect();
    listing("wrong", "Which verdicts are wrong?", &rows).done()
}

pub fn changed(results: &Answers, old: &Answers) -> Table {
    // Rows with one label are matched in their order.
    let mut earlier: BTreeMap<_, std::collections::VecDeque<Answer>> = BTreeMap::new();
    all(old).for_each(|row| earlier.entry((row.0, row.1)).or_default().push_back(row.2));
    let rows = all(results).map(|row| {
        (row.0, row.1, row.2, earlier.get_mut(&(row.0, row.1)).and_then(|results| results.pop_front()))
    });
    let (rows, new): (Vec<_>, Vec<_>) =
        rows.filter(|row| row.3 != Some(row.2)).partition(|row| row.3.is_some());
    let gone: usize = earlier.values().map(|results| results.len()).sum();
    listing("changed", "Which verdicts changed?", &rows)
        .text("old_result", "was", |row| row.3.map(Answer::as_str))
        .when(new.len() + gone > 0, |table| {
            table.note(format!("Not compared: {} only here, and {gone} only in the old results.", new.len()))
        })
        .done()
}
