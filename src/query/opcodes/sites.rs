//! The lines of the user's own code, by the library code that they pulled in.

use std::collections::BTreeMap;

use passtat::format::{Site, Text};
use rustc_hash::FxHashMap;

use crate::model::names::{Id, Names};
use crate::model::{paths, symbols};
use crate::query::{Sum, share};

#[derive(Default)]
pub struct Sites {
    files: Names,
    callees: Names,
    /// By file, line and callee.
    instructions: FxHashMap<(Id, u64, Id), Sum>,
}

/// By family, the instructions and the instances that brought them.
type Callees<'a> = BTreeMap<&'a str, (Sum, Vec<&'a str>)>;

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
        let callees = self.callees.all();
        let families: Vec<String> = callees.iter().map(|symbol| symbols::family(symbol)).collect();
        let mut lines: FxHashMap<(Id, u64), Callees> = FxHashMap::default();
        for (&(file, line, callee), count) in &self.instructions {
            let of_the_line = lines.entry((file, line)).or_default();
            let (sum, instances) = of_the_line.entry(&families[callee as usize]).or_default();
            *sum += count;
            instances.push(&callees[callee as usize]);
        }
        let row = |((file, line), callees): ((Id, u64), Callees)| {
            let callee = symbols::shared_name(&callees.values().min_by_key(|(count, _)| -count)?.1);
            let (path, inlined) = (self.files.get(file), callees.values().map(|(count, _)| count).sum());
            Some(SiteRow { path, line, callee, inlined, share: share(inlined, whole) })
        };
        let mut rows: Vec<SiteRow> = lines.into_iter().filter_map(row).collect();
        rows.sort_by(|a, b| (b.inlined, &a.path, a.line).cmp(&(a.inlined, &b.path, b.line)));
        rows
    }
}
