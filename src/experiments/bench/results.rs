//! A benchmark on disk: a CSV file for each configuration, and beside it the logs of its builds.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use walkdir::WalkDir;

use crate::advice::measure::Measure;
use crate::model::build::Build;
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::query::benchmark::samples::Benchmark;
use crate::text::csv_input::CsvFile;
use crate::text::csv_output;

const COLUMNS: [&str; 5] = ["index", "time", "memory", "iteration", "project"];
/// Beside a project's iterations, since the columns above are SATest's.
const CPU_TIMES: &str = "cpu_time.csv";
/// In the logs of a corpus, a directory with one below it for each file.
pub const OF_FILES: &str = "files";
const CPU_COLUMNS: [&str; 2] = ["iteration", "cpu_time"];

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
        let save = || {
            fs::create_dir_all(kept.parent().unwrap_or(&kept))?;
            if fs::read_dir(logs)?.next().is_some() {
                fs::rename(logs, &kept)?;
            }
            let cpu_time = (measure.cpu_time_ns as f64 / 1e9).to_string();
            append(&kept.with_file_name(CPU_TIMES), &CPU_COLUMNS, &[&iteration.to_string(), &cpu_time])?;
            append(&self.path, &COLUMNS, &Vec::from_iter(figures.iter().map(String::as_str).chain([project])))
        };
        save().with_context(|| format!("cannot save {} and {}", self.path.display(), kept.display()))?;
        self.rows += 1;
        Ok(())
    }
}

fn append(path: &Path, header: &[&str], row: &[&str]) -> io::Result<()> {
    let mut text = if path.exists() { Vec::new() } else { csv_output::line(header.iter().copied(), b',')? };
    text.extend(csv_output::line(row.iter().copied(), b',')?);
    File::options().create(true).append(true).open(path)?.write_all(&text)
}

/// Where the logs of one build lie, beside `results`.
fn logs_of(results: &Path, project: &str, iteration: &str) -> PathBuf {
    results.with_extension("").join(project).join(iteration)
}

/// One row of a configuration's file.
pub struct SavedBuild {
    pub project: String,
    pub iteration: String,
    /// Where any logs of it are. `None` for a row that `bench` can't have written.
    pub logs: Option<PathBuf>,
    seconds: f64,
    bytes: f64,
}

pub fn builds(path: &Path) -> Result<Vec<SavedBuild>> {
    if path.is_dir() {
        bail!(
            "{} is a directory: name the .csv file that `passtat bench` left for each configuration",
            path.display()
        );
    }
    let mut builds = Vec::new();
    for row in CsvFile::read(path, &["time", "memory", "project"])?.rows() {
        let (project, iteration) = (row.text("project")?, row.optional("iteration"));
        let is_ours = iteration.parse::<u64>().is_ok() && !project.starts_with(['/', '.']);
        builds.push(SavedBuild {
            project: project.to_owned(),
            iteration: iteration.to_owned(),
            logs: is_ours.then(|| logs_of(path, project, iteration)),
            seconds: row.number("time")?,
            bytes: row.number("memory")?,
        });
    }
    if builds.is_empty() {
        bail!("{} has a header and no measurements", path.display());
    }
    Ok(builds)
}

/// The configurations' files that `bench` left in a directory, each with its logs beside it.
pub fn files_in(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    let has_logs =
        |path: &PathBuf| path.extension() == Some("csv".as_ref()) && path.with_extension("").is_dir();
    let mut files =
        Vec::from_iter(paths.filter(has_logs).filter(|path| CsvFile::read(path, &COLUMNS).is_ok()));
    files.sort();
    files
}

/// Each with the directory of its logs. None for a project that has a `build`.
pub fn files_of_a_corpus(logs: &Path) -> BTreeMap<String, PathBuf> {
    let (root, mut files) = (logs.join(OF_FILES), BTreeMap::new());
    for log in WalkDir::new(&root).min_depth(2).into_iter().flatten().filter(|it| it.file_type().is_file()) {
        let directory = log.path().parent().unwrap_or(&root);
        files.insert(
            directory.strip_prefix(&root).unwrap_or(directory).display().to_string(),
            directory.to_owned(),
        );
    }
    files
}

pub fn read(path: &Path, name: &str) -> Result<Benchmark> {
    let mut benchmark = Benchmark { name: name.to_owned(), projects: BTreeMap::new(), warnings: Vec::new() };
    let mut cpu_times = BTreeMap::new();
    for SavedBuild { project, iteration, logs, seconds, bytes } in builds(path)? {
        let samples = benchmark.projects.entry(project).or_default();
        samples.seconds.push(seconds);
        samples.bytes.push(bytes);
        let Some(logs) = logs else { continue };
        let of_project = match cpu_times.entry(logs.with_file_name(CPU_TIMES)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let times = read_cpu_times(unknown.key())?;
                unknown.insert(times)
            }
        };
        samples.cpu_seconds.extend(of_project.get(&iteration));
        if !logs.exists() {
            continue;
        }
        let load = |logs: PathBuf| {
            let detail = Detail { passes_of_modules: true, ..Detail::default() };
            Build::load(&[logs], &Filter::default(), detail, &|_| {})
        };
        let (files, build) = (files_of_a_corpus(&logs), load(logs)?);
        samples.add(&build);
        if files.is_empty() {
            samples.add_files(&build, None);
        }
        for (name, logs) in files {
            samples.add_files(&load(logs)?, Some(&name));
        }
        benchmark.warnings.extend(build.recording.warnings);
    }
    Ok(benchmark)
}

/// In seconds, by iteration.
fn read_cpu_times(path: &Path) -> Result<BTreeMap<String, f64>> {
    if !path.exists() {
        return Ok(BTreeMap::new());
    }
    let file = CsvFile::read(path, &CPU_COLUMNS)?;
    file.rows().map(|row| Ok((row.text("iteration")?.to_owned(), row.number("cpu_time")?))).collect()
}
