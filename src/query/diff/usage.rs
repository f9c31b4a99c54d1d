//! What each step and output of one recording used, in parts that a broken budget can name.

use std::collections::{BTreeMap, BTreeSet};

use passtat::format::Header;

use super::budget::Resource;
use super::timings::identity;
use crate::model::filter::{Filter, WantedFile};
use crate::model::steps::StepLog;
use crate::model::{paths, symbols};
use crate::query::Sum;
use crate::query::size::causes::Histories;
use crate::query::size::outputs::{self, Outputs, SizedOutput};
use crate::query::size::rankings::Sizes;
use crate::query::time::steps::StepRow;

#[derive(Clone)]
pub enum Subject {
    Symbol(String),
    /// What a section has outside its symbols.
    Section(String),
    Include(Box<Include>),
    /// All that is not told apart.
    Itself,
}

#[derive(Clone)]
pub struct Include {
    pub header: String,
    pub includer: String,
    pub line: Option<u64>,
    /// How often the compile read the header. Its bytes are those of all these, whoever asked.
    pub reads: u64,
}

#[derive(Clone)]
pub struct Part {
    pub subject: Subject,
    /// The source that it counts for, else the output or the program.
    pub file: String,
    pub figure: Sum,
}

/// A step or an output: what a build makes or skips as a whole.
#[derive(Default)]
pub struct Unit {
    /// It stays the same from one build to the next.
    pub path: String,
    pub source: Option<String>,
    pub is_linked: bool,
    /// The sources that its own recording saw go into the link. A part's file may be a guess from the other side.
    pub linked_sources: Vec<String>,
    pub parts: Vec<Part>,
    /// As a `StepLog` has it.
    pub work: Option<u64>,
}

#[derive(Default)]
pub struct Usage {
    pub outputs: Outputs,
    pub histories: Histories,
    steps: Vec<(StepRow, Vec<Part>, Option<u64>)>,
}

impl Usage {
    pub fn add_step(&mut self, entry: &StepLog) {
        let step = StepRow::of(entry, None, true);
        // What a cache answered is as good as missing: its figures are not the compile's.
        if entry.log.step.cache.is_none() {
            self.steps.push((step, includes(entry), entry.work));
        }
    }

    fn outputs(&self, filter: &Filter) -> Vec<Unit> {
        let sizes = Sizes { outputs: &self.outputs, histories: &self.histories, filter };
        self.outputs.all.iter().map(|output| of_output(output, sizes)).collect()
    }

    fn steps(&self, resource: Resource, filter: &Filter) -> Vec<Unit> {
        let mut units: BTreeMap<String, Unit> = BTreeMap::new();
        for (step, includes, work) in &self.steps {
            let (path, source) = (identity(step), step.file.clone());
            let whole = |figure| Part {
                subject: Subject::Itself,
                file: source.clone().unwrap_or(path.clone()),
                figure,
            };
            let parts = match resource {
                Resource::Time => vec![whole(step.time.cpu)],
                Resource::Memory => Vec::from_iter(step.peak_memory_bytes.map(|peak| whole(peak.into()))),
                _ => includes.clone(),
            };
            let is_chosen =
                |wanted: &WantedFile| source.as_ref().is_some_and(|source| wanted.matches(source));
            if (source.is_some() || !parts.is_empty()) && filter.file.as_ref().is_none_or(is_chosen) {
                let unit = Unit { path: path.clone(), source, ..Unit::default() };
                let unit = units.entry(path).or_insert(unit);
                unit.work = if unit.parts.is_empty() { *work } else { None };
                unit.parts.extend(parts);
            }
        }
        units.into_values().collect()
    }
}

/// Those of both sides. A compile that doesn't tell of the resource has no parts.
pub fn units(usages: &[Usage; 2], resource: Resource, filter: &Filter) -> [Vec<Unit>; 2] {
    if resource != Resource::Bytes {
        return usages.each_ref().map(|usage| usage.steps(resource, filter));
    }
    let [old, mut new] =
        usages.each_ref().map(|usage| usage.outputs(&Filter { file: None, ..filter.clone() }));
    inherit_sources(&old, &mut new);
    let mut sides = [old, new];
    if let Some(wanted) = &filter.file {
        for unit in sides.iter_mut().flatten().filter(|unit| !outputs::is_called(&unit.path, &wanted.text)) {
            unit.parts.retain(|part| part.file != unit.path && wanted.matches(&part.file));
        }
    }
    sides
}

/// An incremental build can't tell the source of a symbol that it didn't compile, but the old one can.
fn inherit_sources(old: &[Unit], new: &mut [Unit]) {
    let mut known: BTreeMap<&String, Vec<&Part>> = BTreeMap::new();
    for (unit, part) in old.iter().flat_map(|unit| unit.parts.iter().map(move |part| (unit, part))) {
        match &part.subject {
            Subject::Symbol(name) if part.file != unit.path => known.entry(name).or_default().push(part),
            _ => {}
        }
    }
    known.values_mut().for_each(|namesakes| namesakes.sort_by_key(|part| part.figure));
    let files_of = |units: &[Unit]| -> BTreeSet<String> {
        units.iter().flat_map(|unit| &unit.parts).map(|part| part.file.clone()).collect()
    };
    let (old_files, new_files) = (files_of(old), files_of(new));
    for Unit { path, parts, .. } in new {
        for part in parts {
            let Subject::Symbol(name) = &part.subject else { continue };
            // Local symbols can share a name.
            let namesakes = known.get(name).map_or(&[][..], Vec::as_slice);
            let above = namesakes.partition_point(|old| old.figure < part.figure);
            let neighbours = namesakes[above.saturating_sub(1)..].iter().take(2);
            let Some(nearest) = neighbours.min_by_key(|old| (old.figure - part.figure).abs()) else {
                continue;
            };
            // An inline function is in several sources, and stays with the one that had it.
            let is_a_copy = old_files.contains(&part.file) && !new_files.contains(&nearest.file);
            if part.file == *path || is_a_copy {
                part.file.clone_from(&nearest.file);
            }
        }
    }
}

fn of_output(output: &SizedOutput, sizes: Sizes) -> Unit {
    let Outputs { symbols: names, texts, .. } = sizes.outputs;
    let mut rests: BTreeMap<String, Sum> = output
        .sections
        .iter()
        .filter(|(_, section)| section.1)
        .map(|(name, section)| (name.clone(), section.0))
        .collect();
    let mut parts = Vec::new();
    for symbol in sizes.chosen(output) {
        let Some(rest) = rests.get_mut(&texts.get(symbol.section)) else { continue };
        *rest -= Sum::from(symbol.bytes);
        let subject = Subject::Symbol(symbols::demangled(&names.get(symbol.symbol)));
        parts.push(Part {
            subject,
            file: sizes.file_of(symbol).unwrap_or(output.path.clone()),
            figure: symbol.bytes.into(),
        });
    }
    let source = parts.first().map(|part| part.file.clone()).filter(|_| output.path.ends_with(".o"));
    let files = BTreeSet::from_iter(parts.iter().filter(|_| output.is_linked).map(|part| &part.file));
    let linked_sources = files.into_iter().cloned().collect();
    if !sizes.is_narrowed() {
        let file = source.as_ref().unwrap_or(&output.path);
        rests.entry(".text".to_owned()).and_modify(|rest| *rest -= output.repeated_bytes());
        parts.extend(rests.into_iter().map(|(name, figure)| Part {
            subject: Subject::Section(name),
            file: file.clone(),
            figure,
        }));
        let uncounted = output.bytes() - parts.iter().map(|part| part.figure).sum::<Sum>();
        parts.push(Part { subject: Subject::Itself, file: file.clone(), figure: uncounted });
    }
    parts.shrink_to_fit();
    Unit { path: output.path.clone(), source, is_linked: output.is_linked, linked_sources, parts, work: None }
}

/// Each `#include` in the user's own code: a system header with all that it includes, and one of the
/// user's without. They add up to what the preprocessor read.
fn includes(entry: &StepLog) -> Vec<Part> {
    let (headers, step) = (&entry.log.headers, &entry.log.step);
    let Some((whole, source)) = step.source_bytes.zip(entry.file.as_ref()) else { return Vec::new() };
    let includer =
        |place: usize| headers[place].includer.map(|line| line as usize).filter(|&line| line < place);
    let is_in_own_code = |&place: &usize| {
        std::iter::successors(includer(place), |&line| includer(line)).all(|line| !headers[line].system)
    };
    let places: Vec<usize> = (0..headers.len()).filter(is_in_own_code).collect();
    let bytes = |place: usize| headers[place].bytes.map_or(0, Sum::from);
    let mut inner = vec![0; headers.len()];
    places.iter().for_each(|&place| includer(place).into_iter().for_each(|line| inner[line] += bytes(place)));
    let path = |place: usize| paths::absolute(&step.directory, &headers[place].file);
    let part = |&place: &usize| {
        let name =
            paths::as_included(&path(place)).filter(|_| headers[place].system).unwrap_or_else(|| path(place));
        let includer = includer(place).map_or(source.clone(), path);
        let Header { line, includes: reads, .. } = headers[place];
        let subject = Subject::Include(Box::new(Include { header: name, includer, line, reads }));
        Part { subject, file: source.clone(), figure: bytes(place) - inner[place] }
    };
    let mut parts: Vec<Part> = places.iter().map(part).collect();
    let figure = Sum::from(whole) - parts.iter().map(|part| part.figure).sum::<Sum>();
    parts.push(Part { subject: Subject::Itself, file: source.clone(), figure });
    parts
}
