//! What the tables of steps and runs have beyond their records' fields.

use passtat::format::{Header, Run, Step, Text, VERSION};

use super::fields::decoded;
use super::table::ParquetTable;
use crate::model::paths;
use crate::model::read::steps::StepLog;
use crate::model::runs::RecordedRun;

/// An id as its column holds it.
pub fn id_text(id: &[u8]) -> String {
    decoded(&Text::from(id)).into_owned()
}

pub fn add_step_columns(entry: &StepLog, row: &mut ParquetTable) {
    row.text("path", entry.unit.as_ref().map(|unit| unit.name())).text("target", Some(&entry.target));
}

pub fn add_header_columns(step: &Step, place: usize, header: &Header, row: &mut ParquetTable) {
    row.whole("place", Some(place)).text("path", Some(&paths::absolute(&step.directory, &header.file)));
}

pub fn record_of(run: &RecordedRun) -> Run<'static> {
    let mut record = Run::default();
    (record.format, record.start, record.status) = (VERSION.into(), run.start, run.status);
    (record.appends, record.fresh_cargo) = (run.appends, run.fresh_cargo);
    (record.logs, record.processors) = (Some(run.announced_logs), run.processors);
    (record.time_ns, record.cpu_time_ns) = run.times_ns.unzip();
    record.memory_bytes = run.memory_bytes;
    record.exact = run.is_exact.then_some(true);
    record
}
