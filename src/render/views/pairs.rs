//! `passtat pairs`: verdicts against expectations.

use crate::query::corpus::{Answer, ChangedAnswers, JudgedPair, Score};
use crate::render::document::{Builder, Table, Unit};

pub fn totals(rows: &[Score], by_benchmark: bool) -> Table {
    let table = Table::of("totals", "How were the pairs judged?", rows, usize::MAX)
        .text("configuration", "configuration", |row| row.configuration)
        .text("type", "type", |row| row.kind)
        .shown_if(rows.iter().any(|row| !row.kind.is_empty()))
        .when(by_benchmark, |table| table.text("benchmark", "benchmark", |row| row.benchmark));
    let cases = [
        ("eq_eq", "eq/eq", Answer::Eq, Answer::Eq),
        ("eq_neq", "eq/neq", Answer::Eq, Answer::Neq),
        ("neq_neq", "neq/neq", Answer::Neq, Answer::Neq),
        ("neq_eq", "neq/eq", Answer::Neq, Answer::Eq),
    ];
    let table = cases.into_iter().fold(table, |table, (key, title, expected, result)| {
        table.column(key, title, Unit::Count, |row| row.count(expected, result))
    });
    table
        .column("errors", "errors", Unit::Count, Score::errors)
        .note("Columns are expected/result. eq/neq is a missed proof. neq/eq should be 0.")
        .done()
}

fn listing<'a>(key: &'static str, title: &str, rows: &'a [JudgedPair]) -> Builder<'a, JudgedPair<'a>> {
    Table::of(key, title, rows, usize::MAX)
        .text("configuration", "configuration", |row| row.configuration)
        .text("type", "type", |row| &row.label.kind)
        .shown_if(rows.iter().any(|row| !row.label.kind.is_empty()))
        .text("benchmark", "benchmark", |row| &row.label.benchmark)
        .text("program", "program", |row| &row.label.program)
        .text("expected", "expected", |row| row.label.expected.as_str())
        .text("result", "result", |row| row.result.as_str())
}

pub fn wrong(rows: &[JudgedPair]) -> Table {
    listing("wrong", "Which verdicts are wrong?", rows).done()
}

pub fn changed(ChangedAnswers { changed, only_new, only_old }: &ChangedAnswers) -> Table {
    listing("changed", "Which verdicts changed?", changed)
        .text("old_result", "was", |row| row.old_result.map(Answer::as_str))
        .when(only_new + only_old > 0, |table| {
            table.note(format!("Not compared: {only_new} only here, and {only_old} only in the old results."))
        })
        .done()
}
