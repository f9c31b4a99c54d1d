//! A benchmark on disk: a CSV file for each configuration, and beside it the logs of its builds.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::advice::measure::Measure;
use crate::model::build::Build;
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::query::benchmark::Benchmark;
use crate::text::csv_input::CsvFile;
use crate::text::csv_output;

const COLUMNS: [&str; 5] = ["index", "time", "memory", "iteration", "project"];

/// A configuration's CSV file, which grows by whole lines.
pub struct ResultsFile {
    pub path: PathBuf,
    pub rows: usize,
}

impl ResultsFile {
    pub fn of(config: &str, directory: &Path) -> Self {
        Self { path: directory.join(format!("{config}.csv")), rows: 0 }
    }

    /// Adds one build's row, and moves its `logs` to their place.
    pub fn add(&mut self, project: &str, iteration: u32, measure: &Measure, logs: &Path) -> Result<()> {
        let kept = logs_of(&self.path, project, &iteration.to_string());
        let figures = [
            self.rows.to_string(),
            (measure.wall_time_ns as f64 / 1e9).to_string(),
            measure.peak_bytes.to_string(),
            iteration.to_string(),
        ];
        let header = if self.rows == 0 { csv_output::line(COLUMNS, b',')? } else { Vec::new() };
        let text =
            [header, csv_output::line(figures.iter().map(String::as_str).chain([project]), b',')?].concat();
        let save = || {
            if fs::read_dir(logs)?.next().is_some() {
                fs::create_dir_all(kept.parent().unwrap_or(&kept))?;
                fs::rename(logs, &kept)?;
            }
            File::options().create(true).append(true).open(&self.path)?.write_all(&text)
        };
        save().with_context(|| format!("cannot save {} and {}", self.path.display(), kept.display()))?;
        self.rows += 1;
        Ok(())
    }
}

/// Where the logs of one build lie, beside `results`.
fn logs_of(results: &Path, project: &str, iteration: &str) -> PathBuf {
    results.with_extension("").join(project).join(iteration)
}

pub fn read(path: &Path) -> Result<Benchmark> {
    let mut benchmark = Benchmark { projects: BTreeMap::new(), warnings: Vec::new() };
    for row in CsvFile::read(path, &["time", "memory", "project"])?.rows() {
        let project = row.text("project")?;
        let samples = benchmark.projects.entry(project.to_owned()).or_default();
        samples.seconds.push(row.number("time")?);
        samples.bytes.push(row.number("memory")?);
        let iteration = row.optional("iteration");
        let logs = logs_of(path, project, iteration);
        if iteration.parse::<u64>().is_ok() && !project.starts_with(['/', '.']) && fs::metadata(&logs).is_ok()
        {
            let build = Build::load(&[logs], &Filter::default(), Detail::default(), &|_| {})?;
            samples.add(&build);
            benchmark.warnings.extend(build.recording.warnings);
        }
    }
    if benchmark.projects.is_empty() {
        bail!("{} has a header and no measurements", path.display());
    }
    Ok(benchmark)
}
