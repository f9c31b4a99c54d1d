//! Finds the incremental builds of a series: make leaves no trace of what it skipped.

use std::collections::BTreeSet;

use super::build::Build;
use super::precompiling::Precompiling;
use super::series::{Partial, Point};
use crate::model::recording::Recording;
use crate::query::diff::checkouts::Checkouts;
use crate::query::diff::matching;

/// The latest recording that was taken as whole.
struct Reference {
    index: usize,
    recording: Recording,
    files: Vec<String>,
    precompiling: Precompiling,
    /// Whether no earlier one vouches for it.
    is_first: bool,
}

#[derive(Default)]
pub struct Skips {
    reference: Option<Reference>,
    /// The recording that was last found to lack some of the reference's files, and which.
    lacking: Option<(usize, Vec<usize>)>,
}

impl Skips {
    /// `build` and `recording` are those of the last point.
    pub fn check(&mut self, points: &mut [Point], build: &Build, recording: Recording) {
        let (index, files) = (points.len() - 1, files_of(build, &recording));
        let precompiling = build.precompiling.clone();
        let Some(old) = &self.reference else {
            self.reference = Some(Reference { index, recording, files, precompiling, is_first: true });
            return;
        };
        let [mut in_old, mut in_new] =
            lacks([&old.recording, &recording], &[old.files.clone(), files.clone()]);
        in_old.retain(|&file| !old.precompiling.does_without(&files[file], &precompiling));
        in_new.retain(|&file| !precompiling.does_without(&old.files[file], &old.precompiling));
        if old.is_first && !in_old.is_empty() {
            points[old.index].partial = Some(skipped(&in_old, &files, index));
        }
        match self.lacking.take() {
            _ if in_new.is_empty() => {}
            // The same few files twice in a row have left the build, though they are still on disk.
            Some((before, same)) if same == in_new && in_new.len() < files.len() => {
                points[before].partial = None
            }
            _ => {
                points[index].partial = Some(skipped(&in_new, &old.files, old.index));
                self.lacking = Some((index, in_new));
                return;
            }
        }
        let is_first = points[old.index].partial.is_some();
        self.reference = Some(Reference { index, recording, files, precompiling, is_first });
    }
}

fn skipped(lacking: &[usize], files: &[String], other: usize) -> Partial {
    Partial::Skipped { files: lacking.len(), first: files[lacking[0]].clone(), other }
}

/// Without the sources that the build deleted again, as a configure step does.
fn files_of(build: &Build, recording: &Recording) -> Vec<String> {
    let all: BTreeSet<String> =
        build.files.all().into_iter().chain(recording.compiled.keys().cloned()).collect();
    let is_gone =
        |path: &str| recording.runs.iter().rev().find_map(|run| run.has_source(path)) == Some(false);
    all.into_iter().filter(|path| !is_gone(path)).collect()
}

/// For each side, the other's files that it didn't compile, and that were not removed or added between.
fn lacks(recordings: [&Recording; 2], files: &[Vec<String>; 2]) -> [Vec<usize>; 2] {
    let pairs = matching::pairs([&files[0], &files[1]]);
    let checkouts = Checkouts::new(recordings, files, &pairs);
    [0, 1].map(|side| {
        let other = 1 - side;
        let alone = || pairs.iter().filter(|pair| pair[side].is_none()).filter_map(|pair| pair[other]);
        let has_listings = recordings[side].runs.iter().any(|run| run.has_listings());
        // A directory where nothing was compiled has no listing. With no listings at all, the number decides.
        let if_unknown = has_listings || 2 * alone().count() > files[other].len();
        alone()
            .filter(|&file| checkouts.is_across(other, &files[other][file]).unwrap_or(if_unknown))
            .collect()
    })
}
