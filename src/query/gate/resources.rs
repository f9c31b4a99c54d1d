//! Budgets on bytes, source bytes, time and memory, which products and steps have, and logs don't.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use super::budget::{Rule, Verdict, of_note};
use super::contributors::{Weight, heaviest};
use super::ledger::{Absence, Entry, Ledger};
use super::noise::Noise;
use super::usage::{Artifact, Subject, artifacts, inherit_sources};
use super::{Each, Judgement, Question};
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::model::paths::{Root, last_part};
use crate::model::products::is_called;
use crate::query::Outcome;
use crate::query::align::checkouts::Checkouts;
use crate::query::align::{Load, OldNew, Side};
use crate::query::metric::Metric;

/// What they rest on would not fit in memory beside the counts, so they load the builds for themselves.
pub fn judge<'a>(question: &Question<'a>, load: Load) -> Result<(Judgement<'a>, BTreeSet<Absence>)> {
    let (mut judgement, mut absences) = (Judgement::default(), BTreeSet::new());
    let metrics =
        BTreeSet::from_iter(question.rules.iter().map(|rule| rule.metric).filter(|it| !it.is_of_the_ir()));
    if metrics.is_empty() {
        return Ok((judgement, absences));
    }
    let (bytes, includes) = (question.judges(Metric::Bytes), question.judges(Metric::SourceBytes));
    let detail = Detail { histories: bytes, products: bytes, symbols: bytes, includes, ..Detail::default() };
    let mut usage = BTreeMap::<Metric, OldNew<Vec<Artifact>>>::new();
    let builds = OldNew::try_from_fn(|side| {
        let build = load(side, &Filter::default(), detail)?;
        for &metric in &metrics {
            usage.entry(metric).or_default()[side] = artifacts(&build, metric, &filter_in(&build, question));
        }
        Ok(build.outline())
    })?;
    let (checkouts, mut ledgers) = (Checkouts::of(builds.each()), BTreeMap::new());
    for rule in question.rules.iter().filter(|rule| !rule.metric.is_of_the_ir()) {
        if let Some(mut artifacts) = usage.remove(&rule.metric) {
            if rule.metric == Metric::Bytes {
                inherit_sources(&mut artifacts);
                for side in Side::BOTH {
                    narrow(&mut artifacts[side], &filter_in(&builds[side], question));
                }
            }
            require(rule, &artifacts, question, &builds.new)?;
            ledgers.insert(rule.metric, Ledger::of(artifacts, rule.metric, &checkouts, question));
        }
        let ledger = &ledgers[&rule.metric];
        // Even where there is no file or function to hold it to.
        let at_least = if ledger.absences.is_empty() { Outcome::Passes } else { Outcome::Unknown };
        judgement.of_budgets = judgement.of_budgets.max(Some(at_least));
        judgement.add(verdicts(rule, ledger, question.each, &mut absences));
    }
    absences.extend(ledgers.into_values().flat_map(|ledger| ledger.absences));
    Ok((judgement, absences))
}

fn filter_in(build: &Build, question: &Question) -> Filter {
    Filter { projects: build.filter.projects.clone(), ..question.filter.clone() }
}

fn narrow(products: &mut [Artifact], filter: &Filter) {
    let Some(wanted) = &filter.file else { return };
    for product in products.iter_mut().filter(|product| !is_called(&product.path, wanted)) {
        product.portions.retain(|portion| filter.has_step(&portion.unit));
    }
}

/// An error if the builds lack what the rule measures.
fn require(rule: &Rule, artifacts: &OldNew<Vec<Artifact>>, question: &Question, new: &Build) -> Result<()> {
    let Rule { metric, text, .. } = rule;
    if *metric != Metric::Bytes
        && (question.filter.function.is_some() || question.each == Some(Each::Function))
    {
        bail!("{text} is not divided by function: only bytes and the counts of IR are");
    }
    let is_measured = artifacts.each().map(|all| all.iter().any(|artifact| !artifact.portions.is_empty()));
    let is_narrowed = question.filter.is_narrowed();
    if is_narrowed && !is_measured.old && !is_measured.new {
        bail!("nothing that {text} measures matches --file or --function");
    } else if !is_narrowed && !is_measured.old || new.recording.runs.is_empty() && artifacts.new.is_empty() {
        let what = match metric {
            Metric::Bytes => "outputs with sizes",
            Metric::SourceBytes => "compiles by clang, the only compiler that tells what it read,",
            _ => "steps",
        };
        bail!("{text} needs {what} on both sides: record both with this passtat's `run`");
    }
    Ok(())
}

/// The entries that one verdict is of.
#[derive(Default)]
struct Group<'a> {
    entries: OldNew<Vec<&'a Entry>>,
    unmatched: Vec<&'a Entry>,
}

fn verdicts<'a>(
    rule: &'a Rule,
    ledger: &Ledger,
    each: Option<Each>,
    absences: &mut BTreeSet<Absence>,
) -> Vec<Verdict<'a>> {
    let root = Root::of(ledger.entries.iter().flatten().map(Entry::file));
    let mut groups: BTreeMap<(Option<&str>, Option<&str>), Group> = BTreeMap::new();
    if each.is_none() {
        groups.insert((None, None), Group::default());
    }
    for side in Side::BOTH {
        for entry in &ledger.entries[side] {
            if let Some(key) = key_of(entry, each) {
                groups.entry(key).or_default().entries[side].push(entry);
            }
        }
    }
    for entry in &ledger.unmatched {
        if let Some(group) = key_of(entry, each).and_then(|key| groups.get_mut(&key)) {
            group.unmatched.push(entry);
        }
    }
    let unchanged =
        ledger.entries.new.iter().filter_map(|entry| Some((entry.unchanged?, entry.portion.figure)));
    let noise = Noise::of(&Vec::from_iter(unchanged));
    let total = |entries: &[&Entry]| rule.metric.total(entries.iter().map(|entry| entry.portion.figure));
    of_note(groups.into_iter().map(|((file, function), Group { entries, unmatched })| {
        let figures = entries.each().map(|entries| total(entries));
        let allowed = rule.allowed(figures.old);
        let is_noisy = rule.metric == Metric::Time && !rule.is_a_ceiling();
        let (least, most) = if is_noisy { bounds(noise, &entries.new) } else { (figures.new, figures.new) };
        // At best, all that the new side didn't make is gone.
        let at_best = rule.allowed(rule.metric.total([figures.old, total(&unmatched)].into_iter()));
        let is_broken_anyway = !ledger.may_have_shrunk && least > at_best
            || rule.is_a_ceiling() && !ledger.absences.contains(&Absence::Flawed);
        let outcome = if least > allowed && is_broken_anyway {
            Outcome::Fails
        } else if most <= allowed && ledger.absences.is_empty() {
            Outcome::Passes
        } else {
            Outcome::Unknown
        };
        if least <= allowed && allowed < most {
            absences.insert(Absence::Noise(rule.text.clone()));
        } else if outcome == Outcome::Unknown && ledger.absences.is_empty() {
            absences
                .extend(unmatched.iter().map(|entry| Absence::FromNew(last_part(entry.file()).to_owned())));
        }
        let has_parts = figures.new > allowed && function.is_none();
        let contributors = has_parts.then(|| contributors(&entries, rule, file.is_none(), &root));
        let (file, function) = (file.map(|file| root.shorten(file)), function.map(str::to_owned));
        Verdict { rule, function, file, figures, allowed, outcome, contributors }
    }))
}

/// The file and the function whose verdict an entry counts for. Neither is set for the total.
fn key_of(entry: &Entry, each: Option<Each>) -> Option<(Option<&str>, Option<&str>)> {
    match (each, &entry.portion.subject) {
        (None, _) => Some((None, None)),
        (Some(Each::File), _) => Some((Some(entry.file()), None)),
        (Some(Each::Function), Subject::Symbol(name)) => Some((Some(entry.file()), Some(name))),
        (Some(Each::Function), _) => None,
    }
}

fn bounds(noise: Noise, steps: &[&Entry]) -> (Sum, Sum) {
    let measured = steps.iter().map(|step| step.portion.figure).sum();
    let same_work = steps.iter().map(|step| step.unchanged.unwrap_or(step.portion.figure)).sum();
    let changed = steps.iter().filter(|step| step.unchanged.is_none() && !step.is_assumed);
    noise.bounds(measured, same_work, &Vec::from_iter(changed.map(|step| step.portion.figure)))
}

fn contributors(
    entries: &OldNew<Vec<&Entry>>,
    rule: &Rule,
    names_crates: bool,
    root: &Root,
) -> Vec<(String, Sum)> {
    #[derive(Default)]
    struct Tally<'a> {
        figures: OldNew<Sum>,
        reads: OldNew<u64>,
        /// By file, since the namesake that grew is the one to name.
        places: BTreeMap<&'a str, (OldNew<Sum>, &'a Entry)>,
    }

    // Lines move, and so may a symbol of C's, so neither its line nor its file tells one from another.
    let mut tallies: BTreeMap<[&str; 2], Tally> = BTreeMap::new();
    for side in Side::BOTH {
        for &entry in &entries[side] {
            let (key, reads) = match &entry.portion.subject {
                Subject::Symbol(name) => ([&**name, entry.in_crate().unwrap_or_default()], 0),
                Subject::Section(name) => ([&**name, ""], 0),
                Subject::Include(it) => {
                    let includer = it.included_at.as_ref().map_or("", |at| last_part(&at.file));
                    ([last_part(&it.path), includer], if it.is_system { it.reads } else { 0 })
                }
                Subject::Itself => ([entry.file(), ""], 0),
            };
            let tally = tallies.entry(key).or_default();
            let place = tally.places.entry(entry.file()).or_insert((OldNew::default(), entry));
            for figures in [&mut tally.figures, &mut place.0] {
                figures[side] = rule.metric.total([figures[side], entry.portion.figure].into_iter());
            }
            (place.1, tally.reads[side]) = (entry, tally.reads[side] + reads);
        }
    }
    // A system header with no guard is read again for each new `#include` that needs it. That is not its own line's doing.
    tallies.retain(|_, Tally { reads, .. }| rule.is_a_ceiling() || reads.old == 0 || reads.new <= reads.old);
    heaviest(tallies.into_values().filter_map(|Tally { figures, places, .. }| {
        let entry = places.into_values().max_by_key(|(figures, _)| rule.weight(*figures))?.1;
        let (file, mut in_crate) = (root.shorten(entry.file()), None);
        let label = match &entry.portion.subject {
            Subject::Symbol(name) if names_crates && entry.in_crate().is_some() => {
                in_crate = entry.in_crate();
                name.to_string()
            }
            Subject::Symbol(name) => format!("{name} ({file})"),
            Subject::Section(name) => format!("{name} outside symbols"),
            Subject::Include(it) => {
                let at = it.included_at.as_ref()?;
                let line = at.line.map_or(String::new(), |line| format!(":{line}"));
                format!("{} at {}{line}", root.header(&it.path, it.is_system), root.shorten(&at.file))
            }
            Subject::Itself => file,
        };
        Some(Weight { label, in_crate, weight: rule.weight(figures) })
    }))
}
