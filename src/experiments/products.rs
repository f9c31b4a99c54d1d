//! Where a run's steps say that its outputs may be, and what they were made from.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{env, io, path};

use anyhow::Result;

use crate::launch::cache;
use crate::launch::outputs::search::Search;
use crate::launch::outputs::{self, Build};
use crate::logs::steps::StepLog;

pub struct Products {
    search: Search,
    build: Build,
}

impl Products {
    pub fn new(since_ns: u64, named: &[PathBuf], recording: &Path) -> Result<Self> {
        let search = Search {
            since: SystemTime::UNIX_EPOCH + Duration::from_nanos(since_ns),
            trees: [env::current_dir()?].into(),
            named: named.iter().flat_map(|path| path.canonicalize()).collect(),
            left_out: [path::absolute(recording)?]
                .into_iter()
                .filter(|it| Some(it) != env::current_dir().ok().as_ref())
                .chain(cache::directory())
                .collect(),
        };
        Ok(Self { search, build: Build::default() })
    }

    pub fn add_step(&mut self, StepLog { log, file, output }: &StepLog) {
        let (step, Self { search, build }) = (&log.step, self);
        build.libraries.add_command(&step.directory, step.command.iter().map(|word| word.as_bytes()));
        let Some(output) = output.as_ref().map(PathBuf::from) else { return };
        if step.crate_type.is_some() {
            // Cargo puts its results beside `deps`, and runs rustc in the directories of downloads.
            let beside = output.parent().filter(|it| it.ends_with("deps")).and_then(Path::parent);
            search.trees.extend(beside.map(Path::to_owned));
        } else {
            let directory = PathBuf::from(step.directory.to_string());
            search.trees.extend(
                (output.starts_with(&directory) && directory != env::temp_dir()).then_some(directory),
            );
            build.sources.extend(file.clone().map(|source| (output.clone(), source)));
        }
        search.named.insert(output);
    }

    pub fn note(&self, run: &str, recording: &Path) -> io::Result<()> {
        outputs::note(&self.search.files(), &self.build, run, recording)
    }
}
