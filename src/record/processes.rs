//! What the kernel tells of a running process. It may end at any moment, so every answer is optional.

use std::ffi::OsString;
use std::path::PathBuf;

use procfs::Current;
use procfs::process::Process;

pub struct Running {
    process: Process,
    pub pid: u32,
    pub parent: u32,
    /// Of all its threads, without its children.
    pub cpu_ns: u64,
    pub peak_bytes: Option<u64>,
}

impl Running {
    pub fn of(pid: u32) -> Option<Self> {
        let process = Process::new(pid.try_into().ok()?).ok()?;
        let (stat, status) = (process.stat().ok()?, process.status().ok());
        let cpu_ns = (stat.utime + stat.stime) * (1_000_000_000 / procfs::ticks_per_second());
        let peak_bytes = status.and_then(|status| status.vmhwm).map(|kibibytes| kibibytes << 10);
        Some(Self { process, pid, parent: stat.ppid as u32, cpu_ns, peak_bytes })
    }

    /// `root` and all below it.
    pub fn tree(root: u32) -> Vec<Self> {
        let all = procfs::process::all_processes().into_iter().flatten().flatten();
        let parents = Vec::from_iter(all.filter_map(|it| Some((it.pid as u32, it.stat().ok()?.ppid as u32))));
        let (mut pids, mut next) = (vec![root], 0);
        while let Some(&above) = pids.get(next) {
            pids.extend(parents.iter().filter(|(_, parent)| *parent == above).map(|(pid, _)| pid));
            next += 1;
        }
        pids.into_iter().filter_map(Self::of).collect()
    }

    /// An id that we knew may since have gone to a stranger.
    pub fn descends_from(&self, ancestor: u32) -> bool {
        std::iter::successors(Some(self.parent), |&pid| Some(Self::of(pid)?.parent))
            .any(|pid| pid == ancestor)
    }

    /// Whether none of its threads runs, or waits for a processor or a disk.
    pub fn is_asleep(&self) -> bool {
        let mut threads = self.process.tasks().into_iter().flatten().flatten();
        threads.all(|thread| thread.stat().is_ok_and(|stat| stat.state == 'S'))
    }

    /// They need not be text.
    pub fn arguments(&self) -> Vec<Vec<u8>> {
        let text = std::fs::read(format!("/proc/{}/cmdline", self.pid)).unwrap_or_default();
        text.strip_suffix(b"\0").unwrap_or(&text).split(|&byte| byte == 0).map(<[u8]>::to_vec).collect()
    }

    pub fn environment(&self) -> Vec<(OsString, OsString)> {
        self.process.environ().unwrap_or_default().into_iter().collect()
    }

    pub fn directory(&self) -> Option<PathBuf> {
        self.process.cwd().ok()
    }
}

pub fn physical_memory_bytes() -> Option<u64> {
    procfs::Meminfo::current().ok().map(|memory| memory.mem_total)
}
