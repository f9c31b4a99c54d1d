//! The `.stacks` file. Samples are written from a signal handler, so nothing allocates for them.

use std::ffi::{c_int, c_void};
use std::fs::{self, File};
use std::io::Write;
use std::time::Duration;

use parking_lot::Mutex;

use super::identity::Process;
use crate::format::{Library, Stack, Text};
use crate::plugin::sys::clock::process_time;
use crate::plugin::sys::signals::{self, Doing, Message};
use crate::plugin::sys::{fault, files, libraries, profiler, usage};

const PERIOD: Duration = Duration::from_millis(4);
/// Longer names are cut. Percent-encoding can triple each of the two.
const MAX_NAME_BYTES: usize = 16 << 10;
const FRAMES_BYTES: usize = 4 << 10;

struct Writer {
    file: File,
    token: &'static [u8],
    /// The first addresses of the code that has its line.
    libraries: Vec<u64>,
    frames: Vec<u8>,
    line: Vec<u8>,
    last_sample: Duration,
}

/// Nobody ever waits for it, so neither taking nor leaving it parks a thread.
static WRITER: Mutex<Option<Writer>> = Mutex::new(None);

pub fn start(process: &'static Process) {
    let path = process.output.path(b"", &format!("{}.stacks", process.token));
    let file = fs::create_dir_all(&process.settings.output_dir).and_then(|()| File::create_new(&path));
    let file = match file {
        Ok(_) if files::file_size_limit().is_some() => {
            return fault::report("no stacks are taken under `ulimit -f`");
        }
        Ok(file) => file,
        Err(error) => {
            return fault::report(&format!(
                "cannot write to {}: {error}",
                process.settings.output_dir.display()
            ));
        }
    };
    *WRITER.lock() = Some(Writer {
        file,
        token: process.token.as_bytes(),
        libraries: Vec::new(),
        frames: Vec::with_capacity(FRAMES_BYTES),
        line: Vec::with_capacity(6 * MAX_NAME_BYTES + 2 * FRAMES_BYTES),
        last_sample: process_time(),
    });
    note_libraries();
    if !profiler::start(PERIOD, on_signal) {
        fault::report("no stacks are taken, since another profiler has the timer");
    }
}

/// Adds those that were loaded since the last call.
pub fn note_libraries() {
    let mut writer = WRITER.try_lock();
    let Some(writer) = writer.as_deref_mut().and_then(Option::as_mut) else { return };
    let mut lines = Vec::new();
    for code in libraries::loaded_code() {
        if !writer.libraries.contains(&code.start) {
            let name = if code.path.is_empty() { b"/proc/self/exe" } else { &code.path[..] };
            let path = fs::canonicalize(String::from_utf8_lossy(name).as_ref());
            let path = path.map_or(name.to_vec(), |path| path.into_os_string().into_encoded_bytes());
            Library { format: 0, path: path.into(), bias: code.bias, start: code.start, end: code.end }
                .write(writer.token, &mut lines);
            writer.libraries.push(code.start);
        }
    }
    let _ = writer.file.write_all(&lines);
}

extern "C" fn on_signal(_: c_int) {
    profiler::with_stack(|frames| {
        // The next sample takes the time of one that is dropped.
        if let Some(writer) = WRITER.try_lock().as_deref_mut().and_then(Option::as_mut) {
            writer.add(frames);
        }
    });
}

impl Writer {
    fn add(&mut self, frames: &[*mut c_void]) {
        let now = process_time();
        let cpu_time_ns = now.saturating_sub(std::mem::replace(&mut self.last_sample, now)).as_nanos() as u64;
        self.frames.clear();
        for frame in frames {
            self.frames.extend_from_slice(itoa::Buffer::new().format(frame.addr()).as_bytes());
            self.frames.push(b',');
        }
        let mut write = |doing: Doing| {
            let [name, function] = [doing.name, doing.function]
                .map(|name| name.map(|name| Text::from(&name[..name.len().min(MAX_NAME_BYTES)])));
            let (frames, peak_memory_bytes) = (self.frames.as_slice().into(), usage::peak_memory_bytes());
            self.line.clear();
            Stack { name, function, stage: doing.stage, frames, peak_memory_bytes, cpu_time_ns }
                .write(self.token, &mut self.line);
        };
        write(Doing::default());
        signals::deliver(Message::Question(&mut write));
        let _ = self.file.write_all(&self.line);
    }
}
