//! What went into a build's outputs, by the recorded edges.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::build::Build;
use crate::model::edges::RecordedFile;

/// By path, the user's own files behind an output: objects, archives, sources and headers.
pub fn ancestors<'a>(build: &'a Build, path: &'a str) -> FxHashMap<&'a str, &'a RecordedFile> {
    let (mut found, mut pending) = (FxHashMap::default(), vec![path]);
    while let Some(path) = pending.pop() {
        let mut edges = build.recording.runs.iter().rev().map(|run| &run.edges);
        for input in edges.find_map(|edges| edges.inputs_of(edges.file(path)?)).into_iter().flatten() {
            // A shared library is no part of the program that is linked with it.
            if !input.is_a_product && !found.contains_key(&*input.path) {
                found.insert(&*input.path, input);
                pending.push(&input.path);
            }
        }
    }
    found
}

/// The outputs whose step would not be the same now. `differs` says what is known of a file itself.
pub fn stale_outputs(build: &Build, differs: impl Fn(&RecordedFile) -> Option<bool>) -> FxHashSet<String> {
    let mut stale = FxHashSet::default();
    for edges in build.recording.runs.iter().map(|run| &run.edges) {
        // Many compiles read one header.
        let mut known: FxHashMap<&str, bool> = FxHashMap::default();
        for output in edges.outputs() {
            let mut inputs =
                edges.inputs_of(output).into_iter().flatten().filter(|input| !input.is_a_product);
            let has_new_inputs = inputs.any(|input| {
                *known
                    .entry(&input.path)
                    .or_insert_with(|| differs(input).unwrap_or(stale.contains(&input.path)))
            });
            // A compile that reads more may still make the same object, and then its link is as it was.
            let is_different = differs(output).unwrap_or(has_new_inputs);
            known.insert(&output.path, is_different);
            if is_different || has_new_inputs {
                stale.insert(output.path.clone());
            }
        }
    }
    stale
}
