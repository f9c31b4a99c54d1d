//! What we keep for one `PassBuilder`, and who may touch it when.
//!
//! The host's callbacks come on one thread, never one inside another. A signal handler on that
//! thread can come at any time, and so stays out while a callback is at work.

use std::cell::{Cell, UnsafeCell};
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicPtr, AtomicU8, compiler_fence};

use super::inspect::Inspector;
use super::{Clock, HostIr};
use crate::plugin::fault;
use crate::plugin::phase::Hints;
use crate::plugin::pipeline::Pipeline;
use crate::plugin::recorder::Recorder;

const FREE: u8 = 0;
const BUSY: u8 = 1;
/// After a panic the books can't be trusted, and no log is written.
const BROKEN: u8 = 2;

#[derive(Default)]
pub struct State {
    pub pipeline: Option<Pipeline>,
    pub hints: Hints,
    pub inspector: Option<Inspector>,
    /// The host's callbacks, while analyses are wanted and nothing tells us of them.
    pub lacks_analyses: Option<NonNull<c_void>>,
}

#[derive(Default)]
pub struct Context {
    turn: AtomicU8,
    state: UnsafeCell<State>,
    slot: Cell<Option<&'static Slot>>,
}

impl Context {
    /// Does nothing if it would interrupt other work, or follow a panic.
    #[inline(always)]
    pub fn with(&self, work: impl FnOnce(&mut State)) {
        if self.turn.load(Relaxed) != FREE {
            return;
        }
        self.turn.store(BUSY, Relaxed);
        compiler_fence(SeqCst);
        // SAFETY: one thread uses the context, and until the turn is free again its handlers stay out.
        let outcome = fault::contain(|| work(unsafe { &mut *self.state.get() }));
        compiler_fence(SeqCst);
        self.turn.store(if outcome.is_some() { FREE } else { BROKEN }, Relaxed);
    }

    #[inline(always)]
    pub fn with_pipeline(&self, work: impl FnOnce(&mut Pipeline)) {
        self.with(|state| state.pipeline.as_mut().map_or((), work));
    }

    /// For work that may decline.
    #[inline(always)]
    pub fn try_with(&self, work: impl FnOnce(&mut Recorder<HostIr, Clock>) -> Option<()>) -> bool {
        let mut is_done = false;
        self.with_pipeline(|pipeline| is_done = work(&mut pipeline.recorder).is_some());
        is_done
    }

    /// Makes this the context that the thread's signals go to.
    pub fn take_slot(&self) {
        let slot = Slot::of_this_thread();
        slot.0.store(ptr::from_ref(self).cast_mut(), SeqCst);
        self.slot.set(Some(slot));
    }
}

/// A context on the heap. Unlike a `Box`, it doesn't claim to be the only pointer to it.
pub struct Owned(NonNull<Context>);

impl Owned {
    /// # Safety
    /// `context` is from `Box::into_raw`, and has no other owner.
    pub unsafe fn new(context: *mut c_void) -> Option<Self> {
        NonNull::new(context.cast()).map(Self)
    }

    pub fn get(&self) -> &Context {
        // SAFETY: it lives until we drop it.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        if let Some(slot) = self.get().slot.get() {
            let _ = slot.0.compare_exchange(self.0.as_ptr(), ptr::null_mut(), SeqCst, SeqCst);
        }
        // SAFETY: we own it, and no handler can find it any more.
        fault::contain(|| drop(unsafe { Box::from_raw(self.0.as_ptr()) }));
    }
}

/// The context at work on one thread. It is never freed, as a signal may arrive after its timer is gone.
pub struct Slot(AtomicPtr<Context>);

thread_local! {
    static SLOT: Cell<Option<&'static Slot>> = const { Cell::new(None) };
}

impl Slot {
    pub fn of_this_thread() -> &'static Self {
        let slot = SLOT.get().unwrap_or_else(|| Box::leak(Box::new(Self(AtomicPtr::default()))));
        SLOT.set(Some(slot));
        slot
    }

    pub fn if_this_thread_has_one() -> Option<&'static Self> {
        SLOT.get()
    }

    /// # Safety
    /// It is called on the slot's own thread.
    pub unsafe fn interrupt(&self, work: impl FnOnce(&mut Pipeline)) {
        // SAFETY: a context leaves its slot before it is freed, and this thread would be the one to do so.
        if let Some(context) = unsafe { self.0.load(SeqCst).as_ref() } {
            context.with_pipeline(work);
        }
    }
}
