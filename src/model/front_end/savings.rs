//! What each `#include` of the user's own adds to the build.

use std::cmp::Reverse;

use passtat::format::{StepFile, Text, UsedBy};
use rustc_hash::FxHashMap;

use super::Location;
use crate::model::costs::Sum;
use crate::model::names::{Id, Names};
use crate::model::paths;

#[derive(Clone, Copy, Default)]
pub struct Saving {
    pub cpu_ns: Sum,
    /// Those in which it saves something.
    pub compiles: usize,
    pub is_system: bool,
    /// The most that any compile found. `None` if none looked.
    pub used_by: Option<UsedBy>,
}

pub struct SavingRow {
    pub included_at: Location,
    pub header: String,
    pub saving: Saving,
}

#[derive(Default)]
pub struct Savings {
    paths: Names,
    /// The id in `paths` for each directory and spelling. Tidying a path is slow.
    spellings: Names,
    ids: Vec<Id>,
    /// By file, line and header.
    lines: FxHashMap<(Id, u64, Id), Saving>,
    /// Those that had the plugin in their front end.
    pub compiles: usize,
}

impl Savings {
    pub(in crate::model) fn add(&mut self, log: &StepFile) {
        self.compiles += usize::from(log.step.parsing_cpu_time_ns.is_some());
        for line in &log.includes {
            let [file, header] = [&line.file, &line.header].map(|path| self.id(&log.step.directory, path));
            let saving = self.lines.entry((file, line.line, header)).or_default();
            saving.cpu_ns += Sum::from(line.cpu_time_ns);
            saving.compiles += 1;
            saving.is_system = line.system;
            saving.used_by = saving.used_by.max(line.used_by);
        }
    }

    fn id(&mut self, directory: &Text, path: &Text) -> Id {
        let spelling = match path.as_bytes() {
            absolute @ [b'/', ..] => self.spellings.id(absolute),
            relative => self.spellings.id(&[directory.as_bytes(), relative].join(&b'/')),
        };
        if spelling as usize == self.ids.len() {
            self.ids.push(self.paths.id(paths::absolute(directory, path).as_bytes()));
        }
        self.ids[spelling as usize]
    }

    /// To remove one of these changes no other compile.
    pub fn unused_in_sources(&self) -> Vec<SavingRow> {
        let mut rows = self.ranked();
        rows.retain(|row| {
            row.saving.used_by == Some(UsedBy::Nobody) && paths::is_a_source(row.included_at.file.as_bytes())
        });
        rows
    }

    /// The largest first. To drop a source from a unity build's file saves nothing, so those are left out.
    pub fn ranked(&self) -> Vec<SavingRow> {
        let row = |(&(file, line, header), &saving)| SavingRow {
            included_at: Location { file: self.paths.get(file), line: Some(line) },
            header: self.paths.get(header),
            saving,
        };
        let mut rows = Vec::from_iter(
            self.lines.iter().map(row).filter(|row| !paths::is_a_source(row.header.as_bytes())),
        );
        rows.sort_by(|a, b| {
            (Reverse(a.saving.cpu_ns), &a.included_at).cmp(&(Reverse(b.saving.cpu_ns), &b.included_at))
        });
        rows
    }
}
