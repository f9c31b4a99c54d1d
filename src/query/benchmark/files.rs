//! Ratios between two configurations, file by file.

use std::collections::BTreeSet;

use super::samples::{Benchmark, FileSamples, ProjectSamples};
use crate::query::align::OldNew;
use crate::query::statistics::{geometric_mean, median};

/// One file under the baseline and another configuration. Each figure is a median.
pub struct FileRatios {
    pub config: String,
    pub project: String,
    pub file: String,
    pub instructions: Option<OldNew<f64>>,
    pub cpu_ns: Option<OldNew<f64>>,
    pub pass_ns: Option<OldNew<f64>>,
}

/// New over old. `None` where the old is 0.
pub fn ratio(figures: Option<OldNew<f64>>) -> Option<f64> {
    figures.map(|it| it.new / it.old).filter(|ratio| ratio.is_finite())
}

fn shared(sides: OldNew<&ProjectSamples>) -> impl Iterator<Item = (&String, OldNew<&FileSamples>)> {
    sides
        .old
        .files
        .iter()
        .filter_map(move |(name, old)| Some((name, OldNew { old, new: sides.new.files.get(name)? })))
}

/// Of the files that both sides have.
pub(super) fn ratios(config: &str, project: &str, sides: OldNew<&ProjectSamples>) -> Vec<FileRatios> {
    let row = |(file, samples): (&String, OldNew<&FileSamples>)| {
        let medians = |of: fn(&FileSamples) -> &[f64]| {
            samples.iter().all(|side| !of(side).is_empty()).then(|| samples.map(|side| median(of(side))))
        };
        FileRatios {
            config: config.to_owned(),
            project: project.to_owned(),
            file: file.clone(),
            instructions: medians(|it| &it.instructions),
            cpu_ns: medians(|it| &it.cpu_ns),
            pass_ns: medians(|it| &it.pass_ns),
        }
    };
    shared(sides).map(row).collect()
}

/// Each project and file that one side has and another lacks, though it has other files of that project.
pub(super) fn not_in_all<'a>(sides: &[&'a Benchmark]) -> BTreeSet<(&'a String, &'a String)> {
    let projects = sides.iter().flat_map(|side| &side.projects);
    let files = projects.flat_map(|(project, samples)| samples.files.keys().map(move |file| (project, file)));
    let is_lacking = |&(project, file): &(&String, &String)| {
        let mut of_project = sides.iter().filter_map(|side| side.projects.get(project));
        of_project.any(|samples| !samples.files.is_empty() && !samples.files.contains_key(file))
    };
    files.filter(is_lacking).collect()
}

/// Of the ratios of a pass's mean time, over the files on which both sides ran it.
pub(super) fn mean_ratio_of_pass(pass: &str, sides: OldNew<&ProjectSamples>) -> Option<f64> {
    let mean = |file: &FileSamples| file.passes.get(pass).map_or(0.0, |ns| ns / file.pass_ns.len() as f64);
    geometric_mean(shared(sides).filter_map(|(_, samples)| ratio(Some(samples.map(mean)))))
}

/// Geometric means of one configuration's ratios.
pub struct MeanRatios<'a> {
    pub config: &'a str,
    pub files: usize,
    /// Those with no instructions on a side, which have no logarithm of their ratio.
    pub empty_files: usize,
    pub instructions: Option<f64>,
    pub cpu_time: Option<f64>,
    pub pass_time: Option<f64>,
}

/// `rows` has each configuration's together.
pub fn means(rows: &[FileRatios]) -> Vec<MeanRatios<'_>> {
    let mut means = Vec::new();
    for rows in rows.chunk_by(|a, b| a.config == b.config) {
        let mean = |of: fn(&FileRatios) -> Option<OldNew<f64>>| {
            geometric_mean(rows.iter().filter_map(|row| ratio(of(row))))
        };
        means.push(MeanRatios {
            config: &rows[0].config,
            files: rows.len(),
            empty_files: rows
                .iter()
                .filter_map(|row| row.instructions)
                .filter(|it| it.old * it.new == 0.0)
                .count(),
            instructions: mean(|row| row.instructions),
            cpu_time: mean(|row| row.cpu_ns),
            pass_time: mean(|row| row.pass_ns),
        });
    }
    means
}
