//! The files of `passtat-snapshot`, in the order that they were taken.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use passtat::format::Snapshot;

use super::code::OpcodeCounts;
use crate::logs::filter::{ActiveFilter, Filter};
use crate::logs::names::Names;
use crate::logs::recording::{Recording, read_lines};

pub struct Taken {
    /// The path up to the count, which the snapshots of one compile share.
    pub series: PathBuf,
    pub index: u64,
    pub source: String,
    pub label: String,
    pub mix: OpcodeCounts,
}

#[derive(Default)]
pub struct Snapshots {
    pub taken: Vec<Taken>,
    pub opcodes: Names,
}

impl Snapshots {
    pub fn read(recording: &mut Recording, filter: &Filter) -> Result<Self> {
        if recording.snapshots.is_empty() {
            bail!("no snapshots: put passtat-snapshot<label> into opt's -passes, where you want one");
        }
        let (mut snapshots, mut chosen) =
            (Self::default(), ActiveFilter::new(&Filter { pass: None, ..filter.clone() }));
        for path in recording.snapshots.clone() {
            if let Err(error) = snapshots.add(&path, &mut chosen) {
                recording.leave_out(&path, &error);
            }
        }
        chosen.check()?;
        snapshots.taken.sort_by(|a, b| (&a.series, a.index).cmp(&(&b.series, b.index)));
        Ok(snapshots)
    }

    fn add(&mut self, path: &Path, chosen: &mut ActiveFilter) -> Result<()> {
        let mut bytes = Vec::new();
        read_lines(path, &mut bytes)?;
        let snapshot = Snapshot::parse(&bytes)?;
        if chosen.files.choose(snapshot.source.as_bytes()).is_none() {
            return Ok(());
        }
        let mut mix = OpcodeCounts::default();
        for histogram in &snapshot.histograms {
            let is_wanted = match &histogram.function {
                Some(symbol) => chosen.symbols.is_narrowed() && chosen.symbol(symbol).is_some(),
                None => !chosen.symbols.is_narrowed(),
            };
            if is_wanted {
                mix.add_record(histogram, 1, &mut self.opcodes);
            }
        }
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let (series, index) = stem.rsplit_once('-').unwrap_or_default();
        let label = snapshot.histograms[0].label.as_ref().map(ToString::to_string).unwrap_or_default();
        let source = snapshot.source.to_string();
        self.taken.push(Taken {
            series: path.with_file_name(series),
            index: index.parse()?,
            source,
            label,
            mix,
        });
        Ok(())
    }
}
