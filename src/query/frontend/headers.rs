//! The time in each header, and the line of the user's own code that pulls it in.

use std::cmp::Reverse;

use passtat::format::{Header, Text};
use rustc_hash::FxHashMap;

use super::Location;
use super::leaders::Leaders;
use crate::model::names::{Id, Names, row};
use crate::model::paths;
use crate::model::steps::StepLog;
use crate::query::Sum;

/// clang allows 200.
const MOST_DEPTH: usize = 256;

#[derive(Default)]
struct Total {
    figures: Figures,
    /// By file and line, with the files that led from the source to the header.
    sites: Leaders<(Id, Option<u64>), Box<[Id]>>,
}

#[derive(Clone, Copy, Default)]
pub struct Figures {
    pub cpu_ns: Sum,
    pub self_cpu_ns: Sum,
    pub includes: Sum,
    pub compiles: usize,
    /// The part of `cpu_ns` in which a source included it, and not another header.
    pub in_sources_cpu_ns: Sum,
    /// CMake calls a project's own headers system ones where another target uses them. They are not.
    pub is_system: bool,
    /// Whether the user's own code has an `#include` of it, or it is theirs.
    pub is_direct: bool,
}

pub struct HeaderRow {
    pub id: Id,
    pub path: String,
    pub figures: Figures,
    /// The costliest line.
    pub included_at: Option<Location>,
    /// From a source to the header's includer, by way of that line.
    pub chain: Vec<String>,
}

#[derive(Default)]
pub struct Headers {
    /// Of headers and sources.
    paths: Names,
    /// The ids of absolute paths, as clang spelled them. Tidying one is slow.
    spellings: FxHashMap<Box<[u8]>, Id>,
    totals: Vec<Total>,
    /// In all headers, with each moment counted once.
    pub cpu_ns: Sum,
}

/// The sources that a unity build's file includes, and their times.
pub fn inner_sources<'a>(entry: &'a StepLog) -> impl Iterator<Item = (String, Sum)> + 'a {
    let inner = entry.log.headers.iter().filter(|header| {
        header.includer.is_none() && !header.system && paths::is_a_source(header.file.as_bytes())
    });
    inner.map(|header| (paths::absolute(&entry.log.step.directory, &header.file), header.cpu_time_ns.into()))
}

impl Headers {
    pub fn add(&mut self, entry: &StepLog) {
        let headers = &entry.log.headers;
        let source = self.paths.id(entry.file.as_deref().unwrap_or_default().as_bytes());
        let ids = self.ids(entry);
        // An includer comes first, which also rules out circles.
        let includer =
            |place: usize| headers[place].includer.map(|line| line as usize).filter(|&line| line < place);
        for (place, header) in headers.iter().enumerate() {
            let outward = || std::iter::successors(Some(place), |&place| includer(place)).take(MOST_DEPTH);
            let is_in_own_code = |place: &usize| includer(*place).is_none_or(|line| !headers[line].system);
            let edge = outward().find(is_in_own_code).unwrap_or(place);
            let Header { cpu_time_ns, self_cpu_time_ns, includes, system, .. } = *header;
            self.cpu_ns +=
                if paths::is_a_source(header.file.as_bytes()) { 0 } else { self_cpu_time_ns.into() };
            let Total { figures, sites } = row(&mut self.totals, ids[place]);
            figures.cpu_ns += Sum::from(cpu_time_ns);
            figures.self_cpu_ns += Sum::from(self_cpu_time_ns);
            figures.includes += Sum::from(includes);
            figures.is_system = system && (figures.is_system || figures.compiles == 0);
            figures.compiles += 1;
            let is_in_a_source =
                includer(place).is_none_or(|line| paths::is_a_source(headers[line].file.as_bytes()));
            figures.in_sources_cpu_ns += if is_in_a_source { cpu_time_ns.into() } else { 0 };
            figures.is_direct |= !system || edge == place;
            let site = (includer(edge).map_or(source, |line| ids[line]), headers[edge].line);
            sites.add(site, cpu_time_ns.into(), || {
                outward().skip(1).map(|place| ids[place]).chain([source]).collect()
            });
        }
    }

    /// One for each of the step's headers.
    pub fn ids(&mut self, entry: &StepLog) -> Vec<Id> {
        entry.log.headers.iter().map(|header| self.id(&entry.log.step.directory, &header.file)).collect()
    }

    fn id(&mut self, directory: &Text, path: &Text) -> Id {
        let mut tidy = || self.paths.id(paths::absolute(directory, path).as_bytes());
        if !path.as_bytes().starts_with(b"/") {
            return tidy();
        }
        self.spellings
            .get(path.as_bytes())
            .copied()
            .unwrap_or_else(|| *self.spellings.entry(path.as_bytes().into()).or_insert(tidy()))
    }

    /// Those that the user can change come first. Each group has the costliest first.
    pub fn ranked(&self) -> Vec<HeaderRow> {
        let totals = (0..).zip(&self.totals).filter(|(_, total)| total.figures.compiles > 0);
        let mut rows: Vec<HeaderRow> = totals
            .map(|(id, total)| {
                let site = total.sites.first();
                let chain = site.iter().flat_map(|(_, chain, _)| chain.iter().rev());
                HeaderRow {
                    id,
                    path: self.paths.get(id),
                    figures: total.figures,
                    included_at: site
                        .map(|(&(file, line), ..)| Location { file: self.paths.get(file), line }),
                    chain: chain.map(|&file| self.paths.get(file)).collect(),
                }
            })
            .collect();
        rows.sort_by_cached_key(|row| {
            (!row.figures.is_direct, Reverse(row.figures.cpu_ns), row.path.clone())
        });
        rows
    }
}
