//! The time in each header, and the line of the user's own code that pulls it in.

use std::cmp::Reverse;

use passtat::format::{StepFile, Text};
use rustc_hash::FxHashMap;

use super::leaders::Leaders;
use super::{Include, Location};
use crate::model::costs::Sum;
use crate::model::names::{Id, Names, row};
use crate::model::paths;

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
    pub paths: Names,
    /// The ids of absolute paths, as clang spelled them. Tidying one is slow.
    spellings: FxHashMap<Box<[u8]>, Id>,
    totals: Vec<Total>,
    /// In all headers, with each moment counted once.
    pub cpu_ns: Sum,
}

impl Headers {
    pub(super) fn add(&mut self, log: &StepFile, source: &str) -> Vec<Include> {
        let (source, mut includes) = (self.paths.id(source.as_bytes()), Vec::new());
        for (place, line) in log.headers.iter().enumerate() {
            includes.push(Include {
                header: self.id(&log.step.directory, &line.file),
                is_system: line.system,
                // An includer comes first, which also rules out circles.
                includer: line
                    .includer
                    .map(|includer| includer as usize)
                    .filter(|&includer| includer < place),
                line: line.line,
                reads: line.includes,
                bytes: line.bytes.unwrap_or(0),
                cpu_ns: line.cpu_time_ns,
                self_cpu_ns: line.self_cpu_time_ns,
            });
            self.add_last(&includes, source);
        }
        includes
    }

    fn add_last(&mut self, includes: &[Include], source: Id) {
        let include = includes.last().expect("one was just added");
        let includer = |include: &Include| include.includer.map(|place| &includes[place]);
        let outward = || std::iter::successors(Some(include), |&inner| includer(inner)).take(MOST_DEPTH);
        let is_in_own_code = |include: &Include| includer(include).is_none_or(|outer| !outer.is_system);
        let is_a_source = |include: &Include| paths::is_a_source(self.paths.bytes(include.header));
        if !is_a_source(include) {
            self.cpu_ns += Sum::from(include.self_cpu_ns);
        }
        let Total { figures, sites } = row(&mut self.totals, include.header);
        figures.cpu_ns += Sum::from(include.cpu_ns);
        figures.self_cpu_ns += Sum::from(include.self_cpu_ns);
        figures.includes += Sum::from(include.reads);
        figures.is_system = include.is_system && (figures.is_system || figures.compiles == 0);
        figures.compiles += 1;
        if includer(include).is_none_or(is_a_source) {
            figures.in_sources_cpu_ns += Sum::from(include.cpu_ns);
        }
        figures.is_direct |= !include.is_system || is_in_own_code(include);
        let edge = outward().find(|outer| is_in_own_code(outer)).unwrap_or(include);
        let site = (includer(edge).map_or(source, |outer| outer.header), edge.line);
        let chain = || outward().skip(1).map(|outer| outer.header).chain([source]).collect();
        sites.add(site, include.cpu_ns.into(), chain);
    }

    /// The user's own files that were included. In a unity build some are sources.
    pub fn own(&self) -> Vec<String> {
        let own = (0..).zip(&self.totals).filter(|(_, it)| it.figures.compiles > 0 && !it.figures.is_system);
        own.map(|(id, _)| self.paths.get(id)).collect()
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
