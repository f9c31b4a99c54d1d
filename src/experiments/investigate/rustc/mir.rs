//! Reads what `-Zdump-mir` wrote: a file for each body, with the place of each statement.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use super::sources::{Sources, place_of_span};
use crate::model::shapes::{Feature, Place, Shape};
use crate::model::symbols::syntax::split;

/// By item: its own body, and those of its closures.
pub struct Dumps(BTreeMap<String, Vec<PathBuf>>);

/// A path up to its first part that has no name and is no `impl`.
pub fn item_of<'a>(parts: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(parts.take_while(|part| !part.starts_with('{') || part.starts_with("{impl"))).join("::")
}

fn lines(path: &Path) -> impl Iterator<Item = String> {
    File::open(path).into_iter().flat_map(|file| BufReader::new(file).lines().map_while(Result::ok))
}

/// Of a line that ends in `// scope 0 at a.rs:5:69: 5:70`.
fn place_of_statement(line: &str) -> Option<Place> {
    place_of_span(line.rsplit_once("// ")?.1.split_once(" at ")?.1)
}

impl Dumps {
    /// The files have names such as `app.m-{impl#0}-go-{closure#0}.1-1-000.built.after.mir`.
    pub fn find(directory: &Path) -> Self {
        let mut all: BTreeMap<String, Vec<PathBuf>> = BTreeMap::new();
        for entry in fs::read_dir(directory).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if let Some(path) = name.split('.').nth(1).filter(|_| name.ends_with(".built.after.mir")) {
                all.entry(item_of(path.split('-'))).or_default().push(entry.path());
            }
        }
        all.values_mut().for_each(|files| files.sort_by_key(|path| path.as_os_str().len()));
        Self(all)
    }

    /// The item whose body was built last.
    pub fn last(&self) -> Option<&str> {
        let written =
            |files: &[PathBuf]| files.iter().filter_map(|it| it.metadata().ok()?.modified().ok()).max();
        self.0.iter().max_by_key(|(_, files)| written(files)).map(|(item, _)| item.as_str())
    }

    /// The item of a function, by its name and the line that debug information gives it.
    pub fn item_at(&self, function: &str, (file, line): &Place) -> Option<&str> {
        let name = function.rsplit("::").find(|part| !part.starts_with('{'))?;
        let namesakes = self.0.keys().filter(|item| item.rsplit("::").next() == Some(name));
        let distance = |item: &String| {
            let place = self
                .place(item)
                .filter(|it| Path::new(&it.0).ends_with(file) || Path::new(file).ends_with(&it.0));
            Some(place?.1.abs_diff(*line))
        };
        namesakes.filter_map(|item| Some((distance(item)?, item.as_str()))).min().map(|(_, item)| item)
    }

    pub fn place(&self, item: &str) -> Option<Place> {
        match self.0.get(item) {
            Some(files) => {
                place_of_statement(&lines(&files[0]).find(|line| line.contains("// return place"))?)
            }
            None if item.ends_with('}') => place_of_span(&self.span_of_impl(item)?),
            None => None,
        }
    }

    /// Of the outermost `impl` on an item's path, from a first line such as ``// MIR for `<impl at a.rs:1:10: 1:15>::fmt` ``.
    fn span_of_impl(&self, item: &str) -> Option<String> {
        let outermost = &item[..=item.find('}')?];
        let (_, files) =
            self.0.range(outermost.to_owned()..).next().filter(|(it, _)| it.starts_with(outermost))?;
        Some(lines(&files[0]).next()?.split_once("<impl at ")?.1.split_once('>')?.0.to_owned())
    }

    /// The derive that generated an item, and its place. The span of such an `impl` is the derive's name.
    pub fn derive(&self, item: &str, sources: &Sources) -> Option<(String, Place)> {
        let span = self.span_of_impl(item)?;
        let text = sources.text_of_span(&span)?;
        let is_a_path = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_:".contains(c));
        is_a_path.then_some((text.rsplit("::").next()?.to_owned(), place_of_span(&span)?))
    }

    /// With the first line of its `impl` in place of that one's number.
    pub fn name(&self, item: &str, sources: &Sources) -> String {
        let header = self.span_of_impl(item).and_then(|span| sources.text_of_span(&span));
        match (header, item.find("{impl"), item.find('}')) {
            (Some(header), Some(start), Some(end)) => {
                format!("{}<{header}>{}", &item[..start], &item[end + 1..])
            }
            _ => item.to_owned(),
        }
    }

    /// `detail` is what to call the item.
    pub fn shape(&self, item: &str, detail: &str) -> Shape {
        let own = self.place(item);
        let [mut awaits, mut cleanups, mut elements, mut arms] = ["awaits", "cleanups", "elements", "arms"]
            .map(|name| Feature {
                name: name.to_owned(),
                figure: 0,
                detail: detail.to_owned(),
                place: own.clone(),
            });
        for line in self.0.get(item).into_iter().flatten().flat_map(|path| lines(path)) {
            awaits.figure += u64::from(line.contains(" = yield("));
            cleanups.figure += u64::from(line.ends_with("(cleanup): {"));
            let (statement, longest) = match line.split_once(" = [") {
                Some((_, rest)) => (rest, &mut elements),
                None if line.trim_start().starts_with("switchInt(") => {
                    (line.rsplit_once(" -> [").map_or("", |(_, rest)| rest), &mut arms)
                }
                None => continue,
            };
            let count = statement.rsplit_once("];").map_or(0, |(list, _)| split(list, ", ").len() as u64);
            if count > longest.figure {
                // What `vec!` makes is placed in the standard library.
                let place =
                    place_of_statement(&line).filter(|at| own.as_ref().is_some_and(|own| own.0 == at.0));
                (longest.figure, longest.place) = (count, place.or(own.clone()));
            }
        }
        Shape(vec![awaits, cleanups, elements, arms])
    }
}
