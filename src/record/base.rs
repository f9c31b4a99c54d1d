//! Makes the recording of an incremental build whole, with the steps of an earlier one that still hold.
//!
//! Those steps keep their run's id, in a `.run` file of their own, so their logs are copied as they are. The files
//! of steps that hold but have left the build get an ending that no reader takes, and wait for a later run.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, ensure};
use passtat::format::names::FileKind;
use passtat::format::paths::is_built;
use passtat::format::{Gap, GapCause, Log, Role, RunFile, SizeFile, StepFile, Text};
use rustc_hash::{FxHashMap, FxHashSet};

use super::holding::{BaseRun, Left, Newer, paths};
use super::output_dir::{SPARE, kind_of};
use super::store::{self, first_line};

pub struct Base {
    /// All but its runs.
    files: Vec<PathBuf>,
    /// By start and id.
    runs: BTreeMap<(u64, Vec<u8>), RunTexts>,
}

#[derive(Default)]
struct RunTexts {
    in_use: Option<Vec<u8>>,
    with_spares: Option<Vec<u8>>,
}

/// Whose logs and sizes go along.
#[derive(Default)]
struct Wanted {
    processes: FxHashSet<Vec<u8>>,
    /// By run and path.
    products: FxHashSet<[Vec<u8>; 2]>,
    /// By run, how many logs don't.
    left_behind: FxHashMap<Vec<u8>, u64>,
}

fn owned(text: &Text) -> Vec<u8> {
    text.as_bytes().to_vec()
}

impl Wanted {
    fn of<'a>(runs: impl Iterator<Item = &'a RunFile<'a>>) -> Self {
        let mut wanted = Self::default();
        for run in runs {
            wanted
                .processes
                .extend(run.steps.iter().flat_map(|step| [&step.process, &step.linker]).flatten().map(owned));
            let products = run.files.iter().filter(|file| file.product.is_some());
            wanted.products.extend(products.map(|file| [&run.run.id, &file.path].map(owned)));
        }
        wanted
    }

    fn takes(&mut self, kind: FileKind, line: &[u8]) -> bool {
        let Self { processes, products, left_behind } = self;
        let has =
            |process: &Option<Text>| process.as_ref().is_some_and(|it| processes.contains(it.as_bytes()));
        match kind {
            FileKind::Log => Log::parse_first_line(line).is_ok_and(|(_, module)| {
                let is_taken = has(&module.process);
                *left_behind.entry(owned(&module.run.unwrap_or_default())).or_default() +=
                    u64::from(!is_taken);
                is_taken
            }),
            FileKind::Step => StepFile::parse_first_line(line).is_ok_and(|(_, step)| has(&step.process)),
            FileKind::Size => SizeFile::parse_first_line(line)
                .is_ok_and(|(_, it)| products.contains(&[&it.run, &it.path].map(owned))),
            _ => false,
        }
    }

    fn store(&self, mut run: RunFile, directory: &Path, ending: &str) -> io::Result<()> {
        // Logs that the base had lost are still missing.
        let left_behind = self.left_behind.get(run.run.id.as_bytes()).copied().unwrap_or(0);
        run.run.logs = run.run.logs.map(|announced| announced.saturating_sub(left_behind));
        let mut text = Vec::new();
        run.write(&mut text);
        if run.steps.is_empty() {
            Ok(())
        } else {
            store::whole(&directory.join(format!("{}.run{ending}", run.run.id)), &text)
        }
    }
}

impl Base {
    pub fn open(directory: &Path) -> Result<Self> {
        let mut base = Self { files: Vec::new(), runs: BTreeMap::new() };
        for entry in
            fs::read_dir(directory).with_context(|| format!("cannot read {}", directory.display()))?
        {
            let path = entry?.path();
            match kind_of(&path).filter(|_| path.is_file()) {
                Some(FileKind::Run) => {
                    let text = fs::read(&path)?;
                    let run =
                        RunFile::parse(&text).with_context(|| format!("cannot read {}", path.display()))?.run;
                    ensure!(run.exact.is_some(), "{} doesn't know the files of its steps", path.display());
                    ensure!(
                        run.id.as_bytes().iter().all(u8::is_ascii_hexdigit),
                        "{} has no id of ours",
                        path.display()
                    );
                    let (key, is_spare) = (
                        (run.start, owned(&run.id)),
                        path.as_os_str().as_bytes().ends_with(SPARE.as_bytes()),
                    );
                    let texts = base.runs.entry(key).or_default();
                    if is_spare { texts.with_spares = Some(text) } else { texts.in_use = Some(text) }
                }
                Some(_) => base.files.push(path),
                None => {}
            }
        }
        ensure!(!base.runs.is_empty(), "{} holds no run", directory.display());
        Ok(base)
    }

    /// The latest first.
    fn runs(&self) -> Result<(Vec<RunFile<'_>>, Vec<BaseRun<'_>>)> {
        let (mut build, mut all) = (Vec::new(), Vec::new());
        for RunTexts { in_use, with_spares } in self.runs.values().rev() {
            let in_use = in_use.as_deref().map(RunFile::parse).transpose()?.unwrap_or_default();
            let run = with_spares.as_deref().map_or_else(|| Ok(in_use.clone()), RunFile::parse)?;
            let steps = FxHashSet::from_iter(in_use.steps.iter().map(|step| (step.pid, step.start)));
            let was_in_use = run.steps.iter().map(|step| steps.contains(&(step.pid, step.start))).collect();
            all.push(BaseRun { run, was_in_use });
            build.push(in_use);
        }
        Ok((build, all))
    }

    /// Copies the steps that still hold into `directory`, and returns how many compiles are among them. One
    /// that a cache answered with the same bytes gives way to the compile that made those.
    pub(super) fn carry(&self, new: &mut RunFile<'static>, directory: &Path) -> Result<usize> {
        let (old_build, runs) = self.runs()?;
        let mut newer = Newer::of(new, &runs);
        let left: Vec<Left> = runs.into_iter().map(|run| newer.sift(run)).collect();

        let compiles = left
            .iter()
            .flat_map(|it| &it.in_use.steps)
            .filter(|step| step.role == Some(Role::Compile))
            .count();
        let all = || left.iter().map(|it| &it.in_use).chain([&*new]);
        let has_cargo = all().flat_map(|run| &run.steps).any(|step| step.package.is_some());
        let lacking = gaps(&old_build, &Vec::from_iter(all()));
        new.gaps.extend(lacking);
        if has_cargo {
            // What cargo skipped is no longer missing, unless the base lacked it too.
            let was_whole = old_build.iter().all(|run| run.run.fresh_cargo != Some(false));
            new.run.fresh_cargo = Some(was_whole || new.run.fresh_cargo == Some(true));
        }
        let mut used = Wanted::of(left.iter().map(|it| &it.in_use));
        let mut spare = Wanted::of(left.iter().filter_map(|it| it.with_spares.as_ref()));
        self.copy(&mut used, &mut spare, directory)?;
        for Left { in_use, with_spares } in left {
            used.store(in_use, directory, "")?;
            if let Some(run) = with_spares {
                spare.store(run, directory, SPARE)?;
            }
        }

        for place in 0..new.steps.len() {
            if new.steps[place].cache.is_some()
                && paths(new, &new.steps[place].writes).any(|path| newer.written.contains(path))
            {
                new.places(&new.steps[place].writes)
                    .into_iter()
                    .for_each(|file| new.files[file].product = None);
                let step = &mut new.steps[place];
                step.tool = step.cache.take().unwrap_or_default();
                (step.role, step.input, step.output, step.reads, step.writes) = Default::default();
                (step.crate_type, step.crate_root, step.externs, step.newer, step.unseen) =
                    Default::default();
            }
        }
        Ok(compiles)
    }

    fn copy(&self, in_use: &mut Wanted, with_spares: &mut Wanted, directory: &Path) -> io::Result<()> {
        let mut renamed = 0;
        for path in &self.files {
            let (Some(kind), line) = (kind_of(path), first_line(path)) else { continue };
            let ending = match (in_use.takes(kind, &line), with_spares.takes(kind, &line)) {
                (true, _) => "",
                (false, true) => SPARE,
                (false, false) => continue,
            };
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let mut copy = create_beside(directory, name.trim_end_matches(SPARE), ending, &mut renamed)?;
            io::copy(&mut fs::File::open(path)?, &mut copy)?;
        }
        Ok(())
    }
}

/// The project's objects and libraries that some step took and none made.
fn unmade<'a>(runs: &[&'a RunFile]) -> BTreeSet<&'a [u8]> {
    let written = FxHashSet::from_iter(
        runs.iter().flat_map(|run| run.steps.iter().flat_map(|step| paths(run, &step.writes))),
    );
    let mut unmade = BTreeSet::new();
    for run in runs {
        let taken =
            run.steps.iter().filter(|step| step.role.is_some()).flat_map(|step| run.places(&step.reads));
        let own = taken
            .map(|file| &run.files[file])
            .filter(|file| file.own.is_some())
            .map(|file| file.path.as_bytes());
        unmade.extend(own.filter(|path| is_built(path) && !written.contains(path)));
    }
    unmade
}

/// One for each file that a build which the base never saw has left. Some come ready-made, and the base took those too.
fn gaps(old: &[RunFile], new: &[&RunFile]) -> Vec<Gap<'static>> {
    let mut ready_made = unmade(&Vec::from_iter(old));
    for name in old.iter().flat_map(|run| &run.gaps).filter_map(|gap| gap.name.as_ref()) {
        ready_made.remove(name.as_bytes());
    }
    let (mut lacking, mut gap) = (unmade(new), Gap::default());
    lacking.retain(|path| !ready_made.contains(path));
    let Some(&first) = lacking.first() else { return Vec::new() };
    let text =
        format!("the base lacks what made {}, which was up to date: record a clean build", Text::from(first));
    (gap.cause, gap.text) = (GapCause::NotInBase, text.into_bytes().into());
    let named = |path: &[u8]| {
        gap.name = Some(path.to_vec().into());
        gap.clone()
    };
    lacking.into_iter().map(named).collect()
}

/// A new file, under another name if this one is taken: a log's name need not be unique. Only the ending that
/// readers go by is kept, so that names don't grow as a baseline rolls.
fn create_beside(directory: &Path, name: &str, ending: &str, renamed: &mut u64) -> io::Result<fs::File> {
    let kept = match FileKind::of(name.as_bytes()) {
        Some(FileKind::Log) => "statistics.log",
        _ => name.rsplit('-').next().unwrap_or_default(),
    };
    let mut path = directory.join(format!("{name}{ending}"));
    loop {
        match fs::File::create_new(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error)
                if error.kind() == io::ErrorKind::InvalidFilename
                    && !path.ends_with(format!("base-{renamed}-{kept}{ending}")) => {}
            outcome => return outcome,
        }
        *renamed += 1;
        path = directory.join(format!("base-{renamed}-{kept}{ending}"));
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
            let mut wanted = Wanted { processes: FxHashSet::from_iter(["p".into()]), ..Wanted::default() };
            Base { files, runs: BTreeMap::new() }
                .copy(&mut wanted, &mut Wanted::default(), &directory)
                .unwrap();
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
