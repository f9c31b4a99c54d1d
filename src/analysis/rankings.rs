//! Names and orders a build's totals, with the copies of a function folded into one row.

use std::cmp::Reverse;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::names::{Id, Names, row};
use super::times::{Cost, FileTotal, Place, Times, Work};
use super::{Sum, symbols};

pub struct PassRow {
    pub name: String,
    pub place: Place,
    pub work: Work,
    pub changed: Sum,
    pub opcodes: Vec<(String, Sum)>,
}

pub struct FunctionRow {
    pub name: String,
    /// The first in the alphabet, where several were folded.
    pub symbol: String,
    pub cost: Cost,
}

pub struct FileRow {
    pub name: String,
    pub path: String,
    pub total: FileTotal,
}

impl FileRow {
    pub fn time_ns(&self) -> Sum {
        self.total.cost.time_ns() + self.total.outside_ns
    }
}

pub struct HotspotRow {
    /// Indexes into `Rankings::pass_names` and `Rankings::functions`.
    pub pass: Id,
    pub function: Id,
    pub place: Place,
    pub work: Work,
}

/// Each list has the slowest first.
pub struct Rankings {
    pub passes: Vec<PassRow>,
    pub functions: Vec<FunctionRow>,
    pub files: Vec<FileRow>,
    pub hotspots: Vec<HotspotRow>,
    pub pass_names: Vec<String>,
}

impl Rankings {
    pub fn of(times: &Times) -> Self {
        let pass_names = times.chosen.passes.names.all();
        let mut passes: Vec<PassRow> = (times.passes.iter())
            .map(|(&(name, place), total)| PassRow {
                name: pass_names[name as usize].clone(),
                place,
                work: total.work,
                changed: total.changed,
                opcodes: total.opcodes.ranked(&times.opcodes),
            })
            .collect();
        passes.sort_by(|a, b| (b.work.time_ns, &a.name, a.place).cmp(&(a.work.time_ns, &b.name, b.place)));

        let (functions, row_of_symbol) = functions(times);
        let mut folded: FxHashMap<(Id, Place, Id), Work> = FxHashMap::default();
        for (&(pass, place, symbol), work) in &times.hotspots {
            if let Some(&function) = row_of_symbol.get(&symbol) {
                folded.entry((pass, place, function)).or_default().add(work);
            }
        }
        let mut hotspots: Vec<HotspotRow> = folded
            .into_iter()
            .map(|((pass, place, function), work)| HotspotRow { pass, function, place, work })
            .collect();
        hotspots.sort_unstable_by_key(|row| {
            (Reverse(row.work.time_ns), row.function, &pass_names[row.pass as usize], row.place)
        });
        Self { passes, functions, files: files(times), hotspots, pass_names }
    }
}

fn files(times: &Times) -> Vec<FileRow> {
    let root = times.chosen.root();
    let mut files: Vec<FileRow> = (times.files.iter().zip(times.chosen.files.names.all()))
        .filter(|(total, _)| total.cost.count > 0)
        .map(|(total, path)| FileRow {
            name: root.shorten(&path),
            path,
            total: FileTotal { outside_ns: if times.is_partial() { 0 } else { total.outside_ns }, ..*total },
        })
        .collect();
    files.sort_by(|a, b| (b.time_ns(), &a.path).cmp(&(a.time_ns(), &b.path)));
    files
}

/// Also returns each symbol's place in the list.
fn functions(times: &Times) -> (Vec<FunctionRow>, FxHashMap<Id, Id>) {
    let symbols = &times.chosen.symbols.names;
    let matters = |cost: &Cost| cost.time_ns() > 0 || cost.count > 0 && !times.chosen.passes.is_narrowed();
    let mut is_listed: Vec<bool> = times.functions.iter().map(matters).collect();
    times.hotspots.keys().for_each(|&(_, _, symbol)| *row(&mut is_listed, symbol) = true);
    let listed: Vec<Id> = (0..is_listed.len() as Id).filter(|&symbol| is_listed[symbol as usize]).collect();
    let names: Vec<String> = listed.par_iter().map(|&symbol| symbols::folded(&symbols.get(symbol))).collect();

    let mut groups = Names::default();
    let mut rows: Vec<(FunctionRow, Vec<Id>)> = Vec::new();
    for (id, name) in listed.into_iter().zip(names) {
        let (group, symbol) = (groups.id(name.as_bytes()) as usize, symbols.get(id));
        if group == rows.len() {
            rows.push((FunctionRow { name, symbol: symbol.clone(), cost: Cost::default() }, Vec::new()));
        }
        let (row, members) = &mut rows[group];
        row.cost.add(&times.functions.get(id as usize).copied().unwrap_or_default());
        if symbol < row.symbol {
            row.symbol = symbol;
        }
        members.push(id);
    }
    rows.sort_unstable_by(|(a, _), (b, _)| (b.cost.time_ns(), &a.name).cmp(&(a.cost.time_ns(), &b.name)));
    let places =
        (rows.iter().zip(0..)).flat_map(|((_, members), place)| members.iter().map(move |&id| (id, place)));
    let places = places.collect();
    (rows.into_iter().map(|(row, _)| row).collect(), places)
}
