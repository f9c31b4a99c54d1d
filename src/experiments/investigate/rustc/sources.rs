//! A crate's source files, for the places that rustc's instruments don't give.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::experiments::invocation::Invocation;
use crate::experiments::runner::file_in;
use crate::model::shapes::Place;
use crate::toolchain::depfile;

/// By their paths as rustc has them.
pub struct Sources(BTreeMap<String, Vec<String>>);

/// The file, and the line and column of each end, of `src/a.rs:1:10: 1:15`.
fn parse_span(span: &str) -> Option<(&str, [usize; 4])> {
    let (start, end) = span.rsplit_once(": ")?;
    let (end_line, end_column) = end.split(' ').next()?.split_once(':')?;
    let [column, line, file] = Vec::from_iter(start.rsplitn(3, ':'))[..] else { return None };
    Some((file, [line.parse().ok()?, column.parse().ok()?, end_line.parse().ok()?, end_column.parse().ok()?]))
}

pub fn place_of_span(span: &str) -> Option<Place> {
    parse_span(span).map(|(file, [line, ..])| (file.to_owned(), line as u64))
}

/// Whether a line has these words in a row, and not as parts of longer ones.
fn has_words(line: &str, words: &str) -> bool {
    let is_in_a_word = |c: char| c.is_alphanumeric() || c == '_';
    let is_whole = |at: usize| {
        !line[..at].ends_with(is_in_a_word)
            && (words.ends_with('!') || !line[at + words.len()..].starts_with(is_in_a_word))
    };
    !line.trim_start().starts_with("//") && line.match_indices(words).any(|(at, _)| is_whole(at))
}

/// The length in lines and in bytes of what starts at the first line, until its brackets have closed.
fn extent(lines: &[String]) -> (usize, usize) {
    let (mut depth, mut bytes) = (0, 0);
    for (index, line) in lines.iter().enumerate() {
        depth += line.matches(['(', '[', '{']).count() as i64 - line.matches([')', ']', '}']).count() as i64;
        bytes += line.len();
        if depth <= 0 {
            return (index + 1, bytes);
        }
    }
    (lines.len(), bytes)
}

impl Sources {
    /// `scratch` has the depfile, unless the compile was stopped before that.
    pub fn of(compile: &Invocation, scratch: &Path) -> Self {
        let listed = file_in(scratch, ".d").map_or(Vec::new(), |path| depfile::prerequisites(&path));
        let mut paths = Vec::from_iter(listed.iter().map(|path| path.display().to_string()));
        paths.push(compile.source.display().to_string());
        let read = |path: String| {
            let text = fs::read_to_string(compile.directory.join(&path)).ok()?;
            Some((path, text.trim_start_matches('\u{feff}').lines().map(str::to_owned).collect()))
        };
        Self(paths.into_iter().filter(|path| path.ends_with(".rs")).filter_map(read).collect())
    }

    /// No more than its first line.
    pub fn text_of_span(&self, span: &str) -> Option<String> {
        let (file, [line, column, end_line, end_column]) = parse_span(span)?;
        let length = if end_line == line { end_column.checked_sub(column)? } else { usize::MAX };
        Some(
            self.0
                .get(file)?
                .get(line.checked_sub(1)?)?
                .chars()
                .skip(column.checked_sub(1)?)
                .take(length)
                .collect(),
        )
    }

    /// Each line that has the words, with the rest of its file.
    fn find<'a>(&'a self, words: &'a str) -> impl Iterator<Item = (Place, &'a [String])> {
        self.0.iter().flat_map(move |(file, lines)| {
            let found = (0..lines.len()).filter(move |&index| has_words(&lines[index], words));
            found.map(move |index| ((file.clone(), index as u64 + 1), &lines[index..]))
        })
    }

    /// `None` unless just one item has that name.
    pub fn of_an_item(&self, name: &str) -> Option<Place> {
        let kinds = ["struct", "enum", "union", "trait", "type", "fn", "const", "static"]
            .map(|kind| format!("{kind} {name}"));
        let mut found = kinds.iter().flat_map(|words| self.find(words));
        found.next().filter(|_| found.next().is_none()).map(|(place, _)| place)
    }

    /// Its definition, and its longest use outside that.
    pub fn of_a_macro(&self, name: &str) -> (Option<Place>, Option<Place>) {
        let (defining, using) = (format!("macro_rules! {name}"), format!("{name}!"));
        let definition = self.find(&defining).next().map(|(place, lines)| (place, extent(lines).0 as u64));
        let is_outside = |(file, line): &Place| {
            definition
                .as_ref()
                .is_none_or(|((own, first), length)| own != file || !(*first..first + length).contains(line))
        };
        let longest =
            self.find(&using).filter(|(place, _)| is_outside(place)).max_by_key(|(_, lines)| extent(lines).1);
        (definition.as_ref().map(|(place, _)| place.clone()), longest.map(|(place, _)| place))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_macro_is_placed_at_its_longest_use_outside_itself() {
        let text = "macro_rules! m {\n  () => { m!(a very long use inside) };\n}\nm!(1);\n// m!(in a comment)\nm! {\n 1, 2\n}\nsum!(1, 2, 3, 4, 5);\n#[derive(Débug)] struct S;";
        let sources = Sources([("a b.rs".to_owned(), text.lines().map(str::to_owned).collect())].into());
        let at = |line| Some(("a b.rs".to_owned(), line));
        assert_eq!(sources.of_a_macro("m"), (at(1), at(6)));
        assert_eq!((sources.of_an_item("S"), sources.of_an_item("T")), (at(10), None));
        assert_eq!(sources.text_of_span("a b.rs:10:10: 10:15 (#0)").unwrap(), "Débug");
    }
}
