//! Runs the user's command as if we weren't there.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, set_child_subreaper};
use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;

use super::processes::Running;

const PASSED_ON: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

/// A child that has been waited for. Its figures are with those of all that it waited for.
pub struct Ended {
    pub pid: u32,
    pub status: ExitStatus,
    pub cpu_time: Duration,
    /// Of the largest of those processes.
    pub peak_bytes: u64,
}

/// Waits for the command, and passes on the signals that are meant for it. `on_end` hears of it, and of
/// each process below it that lost its parent. This must be the main thread, which inherits those.
pub fn run_in_foreground(
    command: &mut Command,
    on_start: impl FnOnce(u32),
    mut on_end: impl FnMut(&Ended),
) -> io::Result<ExitStatus> {
    // A handler would undo `nohup` for the command.
    let caught = PASSED_ON.into_iter().filter(|&signal| !is_ignored(signal)).chain([SIGCHLD]);
    let mut signals = SignalsInfo::<WithOrigin>::new(caught)?;
    // Otherwise no one would learn the time of a compiler that is killed along with its parent.
    let _ = set_child_subreaper(Some(Pid::INIT));
    let child = command.spawn()?;
    on_start(child.id());
    loop {
        let mut status = None;
        // Other threads wait for children of their own.
        while let Ok(Some(ended)) = wait(-1, libc::WNOHANG | libc::__WNOTHREAD) {
            on_end(&ended);
            status = status.or((ended.pid == child.id()).then_some(ended.status));
        }
        if let Some(status) = status {
            return Ok(status);
        }
        // The terminal's signals have no sender, and reach the command by themselves.
        for origin in signals.wait().filter(|origin| origin.signal != SIGCHLD && origin.process.is_some()) {
            if let Some(signal) = Signal::from_named_raw(origin.signal) {
                let _ = kill_process(Pid::from_child(&child), signal);
            }
        }
    }
}

/// `wait4` gives one child's own peak, where `getrusage` would give that of all so far.
pub fn wait(wanted: i32, options: i32) -> io::Result<Option<Ended>> {
    loop {
        let mut status = 0;
        // SAFETY: all zeros is a valid `rusage`, and the call only fills in it and the status.
        let (pid, usage) = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            (libc::wait4(wanted, &mut status, options, &mut usage), usage)
        };
        let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
        let (cpu_time, peak_bytes) =
            (time(usage.ru_utime) + time(usage.ru_stime), usage.ru_maxrss as u64 * 1024);
        match (pid, io::Error::last_os_error()) {
            (0, _) => return Ok(None),
            (1.., _) => {
                return Ok(Some(Ended {
                    pid: pid as u32,
                    status: ExitStatus::from_raw(status),
                    cpu_time,
                    peak_bytes,
                }));
            }
            (_, error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
    }
}

/// The kernel counts a child's peak from this.
pub fn own_peak_bytes() -> u64 {
    Running::of(std::process::id()).and_then(|us| us.peak_bytes).unwrap_or(0)
}

pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills it in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// As a shell gives it.
pub fn code_of(status: ExitStatus) -> u8 {
    status.signal().map_or(status.code().unwrap_or(1) as u8, |signal| 128 + signal as u8)
}

/// Ends as the command did. A shell stops its loop only if its child dies of the interrupt.
pub fn exit_like(status: ExitStatus) -> ExitCode {
    if let Some(signal @ (SIGHUP | SIGINT | SIGTERM)) = status.signal() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    ExitCode::from(code_of(status))
}
