//! Runs a command of our own: measured, in its own process group, and stopped when told to.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, mpsc};
use std::time::{Duration, Instant};
use std::{io, thread};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use crate::record::child::{self, Ended};
use crate::toolchain::compiler::unrecorded;

const POLL: Duration = Duration::from_millis(50);
/// The time that a build gets to remove its half-written files.
const GRACE: Duration = Duration::from_secs(1);

static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let flag = Arc::default();
    for signal in [SIGHUP, SIGINT, SIGTERM].into_iter().filter(|&signal| !child::is_ignored(signal)) {
        signal_hook::flag::register(signal, Arc::clone(&flag)).expect("these signals can be caught");
    }
    flag
});

/// The error of every job from the first Ctrl-C on.
#[derive(Debug)]
pub struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

pub struct Outcome {
    pub status: ExitStatus,
    pub was_stopped: bool,
    pub wall_time: Duration,
    /// With that of all that it waited for.
    pub processor_time: Duration,
    /// Of the largest of its processes.
    pub peak_bytes: u64,
    output: File,
}

impl Outcome {
    /// The end of what it wrote to stdout and stderr.
    pub fn output(&self) -> String {
        const MOST_BYTES: i64 = 16 << 10;
        let (mut file, mut bytes) = (&self.output, Vec::new());
        let _ = file.seek(io::SeekFrom::End(-MOST_BYTES)).or_else(|_| file.seek(io::SeekFrom::Start(0)));
        let _ = file.read_to_end(&mut bytes);
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// All that it wrote, a line at a time.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let _ = (&self.output).rewind();
        let lines = BufReader::new(&self.output).split(b'\n').map_while(Result::ok);
        lines.map(|line| String::from_utf8_lossy(&line).into_owned())
    }

    /// The line of its output that best says what went wrong.
    pub fn complaint(&self) -> String {
        let output = self.output();
        if self.status.signal().is_some() && output.contains("Stack dump") && !output.contains("LLVM ERROR") {
            return format!("it crashed, with {}", self.status);
        }
        let line =
            output.lines().find(|line| line.to_lowercase().contains("error")).or(output.lines().next());
        line.map_or_else(|| self.status.to_string(), str::to_owned)
    }
}

/// `should_stop` is asked now and then, with the time so far.
pub fn run(command: &mut Command, mut should_stop: impl FnMut(Duration) -> bool) -> Result<Outcome> {
    watch(command, |_, elapsed| should_stop(elapsed))
}

/// As `run`, and `should_stop` gets the process's id too.
pub fn watch(command: &mut Command, mut should_stop: impl FnMut(u32, Duration) -> bool) -> Result<Outcome> {
    let is_interrupted = || INTERRUPTED.load(Ordering::Relaxed);
    anyhow::ensure!(!is_interrupted(), Interrupted);
    let output = tempfile::tempfile()?;
    let group = Group::start()?;
    command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?);
    command.process_group(group.0.id() as i32);
    let started = Instant::now();
    let id = command.spawn().with_context(|| format!("cannot run {}", command.get_program().display()))?.id();
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || _ = sender.send((child::wait(id as i32, 0), started.elapsed())));
    let mut stopped_at: Option<Instant> = None;
    let (waited, wall_time) = loop {
        match (ended.recv_timeout(POLL), stopped_at) {
            (Ok(end), _) => break end,
            (_, Some(since)) if since.elapsed() > GRACE => group.signal(Signal::KILL),
            (_, None) if is_interrupted() || should_stop(id, started.elapsed()) => {
                group.signal(Signal::TERM);
                stopped_at = Some(Instant::now());
            }
            _ => {}
        }
    };
    anyhow::ensure!(!is_interrupted(), Interrupted);
    let Ended { status, cpu_time: processor_time, peak_bytes, .. } =
        waited?.context("the command was lost")?;
    Ok(Outcome { status, was_stopped: stopped_at.is_some(), wall_time, processor_time, peak_bytes, output })
}

/// A process group that ends with us, even if we are killed. Its leader waits for our end of a pipe to close.
struct Group(Child);

impl Group {
    fn start() -> Result<Self> {
        let mut leader = unrecorded("sh");
        leader.args(["-c", "trap '' TERM; read -r _; kill -s KILL 0"]).process_group(0);
        leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self(leader.spawn().context("cannot run sh")?))
    }

    fn signal(&self, signal: Signal) {
        let _ = kill_process_group(Pid::from_child(&self.0), signal);
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
        let _ = self.0.wait();
    }
}
