//! `passtat export`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::input::{self, Places};
use super::output::{Warnings, tell, warn};
use crate::export::Export;
use crate::export::store::Store;
use crate::logs::recording::key_of;
use crate::render::units::counted;

/// Write logs as Parquet tables, for DuckDB or Spark
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  passtat export passtat-out -o fleet --label commit=$(git rev-parse HEAD)
  duckdb -c \"SELECT name, sum(time_ns) FROM 'fleet/pass/*.parquet' GROUP BY name\"")]
pub struct Arguments {
    #[command(flatten)]
    places: Places,
    /// The directory of the tables. Logs that it already holds are skipped
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Add a column to every table
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    label: Vec<(String, String)>,
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    let is_plain = key.starts_with(|c: char| c.is_ascii_lowercase())
        && key.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
    is_plain
        .then(|| (key.to_owned(), value.to_owned()))
        .ok_or("a key is lower-case letters, digits and _, and starts with a letter")
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let store = Store::open(&arguments.output)?;
    let known = store.keys()?;
    let mut export = Export::start(store, arguments.label.clone())?;
    let (mut written, mut new) = (Ok(()), 0);
    let mut warnings = Warnings::default();
    let recording = input::read(&arguments.places.paths(), &mut warnings, |entry| {
        if written.is_ok() && !known.contains(&key_of(entry.log.module.id.to_string().as_bytes())) {
            written = export.add(entry);
            new += 1;
        }
    })?;
    input::warn_of_unfinished(&recording, &mut warnings);
    let finished = written.and_then(|()| if new > 0 { export.finish() } else { Ok(0) });
    let overflows = finished.with_context(|| format!("cannot write to {}", arguments.output.display()))?;
    if overflows > 0 {
        warn(&format!(
            "{} did not fit a signed 64-bit column, and became null",
            counted(overflows, "figure")
        ));
    }
    tell(&format!(
        "exported {} to {}; {} were already there",
        counted(new, "log"),
        arguments.output.display(),
        recording.modules - new
    ));
    Ok(())
}
