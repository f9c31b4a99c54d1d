//! Where a function is defined, short enough for a column.

use passtat::format::paths::Libraries;

use crate::model::build::Build;
use crate::model::paths::{Root, as_included};
use crate::query::rankings::FunctionRow;

pub fn defined_at(build: &Build, row: &FunctionRow, root: &Root) -> Option<String> {
    let (file, line) = build.functions.definition(row.function)?;
    Some(location(&build.functions.files.text(file), line, root))
}

pub fn line_of(build: &Build, row: &FunctionRow) -> Option<u64> {
    build.functions.definition(row.function)?.1
}

/// Without debug information, all that is known is a source or crate that had a copy.
pub fn title_of_places(build: &Build, rows: &[FunctionRow], top: usize) -> &'static str {
    if rows.iter().take(top).any(|row| line_of(build, row).is_some()) { "defined at" } else { "compiled in" }
}

pub fn location(path: &str, line: Option<u64>, root: &Root) -> String {
    let file = in_its_library(path).unwrap_or_else(|| root.shorten(path));
    match line {
        Some(line) => format!("{file}:{line}"),
        None => file,
    }
}

/// A library's file, without the directory that the library is installed in.
fn in_its_library(path: &str) -> Option<String> {
    if !Libraries::default().have(path) {
        return None;
    }
    let downloaded = || Some(path.split_once("/registry/src/")?.1.split_once('/')?.1);
    let standard = || Some(path.split_once("/library/")?.1);
    downloaded().or_else(standard).map(str::to_owned).or_else(|| as_included(path))
}
