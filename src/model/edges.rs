//! The files of one run, and which of them its compiles, links and archives made of which.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use passtat::format::{Role, RunFile, modified_ns};
use rustc_hash::FxHashMap;

use super::paths;

#[derive(Default)]
pub struct RecordedFile {
    pub path: String,
    pub is_own: bool,
    pub is_a_product: bool,
    pub hash: Option<String>,
    /// `None` if it was gone after the build.
    pub modified: Option<u64>,
    /// Whether a tool made it from nothing. One that adds to an archive doesn't.
    pub is_made: bool,
    pub is_a_source: bool,
    /// The last step that wrote it, under this name or another.
    maker: Option<usize>,
    /// The steps that compiled or linked it.
    takers: Vec<usize>,
}

#[derive(Default)]
pub struct Edges {
    files: Vec<RecordedFile>,
    places: FxHashMap<String, usize>,
    /// By step, the places of what it wrote.
    writes: Vec<Vec<usize>>,
    /// And of the user's own files that it read.
    reads: Vec<Vec<u32>>,
    is_still_on_disk: OnceLock<bool>,
}

impl Edges {
    pub(super) fn of(run: &RunFile) -> Self {
        let mut edges = Self::default();
        for (place, file) in run.files.iter().enumerate() {
            let (path, is_own) = (file.path.to_string(), file.own == Some(true));
            edges.places.insert(path.clone(), place);
            edges.files.push(RecordedFile {
                path,
                is_own,
                is_a_product: file.product.is_some(),
                hash: file.hash.as_ref().map(ToString::to_string),
                modified: file.modified,
                ..RecordedFile::default()
            });
        }
        for step in run.steps.iter().filter(|step| step.role.is_some()) {
            let (reads, writes) = (run.places(&step.reads), run.places(&step.writes));
            let source = step.crate_root.as_ref().or(step.input.as_ref());
            let source =
                source.and_then(|source| edges.places.get(&paths::absolute(&step.directory, source)));
            for &place in &reads {
                let file = &mut edges.files[place];
                file.is_a_source |= source == Some(&place);
                // A header has no part of its own in what is built.
                let is_linked = file.is_own && step.role != Some(Role::Compile);
                if (file.is_a_source || file.is_made || is_linked) && !writes.contains(&place) {
                    file.takers.push(edges.writes.len());
                }
            }
            for &place in writes.iter().filter(|place| !reads.contains(place)) {
                edges.files[place].is_made = true;
            }
            writes.iter().for_each(|&place| edges.files[place].maker = Some(edges.writes.len()));
            let own = reads.iter().filter(|&&place| edges.files[place].is_own).map(|&place| place as u32);
            edges.reads.push(own.collect());
            edges.writes.push(writes);
        }
        // cargo gives a program a second name, which no step of rustc's wrote.
        let makers =
            FxHashMap::from_iter(edges.files.iter().filter_map(|file| file.hash.clone().zip(file.maker)));
        for file in edges.files.iter_mut().filter(|file| file.is_a_product && file.maker.is_none()) {
            file.maker = file.hash.as_ref().and_then(|hash| makers.get(hash)).copied();
        }
        edges
    }

    pub fn products(&self) -> impl Iterator<Item = &RecordedFile> {
        self.files.iter().filter(|file| file.is_a_product)
    }

    pub fn file(&self, path: &str) -> Option<&RecordedFile> {
        self.places.get(path).map(|&place| &self.files[place])
    }

    /// What the steps that took a file made of it, without their depfiles and the like.
    pub fn made_of<'a>(&'a self, file: &'a RecordedFile) -> impl Iterator<Item = &'a RecordedFile> {
        file.takers.iter().flat_map(|&step| {
            let written = || self.writes[step].iter().map(|&place| &self.files[place]);
            let is_taken_further = written().any(|file| !file.takers.is_empty());
            written().filter(move |file| !is_taken_further || !file.takers.is_empty())
        })
    }

    /// The directory that holds all of the user's own sources.
    pub fn project(&self, working_directory: &str) -> String {
        let mut project = Path::new(working_directory);
        // A build may run beside its sources. One that runs above them all names the project.
        for source in self.files.iter().filter(|file| file.is_a_source && file.is_own) {
            project = project
                .ancestors()
                .find(|above| Path::new(&source.path).starts_with(above))
                .unwrap_or(project);
        }
        project.to_string_lossy().trim_end_matches('/').to_owned()
    }

    /// The user's own files that were read to make this one. `None` if no step here made it.
    pub fn inputs_of(&self, file: &RecordedFile) -> Option<impl Iterator<Item = &RecordedFile> + use<'_>> {
        Some(self.reads[file.maker?].iter().map(|&place| &self.files[place as usize]))
    }

    /// What was made, in the order of the steps that made it.
    pub fn outputs(&self) -> Vec<&RecordedFile> {
        let mut outputs = Vec::from_iter(self.files.iter().filter(|file| file.maker.is_some()));
        outputs.sort_by_key(|file| file.maker);
        outputs
    }

    /// Whether a source is in the checkout. `None` unless that is here, with each source as the run found it.
    pub fn is_on_disk(&self, path: &str) -> Option<bool> {
        let is_unchanged = |file: &RecordedFile| {
            let modified = fs::metadata(&file.path).ok().map(|it| modified_ns(&it));
            modified == file.modified
        };
        let sources =
            || self.files.iter().filter(|file| file.is_a_source && file.is_own && file.modified.is_some());
        let is_here =
            self.is_still_on_disk.get_or_init(|| sources().next().is_some() && sources().all(is_unchanged));
        is_here.then(|| Path::new(path).exists())
    }
}
