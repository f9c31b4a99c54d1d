//! `passtat diff --budget`: each rule's verdict, and what broke it.

use std::collections::BTreeSet;
use std::mem::discriminant;

use crate::model::costs::Sum;
use crate::query::Outcome;
use crate::query::gate::budget::{Rule, Verdict};
use crate::query::gate::ledger::Absence;
use crate::query::metric::Metric;
use crate::render::document::{Builder, Document, Table, Unit, Value};
use crate::render::units::{bytes, count, time};
use crate::thresholds::findings::NAMED_REASON;

/// How many parts a broken budget names.
const CONTRIBUTORS: usize = 3;

fn shown(rule: &Rule, figure: Sum) -> String {
    match rule.metric {
        Metric::Time => time(figure),
        Metric::Memory => bytes(figure as f64),
        _ => count(figure),
    }
}

fn blame(verdict: &Verdict) -> Option<String> {
    let sign = if verdict.rule.is_a_ceiling() { "" } else { "+" };
    let all = verdict.contributors.as_ref()?;
    // Beside a large change of time, a slight one is noise.
    let matters =
        |(_, weight): &&(String, Sum)| verdict.rule.metric.is_exact() || *weight >= NAMED_REASON.of(all[0].1);
    let parts = all.iter().take(CONTRIBUTORS).filter(matters);
    Some(
        Vec::from_iter(parts.map(|(name, weight)| format!("{name} {sign}{}", shown(verdict.rule, *weight))))
            .join(", "),
    )
}

/// `verdicts` has the broken ones, and one for each rule that held.
pub fn add(verdicts: &[Verdict], outcome: Outcome, top: usize, document: &mut Document) {
    let mut verdicts = Vec::from_iter(verdicts);
    verdicts.sort_by_key(|verdict| !verdict.is_over());
    let broken = verdicts.iter().filter(|verdict| verdict.outcome == Outcome::Fails);
    let broken: BTreeSet<&str> = broken.map(|verdict| verdict.rule.text.as_str()).collect();
    document.fact("budgets_hold", outcome.has_passed());
    let title = match outcome {
        Outcome::Passes => "Every budget holds".to_owned(),
        Outcome::Unknown => "Can't tell whether the budgets hold".to_owned(),
        Outcome::Fails => format!("Broken budgets: {}", Vec::from_iter(broken).join(", ")),
    };
    document.judge(outcome, format!("{title}."));
    let table = Table::of("budgets", title, &verdicts, top)
        .worse_if(|row| row.outcome == Outcome::Fails)
        .text("rule", "rule", |row| &row.rule.text)
        .text("verdict", "verdict", |row| match row.outcome {
            Outcome::Passes => "holds",
            Outcome::Unknown => "unknown",
            Outcome::Fails => "broken",
        })
        .text("function", "function", |row| row.function.as_ref())
        .shown_if(verdicts.iter().any(|verdict| verdict.function.is_some()))
        .text("file", "file", |row| row.file.as_ref())
        .shown_if(verdicts.iter().any(|verdict| verdict.file.is_some()));
    let table = ["old", "new", "allowed"].into_iter().enumerate().fold(table, |table, (index, name)| {
        let figure = move |row: &&Verdict| [row.figures.old, row.figures.new, row.allowed][index];
        table.data(name, figure).column("", name, Unit::Count, |row| {
            Value::Formatted(shown(row.rule, figure(row)), figure(row) as f64)
        })
    });
    let blamed = verdicts.iter().take(top).filter_map(|verdict| {
        Some(format!("Most of {}: {}.", verdict.rule.text, blame(verdict).filter(|parts| !parts.is_empty())?))
    });
    let noisy = verdicts.iter().filter_map(|verdict| {
        let (fixed, percent) = Some(verdict.rule.allowance()).filter(|noise| noise.0 > 0)?;
        let fixed = shown(verdict.rule, fixed);
        let margin = if percent > 0 { format!("{percent}% and {fixed}") } else { fixed };
        Some(format!("Each side is one run, so {} is allowed {margin} more, for noise.", verdict.rule.text))
    });
    document.add(
        blamed
            .chain(BTreeSet::from_iter(noisy))
            .fold(table.data("contributors", |row| blame(row)), Builder::note)
            .done(),
    );
    document.csv_table.get_or_insert("budgets");
}

/// One for each kind of absence, with the names that it holds for.
pub fn warnings(absences: &BTreeSet<Absence>) -> Vec<String> {
    let (absences, go_on) = (Vec::from_iter(absences), super::gate::HOW_TO_GO_ON);
    let mut warnings = Vec::new();
    for alike in absences.chunk_by(|one, next| discriminant(*one) == discriminant(*next)) {
        let names = super::gate::some_of(&Vec::from_iter(alike.iter().filter_map(|it| it.name().cloned())));
        warnings.push(match alike[0] {
            Absence::FromNew(_) => format!("the new build didn't make {names}, and nothing shows that it was removed. {go_on}"),
            Absence::FromOld(_) => format!("the old build didn't make {names}, which may not be new. Record it from a clean build, or give --missing removed"),
            Absence::Unlinked(_) => format!("the new build made {names}, and not what the old one linked: build all of it"),
            Absence::Unmeasured(_) => format!("only one side tells what was read for {names}: compile it with clang in both"),
            Absence::Changed(_) => format!("{names} was not compiled, and its inputs have changed: record a build with no cache"),
            Absence::Incremental(_) => format!("only one side compiled {names} incrementally: set CARGO_INCREMENTAL=0 for both"),
            Absence::Unweighed(_) => format!("the bytes of {names} are not known: only ELF and WebAssembly are weighed"),
            Absence::Noise(_) => format!("noise hides whether {names} holds: record both again on a quiet machine, or use `passtat bench`"),
            Absence::Sampled => "one side is from an earlier passtat, which missed short steps: record it again".to_owned(),
            Absence::CacheHits => format!("a cache answered compiles of the new side, which may hide a change. {go_on}"),
            // The recording's own warnings say it.
            Absence::Flawed => continue,
        });
    }
    warnings
}
