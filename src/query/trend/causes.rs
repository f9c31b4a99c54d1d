//! Names the function, symbol, header, template, pass or file behind a change.

use std::collections::BTreeMap;

use super::build::Build;
use super::changes::Change;
use super::series::Metric;
use super::sources::Source;
use crate::model::names::{Names, row};
use crate::model::paths::{self, Root};
use crate::model::symbols;
use crate::query::Sum;
use crate::query::diff::matching;
use crate::query::frontend::Location;
use crate::query::time::totals::Totals;

pub struct Cause {
    pub kind: &'static str,
    pub name: String,
    /// Of a header, its `#include`.
    pub location: Option<Location>,
    /// How much it changed.
    pub delta: Sum,
}

/// One part of a build's figure.
struct Part {
    /// A header's or file's is its path, and a function's its symbol.
    name: String,
    figure: Sum,
    location: Option<Location>,
}

/// `None` if nothing stands out.
pub fn of(change: &Change, builds: [&Build; 2]) -> Option<Cause> {
    let search = Search { builds, way: change.delta().signum() };
    let (precise, broad) = match change.metric {
        Metric::Time => {
            let passes = search.by_name("pass", pass_times);
            let functions = search.by_name("function", |build| functions(build, |totals| totals.time().cpu));
            let precise =
                vec![passes, search.by_name("template", templates), search.header_time(), functions];
            (precise, search.by_path(step_times))
        }
        Metric::Memory => (vec![search.by_name("pass", pass_memory)], search.largest_step()),
        Metric::Instructions => (
            vec![search.by_name("function", |build| functions(build, |totals| totals.after))],
            search.by_path(file_instructions),
        ),
        Metric::Bytes => {
            (vec![search.by_name("symbol", symbol_bytes)], search.by_name("section", section_bytes))
        }
        Metric::SourceBytes => (vec![search.source()], None),
    };
    let is_much = |cause: &Cause| 3 * cause.delta.abs() >= change.delta().abs();
    let candidates = match precise.into_iter().flatten().max_by_key(|cause| cause.delta.abs()) {
        Some(cause) if is_much(&cause) => return Some(cause),
        precise => broad.into_iter().chain(precise),
    };
    // Of a noisy figure some part always changed most.
    candidates
        .max_by_key(|cause| cause.delta.abs())
        .filter(|cause| change.metric.is_exact() || is_much(cause))
}

struct Search<'a> {
    builds: [&'a Build; 2],
    /// 1 for a rise, and -1 for a fall.
    way: Sum,
}

impl<'a> Search<'a> {
    /// The side that has more of it, and so can say what and where it is.
    fn side(&self) -> usize {
        usize::from(self.way > 0)
    }

    fn short(&self, path: &str) -> String {
        let build = self.builds[self.side()];
        let own = build.sources.by_path.iter().filter(|(_, source)| !source.is_system).map(|(path, _)| path);
        Root::of(own.chain(&build.times.chosen.files.names.all())).shorten(path)
    }

    fn header_name(&self, path: &str, is_system: bool) -> String {
        paths::as_included(path).filter(|_| is_system).unwrap_or_else(|| self.short(path))
    }

    fn cause(&self, kind: &'static str, name: String, location: Option<Location>, delta: Sum) -> Cause {
        let location = location.map(|location| Location { file: self.short(&location.file), ..location });
        Cause { kind, name, location, delta }
    }

    /// Parts of one name, or of one template, are added up, and are where the largest of them is.
    fn by_name<P: IntoIterator<Item = Part>>(
        &self,
        kind: &'static str,
        parts: impl Fn(&'a Build) -> P,
    ) -> Option<Cause> {
        let are_symbols = matches!(kind, "function" | "symbol");
        // The parts are made twice, since a build has too many to hold.
        let (mut keys, mut deltas) = (Names::default(), Vec::<Sum>::new());
        let keys_of_parts = [0, 1].map(|side| {
            Vec::from_iter(parts(self.builds[side]).into_iter().map(|part| {
                // Not the family, as Rust's has numbers that change from build to build.
                let key =
                    keys.id(if are_symbols { symbols::folded(&part.name) } else { part.name }.as_bytes());
                *row(&mut deltas, key) += if side == 1 { part.figure } else { -part.figure };
                key
            }))
        });
        let (key, delta) =
            (0..).zip(deltas).max_by_key(|&(key, delta)| (delta * self.way, keys.bytes(key)))?;
        let members = [0, 1].map(|side| {
            let keyed = parts(self.builds[side]).into_iter().zip(&keys_of_parts[side]);
            let mut members = Vec::from_iter(keyed.filter(|it| *it.1 == key).map(|it| it.0));
            members.sort_by(|a, b| (a.figure, &a.location).cmp(&(b.figure, &b.location)));
            members
        });
        let location = members[self.side()].last().and_then(|part| part.location.clone());
        let names = Vec::from_iter(members.iter().flatten().map(|part| &part.name));
        let name = if are_symbols { symbols::shared_name(&names) } else { keys.get(key) };
        (delta * self.way > 0).then(|| self.cause(kind, name, location, delta))
    }

    /// The path that changed most, as its index on each side. The sides may be different checkouts.
    fn most_changed(&self, figures: [Vec<(String, Sum)>; 2]) -> Option<(matching::FilePair, Sum)> {
        let paths = figures.each_ref().map(|side| Vec::from_iter(side.iter().map(|(path, _)| path.clone())));
        let with_delta = |pair: matching::FilePair| {
            let [old, new] = [0, 1].map(|side| pair[side].map_or(0, |index| figures[side][index].1));
            (pair, new - old)
        };
        let deltas = matching::pairs([&paths[0], &paths[1]]).into_iter().map(with_delta);
        deltas.filter(|(_, delta)| delta * self.way > 0).max_by_key(|(_, delta)| delta.abs())
    }

    fn by_path(&self, figures: impl Fn(&Build) -> Vec<(String, Sum)>) -> Option<Cause> {
        let figures = self.builds.map(figures);
        let (pair, delta) = self.most_changed(figures.clone())?;
        Some(self.cause("file", self.short(&figures[self.side()][pair[self.side()]?].0), None, delta))
    }

    fn header_time(&self) -> Option<Cause> {
        let mut rows = self.builds.map(|build| build.times.front_ends.headers.ranked());
        rows.iter_mut().for_each(|rows| rows.retain(|row| row.figures.is_direct));
        let figures = rows
            .each_ref()
            .map(|rows| rows.iter().map(|row| (row.path.clone(), row.figures.cpu_ns)).collect());
        let (pair, delta) = self.most_changed(figures)?;
        let row = &rows[self.side()][pair[self.side()]?];
        let name = self.header_name(&row.path, row.figures.is_system);
        Some(self.cause("header", name, row.included_at.clone(), delta))
    }

    fn source(&self) -> Option<Cause> {
        let all = self.builds.map(|build| Vec::from_iter(&build.sources.by_path));
        let figures = all
            .each_ref()
            .map(|all| all.iter().map(|&(path, source)| (path.clone(), source.bytes)).collect());
        let (pair, delta) = self.most_changed(figures)?;
        let (path, source) = all[self.side()][pair[self.side()]?];
        let includers =
            [0, 1].map(|side| pair[side].map_or(Vec::new(), |index| includers(all[side][index].1)));
        let location = self.most_changed(includers.clone()).and_then(|(pair, _)| {
            let file = includers[self.side()][pair[self.side()]?].0.clone();
            Some(Location { line: source.includers[&file].1, file })
        });
        let kind = if source.includers.is_empty() { "file" } else { "header" };
        Some(self.cause(kind, self.header_name(path, source.is_system), location, delta))
    }

    /// Peaks don't add up, so the step that has the higher one answers for all of the change.
    fn largest_step(&self) -> Option<Cause> {
        let [old, new] =
            self.builds.map(|build| build.times.steps.iter().max_by_key(|it| it.peak_memory_bytes));
        let steps = [old?, new?];
        let delta = Sum::from(steps[1].peak_memory_bytes?) - Sum::from(steps[0].peak_memory_bytes?);
        let step = steps[self.side()];
        let name = step.file.as_ref().or(step.output.as_ref()).unwrap_or(&step.tool);
        Some(self.cause("file", self.short(name), None, delta))
    }
}

fn includers(source: &Source) -> Vec<(String, Sum)> {
    source.includers.iter().map(|(path, &(bytes, _))| (path.clone(), bytes)).collect()
}

fn functions(build: &Build, figure: fn(&Totals) -> Sum) -> impl Iterator<Item = Part> {
    let figures = (0..).zip(build.times.functions.iter().map(move |totals| figure(&totals.get())));
    figures.filter(|&(_, figure)| figure > 0).map(|(symbol, figure)| Part {
        name: build.times.chosen.symbols.names.get(symbol),
        figure,
        location: build.place_of(symbol),
    })
}

fn pass(build: &Build, name: u32, figure: Sum) -> Part {
    Part { name: build.times.chosen.passes.names.get(name), figure, location: None }
}

fn pass_times(build: &Build) -> Vec<Part> {
    build.times.passes.iter().map(|(&(name, _), total)| pass(build, name, total.work.time.cpu)).collect()
}

fn pass_memory(build: &Build) -> Vec<Part> {
    build.times.memory_bytes.iter().map(|(&name, &bytes)| pass(build, name, bytes.into())).collect()
}

fn templates(build: &Build) -> Vec<Part> {
    let rows = build.times.front_ends.templates.ranked().into_iter();
    rows.map(|row| Part { name: row.name, figure: row.figures.cpu_ns, location: row.location }).collect()
}

fn step_times(build: &Build) -> Vec<(String, Sum)> {
    let mut times: BTreeMap<String, Sum> = BTreeMap::new();
    for step in &build.times.steps {
        let name = step.file.as_ref().or(step.output.as_ref()).unwrap_or(&step.tool);
        *times.entry(name.clone()).or_default() += step.time.cpu;
    }
    Vec::from_iter(times)
}

fn file_instructions(build: &Build) -> Vec<(String, Sum)> {
    let files = build.times.chosen.files.names.all().into_iter().zip(&build.times.files);
    files.map(|(path, file)| (path, file.totals.after)).collect()
}

fn symbol_bytes(build: &Build) -> impl Iterator<Item = Part> {
    let outputs = &build.outputs;
    let all = outputs.all.iter().flat_map(|output| &output.symbols);
    all.map(|symbol| Part {
        name: outputs.symbols.get(symbol.symbol),
        figure: symbol.bytes.into(),
        location: symbol.file.map(|file| Location { file: outputs.texts.get(file), line: None }),
    })
}

fn section_bytes(build: &Build) -> Vec<Part> {
    let all = build.outputs.all.iter().flat_map(|output| &output.sections);
    let loaded = all.filter(|(_, (_, is_loaded))| *is_loaded);
    loaded.map(|(name, &(figure, _))| Part { name: name.clone(), figure, location: None }).collect()
}
