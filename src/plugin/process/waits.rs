//! Finds rustc asleep in a procedural macro. A signal would cut the macro's wait short, so a thread of ours
//! looks on from outside, until LLVM starts.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::stacks;
use crate::plugin::sys::clock::process_time;
use crate::plugin::sys::libraries::{LoadedCode, loaded_code};
use crate::plugin::sys::{fault, signals};

const PERIOD: Duration = Duration::from_millis(50);
const STACK_BYTES: usize = 32 << 10;

static HAS_ENDED: AtomicBool = AtomicBool::new(false);

pub fn start() {
    let at_the_start = Vec::from_iter(loaded_code().iter().map(|code| code.start));
    signals::spawn_deaf(move || _ = fault::contain(|| watch(&at_the_start)));
}

pub fn end() {
    HAS_ENDED.store(true, Ordering::Relaxed);
}

fn watch(at_the_start: &[u64]) {
    let mut known = at_the_start.len();
    loop {
        let (since, worked) = (Instant::now(), process_time());
        std::thread::sleep(PERIOD);
        if HAS_ENDED.load(Ordering::Relaxed) {
            return;
        }
        let code = loaded_code();
        // A compile that is killed in a macro must have left that macro's library.
        if std::mem::replace(&mut known, code.len()) != code.len() {
            stacks::note_libraries();
        }
        let idle = since.elapsed().saturating_sub(process_time().saturating_sub(worked));
        if code.len() == at_the_start.len() || idle < PERIOD / 2 {
            continue;
        }
        // The oldest thread comes first, and so rustc's before any that the macro started.
        for thread in fs::read_dir("/proc/self/task").into_iter().flatten().flatten() {
            if let Some(frames) = frames_in_a_macro(&thread.path(), &code, at_the_start) {
                stacks::add_wait(&frames, idle);
                break;
            }
        }
    }
}

/// The addresses of code on a sleeping thread's stack, if a library that rustc loaded itself is nearer to its top than rustc is.
fn frames_in_a_macro(thread: &Path, code: &[LoadedCode], at_the_start: &[u64]) -> Option<Vec<u64>> {
    // The line ends in the stack pointer and the program counter, unless the thread is running.
    let call = fs::read_to_string(thread.join("syscall")).ok()?;
    let top = u64::from_str_radix(call.split_whitespace().nth_back(1)?.strip_prefix("0x")?, 16).ok()?;
    let mut stack = vec![0; STACK_BYTES];
    let length = File::open("/proc/self/mem").ok()?.read_at(&mut stack, top).ok()?;
    let mut frames = Vec::new();
    for word in stack[..length].as_chunks().0.iter().map(|&bytes| u64::from_ne_bytes(bytes)) {
        let Some(library) = code.iter().find(|it| (it.start..it.end).contains(&word)) else { continue };
        let name = library.path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
        if !at_the_start.contains(&library.start) {
            frames.push(word);
        } else if frames.is_empty()
            && (name.starts_with(b"librustc_driver") || name.starts_with(b"libpasstat."))
        {
            return None;
        }
    }
    Some(frames).filter(|frames| !frames.is_empty())
}
