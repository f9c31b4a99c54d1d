//! The `.stacks` file. Samples are written from a signal handler, so nothing allocates for them.

use std::ffi::c_int;
use std::fs::{self, File};
use std::io::Write;
use std::time::Duration;

use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use super::identity::Process;
use crate::format::hosts::HostKind;
use crate::format::paths::modified_ns;
use crate::format::{Library, Stack, Statistic, Text};
use crate::plugin::sys::libraries::LoadedCode;
use crate::plugin::sys::profiler::{self, Shares};
use crate::plugin::sys::signals::{self, Doing, Message};
use crate::plugin::sys::{fault, files, libraries, usage};

const PERIOD: Duration = Duration::from_millis(4);
/// For a crate's phases, which are always on: the period from some time of work on. They are shares of that time,
/// for which a large crate needs no more samples than a small one.
const TRANSIENT_PERIODS: [(Duration, Duration); 3] = [
    (Duration::ZERO, Duration::from_millis(8)),
    (Duration::from_millis(250), Duration::from_millis(16)),
    (Duration::from_millis(750), Duration::from_millis(32)),
];
/// Longer names are cut. Percent-encoding can triple each of the two.
const MAX_NAME_BYTES: usize = 16 << 10;
const FRAMES_BYTES: usize = 4 << 10;

struct Writer {
    file: File,
    token: &'static [u8],
    is_transient: bool,
    /// The first addresses of the code that has its line.
    libraries: Vec<u64>,
    frames: Vec<u8>,
    line: Vec<u8>,
    shares: Shares,
    period: Duration,
    sampled: Duration,
}

/// Nobody ever parks on it, so a handler may leave it.
static WRITER: Mutex<Option<Writer>> = Mutex::new(None);

/// For all but the handler, which holds it only for a moment.
fn writer() -> Option<MappedMutexGuard<'static, Writer>> {
    loop {
        match WRITER.try_lock() {
            Some(guard) => return MutexGuard::try_map(guard, Option::as_mut).ok(),
            None => std::thread::yield_now(),
        }
    }
}

/// Says whether stacks are now being taken. Only those that were asked for are worth a complaint.
pub fn start(process: &'static Process) -> bool {
    let is_transient = !process.collects(Statistic::Stacks);
    let has_phases = process.host_kind() == Some(HostKind::Rust)
        && process.collects(Statistic::Frontend)
        && process.settings.run.is_some();
    if is_transient && !(has_phases && profiler::unwinds_without_a_lock()) {
        return false;
    }
    let outcome = try_to_start(process, is_transient);
    if let (Err(problem), false) = (&outcome, is_transient) {
        fault::report(problem);
    }
    outcome.is_ok()
}

fn try_to_start(process: &'static Process, is_transient: bool) -> Result<(), String> {
    if files::file_size_limit().is_some() {
        return Err("no stacks are taken under `ulimit -f`".to_owned());
    }
    let (directory, period) =
        (&process.settings.output_dir, if is_transient { TRANSIENT_PERIODS[0].1 } else { PERIOD });
    let path = process.output.path(b"", &format!("{}.stacks", process.token));
    let file = fs::create_dir_all(directory).and_then(|()| File::create_new(&path));
    *WRITER.lock() = Some(Writer {
        file: file.map_err(|error| format!("cannot write to {}: {error}", directory.display()))?,
        token: process.token.as_bytes(),
        is_transient,
        libraries: Vec::new(),
        frames: Vec::with_capacity(FRAMES_BYTES),
        line: Vec::with_capacity(6 * MAX_NAME_BYTES + 2 * FRAMES_BYTES),
        shares: Shares::start(),
        period,
        sampled: Duration::ZERO,
    });
    note_libraries();
    if !profiler::start(period, on_signal) {
        return Err("no stacks are taken, since another profiler has the timer".to_owned());
    }
    Ok(())
}

/// Adds those that were loaded since the last call. Returns all, or none if no stacks are taken.
pub fn note_libraries() -> Vec<LoadedCode> {
    let Some(mut writer) = writer() else { return Vec::new() };
    // This allocates under the loader's lock, which an old unwinder takes too. Our lock keeps the handler out meanwhile.
    let loaded = libraries::loaded_code();
    let mut lines = Vec::new();
    for code in &loaded {
        if !writer.libraries.contains(&code.start) {
            let name = if code.path.is_empty() { b"/proc/self/exe" } else { &code.path[..] };
            let path = fs::canonicalize(String::from_utf8_lossy(name).as_ref());
            let modified = path.as_ref().ok().and_then(|path| modified_ns(path));
            let path = path.map_or(name.to_vec(), |path| path.into_os_string().into_encoded_bytes());
            let transient = writer.is_transient.then_some(true);
            Library {
                format: 0,
                path: path.into(),
                bias: code.bias,
                start: code.start,
                end: code.end,
                modified,
                transient,
            }
            .write(writer.token, &mut lines);
            writer.libraries.push(code.start);
        }
    }
    let _ = writer.file.write_all(&lines);
    loaded
}

pub(super) fn add_wait(frames: &[u64], time: Duration) {
    if let Some(mut writer) = writer() {
        writer.set_frames(frames.iter().copied());
        writer.write(Doing::default(), Duration::ZERO, Some(time));
    }
}

extern "C" fn on_signal(_: c_int) {
    profiler::keeping_errno(|| {
        // The thread's next sample takes the time of one that is dropped here.
        if let Some(writer) = WRITER.try_lock().as_deref_mut().and_then(Option::as_mut) {
            writer.sample();
        }
    });
}

impl Writer {
    fn sample(&mut self) {
        let Some(time) = self.shares.take(self.period) else { return };
        self.sampled += time;
        if self.is_transient
            && let Some(&(_, period)) = TRANSIENT_PERIODS.iter().rfind(|(from, _)| *from <= self.sampled)
            && period != self.period
        {
            self.period = period;
            profiler::set_period(period);
        }
        let mut is_answered = false;
        signals::deliver(Message::Question(&mut |doing| {
            is_answered = true;
            // Passes are timed anyway, and unwinding is most of a sample's cost.
            if !self.is_transient {
                self.add(doing, time);
            }
        }));
        if !is_answered {
            self.add(Doing::default(), time);
        }
    }

    fn add(&mut self, doing: Doing, time: Duration) {
        profiler::with_stack(|frames| self.set_frames(frames.iter().map(|frame| frame.addr() as u64)));
        self.write(doing, time, None);
    }

    fn set_frames(&mut self, frames: impl Iterator<Item = u64>) {
        self.frames.clear();
        for frame in frames.take(profiler::MOST_FRAMES) {
            self.frames.extend_from_slice(itoa::Buffer::new().format(frame).as_bytes());
            self.frames.push(b',');
        }
    }

    fn write(&mut self, doing: Doing, time: Duration, wait: Option<Duration>) {
        let [name, function] = [doing.name, doing.function]
            .map(|name| name.map(|name| Text::from(&name[..name.len().min(MAX_NAME_BYTES)])));
        let stack = Stack {
            name,
            function,
            stage: doing.stage,
            frames: self.frames.as_slice().into(),
            peak_memory_bytes: usage::peak_memory_bytes(),
            cpu_time_ns: time.as_nanos() as u64,
            wait_ns: wait.map(|wait| wait.as_nanos() as u64),
        };
        self.line.clear();
        stack.write(self.token, &mut self.line);
        let _ = self.file.write_all(&self.line);
    }
}
