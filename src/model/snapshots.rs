//! The histograms of `passtat-snapshot`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use passtat::format::{self, Text};

use super::filter::{Filter, Selection};
use super::names::{Names, miss};
use super::opcodes::OpcodeCounts;
use super::read::recording::{Recording, read_lines};

pub struct Snapshot {
    /// The path up to the count, which the snapshots of one compile share.
    pub series: PathBuf,
    pub index: u64,
    pub source: String,
    pub label: String,
    pub code: OpcodeCounts,
}

pub struct Snapshots {
    /// In the order that they were taken.
    pub all: Vec<Snapshot>,
    pub opcodes: Names,
}

impl Snapshots {
    pub fn load(recording: &mut Recording, filter: &Filter) -> Result<Self> {
        if recording.snapshots.is_empty() {
            bail!("no snapshots: put passtat-snapshot<label> into opt's -passes, where you want one");
        }
        let (mut all, mut opcodes, mut symbols) =
            (Vec::new(), Names::default(), Selection::of_symbols(filter));
        for path in recording.snapshots.clone() {
            match read(&path, filter, &mut symbols, &mut opcodes) {
                Ok(snapshot) => all.push(snapshot),
                Err(error) => recording.leave_out(&path, &error),
            }
        }
        let (mut all, others): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| filter.has_path(&it.source));
        if let (Some(wanted), true) = (&filter.file, all.is_empty()) {
            return Err(miss("file", wanted, others.into_iter().map(|snapshot| snapshot.source)));
        }
        symbols.check()?;
        all.sort_by(|a, b| (&a.series, a.index).cmp(&(&b.series, b.index)));
        Ok(Self { all, opcodes })
    }
}

fn read(path: &Path, filter: &Filter, symbols: &mut Selection, opcodes: &mut Names) -> Result<Snapshot> {
    let mut buffer = Vec::new();
    read_lines(path, &mut buffer, |head| format::Snapshot::parse(head).err())?;
    let (file, mut code) = (format::Snapshot::parse(&buffer)?, OpcodeCounts::default());
    for histogram in &file.histograms {
        let is_wanted = match &histogram.function {
            Some(symbol) => filter.function.is_some() && symbols.choose(symbol.as_bytes()).is_some(),
            None => filter.function.is_none(),
        };
        if is_wanted {
            code.add_record(histogram, 1, opcodes);
        }
    }
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    let (series, index) = stem.rsplit_once('-').unwrap_or_default();
    let label = file.histograms[0].label.as_ref().map(Text::to_string).unwrap_or_default();
    Ok(Snapshot {
        series: path.with_file_name(series),
        index: index.parse()?,
        source: file.source.to_string(),
        label,
        code,
    })
}
