//! Waits for the back end that is to run on this thread. If none does, the next pipeline ends the wait.

use std::cell::Cell;
use std::ffi::c_void;

use super::crash;
use super::guarded::{Interruptible, Owned};
use crate::plugin::llvm::{BackendReader, Module};
use crate::plugin::process::{CodeGeneration, PROCESS};
use crate::plugin::sys::fault;
use crate::plugin::sys::signals::{Doing, Signal};

thread_local! {
    static AWAITED: Cell<Option<Owned<CodeGeneration>>> = const { Cell::new(None) };
}

impl Interruptible for CodeGeneration {
    fn on_signal(&mut self, signal: Signal) {
        CodeGeneration::on_signal(self, signal);
    }

    fn tell_doing(&mut self, tell: &mut dyn FnMut(Doing)) {
        CodeGeneration::tell_doing(self, tell);
    }
}

pub fn reader(module: Option<Module>) -> BackendReader {
    // SAFETY: `yielded` ends the run for the only reader that is in use on its thread.
    unsafe { BackendReader::new(module, yielded) }
}

pub fn wait_for(backend: Option<CodeGeneration>) {
    let backend = backend.map(Owned::new);
    // SAFETY: it is on the heap, and only this thread can reach it.
    backend.iter().for_each(|backend| unsafe { backend.listen() });
    AWAITED.set(backend);
}

/// For a host that runs nothing else, on this thread.
pub fn wait_from_the_start() {
    /// A thread's own storage is dropped as its process exits, the last made first.
    struct AtExit;
    impl Drop for AtExit {
        fn drop(&mut self) {
            AWAITED.take().iter().for_each(|awaited| awaited.with(CodeGeneration::finish_unseen));
        }
    }
    thread_local!(static AT_EXIT: AtExit = const { AtExit });
    crash::listen();
    wait_for(Some(CodeGeneration::alone(&PROCESS, reader(None))));
    AT_EXIT.with(|_| ());
}

pub fn with_awaited(work: impl FnOnce(&mut CodeGeneration)) {
    let awaited = AWAITED.take();
    if let Some(awaited) = &awaited {
        awaited.with(work);
    }
    AWAITED.set(awaited);
}

/// Ends a back end that ran on the new pass manager.
pub fn end_of_callbacks() {
    let mut has_run = false;
    with_awaited(|backend| {
        has_run = backend.sampler.reader.has_been_told;
        if has_run {
            let compiled = backend.sampler.reader.told_module.take();
            backend.finish(compiled);
        }
    });
    if has_run {
        wait_for(None);
    }
}

extern "C" fn yielded(_: *mut c_void, _: *mut c_void) {
    fault::contain(|| {
        let Some(awaited) = AWAITED.take() else { return };
        let mut goes_on = false;
        awaited.with(|backend| {
            goes_on = !backend.sampler.reader.end_run();
            if !goes_on {
                // SAFETY: this is the callback, and it won't come again for this reader.
                backend.finish(unsafe { backend.sampler.reader.compiled_module() });
            }
        });
        AWAITED.set(goes_on.then_some(awaited));
    });
}
