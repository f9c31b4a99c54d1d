//! Makes the recording of an incremental build whole, with the steps of an earlier one that still hold.
//!
//! Those steps keep their run's id, in a `.run` file of their own, so their logs are copied as they are.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use passtat::format::names::FileKind;
use passtat::format::{File, GapCause, Log, Role, RunFile, SizeFile, Step, StepFile, Text, modified_ns};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::image::path_of;
use super::store::{self, first_line};
use crate::toolchain::cache;

pub struct Base {
    /// All but its runs.
    files: Vec<PathBuf>,
    /// The text of each, the latest first.
    runs: Vec<Vec<u8>>,
}

/// The files that the recording has so far, by their paths.
#[derive(Default)]
struct Newer {
    /// A step made it.
    written: FxHashSet<Vec<u8>>,
    /// A compile, link or archive took it.
    taken: FxHashSet<Vec<u8>>,
    /// One took it in a run of the base, whether or not that step still holds.
    once_taken: FxHashSet<Vec<u8>>,
    /// The jobs that were done for an output that no run of the base has.
    renamed: FxHashSet<Job>,
}

/// What a crate's compile or a link does, whatever its output is called. A build tool says nothing of an output
/// that it no longer makes, and leaves it on disk, as after a new name or version.
#[derive(PartialEq, Eq, Hash)]
enum Job {
    Crate { directory: Vec<u8>, root: Vec<u8>, kind: Vec<u8> },
    Link { inputs: BTreeSet<Vec<u8>>, bytes: Vec<Option<u64>> },
}

impl Job {
    fn of(step: &Step, run: &RunFile) -> Option<Self> {
        let owned = |text: &Text| text.as_bytes().to_vec();
        if let (Some(root), Some(kind), Some(_)) = (&step.crate_root, &step.crate_type, &step.package) {
            return Some(Self::Crate {
                directory: owned(&step.directory),
                root: owned(root),
                kind: owned(kind),
            });
        }
        let files = |list| run.places(list).into_iter().map(|file| &run.files[file]);
        (step.role == Some(Role::Link)).then(|| Self::Link {
            inputs: files(&step.reads)
                .filter(|file| file.own.is_some())
                .map(|file| owned(&file.path))
                .collect(),
            bytes: files(&step.writes).filter(|file| file.product.is_some()).map(|file| file.bytes).collect(),
        })
    }
}

impl Newer {
    fn add(&mut self, step: &Step, run: &RunFile) {
        let paths = |list| run.places(list).into_iter().map(|file| run.files[file].path.as_bytes().to_vec());
        self.written.extend(paths(&step.writes));
        if step.role.is_some() {
            self.taken.extend(paths(&step.reads));
        }
    }
}

impl Base {
    pub fn open(directory: &Path) -> Result<Self> {
        let (mut files, mut runs) = (Vec::new(), Vec::new());
        for entry in
            fs::read_dir(directory).with_context(|| format!("cannot read {}", directory.display()))?
        {
            let path = entry?.path();
            match FileKind::of(path.file_name().unwrap_or_default().as_bytes()).filter(|_| path.is_file()) {
                Some(FileKind::Run) => {
                    let text = fs::read(&path)?;
                    let run =
                        RunFile::parse(&text).with_context(|| format!("cannot read {}", path.display()))?.run;
                    ensure!(run.exact.is_some(), "{} doesn't know the files of its steps", path.display());
                    runs.push((run.start, text));
                }
                Some(_) => files.push(path),
                None => {}
            }
        }
        ensure!(!runs.is_empty(), "{} holds no run", directory.display());
        runs.sort();
        Ok(Self { files, runs: runs.into_iter().rev().map(|(_, text)| text).collect() })
    }

    /// Copies the steps that still hold into `directory`, and returns how many compiles are among them. One
    /// that a cache answered with the same bytes gives way to the compile that made those.
    pub(super) fn carry(&self, new: &mut RunFile, directory: &Path) -> Result<usize> {
        let mut newer = Newer::default();
        for step in new.steps.iter().filter(|step| step.cache.is_none()) {
            newer.add(step, new);
        }
        let runs: Vec<RunFile> =
            self.runs.iter().map(|text| RunFile::parse(text)).collect::<Result<_, _>>()?;
        let known =
            FxHashSet::from_iter(runs.iter().flat_map(|run| &run.files).map(|file| file.path.as_bytes()));
        for step in &new.steps {
            if !new.places(&step.writes).iter().any(|&file| known.contains(new.files[file].path.as_bytes())) {
                newer.renamed.extend(Job::of(step, new));
            }
        }
        let (mut processes, mut products, mut compiles) = (FxHashSet::default(), FxHashSet::default(), 0);
        let mut carried = Vec::new();
        for whole in runs {
            for step in whole.steps.iter().filter(|step| step.role.is_some()) {
                let writes = whole.places(&step.writes);
                let taken = whole.places(&step.reads).into_iter().filter(|file| !writes.contains(file));
                newer.once_taken.extend(taken.map(|file| whole.files[file].path.as_bytes().to_vec()));
            }
            let run = still_true_of(whole, &newer);
            for step in &run.steps {
                processes.extend([&step.process, &step.linker].into_iter().flatten().cloned());
                compiles += usize::from(step.role == Some(Role::Compile));
            }
            let lasting = run.files.iter().filter(|file| file.product.is_some());
            products.extend(lasting.map(|file| (run.run.id.clone(), file.path.clone())));
            run.steps.iter().for_each(|step| newer.add(step, &run));
            carried.push(run);
        }
        let logs = self.copy(&processes, &products, directory)?;
        for mut run in carried.into_iter().filter(|run| !run.steps.is_empty()) {
            // Logs that the base had lost are still missing.
            let left_behind = logs.get(run.run.id.as_bytes()).copied().unwrap_or(0);
            run.run.logs = run.run.logs.map(|announced| announced.saturating_sub(left_behind));
            store::run(directory, &run)?;
        }

        for place in 0..new.steps.len() {
            let writes = new.places(&new.steps[place].writes);
            let is_covered =
                writes.iter().any(|&file| newer.written.contains(new.files[file].path.as_bytes()));
            if new.steps[place].cache.is_some() && is_covered {
                let step = &mut new.steps[place];
                step.tool = step.cache.take().unwrap_or_default();
                (step.role, step.input, step.output, step.reads, step.writes) = Default::default();
                (step.crate_type, step.crate_root) = (None, None);
                writes.iter().for_each(|&file| new.files[file].product = None);
            }
        }
        Ok(compiles)
    }

    /// Returns the number of logs that it left behind, by their run.
    fn copy(
        &self,
        processes: &FxHashSet<Text>,
        products: &FxHashSet<(Text, Text)>,
        directory: &Path,
    ) -> io::Result<FxHashMap<Vec<u8>, u64>> {
        let mut logs: FxHashMap<Vec<u8>, u64> = FxHashMap::default();
        let mut renamed = 0;
        let is_carried =
            |process: Option<Text>| process.is_some_and(|it| processes.contains(&it.into_owned()));
        for path in &self.files {
            let (name, line) = (path.file_name().unwrap_or(OsStr::new("")), first_line(path));
            let is_wanted = match FileKind::of(name.as_bytes()) {
                Some(FileKind::Log) => match Log::parse_first_line(&line) {
                    Ok((_, module)) if is_carried(module.process.clone()) => true,
                    Ok((_, module)) => {
                        *logs.entry(module.run.unwrap_or_default().as_bytes().to_vec()).or_default() += 1;
                        false
                    }
                    Err(_) => false,
                },
                Some(FileKind::Step) => {
                    StepFile::parse_first_line(&line).is_ok_and(|(_, step)| is_carried(step.process))
                }
                Some(FileKind::Size) => SizeFile::parse_first_line(&line).is_ok_and(|(_, output)| {
                    products.contains(&(output.run.into_owned(), output.path.into_owned()))
                }),
                _ => false,
            };
            if is_wanted {
                let mut copy = create_beside(directory, name, &mut renamed)?;
                io::copy(&mut fs::File::open(path)?, &mut copy)?;
            }
        }
        Ok(logs)
    }
}

/// A new file, under another name if this one is taken: a log's name need not be unique. Only the ending that
/// readers go by is kept, so that names don't grow as a baseline rolls.
fn create_beside(directory: &Path, name: &OsStr, renamed: &mut u64) -> io::Result<fs::File> {
    let mut path = directory.join(name);
    loop {
        match fs::File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => *renamed += 1,
            outcome => return outcome,
        }
        let whole = name.to_string_lossy();
        let ending = match FileKind::of(name.as_bytes()) {
            Some(FileKind::Log) => "statistics.log",
            _ => whole.rsplit('-').next().unwrap_or_default(),
        };
        path = directory.join(format!("base-{renamed}-{ending}"));
    }
}

/// The run, with only the steps whose inputs and outputs are as they were, and that are still a part of the build.
fn still_true_of<'a>(mut run: RunFile<'a>, newer: &Newer) -> RunFile<'a> {
    let is_unchanged: Vec<bool> = run.files.par_iter().map(is_as_recorded).collect();
    let is_in = |set: &FxHashSet<Vec<u8>>, file: usize| set.contains(run.files[file].path.as_bytes());
    // By file, whether a step that is kept took it.
    let mut is_needed = vec![false; run.files.len()];
    let mut order = Vec::from_iter(0..run.steps.len());
    order.sort_by_key(|&place| std::cmp::Reverse(run.steps[place].start));
    let mut is_kept = vec![false; run.steps.len()];
    for place in order {
        let step = &run.steps[place];
        let (reads, writes) = (run.places(&step.reads), run.places(&step.writes));
        // An object that is still on disk has left the build once its program is linked without it.
        let is_of_use = writes.iter().any(|&file| is_needed[file] || is_in(&newer.taken, file))
            || !writes.iter().any(|&file| is_in(&newer.once_taken, file))
                && Job::of(step, &run).is_none_or(|job| !newer.renamed.contains(&job));
        let holds = reads.iter().chain(&writes).all(|&file| is_unchanged[file])
            && !writes.iter().any(|&file| is_in(&newer.written, file));
        let has_succeeded = step.status.is_none_or(|status| status == 0) && step.coordinates.is_none();
        is_kept[place] = holds && is_of_use && has_succeeded && !writes.is_empty();
        for file in reads.into_iter().filter(|file| step.role.is_some() && !writes.contains(file)) {
            is_needed[file] |= is_kept[place];
        }
    }
    let (mut lasting, mut made_by_cargo) = (FxHashSet::default(), FxHashSet::default());
    for (step, _) in run.steps.iter().zip(&is_kept).filter(|(_, is_kept)| **is_kept) {
        let is_linked = step.role == Some(Role::Link) || step.link_cpu_time_ns.is_some_and(|time| time > 0);
        let writes = run.places(&step.writes);
        lasting.extend(writes.iter().copied().filter(|&file| is_linked || !is_in(&newer.taken, file)));
        if step.package.is_some() {
            made_by_cargo.extend(writes.iter().map(|&file| run.files[file].hash.clone()));
        }
    }
    for (place, file) in run.files.iter_mut().enumerate() {
        // cargo gives a program a second name, which no step of rustc's wrote.
        let is_a_link = is_unchanged[place] && made_by_cargo.contains(&file.hash);
        file.product.take_if(|_| !lasting.contains(&place) && !is_a_link);
    }
    let mut is_kept = is_kept.into_iter();
    run.steps.retain(|_| is_kept.next() == Some(true));
    run.steps.iter_mut().for_each(|step| step.parent = None);
    let cached = run.steps.iter().filter(|step| step.cache.is_some()).count() as u64;
    run.gaps.retain_mut(|gap| match gap.cause {
        GapCause::CompilerCache => {
            gap.compiles = gap.compiles.map(|_| cached);
            cached > 0
        }
        _ => gap.name.is_some() && run.steps.iter().any(|step| step.input == gap.name),
    });
    drop_unused_files(&mut run);
    (run.run.appends, run.run.status) = (true, Some(0));
    (run.run.time_ns, run.run.cpu_time_ns, run.run.fresh_cargo) = (None, None, None);
    run
}

/// The others speak of a time that is past: a source among them may be gone.
fn drop_unused_files(run: &mut RunFile) {
    let mut is_used = Vec::from_iter(run.files.iter().map(|file| file.product.is_some()));
    for list in run.steps.iter().flat_map(|step| [&step.reads, &step.writes]) {
        run.places(list).into_iter().for_each(|file| is_used[file] = true);
    }
    let (mut places, mut next) = (Vec::new(), 0);
    for &is_used in &is_used {
        places.push(next);
        next += u32::from(is_used);
    }
    for list in run.steps.iter_mut().flat_map(|step| [&mut step.reads, &mut step.writes]).flatten() {
        *list = list.below(places.len()).map(|file| places[file]).collect();
    }
    let mut is_used = is_used.into_iter();
    run.files.retain(|_| is_used.next() == Some(true));
}

fn is_as_recorded(file: &File) -> bool {
    let path = path_of(file.path.as_bytes());
    let Ok(found) = fs::metadata(path) else { return file.bytes.is_none() };
    match &file.hash {
        _ if file.bytes != Some(found.len()) || !found.is_file() => false,
        Some(hash) => cache::digest_of_file(path).is_ok_and(|now| *hash == now.as_str()),
        None => file.own.is_none() && file.modified == Some(modified_ns(&found)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_log_is_overwritten_however_often_the_base_rolls() {
        let root = tempfile::tempdir().unwrap();
        let longest = format!("{}-statistics.log", "x".repeat(240));
        let names = ["statistics.log", "base-statistics.log", "base-1-statistics.log", &longest];
        let (mut files, mut written) = (Vec::new(), Vec::new());
        for run in 0..4 {
            let directory = root.path().join(run.to_string());
            fs::create_dir(&directory).unwrap();
            for name in names {
                let log = format!("Module a.c format:1 id:{} process:p #Lines:1\n", written.len());
                fs::write(directory.join(name), &log).unwrap();
                written.push(log);
            }
            let processes = FxHashSet::from_iter(["p".into()]);
            Base { files, runs: Vec::new() }.copy(&processes, &FxHashSet::default(), &directory).unwrap();
            files = fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect();
        }
        let mut kept = Vec::from_iter(files.iter().map(|path| fs::read_to_string(path).unwrap()));
        kept.sort();
        written.sort();
        assert_eq!(kept, written);
        for path in files {
            assert_eq!(FileKind::of(path.file_name().unwrap().as_bytes()), Some(FileKind::Log));
        }
    }
}
