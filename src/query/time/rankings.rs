//! Names and orders a build's totals, with the copies of a function folded into one row.

use std::cmp::Reverse;
use std::sync::Arc;

use rayon::prelude::*;

use super::Time;
use super::hotspots::HotspotRow;
use super::processes::Outside;
use super::steps::{Split, grouped};
use super::totals::{FileTotal, Place, SmallTotals, Times, Totals, Work};
use crate::model::names::{Id, row};
use crate::model::symbols::{self, Fold};
use crate::query::Sum;
use crate::query::frontend::FrontEnds;
use crate::query::frontend::headers::HeaderRow;
use crate::query::frontend::templates::NamedRow;

pub struct PassRow {
    pub name: String,
    pub place: Place,
    pub work: Work,
    pub changed: Sum,
    pub memory_bytes: Option<u64>,
    /// The most of `work.delta` that can have lasted.
    pub lasting: Sum,
    pub opcodes: Vec<(String, Sum)>,
}

pub struct FunctionRow {
    pub name: Arc<str>,
    /// That of the largest instance, where several were folded. So are the file and line.
    pub symbol: Id,
    /// Absolute. With no debug information it is the source that was compiled, or in Rust the crate.
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
    totals: SmallTotals,
}

impl FunctionRow {
    pub fn totals(&self) -> Totals {
        self.totals.get()
    }
}

#[derive(Clone)]
pub struct FileRow {
    pub name: String,
    pub path: String,
    pub total: FileTotal,
}

impl FileRow {
    pub fn time(&self) -> Time {
        self.total.totals.time() + self.total.outside.time
    }
}

/// How functions and files are listed.
#[derive(Clone, Copy, Default)]
pub struct Listing {
    /// The most IR first, and not the slowest.
    pub by_size: bool,
    /// A row for each instance of a template or generic.
    pub instances: bool,
}

/// Each list has the slowest first, unless `listing` says otherwise.
pub struct Rankings {
    pub listing: Listing,
    pub passes: Vec<PassRow>,
    pub functions: Vec<FunctionRow>,
    /// By a symbol's id, its place in `functions`, or a place past their end.
    pub row_of_symbol: Vec<Id>,
    pub files: Vec<FileRow>,
    pub watched_files: Vec<FileRow>,
    pub hotspots: Vec<HotspotRow>,
    pub pass_names: Vec<String>,
    pub headers: Vec<HeaderRow>,
    pub templates: Vec<NamedRow>,
    pub declarations: Vec<NamedRow>,
}

impl Rankings {
    pub fn of(times: &mut Times) -> Self {
        Self::listed(times, Listing::default())
    }

    /// Takes the hotspots out of `times`, so that they are not held twice.
    pub fn listed(times: &mut Times, listing: Listing) -> Self {
        let pass_names = times.chosen.passes.names.all();
        let mut passes: Vec<PassRow> = (times.passes.iter())
            .map(|(&(name, place), total)| PassRow {
                name: pass_names[name as usize].clone(),
                place,
                work: total.work,
                changed: total.changed,
                memory_bytes: times.memory_bytes.get(&name).copied().filter(|_| place != Place::Backend),
                lasting: total.lasting.min(total.work.delta).max(0),
                opcodes: total.opcodes.ranked(&times.opcodes),
            })
            .collect();
        passes.sort_by(|a, b| (b.work.time.cpu, &a.name, a.place).cmp(&(a.work.time.cpu, &b.name, b.place)));

        let mut hotspots = std::mem::take(&mut times.hotspots);
        let (functions, row_of_symbol) = functions(times, &hotspots.rows, listing);
        hotspots.rows.iter_mut().for_each(|row| row.function = row_of_symbol[row.function as usize]);
        hotspots.merge();
        let mut hotspots = hotspots.rows;
        hotspots.par_sort_unstable_by_key(|row| {
            (Reverse(row.work().time.cpu), row.function, &pass_names[row.pass as usize], row.place)
        });
        let FrontEnds { headers, templates, .. } = &times.front_ends;
        Self {
            listing,
            passes,
            functions,
            row_of_symbol,
            files: files(&times.files, times, listing),
            watched_files: files(&times.watched_files, times, listing),
            hotspots,
            pass_names,
            headers: headers.ranked(),
            templates: templates.ranked(),
            declarations: templates.slow_declarations(),
        }
    }

    /// With those that had no plugin.
    pub fn all_files(&self) -> Vec<FileRow> {
        let mut all = [&self.files[..], &self.watched_files].concat();
        if !self.listing.by_size {
            all.sort_by_key(|file| Reverse(file.time().cpu));
        }
        all
    }

    /// The directories of the sources, each without those below it. A crate stands for itself.
    pub fn directories(&self) -> Vec<(String, Split)> {
        let recorded = self.files.iter().chain(&self.watched_files).map(
            |FileRow { path, total: FileTotal { totals, outside, .. }, .. }| {
                (
                    path,
                    Split {
                        count: 1,
                        optimizer: totals.optimizer,
                        backend: totals.backend,
                        outside: *outside,
                    },
                )
            },
        );
        grouped(recorded.map(|(path, split)| {
            (path.rfind('/').map_or(&**path, |slash| &path[..=slash]).to_owned(), split)
        }))
    }

    /// The passes that grew the IR, those whose growth lasted first, each with the hotspot where it grew most.
    pub fn growth(&self) -> Vec<(&PassRow, Option<&HotspotRow>)> {
        let mut most_grown: Vec<Option<&HotspotRow>> = vec![None; self.pass_names.len()];
        for row in &self.hotspots {
            let most = &mut most_grown[row.pass as usize];
            if row.work().delta > most.map_or(0, |most| most.work().delta) {
                *most = Some(row);
            }
        }
        let most_grown_by =
            |name: &String| most_grown[self.pass_names.iter().position(|known| known == name)?];
        let growers = self.passes.iter().filter(|row| row.work.delta > 0);
        let mut rows: Vec<_> = growers.map(|row| (row, most_grown_by(&row.name))).collect();
        rows.sort_by_key(|(row, _)| (-row.lasting, -row.work.delta, &row.name));
        rows
    }
}

fn files(totals: &[FileTotal], times: &Times, listing: Listing) -> Vec<FileRow> {
    let root = times.chosen.root();
    let mut files: Vec<FileRow> = (totals.iter().zip(times.chosen.files.names.all()))
        .filter(|(total, _)| total.totals.count > 0 || total.outside.time.cpu > 0 && !times.is_partial())
        .map(|(total, path)| FileRow {
            name: root.shorten(&path),
            path,
            total: FileTotal {
                outside: if times.is_partial() { Outside::default() } else { total.outside },
                ..*total
            },
        })
        .collect();
    files.sort_by(|a, b| (b.time().cpu, &a.path).cmp(&(a.time().cpu, &b.path)));
    if listing.by_size {
        files.sort_by_cached_key(|row| (Reverse(row.total.totals.size()), row.path.clone()));
    }
    files
}

/// Also returns each symbol's place in the list. The hotspots still name symbols.
fn functions(times: &Times, hotspots: &[HotspotRow], listing: Listing) -> (Vec<FunctionRow>, Vec<Id>) {
    let (by_symbol, symbols) = (&times.functions, &times.chosen.symbols.names);
    let matters =
        |totals: Totals| totals.time().cpu > 0 || totals.count > 0 && !times.chosen.passes.is_narrowed();
    let mut is_listed: Vec<bool> = by_symbol.iter().map(SmallTotals::get).map(matters).collect();
    hotspots.iter().for_each(|hotspot| *row(&mut is_listed, hotspot.function) = true);
    let listed: Vec<Id> = (0..is_listed.len() as Id).filter(|&symbol| is_listed[symbol as usize]).collect();
    let definition = times.definitions.lookup();
    let texts = Vec::from_iter(listed.iter().map(|&id| symbols.text(id)));
    let fold = if listing.instances { Fold::Nothing } else { Fold::Instances };
    let mut groups = symbols::named(&texts, fold, |at| definition(listed[at]).1.map(u64::from));
    drop(texts);

    let totals_at = |at: usize| by_symbol.get(listed[at] as usize).map(SmallTotals::get);
    let totals_of = |copies: &[usize]| {
        let mut sum = Totals::default();
        copies.iter().filter_map(|&at| totals_at(at)).for_each(|totals| sum.add(&totals));
        sum
    };
    if listing.by_size {
        groups.sort_by_cached_key(|(_, copies)| Reverse(totals_of(copies).size()));
    } else {
        groups.sort_by_cached_key(|(_, copies)| Reverse(totals_of(copies).time().cpu));
    }
    let mut places = vec![Id::MAX; is_listed.len()];
    let rows = groups.into_iter().enumerate().map(|(place, (name, copies))| {
        copies.iter().for_each(|&at| places[listed[at] as usize] = place as Id);
        let largest = copies.iter().min_by_key(|&&at| Reverse(totals_at(at).map(|totals| totals.size())));
        let largest = listed[*largest.expect("no group is empty")];
        let (file, line) = definition(largest);
        FunctionRow { totals: totals_of(&copies).into(), symbol: largest, file, line, name }
    });
    (rows.collect(), places)
}
