//! What an edit to each of the user's files runs again.

use super::Reach;
use super::jobs::Graph;
use crate::model::costs::Sum;

pub struct EditRow<'a> {
    pub path: &'a str,
    pub reach: Reach,
    /// `None` outside a checkout.
    pub commits: Option<u64>,
}

impl EditRow<'_> {
    /// What its edits have cost one build. A file that is in no commit yet was written once.
    pub fn weighted_ns(&self) -> Sum {
        self.reach.cpu_ns * Sum::from(self.commits.unwrap_or(1).max(1))
    }
}

/// The weightiest first.
pub fn edits<'a>(graph: &Graph<'a>, mut commits: impl FnMut(&'a str) -> Option<u64>) -> Vec<EditRow<'a>> {
    let reads = Vec::from_iter(graph.jobs.iter().map(|job| job.reads.clone()));
    let mut rows = Vec::new();
    for (file, reach) in graph.reach(graph.files.len(), &reads, &[], |_, _| true).into_iter().enumerate() {
        if reach.jobs > 0 && graph.is_edited_by_hand(file) {
            let path = &*graph.files[file].path;
            rows.push(EditRow { path, reach, commits: commits(path) });
        }
    }
    rows.sort_by_key(|row| (-row.weighted_ns(), row.path));
    rows
}
