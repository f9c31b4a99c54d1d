//! Receives the callbacks of clang's front end, and has the step's file written at exit.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use super::crash;
use super::guarded::{Interruptible, Owned};
use crate::format::hosts::HostKind;
use crate::format::{Statistic, names};
use crate::plugin::frontend::Entry;
use crate::plugin::llvm::abi::{Bytes, ClangHooks, ClangQueries, EnteredFile};
use crate::plugin::llvm::clang::{self, Clang};
use crate::plugin::process::{PROCESS, Parsing, save_source_shape, step};
use crate::plugin::sys::fault;
use crate::plugin::sys::signals::{Doing, Signal};

static HOOKS: ClangHooks = ClangHooks { begin, enter, skip, leave, end, wants_shape, save_shape };

struct Watch {
    parsing: Parsing,
    /// `None` once the AST may be gone.
    clang: Option<Clang>,
}

thread_local! {
    /// Where clang goes on with a fresh stack on another thread, its callbacks find nothing here.
    static WATCH: Cell<Option<Owned<Watch>>> = const { Cell::new(None) };
}

impl Interruptible for Watch {
    fn on_signal(&mut self, signal: Signal) {
        self.clang.iter_mut().for_each(|clang| self.parsing.front_end.sample(clang));
        self.parsing.write_progress(signal);
    }

    fn tell_doing(&mut self, tell: &mut dyn FnMut(Doing)) {
        tell(Doing { name: Some(names::FRONT_END.as_bytes()), ..Doing::default() });
    }
}

/// # Safety
/// The host has the LLVM that the plugin was built for.
pub unsafe fn start() {
    static PID: AtomicU32 = AtomicU32::new(0);
    extern "C" fn at_exit() {
        // A child that was forked runs this too.
        if PID.load(Ordering::Relaxed) == std::process::id() {
            fault::contain(|| step::write(&PROCESS));
        }
    }
    static ONCE: Once = Once::new();
    if !PROCESS.collects(Statistic::Frontend) {
        return;
    }
    ONCE.call_once(|| {
        PID.store(std::process::id(), Ordering::Relaxed);
        // SAFETY: the plugin is never unloaded, and the rest is this function's contract.
        unsafe {
            libc::atexit(at_exit);
            if let Some(Err(problem)) =
                (PROCESS.host_kind() == Some(HostKind::Driver)).then(|| clang::listen(&HOOKS))
            {
                fault::report(&format!("the front end is not recorded: {problem}"));
            }
        }
    });
}

/// The optimizer is about to start. Where none does, the end of the thread does this.
pub fn finish() {
    WATCH.take();
}

fn with_watch(work: impl FnOnce(&mut Watch)) {
    // The thread's own storage may be gone by the time that clang frees its AST.
    let _ = WATCH.try_with(|slot| {
        let watch = slot.take();
        if let Some(watch) = &watch {
            watch.with(work);
        }
        slot.set(watch);
    });
}

unsafe extern "C" fn begin(
    queries: *const ClangQueries,
    compiler: *mut c_void,
    source: Bytes,
    output: Bytes,
) -> bool {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    let attempt = || {
        crash::listen();
        // SAFETY: the queries are static, and the names live for this call. This is the only `Clang`, and
        // `end` drops it. The watch is on the heap, and only this thread can reach it.
        unsafe {
            let parsing = Parsing::start(&PROCESS, source.get(), output.get());
            let watch = Owned::new(Watch { parsing, clang: Some(Clang::new(&*queries, compiler)) });
            watch.listen();
            WATCH.set(Some(watch));
        }
    };
    !HAS_BEGUN.swap(true, Ordering::Relaxed) && fault::contain(attempt).is_some()
}

unsafe extern "C" fn enter(file: *const EnteredFile) {
    // SAFETY: the shim describes a file for the length of this call.
    with_watch(|watch| unsafe {
        let (file, Some(clang)) = (&*file, &mut watch.clang) else { return };
        watch.parsing.front_end.enter(Entry {
            path: file.name.get(),
            identity: file.identity,
            is_system: file.is_system,
            line: clang.enter(file),
            size: file.text.size,
        });
    });
}

extern "C" fn skip(identity: u32) {
    with_watch(|watch| watch.parsing.front_end.skip(identity));
}

extern "C" fn leave() {
    with_watch(|watch| watch.clang.iter().for_each(|_| watch.parsing.front_end.leave()));
}

unsafe extern "C" fn end(has_ast: bool, has_errors: bool) {
    with_watch(|watch| {
        let clang = watch.clang.take();
        watch.parsing.has_errors = has_errors;
        // SAFETY: this is the hook, and it says so.
        watch
            .parsing
            .front_end
            .end_parsing(clang.as_ref().filter(|_| has_ast).map(|clang| unsafe { clang.ast() }));
    });
}

extern "C" fn wants_shape() -> bool {
    PROCESS.settings.capture.as_ref().is_some_and(|wanted| wanted.saves_shapes)
}

unsafe extern "C" fn save_shape(text: Bytes) {
    // SAFETY: the text lives for this call.
    fault::contain(|| save_source_shape(&PROCESS, unsafe { text.get() }));
}
