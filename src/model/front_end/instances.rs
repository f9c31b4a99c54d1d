//! The instances of templates that the user's own lines asked for.

use std::cmp::Reverse;

use passtat::format::StepFile;
use rustc_hash::FxHashMap;

use super::Location;
use super::leaders::Leaders;
use crate::model::costs::Sum;
use crate::model::names::{Id, Names};
use crate::model::paths;

#[derive(Default)]
struct Total {
    cpu_ns: Sum,
    samples: Sum,
    compiles: Sum,
    /// The number of the last compile that had it.
    last: usize,
    declaration: Option<Id>,
    lines: Leaders<(Id, u64)>,
}

pub struct InstanceRow {
    pub name: String,
    pub cpu_ns: Sum,
    pub samples: Sum,
    /// Those in which a sample saw it.
    pub compiles: Sum,
    /// The costliest first, each with its own part of the time.
    pub lines: Vec<(Location, Sum)>,
    /// What follows `extern template`. `None` where that would not help, or only one compile makes it.
    pub declaration: Option<String>,
}

impl InstanceRow {
    /// If only one compile made it.
    pub fn saving_ns(&self) -> Sum {
        self.cpu_ns - self.cpu_ns / self.compiles.max(1)
    }
}

#[derive(Default)]
pub struct Instances {
    /// Of instances, declarations and files.
    names: Names,
    totals: FxHashMap<Id, Total>,
    compiles: usize,
}

impl Instances {
    pub(in crate::model) fn add(&mut self, log: &StepFile) {
        self.compiles += 1;
        for line in &log.instances {
            let total = self.totals.entry(self.names.id(line.name.as_bytes())).or_default();
            total.cpu_ns += Sum::from(line.cpu_time_ns);
            total.samples += Sum::from(line.samples);
            total.compiles += Sum::from(std::mem::replace(&mut total.last, self.compiles) != self.compiles);
            total.declaration = line.declaration.as_ref().map(|text| self.names.id(text.as_bytes()));
            let file = self.names.id(paths::absolute(&log.step.directory, &line.file).as_bytes());
            total.lines.add((file, line.line), line.cpu_time_ns.into(), || ());
        }
    }

    /// Those that `extern template` would leave to one compile.
    pub fn repeated(&self) -> Vec<InstanceRow> {
        self.ranked().into_iter().filter(|row| row.declaration.is_some()).collect()
    }

    pub fn ranked(&self) -> Vec<InstanceRow> {
        let mut rows = Vec::new();
        for (&name, total) in &self.totals {
            let at = |&(file, line): &(Id, u64)| Location { file: self.names.get(file), line: Some(line) };
            let mut lines = Vec::from_iter(total.lines.all().map(|(place, time_ns)| (at(place), time_ns)));
            lines.sort_by(|a, b| (Reverse(a.1), &a.0).cmp(&(Reverse(b.1), &b.0)));
            rows.push(InstanceRow {
                name: self.names.get(name),
                cpu_ns: total.cpu_ns,
                samples: total.samples,
                compiles: total.compiles,
                lines,
                declaration: total.declaration.filter(|_| total.compiles > 1).map(|id| self.names.get(id)),
            });
        }
        rows.sort_by(|a, b| (Reverse(a.cpu_ns), &a.name).cmp(&(Reverse(b.cpu_ns), &b.name)));
        rows
    }
}
