//! Instructions by the source function that they came from, and by the user's line that pulled them in.

use std::collections::BTreeMap;

use passtat::format::paths::Libraries;

use super::OpcodeQuery;
use crate::model::costs::Sum;
use crate::model::origins::{OriginTotal, Origins, SourceFunction};
use crate::model::symbols;
use crate::query::{ranked, share};

pub struct OriginRow {
    pub opcode: String,
    pub source: Option<SourceFunction>,
    pub count: Sum,
    /// Of all instructions with the opcode.
    pub share: Option<f64>,
}

pub struct InlinedRow<'a> {
    pub source: Option<SourceFunction>,
    pub total: &'a OriginTotal,
}

pub struct SiteRow {
    pub path: String,
    pub line: u64,
    /// The one that brought the most, with the instances of a template folded.
    pub callee: String,
    pub inlined: Sum,
}

/// How much of the inlined code is that of libraries.
pub struct InlinedLibraries {
    pub instructions: Sum,
    /// Of all that was inlined.
    pub share: Option<f64>,
    /// Those that no line of the user's pulled in.
    pub without_site: Sum,
}

impl<'a> OpcodeQuery<'a> {
    fn all_origins(self) -> &'a Origins {
        &self.build.code.origins
    }

    /// For each opcode, the `most` source functions that it came from most.
    pub fn origins(self, most: usize) -> Vec<OriginRow> {
        let (origins, mut figures) = (self.all_origins(), Vec::new());
        for (source, total) in &origins.totals {
            figures.extend(
                self.wanted(&total.opcodes).into_iter().map(|(opcode, count)| (opcode, source, count)),
            );
        }
        figures.sort_by_key(|&(_, source, count)| (-count, source));
        let mut rows = Vec::new();
        for (opcode, whole) in
            ranked(figures.iter().map(|(opcode, _, count)| (opcode, *count)), |&count| count)
        {
            for &(_, source, count) in figures.iter().filter(|figure| figure.0 == *opcode).take(most) {
                rows.push(OriginRow {
                    opcode: opcode.clone(),
                    source: origins.named(source),
                    count,
                    share: share(count, whole),
                });
            }
        }
        rows
    }

    /// All IR, with a location or not.
    pub fn of_all_origins(self) -> Sum {
        self.all_origins().totals.values().map(|total| total.opcodes.total()).sum()
    }

    pub fn inlined(self) -> Vec<InlinedRow<'a>> {
        let origins = self.all_origins();
        let inlined = origins.totals.iter().filter(|(_, total)| total.inlined > 0);
        let mut rows =
            Vec::from_iter(inlined.map(|(key, total)| InlinedRow { source: origins.named(key), total }));
        rows.sort_by(|a, b| (b.total.inlined, &a.source).cmp(&(a.total.inlined, &b.source)));
        rows
    }

    pub fn inlined_libraries(self) -> InlinedLibraries {
        let (Origins { totals, sites, .. }, libraries) = (self.all_origins(), Libraries::default());
        let of_libraries =
            totals.iter().filter(|(source, _)| source.as_ref().is_some_and(|it| libraries.have(&it.path)));
        let at_sites: Sum = sites.values().sum();
        // Sites also know of the directories that a command gave with -isystem.
        let instructions = at_sites.max(of_libraries.map(|(_, total)| total.inlined).sum());
        let share = share(instructions, totals.values().map(|total| total.inlined).sum());
        InlinedLibraries { instructions, share, without_site: instructions - at_sites }
    }

    pub fn sites(self) -> Vec<SiteRow> {
        let Origins { sites, names, .. } = self.all_origins();
        let (mut sites, mut families, mut rows) = (Vec::from_iter(sites), BTreeMap::new(), Vec::new());
        sites.sort_unstable();
        for &(&(.., callee), _) in &sites {
            families.entry(callee).or_insert_with(|| symbols::family(&names.text(callee)));
        }
        for calls in sites.chunk_by(|(a, _), (b, _)| (a.0, a.1) == (b.0, b.1)) {
            let by_family =
                ranked(calls.iter().map(|&(site, count)| (&families[&site.2], *count)), |&count| count);
            let callees =
                calls.iter().map(|(site, _)| site.2).filter(|callee| families[callee] == *by_family[0].0);
            let mut callees = Vec::from_iter(callees.map(|callee| names.text(callee)));
            callees.sort_unstable();
            let (&(file, line, _), inlined) = (calls[0].0, calls.iter().map(|&(_, count)| count).sum());
            rows.push(SiteRow {
                path: names.get(file),
                line,
                callee: symbols::shared_name(&callees),
                inlined,
            });
        }
        rows.sort_by(|a, b| (b.inlined, &a.path, a.line).cmp(&(a.inlined, &b.path, b.line)));
        rows
    }
}
