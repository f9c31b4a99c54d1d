//! Runs the user's command as if we weren't there.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitCode, ExitStatus};
use std::time::Duration;

use signal_hook::consts::{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithOrigin;

const PASSED_ON: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

/// Waits for the command, and passes on the signals that are meant for it. Also returns its
/// processor time, with that of all that it waited for.
pub fn run_in_foreground(
    command: &mut Command,
    on_start: impl FnOnce(u32),
) -> io::Result<(ExitStatus, Duration)> {
    // A handler would undo `nohup` for the command.
    let caught = PASSED_ON.into_iter().filter(|&signal| !is_ignored(signal)).chain([SIGCHLD]);
    let mut signals = SignalsInfo::<WithOrigin>::new(caught)?;
    let mut child = command.spawn()?;
    on_start(child.id());
    loop {
        let before = processor_time_of_children();
        if let Some(status) = child.try_wait()? {
            return Ok((status, processor_time_of_children() - before));
        }
        // The terminal's signals have no sender, and reach the command by themselves.
        for origin in signals.wait().filter(|origin| origin.signal != SIGCHLD && origin.process.is_some()) {
            send(child.id() as i32, origin.signal);
        }
    }
}

/// `process` is a child that has not been waited for, or minus its id for its group.
pub fn send(process: i32, signal: i32) {
    // SAFETY: the call takes no pointer, and until it is waited for, a child's id is its own.
    unsafe { libc::kill(process, signal) };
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

/// Of all children that have been waited for, with theirs.
fn processor_time_of_children() -> Duration {
    // SAFETY: all zeros is a valid `rusage`, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    processor_time_in(&usage)
}

pub fn processor_time_in(usage: &libc::rusage) -> Duration {
    let time = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    time(usage.ru_utime) + time(usage.ru_stime)
}

/// Ends as the command did. A shell stops its loop only if its child dies of the interrupt.
pub fn exit_like(status: ExitStatus) -> ExitCode {
    if let Some(signal @ (SIGHUP | SIGINT | SIGTERM)) = status.signal() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    }
    ExitCode::from(code_of(status))
}
