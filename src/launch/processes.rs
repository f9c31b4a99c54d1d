//! What the kernel tells of another process. It may end at any moment, so every answer is optional.

use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::time::Duration;

use rustc_hash::FxHashSet;

pub type Pid = u32;

/// It changes with `exec`. The kernel's short name alone may not: a script often has that of the program it wraps.
#[derive(PartialEq)]
pub struct Program {
    name: Vec<u8>,
    code_kibibytes: Option<u64>,
}

pub struct Status {
    pub program: Program,
    pub parent: Pid,
    pub peak_memory_bytes: Option<u64>,
}

pub fn all() -> FxHashSet<Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn status(pid: Pid) -> Option<Status> {
    let text = fs::read(format!("/proc/{pid}/status")).ok()?;
    let value = |key: &[u8]| text.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(key));
    let figure = |key| str::from_utf8(value(key)?).ok()?.split_whitespace().next()?.parse::<u64>().ok();
    Some(Status {
        program: Program { name: value(b"Name:")?.to_vec(), code_kibibytes: figure(b"VmExe:") },
        parent: figure(b"PPid:")?.try_into().ok()?,
        peak_memory_bytes: figure(b"VmHWM:").map(|kibibytes| kibibytes << 10),
    })
}

/// Empty for one that has ended.
pub fn arguments(pid: Pid) -> Vec<Vec<u8>> {
    words(pid, "cmdline")
}

pub fn environment(pid: Pid) -> Vec<Vec<u8>> {
    words(pid, "environ")
}

/// `root` and all below it.
pub fn tree(root: Pid) -> Vec<(Pid, Status)> {
    let mut others: Vec<(Pid, Status)> =
        all().into_iter().filter_map(|pid| Some((pid, status(pid)?))).collect();
    let mut tree: Vec<(Pid, Status)> = others.extract_if(.., |(pid, _)| *pid == root).collect();
    let mut next = 0;
    while let Some(&(parent, _)) = tree.get(next) {
        tree.extend(others.extract_if(.., |(_, status)| status.parent == parent));
        next += 1;
    }
    tree
}

pub fn physical_memory_bytes() -> u64 {
    // SAFETY: the calls take no pointer.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as u64 * libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

fn words(pid: Pid, file: &str) -> Vec<Vec<u8>> {
    let text = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    text.split_inclusive(|&byte| byte == 0)
        .map(|word| word.strip_suffix(b"\0").unwrap_or(word).to_vec())
        .collect()
}

pub fn directory(pid: Pid) -> Option<Vec<u8>> {
    link(pid, "cwd")
}

fn link(pid: Pid, name: &str) -> Option<Vec<u8>> {
    Some(fs::read_link(format!("/proc/{pid}/{name}")).ok()?.into_os_string().into_vec())
}

/// A regular file that it has open for writing, and that was not open for the whole build.
pub fn written_file(pid: Pid, root: Pid) -> Option<Vec<u8>> {
    const MOST_DESCRIPTORS: usize = 16;
    let written = |pid: Pid| {
        let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        entries.take(MOST_DESCRIPTORS).filter_map(|entry| {
            // The link's mode is that of the descriptor.
            entry.metadata().ok().filter(|link| link.permissions().mode() & 0o200 != 0)?;
            let file = fs::metadata(entry.path()).ok().filter(|file| file.is_file() && file.nlink() > 0)?;
            Some((entry.file_name(), (file.dev(), file.ino())))
        })
    };
    let inherited = || written(std::process::id()).chain(written(root).filter(|_| pid != root));
    let own = written(pid).filter(|(_, file)| inherited().all(|(_, other)| other != *file));
    // A hidden file is a lock or a cache, as cargo has.
    let is_hidden =
        |path: &[u8]| path.rsplit(|&byte| byte == b'/').next().is_some_and(|name| name.starts_with(b"."));
    own.filter_map(|(descriptor, _)| link(pid, &format!("fd/{}", descriptor.display())))
        .find(|path| !is_hidden(path))
}

/// Of all its threads, without its children.
pub fn processor_time(pid: Pid) -> Option<Duration> {
    let mut clock = 0;
    // SAFETY: the call only fills in `clock`.
    (unsafe { libc::clock_getcpuclockid(pid as libc::pid_t, &mut clock) } == 0).then(|| read(clock))?
}

pub fn time_of_this_thread() -> Duration {
    read(libc::CLOCK_THREAD_CPUTIME_ID).unwrap_or_default()
}

fn read(clock: libc::clockid_t) -> Option<Duration> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only fills in `time`.
    (unsafe { libc::clock_gettime(clock, &mut time) } == 0)
        .then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}
