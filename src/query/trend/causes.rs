//! Names the function, symbol, header, template, pass or file behind a jump.

use std::collections::BTreeMap;

use super::jumps::Jump;
use crate::model::build::Build;
use crate::model::costs::{Cost, Sum};
use crate::model::front_end::Location;
use crate::model::names::{Id, Names, row};
use crate::model::steps::Step;
use crate::model::symbols;
use crate::query::align::paths::by_path;
use crate::query::align::{OldNew, Pair, Side};
use crate::query::includes::readings;
use crate::query::metric::Metric;
use crate::query::rankings::{Listing, files};
use crate::query::rollup;
use crate::thresholds::changes::CAUSE_OF_A_JUMP;

pub struct Cause {
    pub kind: &'static str,
    pub name: String,
    /// Of a header, its `#include`.
    pub location: Option<Location>,
    /// How much it changed.
    pub delta: Sum,
}

/// One term of a build's figure.
#[derive(Default)]
struct Term {
    /// A header's or file's is its path, and a function's its symbol.
    name: String,
    figure: Sum,
    location: Option<Location>,
    is_system: bool,
    /// Of a header's bytes, those for each file that includes it.
    includers: Vec<Term>,
}

impl Term {
    fn of(name: impl Into<String>, figure: impl Into<Sum>, location: Option<Location>) -> Self {
        Self { name: name.into(), figure: figure.into(), location, ..Self::default() }
    }
}

/// `None` if nothing stands out.
pub fn of(jump: &Jump, builds: OldNew<&Build>) -> Option<Cause> {
    let search = Search { builds, way: jump.figures.change().signum() };
    let (precise, broad) = match jump.metric {
        Metric::Time => {
            let passes = search.by_name("pass", |build| passes(build, |total| Some(total.work.time.cpu)));
            let functions = search.by_name("function", |build| functions(build, |cost| cost.time().cpu));
            let precise = vec![
                passes,
                search.by_name("template", templates),
                search.by_path("header", headers),
                functions,
            ];
            (precise, search.by_path("file", step_times))
        }
        Metric::Memory => {
            let passes =
                search.by_name("pass", |build| passes(build, |total| total.memory_bytes.map(Sum::from)));
            (vec![passes], search.largest_step())
        }
        Metric::Bytes => {
            (vec![search.by_name("symbol", symbol_bytes)], search.by_name("section", section_bytes))
        }
        Metric::SourceBytes => (vec![search.by_path("file", source_bytes)], None),
        _ => {
            let functions =
                search.by_name("function", |build| functions(build, |cost| cost.instructions.after));
            (vec![functions], search.by_path("file", file_instructions))
        }
    };
    let is_much = |cause: &Cause| cause.delta.abs() >= CAUSE_OF_A_JUMP.of(jump.figures.change().abs());
    let candidates = match precise.into_iter().flatten().max_by_key(|cause| cause.delta.abs()) {
        Some(cause) if is_much(&cause) => return Some(cause),
        precise => broad.into_iter().chain(precise),
    };
    candidates.max_by_key(|cause| cause.delta.abs()).filter(|cause| jump.metric.is_exact() || is_much(cause))
}

struct Search<'a> {
    builds: OldNew<&'a Build>,
    /// 1 for a rise, and -1 for a fall.
    way: Sum,
}

impl<'a> Search<'a> {
    /// The side that has more of it, and so can say what and where it is.
    fn side(&self) -> Side {
        if self.way > 0 { Side::New } else { Side::Old }
    }

    fn cause(&self, kind: &'static str, term: Term, delta: Sum) -> Cause {
        let root = self.builds[self.side()].root_of_headers();
        let location =
            term.location.map(|location| Location { file: root.shorten(&location.file), ..location });
        Cause { kind, name: root.header(&term.name, term.is_system), location, delta }
    }

    /// Terms of one name, or of one template, are added up, and are where the one that changed most is.
    fn by_name<T: IntoIterator<Item = Term>>(
        &self,
        kind: &'static str,
        terms: impl Fn(&'a Build) -> T,
    ) -> Option<Cause> {
        let are_symbols = matches!(kind, "function" | "symbol");
        // The terms are made twice, since a build has too many to hold.
        let (mut keys, mut deltas) = (Names::default(), Vec::<Sum>::new());
        let keys_of_terms = OldNew::from_fn(|side| {
            Vec::from_iter(terms(self.builds[side]).into_iter().map(|term| {
                // Not the family, as Rust's has numbers that change from build to build.
                let key =
                    keys.id(if are_symbols { symbols::folded(&term.name) } else { term.name }.as_bytes());
                *row(&mut deltas, key) += if side == Side::New { term.figure } else { -term.figure };
                key
            }))
        });
        let (key, delta) =
            (0..).zip(deltas).max_by_key(|&(key, delta)| (delta * self.way, keys.bytes(key)))?;
        let members = OldNew::from_fn(|side| {
            let keyed = terms(self.builds[side]).into_iter().zip(&keys_of_terms[side]);
            Vec::from_iter(keyed.filter(|(_, its_key)| **its_key == key).map(|(term, _)| term))
        });
        let names = Vec::from_iter(members.iter().flatten().map(|term| &term.name));
        let name = if are_symbols { symbols::shared_name(&names) } else { keys.get(key) };
        let location = self
            .most_changed(members.map(by_file))
            .and_then(|(pair, _)| pair[self.side()].as_ref()?.location.clone());
        (delta * self.way > 0).then(|| self.cause(kind, Term::of(name, 0, location), delta))
    }

    /// The sides may be different checkouts.
    fn most_changed(&self, terms: OldNew<Vec<Term>>) -> Option<(Pair<Term>, Sum)> {
        let with_delta = |pair: Pair<Term>| {
            let delta = pair.each().map(|term| term.as_ref().map_or(0, |term| term.figure)).change();
            (pair, delta)
        };
        let deltas = by_path(terms, |term| &term.name).into_iter().map(with_delta);
        deltas.filter(|(_, delta)| delta * self.way > 0).max_by_key(|(_, delta)| delta.abs())
    }

    fn by_path(&self, kind: &'static str, terms: impl Fn(&Build) -> Vec<Term>) -> Option<Cause> {
        let (mut pair, delta) = self.most_changed(self.builds.map(terms))?;
        let includers = OldNew::from_fn(|side| {
            pair[side].as_mut().map_or(Vec::new(), |it| std::mem::take(&mut it.includers))
        });
        let (kind, mut term) =
            (if includers[self.side()].is_empty() { kind } else { "header" }, pair[self.side()].take()?);
        if let Some((mut includer, _)) = self.most_changed(includers) {
            term.location = includer[self.side()].take()?.location;
        }
        Some(self.cause(kind, term, delta))
    }

    /// Peaks don't add up, so the step that has the higher one answers for all of the change.
    fn largest_step(&self) -> Option<Cause> {
        let largest = self.builds.map(|build| build.steps.iter().max_by_key(|step| step.peak_memory_bytes));
        let delta = Sum::from(largest.new?.peak_memory_bytes?) - Sum::from(largest.old?.peak_memory_bytes?);
        Some(self.cause("file", Term::of(name_of(largest[self.side()]?), 0, None), delta))
    }
}

/// One term for each file that some are at, with the place of its largest.
fn by_file(mut terms: Vec<Term>) -> Vec<Term> {
    terms.sort_by(|a, b| (a.figure, &a.location).cmp(&(b.figure, &b.location)));
    let mut files: BTreeMap<String, Term> = BTreeMap::new();
    for Term { figure, location, .. } in terms {
        let Some(file) = location.as_ref().map(|location| location.file.clone()) else { continue };
        let earlier = files.get(&file).map_or(0, |term| term.figure);
        files.insert(file.clone(), Term::of(file, earlier + figure, location));
    }
    files.into_values().collect()
}

fn name_of(step: &Step) -> &str {
    step.file().or(step.output.as_deref()).unwrap_or(&step.tool)
}

fn functions(build: &Build, figure: fn(Cost) -> Sum) -> impl Iterator<Item = Term> {
    let all = &build.functions;
    let figures = (0..all.all.len() as Id).map(move |function| (function, figure(all.cost(function))));
    figures.filter(|&(_, figure)| figure > 0).map(|(function, figure)| {
        let location =
            all.definition(function).map(|(file, line)| Location { file: all.files.get(file), line });
        Term::of(all.symbol(function), figure, location)
    })
}

fn passes(build: &Build, figure: fn(&crate::model::build::PassTotal) -> Option<Sum>) -> Vec<Term> {
    build
        .passes
        .iter()
        .filter_map(|(&(pass, _), total)| Some(Term::of(build.pass(pass), figure(total)?, None)))
        .collect()
}

fn templates(build: &Build) -> Vec<Term> {
    let rows = build.front_ends.templates.ranked().into_iter();
    rows.map(|row| Term::of(row.name, row.figures.cpu_ns, row.location)).collect()
}

fn headers(build: &Build) -> Vec<Term> {
    let rows = build.front_ends.headers.ranked().into_iter().filter(|row| row.figures.is_direct);
    rows.map(|row| Term {
        is_system: row.figures.is_system,
        ..Term::of(row.path, row.figures.cpu_ns, row.included_at)
    })
    .collect()
}

fn source_bytes(build: &Build) -> Vec<Term> {
    let mut files: BTreeMap<String, Term> = BTreeMap::new();
    for reading in build.steps.iter().flat_map(|step| readings(build, step)) {
        let term = files.entry(reading.path.clone()).or_insert_with(|| Term::of(reading.path, 0, None));
        (term.figure, term.is_system) = (term.figure + reading.bytes, reading.is_system);
        term.includers.extend(reading.included_at.map(|at| Term::of("", reading.bytes, Some(at))));
    }
    files.into_values().map(|term| Term { includers: by_file(term.includers), ..term }).collect()
}

fn step_times(build: &Build) -> Vec<Term> {
    let times = rollup(build.steps.iter().map(|step| (name_of(step), step.time.cpu)));
    times.into_iter().map(|(name, time_ns)| Term::of(name, time_ns, None)).collect()
}

fn file_instructions(build: &Build) -> Vec<Term> {
    let rows = files(build, Listing::default()).into_iter().filter(|file| !file.was_watched);
    rows.map(|file| Term::of(file.unit.name(), file.cost.instructions.after, None)).collect()
}

fn symbol_bytes(Build { products, .. }: &Build) -> impl Iterator<Item = Term> {
    products.all.iter().flat_map(|product| &product.symbols).map(|symbol| {
        let location = symbol.file.map(|file| Location { file: products.texts.get(file), line: None });
        Term::of(products.symbols.text(symbol.symbol), symbol.bytes, location)
    })
}

fn section_bytes(build: &Build) -> Vec<Term> {
    let all = build.products.all.iter().flat_map(|product| &product.sections);
    all.filter(|(_, (_, is_loaded))| *is_loaded)
        .map(|(name, &(bytes, _))| Term::of(name, bytes, None))
        .collect()
}
