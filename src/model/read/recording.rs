//! Finds the files of a recording, and reads each good log once.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, bail};
use passtat::format::hosts::Host;
use passtat::format::names::FileKind;
use passtat::format::pass_names::{is_called, without_parameters};
use passtat::format::{Error, GapCause, Log, MAX_LINE_BYTES, Phase, RunFile, Statistic, Text};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use walkdir::WalkDir;

use super::consistency::contradiction;
use super::lto::{self, LtoSummary, Role};
use crate::model::filter::Filter;
use crate::model::runs::{RecordedRun, RunGap};
use crate::model::token::{Token, token};
use crate::model::unfinished::{Fate, Unfinished};
use crate::model::units::Units;

/// `passtat run` moves an earlier run's files to a directory of this name and a number.
pub const EARLIER_RUN: &str = "earlier-";
/// A file that doesn't start as one of ours within this is read no further.
const HEAD_BYTES: u64 = 64 << 10;

/// One log, and what it counts for.
pub struct ModuleLog<'a> {
    pub log: &'a Log<'a>,
    pub role: &'a Role,
}

/// Hears of each log that was read, with the number of all.
pub type Progress<'a> = &'a (dyn Fn(usize) + Sync);

#[derive(Default)]
pub struct Recording {
    /// Its directories, for a message.
    pub places: String,
    pub paths: Vec<PathBuf>,
    logs: Vec<PathBuf>,
    /// With the `.run` files that have steps.
    pub(super) step_files: Vec<PathBuf>,
    /// The steps that were read.
    pub steps: usize,
    pub snapshots: Vec<PathBuf>,
    pub stack_files: Vec<PathBuf>,
    pub(super) size_files: Vec<PathBuf>,
    /// The products that have no `.size` file.
    pub unweighed: Vec<String>,
    pub(super) units: Arc<Units>,
    pub unfinished: Vec<Unfinished>,
    /// The compilers that failed, and that nobody stopped, by run and process id.
    crashed: FxHashSet<(Vec<u8>, u64)>,
    /// The earliest first. Logs may have no run file, as when the plugin was loaded by hand.
    pub runs: Vec<RecordedRun>,
    /// Of the files. `all_warnings` adds what the runs say.
    pub warnings: Vec<String>,
    /// Files with names of ours that could not be read, or contradict themselves. A check must not pass without them.
    pub damaged: usize,
    /// Lines with a word of a later release, which were left out.
    pub unknown_lines: u64,
    /// The logs that were read.
    pub modules: usize,
    /// Those of them in which no optimizer ran, as in llc, and so nothing was counted.
    pub uncounted: usize,
    /// For each statistic, the logs that have it.
    collected: BTreeMap<Statistic, usize>,
}

/// What the readers share.
struct Shared<'a, V> {
    recording: &'a mut Recording,
    visit: V,
    seen: FxHashSet<Token>,
    runs: BTreeMap<&'a Path, BTreeSet<Vec<u8>>>,
    summaries: Vec<(&'a PathBuf, LtoSummary)>,
}

impl Recording {
    /// Each place is a directory, searched with all that is below it, or a file.
    pub fn find(places: &[PathBuf]) -> Result<Self> {
        let shown: Vec<_> = places.iter().map(|place| place.display().to_string()).collect();
        let mut recording = Self { places: shown.join(", "), paths: places.to_vec(), ..Self::default() };
        for place in places {
            fs::metadata(place)
                .with_context(|| format!("cannot read {} ({HOW_TO_RECORD})", place.display()))?;
            let is_earlier_run = |entry: &walkdir::DirEntry| {
                let number = entry.file_name().to_str().and_then(|name| name.strip_prefix(EARLIER_RUN));
                entry.depth() > 0 && number.is_some_and(|number| number.parse::<u32>().is_ok())
            };
            for entry in WalkDir::new(place).into_iter().filter_entry(|entry| !is_earlier_run(entry)) {
                match entry {
                    Ok(entry) if entry.file_type().is_file() || entry.path().is_file() => {
                        recording.add(entry.depth() == 0, entry.into_path());
                    }
                    // Opening a FIFO would wait for a writer.
                    Ok(entry) if !entry.path().is_dir() && kind_of(entry.path()).is_some() => {
                        recording.leave_out(entry.path(), &anyhow!("not a regular file"));
                    }
                    Ok(_) => {}
                    Err(error) => {
                        recording.damaged += 1;
                        recording.warnings.push(error.to_string());
                    }
                }
            }
        }
        recording.find_silent_crashes();
        recording.logs.sort_unstable();
        recording.unfinished.sort_by(|a, b| b.time_ns.cmp(&a.time_ns).then_with(|| a.id.cmp(&b.id)));
        recording.unfinished.dedup_by(|a, b| a.id == b.id);
        recording.runs.sort_by(|a, b| (a.start, &a.id, a.status).cmp(&(b.start, &b.id, b.status)));
        recording.runs.dedup_by(|a, b| a.id == b.id);
        Ok(recording)
    }

    /// rustc's crashes and LLVM's fatal errors pass our handler by.
    fn find_silent_crashes(&mut self) {
        let process = |compile: &Unfinished| (compile.run.clone().unwrap_or_default(), compile.pid);
        // Where one module has told of a crash, the others of its process only went down with it.
        for compile in self.unfinished.iter().filter(|compile| compile.fate == Fate::Crashed) {
            self.crashed.remove(&process(compile));
        }
        for compile in &mut self.unfinished {
            if compile.fate == Fate::Killed && self.crashed.contains(&process(compile)) {
                // It was last seen a while before, and may not be the module that crashed.
                (compile.fate, compile.changer) = (Fate::Crashed, None);
            }
        }
    }

    fn add(&mut self, was_named: bool, path: PathBuf) {
        match kind_of(&path) {
            Some(FileKind::Snapshot) => self.snapshots.push(path),
            Some(FileKind::Stacks) => self.stack_files.push(path),
            Some(FileKind::Size) => self.size_files.push(path),
            Some(FileKind::Step) => self.step_files.push(path),
            Some(FileKind::Progress) => match Unfinished::read(&path) {
                Ok(unfinished) => self.unfinished.push(unfinished),
                // Its compile has just finished, or is just writing it.
                Err(error) if !path.exists() || error.downcast_ref() == Some(&Error::Empty) => {}
                Err(error) => self.leave_out(&path, &error),
            },
            Some(FileKind::Run) => {
                if let Err(error) = self.add_run(&path) {
                    self.leave_out(&path, &error);
                }
            }
            _ if was_named || path.extension().is_some_and(|ending| ending == "log") => self.logs.push(path),
            _ => {}
        }
    }

    fn add_run(&mut self, path: &Path) -> Result<()> {
        let mut buffer = Vec::new();
        read_lines(path, &mut buffer, |head| RunFile::parse(head).err())?;
        let file = RunFile::parse(&buffer)?;
        self.unknown_lines += file.unknown_lines;
        if !file.steps.is_empty() {
            self.step_files.push(path.to_owned());
        }
        for step in file.steps.iter().filter(|step| Host::named(step.tool.as_bytes()).is_some()) {
            if step.status.is_some_and(is_a_crash) {
                self.crashed.insert((file.run.id.as_bytes().to_vec(), step.pid));
            }
        }
        Arc::get_mut(&mut self.units).expect("no log is read yet").add(&file);
        self.runs.push(RecordedRun::of(&file, path));
        Ok(())
    }

    /// A filter that knows where each run's sources are, and what these logs call its pass.
    pub fn resolve(&self, filter: &Filter) -> Filter {
        let projects = self.runs.iter().map(|run| run.edges.project(&run.directory)).collect();
        Filter { pass: filter.pass.as_ref().map(|pass| self.pass_called(pass)), projects, ..filter.clone() }
    }

    pub fn gaps(&self) -> impl Iterator<Item = &RunGap> {
        self.runs.iter().flat_map(|run| &run.gaps)
    }

    pub fn has_gap(&self, cause: GapCause) -> bool {
        self.gaps().any(|gap| gap.cause == cause)
    }

    /// Whether a build failed, or some of what it wrote can't be trusted.
    pub fn is_flawed(&self) -> bool {
        self.damaged + self.unfinished.len() > 0
            || self.unknown_lines > 0
            || self.has_gap(GapCause::NotInBase)
            || self.runs.iter().any(|run| run.flaw().is_some())
    }

    /// An incremental build is normal, and a cache that may have answered nothing is no news.
    pub fn all_warnings(&self) -> Vec<String> {
        self.warnings_with(|gap| gap.cause != GapCause::Incremental && !gap.is_only_possible())
    }

    pub fn warnings_with(&self, matters: impl Fn(&RunGap) -> bool) -> Vec<String> {
        let gaps = self.gaps().filter(|gap| matters(gap));
        let of_runs = self.runs.iter().filter_map(RecordedRun::flaw).chain(gaps.map(|gap| gap.text.clone()));
        let mut all = self.warnings.clone();
        all.extend(of_runs.map(|text| format!("{}: {text}", self.places)));
        all.dedup();
        all
    }

    pub fn leave_out(&mut self, path: &Path, error: &anyhow::Error) {
        let is_a_stranger = matches!(error.downcast_ref(), Some(Error::Foreign | Error::Empty));
        self.damaged += usize::from(kind_of(path).is_some() || !is_a_stranger);
        self.warnings.push(format!("left out {}: {error}", path.display()));
    }

    /// The class that a plugin's name in `-passes` stands for. Any other name stays as it is.
    pub fn pass_called(&self, wanted: &str) -> String {
        let mut buffer = Vec::new();
        let in_log = |path: &PathBuf| {
            let log = parse(path, &mut buffer).ok()?;
            let alias = Some(Text::from(without_parameters(wanted)));
            let names =
                log.passes.iter().map(|pass| &pass.name).chain(log.analyses.iter().map(|it| &it.name));
            let is_a_name = { names }.any(|name| is_called(&name.to_string(), wanted));
            let typed = log.passes.iter().find(|pass| pass.alias == alias).map(|pass| &pass.name);
            let is_printed_so =
                |text: &Text| without_parameters(&text.to_string()) == without_parameters(wanted);
            let printed =
                log.positions.iter().find(|it| !is_a_name && is_printed_so(&it.text)).map(|it| &it.name);
            typed.or(printed).map(Text::to_string).or(is_a_name.then(|| wanted.to_owned()))
        };
        self.logs.iter().find_map(in_log).unwrap_or_else(|| wanted.to_owned())
    }

    /// Those that some log has.
    pub fn statistics(&self) -> impl Iterator<Item = Statistic> {
        self.collected.keys().copied()
    }

    /// Whether some log has the statistic.
    pub fn has(&self, statistic: Statistic) -> bool {
        self.lacking(statistic) < self.modules
    }

    /// How many logs don't have the statistic.
    pub fn lacking(&self, statistic: Statistic) -> usize {
        self.modules - self.collected.get(&statistic).unwrap_or(&0)
    }

    /// Parses on all processors, and calls `visit` with one log at a time, in no fixed order.
    pub fn read(&mut self, progress: Progress, visit: impl FnMut(&ModuleLog) + Send) {
        let (paths, units) = (std::mem::take(&mut self.logs), self.units.clone());
        for run in &mut self.runs {
            run.found_logs = Some(0);
        }
        // A crash leaves all that was measured until then. Any other unfinished log may still change, or lacks its end.
        let left_out = self.unfinished.iter().filter(|compile| compile.fate != Fate::Crashed);
        let seen = left_out.map(|compile| token(&compile.id)).collect();
        let shared =
            Mutex::new(Shared { recording: self, visit, seen, runs: BTreeMap::new(), summaries: Vec::new() });
        let lock = || shared.lock().expect("no reader has panicked");

        paths.par_iter().for_each_init(Vec::new, |buffer, path| match parse(path, buffer) {
            Ok(log) if log.module.phase == Phase::Compile => {
                let (role, contradiction) = (Role::whole(&log, &units), contradiction(&log));
                let mut shared = lock();
                if shared.admit(path, &log, contradiction) {
                    shared.visit(&log, &role);
                }
                progress(paths.len());
            }
            Ok(log) => {
                let (summary, contradiction) = (LtoSummary::of(&log, &units), contradiction(&log));
                let mut shared = lock();
                if shared.admit(path, &log, contradiction) {
                    shared.summaries.push((path, summary));
                }
            }
            Err(error) => lock().recording.leave_out(path, &error),
        });

        // The logs of LTO are read again, now that each one's other half is known.
        let mut summaries = std::mem::take(&mut lock().summaries);
        summaries.sort_by_key(|(path, _)| *path);
        let (again, summaries): (Vec<_>, Vec<_>) = summaries.into_iter().unzip();
        let roles = lto::roles(&summaries);
        let (links, compiles): (Vec<_>, Vec<_>) =
            roles.into_iter().zip(again).partition(|(role, _)| !role.speaks_for.before);
        // A link's functions are known by those of its compiles.
        for stage in [compiles, links] {
            stage.par_iter().for_each_init(Vec::new, |buffer, (role, path)| {
                match parse(path, buffer) {
                    Ok(log) => lock().visit(&log, role),
                    Err(error) => lock().recording.leave_out(path, &error),
                }
                progress(paths.len());
            });
        }

        let Shared { runs, recording, .. } = shared.into_inner().expect("no reader has panicked");
        let appends = |id: &Vec<u8>| recording.runs.iter().any(|run| run.id == *id && run.appends);
        let mixed: Vec<String> =
            (runs.iter().filter(|(_, runs)| runs.iter().filter(|id| !appends(id)).count() > 1))
                .map(|(place, runs)| {
                    format!("{} holds the logs of {} runs, which are added up", place.display(), runs.len())
                })
                .collect();
        self.warnings.sort();
        self.warnings.extend(mixed);
        if self.unknown_lines > 0 {
            self.warnings.push(format!(
                "left out {} of the lines in {}, for a word that this passtat doesn't know: upgrade passtat",
                self.unknown_lines, self.places
            ));
        }
        self.logs = paths;
    }

    pub fn require_something(&self) -> Result<()> {
        if self.modules + self.steps == 0 && self.unfinished.is_empty() {
            let has_earlier = Path::new(&self.places).join(format!("{EARLIER_RUN}1")).is_dir();
            let earlier = if has_earlier {
                format!(", or name one of the runs in its {EARLIER_RUN}N directories")
            } else {
                String::new()
            };
            bail!("no readable logs in {}: {HOW_TO_RECORD}{earlier}", self.places);
        }
        Ok(())
    }
}

/// The setting that records a statistic, for a message.
pub fn how_to_record(statistic: Statistic) -> String {
    format!("record with PASSTAT_COLLECT=+{}", statistic.as_str())
}

const HOW_TO_RECORD: &str = "record a build with `passtat run -- COMMAND`";

impl<'a, V: FnMut(&ModuleLog)> Shared<'a, V> {
    /// False for a copy, and for the log of an unfinished compile.
    fn admit(&mut self, path: &'a Path, log: &Log, contradiction: Option<&str>) -> bool {
        let id = log.module.run.as_ref().map_or(&[][..], |run| run.as_bytes());
        self.runs.entry(path.parent().unwrap_or(path)).or_default().insert(id.to_vec());
        if let Some(contradiction) = contradiction {
            self.recording.damaged += 1;
            self.recording.warnings.push(format!("{} contradicts itself: {contradiction}", path.display()));
        }
        let is_new = self.seen.insert(token(log.module.id.as_bytes()));
        for compile in self.recording.unfinished.iter_mut().filter(|it| log.module.id.as_bytes() == it.id) {
            compile.has_log |= is_new;
        }
        if let Some(run) = self.recording.runs.iter_mut().find(|run| is_new && run.id == id) {
            *run.found_logs.get_or_insert(0) += 1;
        }
        is_new
    }

    fn visit(&mut self, log: &Log, role: &Role) {
        self.recording.modules += 1;
        self.recording.uncounted += usize::from(log.module.only.is_some());
        self.recording.unknown_lines += log.unknown_lines;
        for statistic in log.module.collect.iter() {
            *self.recording.collected.entry(statistic).or_default() += 1;
        }
        (self.visit)(&ModuleLog { log, role });
    }
}

/// A compiler's own error, or a signal that its own code raised.
fn is_a_crash(status: u64) -> bool {
    let raised = [libc::SIGILL, libc::SIGTRAP, libc::SIGABRT, libc::SIGBUS, libc::SIGFPE, libc::SIGSEGV];
    (1..128).contains(&status) || raised.iter().any(|&signal| status == 128 + signal as u64)
}

fn kind_of(path: &Path) -> Option<FileKind> {
    FileKind::of(path.file_name()?.as_bytes())
}

fn parse<'a>(path: &Path, buffer: &'a mut Vec<u8>) -> Result<Log<'a>> {
    read_lines(path, buffer, |head| Log::parse(head).err())?;
    Ok(Log::parse(buffer)?)
}

/// Stops early in a file whose first line `parse` finds foreign, and within a line that is too long.
/// The parser then refuses what was read.
pub fn read_lines(path: &Path, buffer: &mut Vec<u8>, parse: fn(&[u8]) -> Option<Error>) -> io::Result<()> {
    let mut file = File::open(path)?;
    buffer.clear();
    buffer.reserve(HEAD_BYTES as usize);
    if file.by_ref().take(HEAD_BYTES).read_to_end(buffer)? < HEAD_BYTES as usize {
        return Ok(());
    }
    let head = buffer.strip_prefix("\u{feff}".as_bytes()).unwrap_or(buffer).trim_ascii_start();
    let first_line = head.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default();
    if matches!(parse(first_line), Some(Error::Foreign | Error::Empty)) {
        return Ok(());
    }
    // To grow by doubling would take twice the room. A sparse file may claim any size.
    let _ = buffer.try_reserve_exact(file.metadata()?.len() as usize);
    loop {
        let start = buffer.len();
        let length = file.by_ref().take(MAX_LINE_BYTES as u64 + 1).read_to_end(buffer)?;
        if length <= MAX_LINE_BYTES || memchr::memchr(b'\n', &buffer[start..]).is_none() {
            return Ok(());
        }
    }
}
