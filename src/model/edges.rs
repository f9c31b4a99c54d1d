//! The files of one run, and which of them its compiles, links and archives made of which.

use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use passtat::format::{Places, Role, RunFile, Step, Text, modified_ns};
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
    /// Whether it had these contents before it was last written.
    pub is_the_same: Option<bool>,
    /// Whether any step wrote it, a build tool too.
    pub is_written: bool,
    /// Whether a tool made it from nothing. One that adds to an archive doesn't.
    pub is_made: bool,
    pub is_a_source: bool,
    /// The last step that wrote it, under this name or another.
    maker: Option<usize>,
    /// The steps that compiled or linked it.
    takers: Vec<usize>,
}

/// One step's, by the places of its run's files and steps.
pub struct StepEdges {
    /// The step that started it, which comes earlier.
    pub parent: Option<usize>,
    pub reads: Places,
    pub writes: Vec<usize>,
    /// The crates that it was given by name.
    pub externs: Places,
    /// Whether it may have had more files.
    pub is_unseen: bool,
    pub changes: Changes,
}

/// What was not as when a step's outputs were last made.
pub struct Changes {
    pub lacked_an_output: bool,
    pub newer: Places,
    /// Set if its command had changed.
    pub options: Option<Vec<String>>,
    pub variables: Vec<String>,
    /// The variables that it watches, and that may have changed.
    pub watches: Vec<String>,
}

impl StepEdges {
    fn of(step: &Step, place: usize, run: &RunFile) -> Self {
        let names = |names: &Option<Vec<Text>>| Some(names.as_ref()?.iter().map(Text::to_string).collect());
        Self {
            parent: step.parent.map(|parent| parent as usize).filter(|&parent| parent < place),
            reads: step.reads.clone().unwrap_or_default(),
            writes: run.places(&step.writes),
            externs: step.externs.clone().unwrap_or_default(),
            is_unseen: step.unseen == Some(true),
            changes: Changes {
                lacked_an_output: step.missing == Some(true),
                newer: step.newer.clone().unwrap_or_default(),
                options: names(&step.changed_options),
                variables: names(&step.changed_variables).unwrap_or_default(),
                watches: names(&step.watches).unwrap_or_default(),
            },
        }
    }
}

#[derive(Default)]
pub struct Edges {
    pub files: Vec<RecordedFile>,
    pub steps: Vec<StepEdges>,
    places: FxHashMap<String, usize>,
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
                is_the_same: file.same,
                ..RecordedFile::default()
            });
        }
        edges.steps =
            run.steps.iter().enumerate().map(|(place, step)| StepEdges::of(step, place, run)).collect();
        for &file in edges.steps.iter().flat_map(|step| &step.writes) {
            edges.files[file].is_written = true;
        }
        for (taker, step) in run.steps.iter().enumerate().filter(|(_, step)| step.role.is_some()) {
            let (reads, writes) = (run.places(&step.reads), &edges.steps[taker].writes);
            let source = step.crate_root.as_ref().or(step.input.as_ref());
            let source =
                source.and_then(|source| edges.places.get(&paths::absolute(&step.directory, source)));
            for &place in &reads {
                let file = &mut edges.files[place];
                file.is_a_source |= source == Some(&place);
                // A header has no part of its own in what is built.
                let is_linked = file.is_own && step.role != Some(Role::Compile);
                if (file.is_a_source || file.is_made || is_linked) && !writes.contains(&place) {
                    file.takers.push(taker);
                }
            }
            for &place in writes.iter().filter(|place| !reads.contains(place)) {
                edges.files[place].is_made = true;
            }
            writes.iter().for_each(|&place| edges.files[place].maker = Some(taker));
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
            let written = || self.steps[step].writes.iter().map(|&place| &self.files[place]);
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
        Some(
            self.steps[file.maker?]
                .reads
                .below(self.files.len())
                .map(|place| &self.files[place])
                .filter(|it| it.is_own),
        )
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
