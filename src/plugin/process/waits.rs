//! Finds rustc asleep in a procedural macro. A signal would cut the macro's wait short, so a thread of ours
//! looks on from outside, until LLVM starts.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::stacks;
use crate::plugin::sys::clock::process_time;
use crate::plugin::sys::libraries::LoadedCode;
use crate::plugin::sys::{fault, signals};

const PERIOD: Duration = Duration::from_millis(50);
const STACK_BYTES: usize = 32 << 10;

static HAS_ENDED: AtomicBool = AtomicBool::new(false);

pub fn start() {
    let at_the_start = Vec::from_iter(stacks::note_libraries().iter().map(|code| code.start));
    signals::spawn_deaf(move || _ = fault::contain(|| watch(&at_the_start)));
}

pub fn end() {
    HAS_ENDED.store(true, Ordering::Relaxed);
}

fn watch(at_the_start: &[u64]) {
    loop {
        let (since, worked) = (Instant::now(), process_time());
        std::thread::sleep(PERIOD);
        if HAS_ENDED.load(Ordering::Relaxed) {
            return;
        }
        // A compile that is killed in a macro must have left that macro's library.
        let code = stacks::note_libraries();
        let idle = since.elapsed().saturating_sub(process_time().saturating_sub(worked));
        if code.len() == at_the_start.len() || idle < PERIOD / 2 {
            continue;
        }
        // The oldest thread comes first, and so rustc's before any that the macro started.
        let tops = stack_tops().unwrap_or_default();
        if let Some(frames) = tops.into_iter().find_map(|top| frames_in_a_macro(top, &code, at_the_start)) {
            stacks::add_wait(&frames, idle);
        }
    }
}

/// `None` unless all other threads are asleep in a system call. A worker that a macro left parked is no wait.
fn stack_tops() -> Option<Vec<u64>> {
    let (own, mut tops) = (fs::read_link("/proc/thread-self").ok()?, Vec::new());
    for thread in fs::read_dir("/proc/self/task").ok()?.flatten() {
        if own.ends_with(thread.file_name()) {
            continue;
        }
        // The call's number, its six arguments, the stack pointer and the program counter.
        let call = fs::read_to_string(thread.path().join("syscall")).ok()?;
        tops.push(u64::from_str_radix(call.split_whitespace().nth(7)?.strip_prefix("0x")?, 16).ok()?);
    }
    Some(tops)
}

/// The addresses of code on a stack, if a library that rustc loaded itself is nearer to its top than rustc is.
fn frames_in_a_macro(top: u64, code: &[LoadedCode], at_the_start: &[u64]) -> Option<Vec<u64>> {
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
