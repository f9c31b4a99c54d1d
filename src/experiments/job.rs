//! The processes of a run: in a group of their own, which is stopped when told to and never outlives us.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, mpsc};
use std::thread;
use std::time::{Duration, Instant};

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

pub(super) fn is_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// `should_stop` is asked now and then, with the process's id and the time so far. Returns the wall time too.
pub(super) fn watch(
    command: &mut Command,
    output: &File,
    mut should_stop: impl FnMut(u32, Duration) -> bool,
) -> Result<(Ended, Duration)> {
    anyhow::ensure!(!is_interrupted(), Interrupted);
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
    Ok((waited?.context("the command was lost")?, wall_time))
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
