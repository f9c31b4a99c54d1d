//! The lines of the user's own code, by the library code that they pulled in.

use std::collections::BTreeMap;

use passtat::format::{Site, Text};
use rustc_hash::FxHashMap;

use crate::analysis::{Sum, share};
use crate::logs::names::{Id, Names};
use crate::logs::{paths, symbols};

#[derive(Default)]
pub struct Sites {
    files: Names,
    callees: Names,
    /// By file, line and callee.
    instructions: FxHashMap<(Id, u64, Id), Sum>,
}

pub struct SiteRow {
    pub path: String,
    pub line: u64,
    /// The one that brought the most, with the instances of a template folded.
    pub callee: String,
    pub inlined: Sum,
    /// Of all IR.
    pub share: Option<f64>,
}

impl Sites {
    pub fn add(&mut self, site: &Site, directory: &Text) {
        let file = self.files.id(paths::absolute(directory, &site.file).as_bytes());
        let callee = self.callees.id(site.callee.as_bytes());
        *self.instructions.entry((file, site.line, callee)).or_default() += Sum::from(site.instructions);
    }

    pub fn total(&self) -> Sum {
        self.instructions.values().sum()
    }

    /// The largest first. `whole` is all IR.
    pub fn ranked(&self, whole: Sum) -> Vec<SiteRow> {
        let names: Vec<String> = self.callees.all().iter().map(|symbol| symbols::folded(symbol)).collect();
        let mut lines: FxHashMap<(Id, u64), BTreeMap<&str, Sum>> = FxHashMap::default();
        for (&(file, line, callee), count) in &self.instructions {
            *lines.entry((file, line)).or_default().entry(&names[callee as usize]).or_default() += count;
        }
        let row = |((file, line), callees): ((Id, u64), BTreeMap<&str, Sum>)| {
            let (callee, _) = callees.iter().min_by_key(|(_, count)| -**count)?;
            let (path, inlined) = (self.files.get(file), callees.values().sum());
            Some(SiteRow { path, line, callee: (*callee).to_owned(), inlined, share: share(inlined, whole) })
        };
        let mut rows: Vec<SiteRow> = lines.into_iter().filter_map(row).collect();
        rows.sort_by(|a, b| (b.inlined, &a.path, a.line).cmp(&(a.inlined, &b.path, b.line)));
        rows
    }
}
