//! `passtat diff --budget`: each rule's verdict, and what broke it.

use std::collections::BTreeSet;

use crate::analysis::diff::budget::{CONTRIBUTORS, Resource, Rule, Verdict};
use crate::analysis::diff::resources::Absence;
use crate::analysis::{Outcome, Sum};
use crate::render::document::{Builder, Document, Table, Unit, Value};
use crate::render::units::{bytes, count, time};

fn shown(rule: &Rule, figure: Sum) -> String {
    match rule.resource() {
        Some(Resource::Time) => time(figure),
        Some(Resource::Memory) => bytes(figure as f64),
        _ => count(figure),
    }
}

fn blame(verdict: &Verdict) -> Option<String> {
    let sign = if verdict.rule.is_a_ceiling() { "" } else { "+" };
    let parts = verdict.contributors.as_ref()?.iter().take(CONTRIBUTORS);
    Some(
        Vec::from_iter(parts.map(|(name, weight)| format!("{name} {sign}{}", shown(verdict.rule, *weight))))
            .join(", "),
    )
}

/// `verdicts` has the broken ones, and one for each rule that held.
pub fn add(verdicts: &[Verdict], outcome: Outcome, top: usize, document: &mut Document) {
    let broken = verdicts.iter().filter(|verdict| verdict.outcome == Outcome::Fails);
    let broken: BTreeSet<&str> = broken.map(|verdict| verdict.rule.text.as_str()).collect();
    document.fact("budgets_hold", outcome.has_passed());
    let title = match outcome {
        Outcome::Passes => "Every budget holds".to_owned(),
        Outcome::Unknown => "Can't tell whether the budgets hold".to_owned(),
        Outcome::Fails => format!("Broken budgets: {}", Vec::from_iter(broken).join(", ")),
    };
    document.judge(outcome, format!("{title}."));
    let table = Table::of("budgets", title, verdicts, top)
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
        let figure = move |row: &Verdict| [row.figures[0], row.figures[1], row.allowed][index];
        table.data(name, figure).column("", name, Unit::Count, |row| {
            Value::Formatted(shown(row.rule, figure(row)), figure(row) as f64)
        })
    });
    let blamed = verdicts.iter().take(top).filter_map(|verdict| {
        Some(format!("Most of {}: {}.", verdict.rule.text, blame(verdict).filter(|parts| !parts.is_empty())?))
    });
    let noisy = verdicts.iter().filter_map(|verdict| {
        let (fixed, percent) = Some(verdict.rule.noise()).filter(|noise| noise.0 > 0)?;
        let fixed = shown(verdict.rule, fixed);
        let margin = if percent > 0 { format!("{percent}% and {fixed}") } else { fixed };
        Some(format!("Each side is one run, so {} is allowed {margin} more, for noise.", verdict.rule.text))
    });
    document.add(
        blamed
            .chain(BTreeSet::from_iter(noisy))
            .fold(table.data("contributors", blame), Builder::note)
            .done(),
    );
    document.csv_table.get_or_insert("budgets");
}

pub fn warnings(absences: &BTreeSet<Absence>) -> Vec<String> {
    let names = |name_of: fn(&Absence) -> Option<&String>| {
        let names = Vec::from_iter(absences.iter().filter_map(name_of).cloned());
        (!names.is_empty()).then(|| super::gate::some_of(&names))
    };
    let go_on = super::gate::HOW_TO_GO_ON;
    [
        names(|it| if let Absence::FromNew(name) = it { Some(name) } else { None })
            .map(|names| format!("the new build didn't make {names}, and nothing shows that it was removed. {go_on}")),
        names(|it| if let Absence::FromOld(name) = it { Some(name) } else { None })
            .map(|names| format!("the old build didn't make {names}, which may not be new. Record it from a clean build, or give --missing removed")),
        names(|it| if let Absence::Unlinked(name) = it { Some(name) } else { None })
            .map(|names| format!("the new build made {names}, and not what the old one linked: build all of it")),
        names(|it| if let Absence::Unmeasured(name) = it { Some(name) } else { None })
            .map(|names| format!("only one side tells what was read for {names}: compile it with clang in both")),
        names(|it| if let Absence::Changed(name) = it { Some(name) } else { None })
            .map(|names| format!("{names} was not compiled, and its inputs have changed: record a build with no cache")),
        names(|it| if let Absence::Incremental(name) = it { Some(name) } else { None })
            .map(|names| format!("only one side compiled {names} incrementally: set CARGO_INCREMENTAL=0 for both")),
        names(|it| if let Absence::Unweighed(name) = it { Some(name) } else { None })
            .map(|names| format!("the bytes of {names} are not known: only ELF and WebAssembly are weighed")),
        names(|it| if let Absence::Noise(rule) = it { Some(rule) } else { None })
            .map(|rules| format!("noise hides whether {rules} holds: record both again on a quiet machine, or use `passtat bench`")),
        absences.contains(&Absence::Sampled).then(|| "one side is from an earlier passtat, which missed short steps: record it again".to_owned()),
        absences.contains(&Absence::CacheHits).then(|| format!("a cache answered compiles of the new side, which may hide a change. {go_on}")),
    ]
    .into_iter()
    .flatten()
    .collect()
}
