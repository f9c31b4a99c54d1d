//! State that callbacks and signal handlers share, and who may touch it when.
//!
//! The host's callbacks never come on two threads at once. A signal handler can come at any time,
//! so it reaches only what its own thread is known to be using, and stays out while a callback is at work.

use std::cell::{Cell, UnsafeCell};
use std::ffi::c_void;
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU8, compiler_fence};

use crate::plugin::sys::fault;
use crate::plugin::sys::signals::{Doing, Listener, Message, Signal, Slot};

const FREE: u8 = 0;
const BUSY: u8 = 1;
/// After a panic the books can't be trusted, and no log is written.
const BROKEN: u8 = 2;

pub trait Interruptible {
    /// Both run in a signal handler.
    fn on_signal(&mut self, signal: Signal);
    fn tell_doing(&mut self, tell: &mut dyn FnMut(Doing));
}

#[repr(C)]
pub struct Guarded<T> {
    listener: Listener,
    turn: AtomicU8,
    slot: Cell<Option<&'static Slot>>,
    state: UnsafeCell<T>,
}

impl<T: Interruptible> Guarded<T> {
    pub fn new(state: T) -> Self {
        unsafe fn listener<T: Interruptible>(guarded: *const c_void, message: Message) {
            // SAFETY: the listener is the first field, and by the contract of `listen` this thread may use it.
            let guarded = unsafe { &*guarded.cast::<Guarded<T>>() };
            match message {
                Message::Question(tell) => guarded.with(|state| state.tell_doing(tell)),
                Message::Signal(signal) => {
                    guarded.with(|state| state.on_signal(signal));
                    if signal == Signal::Crash {
                        guarded.stop_listening();
                    }
                }
            }
        }
        Self { listener: listener::<T>, turn: FREE.into(), slot: Cell::new(None), state: state.into() }
    }

    /// Does nothing if it would interrupt other work, or follow a panic.
    #[inline(always)]
    pub fn with(&self, work: impl FnOnce(&mut T)) {
        if self.turn.load(Relaxed) != FREE {
            return;
        }
        self.turn.store(BUSY, Relaxed);
        compiler_fence(SeqCst);
        // SAFETY: one thread uses the state, and until the turn is free again its handlers stay out.
        let outcome = fault::contain(|| work(unsafe { &mut *self.state.get() }));
        compiler_fence(SeqCst);
        self.turn.store(if outcome.is_some() { FREE } else { BROKEN }, Relaxed);
    }

    /// Has this thread's signals come here.
    ///
    /// # Safety
    /// Until `stop_listening` or the drop, it doesn't move, and no other thread uses it.
    pub unsafe fn listen(&self) {
        let slot = Slot::of_this_thread();
        self.slot.set(Some(slot));
        // SAFETY: by this function's contract.
        unsafe { slot.take(ptr::from_ref(self).cast()) };
    }
}

impl<T> Guarded<T> {
    pub fn stop_listening(&self) {
        if let Some(slot) = self.slot.take() {
            slot.release(ptr::from_ref(self).cast());
        }
    }
}

/// A `Guarded` on the heap. Unlike a `Box`, it doesn't claim to be the only pointer to it.
pub struct Owned<T>(ptr::NonNull<Guarded<T>>);

impl<T: Interruptible> Owned<T> {
    pub fn new(state: T) -> Self {
        Self(Box::leak(Box::new(Guarded::new(state))).into())
    }

    pub fn into_raw(self) -> *mut c_void {
        std::mem::ManuallyDrop::new(self).0.as_ptr().cast()
    }

    /// # Safety
    /// `pointer` is null or from `into_raw`, and has no other owner.
    pub unsafe fn from_raw(pointer: *mut c_void) -> Option<Self> {
        ptr::NonNull::new(pointer.cast()).map(Self)
    }
}

impl<T> std::ops::Deref for Owned<T> {
    type Target = Guarded<T>;

    fn deref(&self) -> &Guarded<T> {
        // SAFETY: it lives until we drop it.
        unsafe { self.0.as_ref() }
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        self.stop_listening();
        // SAFETY: we own it, and no handler can find it any more.
        fault::contain(|| drop(unsafe { Box::from_raw(self.0.as_ptr()) }));
    }
}
