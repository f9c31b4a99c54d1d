//! The one way in which an experiment runs a compiler or a build: under limits, with a scratch place, and
//! recorded as the experiment asks.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Result, bail};
use passtat::format::names::{self, capture};
use signal_hook::consts::SIGKILL;
use tempfile::TempDir;

use super::confinement::Confinement;
use super::job;
use crate::advice::measure::{End, Measure};
use crate::record::processes::{self, Running};
use crate::record::recorder::Recorder;
use crate::thresholds::investigation::{
    LEAST_WAITING_NS, LIMITS_OF_WAITING, MOST_MEMORY_BYTES, MOST_SHARE_OF_MEMORY, part,
};
use crate::toolchain::scratch;

pub fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(u64::MAX)
}

#[derive(Clone, Copy)]
pub struct Limits {
    pub wall_time_ns: u64,
    pub cpu_time_ns: u64,
    pub memory_bytes: u64,
}

impl Limits {
    pub const NONE: Self = Self { wall_time_ns: u64::MAX, cpu_time_ns: u64::MAX, memory_bytes: u64::MAX };

    /// For a compile that may never end. It goes by processor time, so that a crowded machine changes no verdict.
    pub fn of_a_compile(cpu_time_ns: u64) -> Self {
        let all_bytes = processes::physical_memory_bytes().unwrap_or(u64::MAX);
        Self {
            wall_time_ns: cpu_time_ns.saturating_mul(LIMITS_OF_WAITING).max(LEAST_WAITING_NS),
            cpu_time_ns,
            memory_bytes: MOST_MEMORY_BYTES.min(part(all_bytes, MOST_SHARE_OF_MEMORY)),
        }
    }
}

/// What the plugin is to do with a pass on a function.
pub struct Capture<'a> {
    /// Empty to save the IR.
    pub mode: &'static str,
    pub pass: &'a str,
    pub symbol: &'a str,
}

/// The settings of one run.
pub struct Runner<'a> {
    pub limits: Limits,
    /// The plugin's statistics. If it is empty, nothing is recorded.
    pub collect: &'a str,
    /// It brings the plugin to the command's compilers. Without it, the command must load the plugin.
    pub recorder: Option<&'a Recorder>,
    pub capture: Option<Capture<'a>>,
    pub confinement: Option<&'a Confinement>,
    /// For the command's outputs, and for what is captured.
    pub scratch: TempDir,
    pub logs: PathBuf,
}

impl Runner<'_> {
    pub fn new(limits: Limits) -> Result<Self> {
        let scratch = scratch::directory()?;
        let logs = scratch.path().join("logs");
        fs::create_dir(&logs)?;
        Ok(Self { limits, collect: "", recorder: None, capture: None, confinement: None, scratch, logs })
    }

    pub fn run(self, command: &mut Command) -> Result<Ran> {
        self.run_until(command, |_| false)
    }

    /// For a command whose failure ends the experiment.
    pub fn succeed(self, command: &mut Command) -> Result<Ran> {
        let limit = Duration::from_nanos(self.limits.wall_time_ns.min(self.limits.cpu_time_ns));
        let ran = self.run(command)?;
        let program = Path::new(command.get_program());
        let name = program.file_name().unwrap_or_default().display();
        let loads_a_plugin =
            command.get_args().any(|word| word.to_string_lossy().starts_with("-load-pass-plugin="));
        match &ran.measure.end {
            End::Finished => Ok(ran),
            End::TimeLimit => bail!("{name} took more than {} s", limit.as_secs_f64()),
            End::OutOfMemory => bail!("{name} ran out of memory, or was killed"),
            End::Failed(complaint) if loads_a_plugin => bail!(
                "{name} failed: {complaint}. That is {}: is your plugin built for its LLVM? --cc names another",
                program.display()
            ),
            End::Failed(complaint) => bail!("{name} failed: {complaint}"),
        }
    }

    /// `is_overdue` is a limit of the caller's own. It is asked now and then, with the process's id.
    pub fn run_until(self, command: &mut Command, mut is_overdue: impl FnMut(u32) -> bool) -> Result<Ran> {
        self.prepare(command)?;
        let (limits, output) = (self.limits, tempfile::tempfile()?);
        let (mut stop, mut seen_ns) = (None, 0);
        let (ended, wall_time) = job::watch(command, &output, |root, elapsed| {
            // A look at all processes would disturb a benchmark, which has no such limits.
            let is_limited = limits.cpu_time_ns < u64::MAX || limits.memory_bytes < u64::MAX;
            let tree = if is_limited { Running::tree(root) } else { Vec::new() };
            seen_ns = tree.iter().map(|process| process.cpu_ns).sum();
            let is_late = seen_ns > limits.cpu_time_ns || nanoseconds(elapsed) > limits.wall_time_ns;
            if tree.iter().any(|process| process.peak_bytes > Some(limits.memory_bytes)) {
                stop = Some(End::OutOfMemory);
            } else if is_late || is_overdue(root) {
                stop = Some(End::TimeLimit);
            }
            stop.is_some()
        })?;
        let end = match stop {
            _ if ended.status.success() => End::Finished,
            Some(end) => end,
            None => failure(ended.status, &tail_of(&output)),
        };
        let measure = Measure {
            end,
            wall_time_ns: nanoseconds(wall_time),
            // The kernel's figure lacks a child that was stopped along with its parent.
            cpu_time_ns: seen_ns.max(nanoseconds(ended.cpu_time)),
            peak_bytes: ended.peak_bytes,
        };
        Ok(Ran { measure, status: ended.status, scratch: self.scratch, logs: self.logs, output })
    }

    fn prepare(&self, command: &mut Command) -> Result<()> {
        if let Some(confinement) = self.confinement {
            confinement.apply(command, self.scratch.path())?;
        }
        if self.collect.is_empty() {
            return Ok(());
        }
        // The user's own settings for the plugin don't apply to our measurements.
        command.env(names::COLLECT, self.collect).env(names::DIR, &self.logs);
        command.env_remove(names::MODULE).env_remove(names::UNIQUE);
        if let Some(Capture { mode, pass, symbol }) = self.capture {
            command.env(capture::DIR, self.scratch.path()).env(capture::MODE, mode);
            command.env(capture::PASS, pass).env(capture::SYMBOL, symbol);
        }
        if let Some(recorder) = self.recorder {
            recorder.apply(command);
        }
        Ok(())
    }
}

/// A run that has ended. Its scratch place lasts as long as this does.
pub struct Ran {
    pub measure: Measure,
    pub status: ExitStatus,
    pub scratch: TempDir,
    pub logs: PathBuf,
    output: File,
}

impl Ran {
    /// The end of what it wrote to stdout and stderr.
    pub fn tail(&self) -> String {
        tail_of(&self.output)
    }

    /// All that it wrote, a line at a time.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let _ = (&self.output).rewind();
        let lines = BufReader::new(&self.output).split(b'\n').map_while(Result::ok);
        lines.map(|line| String::from_utf8_lossy(&line).into_owned())
    }

    /// Passes on the failure of the user's own command.
    pub fn check(&self) -> Result<()> {
        if !self.status.success() {
            bail!("the command failed: {}", complaint(self.status, &self.tail()));
        }
        Ok(())
    }
}

/// The first file in a directory whose name ends so.
pub fn file_in(directory: &Path, ending: &str) -> Option<PathBuf> {
    let mut paths = fs::read_dir(directory).ok()?.flatten().map(|entry| entry.path());
    paths.find(|path| path.to_string_lossy().ends_with(ending))
}

fn tail_of(mut file: &File) -> String {
    const MOST_BYTES: i64 = 16 << 10;
    let mut bytes = Vec::new();
    let _ = file.seek(SeekFrom::End(-MOST_BYTES)).or_else(|_| file.seek(SeekFrom::Start(0)));
    let _ = file.read_to_end(&mut bytes);
    String::from_utf8_lossy(&bytes).into_owned()
}

fn failure(status: ExitStatus, output: &str) -> End {
    let says_so = ["out of memory", "bad_alloc", "memory allocation of"].iter().any(|it| output.contains(it));
    if says_so || status.signal() == Some(SIGKILL) {
        return End::OutOfMemory;
    }
    End::Failed(complaint(status, output))
}

fn complaint(status: ExitStatus, output: &str) -> String {
    if status.signal().is_some() && output.contains("Stack dump") && !output.contains("LLVM ERROR") {
        return format!("it crashed, with {status}");
    }
    let line = output.lines().find(|line| line.to_lowercase().contains("error")).or(output.lines().next());
    line.map_or_else(|| status.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_ends_in_one_of_four_ways() {
        let (spin, brief_ns) = ("while :; do :; done", 10_000_000);
        for (script, limits, end) in [
            ("echo error", Limits::NONE, End::Finished),
            ("echo note; echo an Error; exit 1", Limits::NONE, End::Failed("an Error".to_owned())),
            ("echo std::bad_alloc; exit 1", Limits::NONE, End::OutOfMemory),
            (spin, Limits { memory_bytes: 1, ..Limits::NONE }, End::OutOfMemory),
            (spin, Limits::of_a_compile(brief_ns), End::TimeLimit),
            ("sleep 9", Limits { wall_time_ns: brief_ns, ..Limits::NONE }, End::TimeLimit),
            ("sleep 0.2", Limits::of_a_compile(10 * brief_ns), End::Finished),
        ] {
            let ran = Runner::new(limits).unwrap().run(Command::new("sh").args(["-c", script])).unwrap();
            assert!(ran.measure.end == end, "{script}");
        }
    }
}
