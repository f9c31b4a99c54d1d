//! What a diff lacks, why a check can't tell, and how to go on.

use std::collections::BTreeMap;

use crate::model::costs::Sum;
use crate::query::align::Side;
use crate::query::align::coverage::{Assumption, Extent};
use crate::query::gate::logs::{Doubt, Gate};
use crate::query::{Outcome, rollup};
use crate::render::document::{Document, Table, Unit};
use crate::render::units::counted;

const NAMED: usize = 5;
pub(super) const HOW_TO_GO_ON: &str =
    "Record a clean build with no cache, or give --missing unchanged or --missing removed";

pub(super) fn some_of(names: &[String]) -> String {
    let named = names[..names.len().min(NAMED)].join(", ");
    if names.len() > NAMED { format!("{named} and {} more", names.len() - NAMED) } else { named }
}

/// For each file and part, the other side's instructions.
fn rows(gate: &Gate, side: Side) -> BTreeMap<(&str, Extent), Sum> {
    rollup(gate.lacks[side].iter().map(|lack| ((&*lack.file, lack.extent), lack.chosen.unwrap_or(0))))
}

fn lacking(gate: &Gate, side: Side) -> Option<String> {
    let named = |(file, part): (&str, Extent)| match part {
        Extent::File => file.to_owned(),
        Extent::Compile => format!("a compile of {file}"),
        Extent::Module => format!("modules of {file}"),
        Extent::Link => format!("the link-time optimization of {file}"),
    };
    let names: Vec<String> = rows(gate, side).into_keys().map(named).collect();
    (!names.is_empty()).then(|| format!("the {} side has no log of {}", side.name(), some_of(&names)))
}

/// What is missing, and for a check each doubt.
pub fn warnings(gate: &Gate, is_a_check: bool) -> Vec<String> {
    let old = lacking(gate, Side::Old).map(|lacks| match gate.assumption {
        Some(Assumption::Removed) => format!("{lacks}: taken as new"),
        _ => format!("{lacks}, which may not be new. Record the old side from a clean build with no cache, or give --missing removed to take it as new"),
    });
    let new = lacking(gate, Side::New).map(|lacks| match gate.assumption {
        None => format!("{lacks}, and nothing shows that it was removed. {HOW_TO_GO_ON}"),
        Some(Assumption::Unchanged) => format!("{lacks}: taken as unchanged"),
        Some(Assumption::Removed) => format!("{lacks}: taken as removed"),
    });
    let doubts = gate.doubts.iter().filter(|_| is_a_check).filter_map(|doubt| {
        Some(match doubt {
            // The lacks say it.
            Doubt::Missing | Doubt::OldUnlinked => return None,
            Doubt::Flawed(side) => format!(
                "the {} side has a failed build, or damaged, lost or unfinished logs, and a check can't pass on a part: record it again",
                side.name()
            ),
            Doubt::CacheHits(hits) => format!("a cache answered {} of the new side, which may hide a change. {HOW_TO_GO_ON}", counted(*hits, "compile")),
            Doubt::NoStandIn(files) => format!(
                "the old figures can't stand for what is missing of {}: the file is new, changed, failed to compile or was only checked, or it isn't known which of its copies is missing. Record a clean build with no cache",
                some_of(files)
            ),
            Doubt::Merged(files) => format!(
                "full LTO merged {}, so no figure after optimization is that file's alone: check the total or a --function, or use -flto=thin",
                some_of(files)
            ),
            Doubt::Mixed(files) => format!(
                "{} is compiled to different code more than once, and the copies can't be matched: compile each with -c and an -o of its own",
                some_of(files)
            ),
        })
    });
    old.into_iter().chain(new).chain(doubts).collect()
}

pub fn add_outcome(outcome: Outcome, document: &mut Document) {
    let word = match outcome {
        Outcome::Passes => "passes",
        Outcome::Fails => "fails",
        Outcome::Unknown => "unknown",
    };
    document.fact("outcome", word);
}

pub fn add_missing(gate: &Gate, top: usize, document: &mut Document) {
    let of_side =
        |side| rows(gate, side).into_iter().map(move |((file, part), figure)| (side, file, part, figure));
    let mut rows: Vec<_> = of_side(Side::New).chain(of_side(Side::Old)).collect();
    rows.sort_by_key(|row| -row.3);
    let table = Table::of("missing", "What has no log?", &rows, top)
        .sorted_by("instructions")
        .text("file", "file", |row| row.1)
        .text("part", "part", |row| match row.2 {
            Extent::File => "file",
            Extent::Compile => "compile",
            Extent::Module => "modules",
            Extent::Link => "link",
        })
        .text("side", "missing from", |row| row.0.name())
        .column("instructions", "on the other side", Unit::Count, |row| {
            Some(row.3).filter(|&figure| figure > 0)
        });
    document.add(table.done().hidden_if_empty());
}
