//! The time in each template, and in each declaration that was slow by itself.

use std::cmp::Reverse;

use passtat::format::StepFile;
use rustc_hash::FxHashMap;

use super::leaders::Leaders;
use super::{Location, TemplateUse};
use crate::model::costs::Sum;
use crate::model::names::{Id, Names, row};
use crate::model::paths;

#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub cpu_ns: Sum,
    pub self_cpu_ns: Sum,
    /// The part in which no other template had asked for it.
    pub outermost_cpu_ns: Sum,
    pub samples: Sum,
    /// Of a template, summed over the compiles that made any. Both are 0 where they were not counted.
    pub instances: Sum,
    pub compiles: Sum,
}

/// A template or a declaration.
pub struct NamedRow {
    pub name: String,
    pub figures: Figures,
    /// Of a template, the costliest line that asked for it.
    pub location: Option<Location>,
    /// The part of its time that is that line's.
    pub location_cpu_ns: Sum,
    /// Of a declaration, another line of its file that has most of its time.
    pub statement: Option<u64>,
}

#[derive(Default)]
pub struct Templates {
    /// Of templates and declarations, and of the files that have them.
    pub names: Names,
    totals: Vec<(Figures, Leaders<(Id, u64)>)>,
    /// By name, file and line.
    declarations: FxHashMap<(Id, Id, u64), (Figures, Option<u64>)>,
}

impl Templates {
    pub(super) fn add(&mut self, log: &StepFile) -> Vec<TemplateUse> {
        let (path, mut uses) = (|file| paths::absolute(&log.step.directory, file), Vec::new());
        for template in &log.templates {
            let name = self.names.id(template.name.as_bytes());
            let (figures, requests) = row(&mut self.totals, name);
            figures.cpu_ns += Sum::from(template.cpu_time_ns);
            figures.self_cpu_ns += Sum::from(template.self_cpu_time_ns);
            figures.outermost_cpu_ns += Sum::from(template.outermost_cpu_time_ns);
            figures.samples += Sum::from(template.samples);
            let requested_at =
                template.file.as_ref().map(|file| self.names.id(path(file).as_bytes())).zip(template.line);
            if let Some(place) = requested_at {
                requests.add(place, template.cpu_time_ns.into(), || ());
            }
            uses.push(TemplateUse {
                template: name,
                requested_at,
                cpu_ns: template.cpu_time_ns,
                samples: template.samples,
            });
        }
        for count in &log.template_counts {
            let (figures, _) = row(&mut self.totals, self.names.id(count.name.as_bytes()));
            figures.instances += Sum::from(count.instances);
            figures.compiles += 1;
        }
        for declaration in &log.declarations {
            let key = (
                self.names.id(declaration.name.as_bytes()),
                self.names.id(path(&declaration.file).as_bytes()),
                declaration.line,
            );
            let (figures, statement) = self.declarations.entry(key).or_default();
            *statement = statement.or(declaration.statement);
            figures.cpu_ns += Sum::from(declaration.cpu_time_ns);
            figures.samples += Sum::from(declaration.samples);
        }
        uses
    }

    pub fn location(&self, file: Id, line: u64) -> Location {
        Location { file: self.names.get(file), line: Some(line) }
    }

    pub fn ranked(&self) -> Vec<NamedRow> {
        let totals = (0..).zip(&self.totals).filter(|(_, (figures, _))| figures.samples > 0);
        sorted(totals.map(|(name, (figures, requests))| NamedRow {
            name: self.names.get(name),
            figures: *figures,
            location: requests.first().map(|(&(file, line), ..)| self.location(file, line)),
            location_cpu_ns: requests.first().map_or(0, |(.., time_ns)| time_ns),
            statement: None,
        }))
    }

    pub fn slow_declarations(&self) -> Vec<NamedRow> {
        sorted(self.declarations.iter().map(|(&(name, file, line), (figures, statement))| NamedRow {
            name: self.names.get(name),
            figures: *figures,
            location: Some(self.location(file, line)),
            location_cpu_ns: figures.cpu_ns,
            statement: *statement,
        }))
    }
}

/// Of two that took the same time, the one that asked for the other comes first.
fn sorted(rows: impl Iterator<Item = NamedRow>) -> Vec<NamedRow> {
    let mut rows: Vec<NamedRow> = rows.collect();
    let cost = |row: &NamedRow| Reverse((row.figures.cpu_ns, row.figures.outermost_cpu_ns));
    rows.sort_by(|a, b| (cost(a), &a.name, &a.location).cmp(&(cost(b), &b.name, &b.location)));
    rows
}
