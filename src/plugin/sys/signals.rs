//! Timers that signal the thread that set them, on a real-time signal that the host doesn't use.
//!
//! What runs in a handler allocates nothing, takes no lock, and uses no thread-local storage, whose
//! first use after another library was loaded does both.

use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;
use std::{mem, ptr};

use once_cell::sync::Lazy;

use crate::format::Stage;

#[derive(Clone, Copy, PartialEq)]
pub enum Signal {
    Timer,
    Crash,
}

/// What a thread is doing, for a sample of its stack.
#[derive(Default)]
pub struct Doing<'a> {
    pub name: Option<&'a [u8]>,
    pub function: Option<&'a [u8]>,
    pub stage: Option<Stage>,
}

pub enum Message<'a> {
    Signal(Signal),
    /// It is answered at most once.
    Question(&'a mut dyn FnMut(Doing)),
}

/// The first field of whatever hears a thread's signals. It is called with its own address.
pub type Listener = unsafe fn(*const c_void, Message);

/// Who listens on one thread. It is never freed, as a signal may arrive after its timer is gone,
/// and goes to the next thread with the same id.
pub struct Slot {
    thread: libc::pthread_t,
    listener: AtomicPtr<Listener>,
    next: AtomicPtr<Slot>,
}

static SLOTS: AtomicPtr<Slot> = AtomicPtr::new(ptr::null_mut());

impl Slot {
    fn find() -> Option<&'static Self> {
        // SAFETY: the call has no effect, and slots are never freed.
        unsafe {
            let thread = libc::pthread_self();
            std::iter::successors(SLOTS.load(SeqCst).as_ref(), |slot| slot.next.load(SeqCst).as_ref())
                .find(|slot| slot.thread == thread)
        }
    }

    pub fn of_this_thread() -> &'static Self {
        Self::find().unwrap_or_else(|| {
            // SAFETY: the call has no effect.
            let thread = unsafe { libc::pthread_self() };
            let slot: &Self = Box::leak(Box::new(Self {
                thread,
                listener: AtomicPtr::default(),
                next: AtomicPtr::default(),
            }));
            let _ = SLOTS.fetch_update(SeqCst, SeqCst, |first| {
                slot.next.store(first, SeqCst);
                Some(ptr::from_ref(slot).cast_mut())
            });
            slot
        })
    }

    /// # Safety
    /// Until `release`, the listener lives and no other thread uses it.
    pub unsafe fn take(&self, listener: *const Listener) {
        self.listener.store(listener.cast_mut(), SeqCst);
    }

    pub fn release(&self, listener: *const Listener) {
        let _ = self.listener.compare_exchange(listener.cast_mut(), ptr::null_mut(), SeqCst, SeqCst);
    }
}

/// Tells this thread's listener, if it has one.
pub fn deliver(message: Message) {
    let Some(listener) = Slot::find().map(|slot| slot.listener.load(SeqCst)) else { return };
    // SAFETY: by the contract of `take`. `errno` is in the C library's own static storage.
    unsafe {
        let errno = *libc::__errno_location();
        if let Some(listen) = listener.as_ref() {
            listen(listener.cast(), message);
        }
        *libc::__errno_location() = errno;
    }
}

static NUMBER: Lazy<Option<c_int>> = Lazy::new(|| {
    extern "C" fn on_signal(_: c_int) {
        deliver(Message::Signal(Signal::Timer));
    }
    // Valgrind and qemu keep the highest ones.
    (libc::SIGRTMIN()..libc::SIGRTMAX() - 3).rev().find(|&signal| {
        // SAFETY: all zeros is a valid `sigaction`, and `on_signal` has a handler's signature.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            if libc::sigaction(signal, ptr::null(), &mut action) != 0 || action.sa_sigaction != libc::SIG_DFL
            {
                return false;
            }
            action.sa_sigaction = on_signal as *const () as usize;
            action.sa_flags = libc::SA_RESTART;
            // A crash signal that is sent meanwhile waits, as we would miss it in here.
            libc::sigfillset(&mut action.sa_mask);
            libc::sigaction(signal, &action, ptr::null_mut()) == 0
        }
    })
});

pub struct SignalTimer {
    timer: libc::timer_t,
    period: Duration,
}

/// Each gives `None` where the system has no signal or timer to spare.
impl SignalTimer {
    pub fn on_wall_time(period: Duration) -> Option<Self> {
        Self::start(libc::CLOCK_MONOTONIC, period)
    }

    /// It never interrupts a wait, and is only as fine as the kernel's tick.
    pub fn on_thread_time(period: Duration) -> Option<Self> {
        Self::start(libc::CLOCK_THREAD_CPUTIME_ID, period)
    }

    fn start(clock: libc::clockid_t, period: Duration) -> Option<Self> {
        let mut timer = ptr::null_mut();
        // SAFETY: all zeros is a valid `sigevent`, and the call only reads it and fills in `timer`.
        let status = unsafe {
            let mut event: libc::sigevent = mem::zeroed();
            event.sigev_notify = libc::SIGEV_THREAD_ID;
            event.sigev_notify_thread_id = libc::syscall(libc::SYS_gettid) as c_int;
            event.sigev_signo = (*NUMBER)?;
            libc::timer_create(clock, &mut event, &mut timer)
        };
        let mut started = (status == 0).then(|| Self { timer, period: Duration::ZERO })?;
        started.set(period);
        Some(started)
    }

    /// A period of zero silences it.
    pub fn set(&mut self, period: Duration) {
        if mem::replace(&mut self.period, period) != period {
            let time =
                libc::timespec { tv_sec: period.as_secs() as _, tv_nsec: period.subsec_nanos().into() };
            let times = libc::itimerspec { it_interval: time, it_value: time };
            // SAFETY: the timer is ours, and the call only reads the times.
            unsafe { libc::timer_settime(self.timer, 0, &times, ptr::null_mut()) };
        }
    }
}

impl Drop for SignalTimer {
    fn drop(&mut self) {
        // SAFETY: the timer is ours, and is not used again.
        unsafe { libc::timer_delete(self.timer) };
    }
}

/// A write to a closed pipe, or past `ulimit -f`, raises a signal that would kill the host. Here it
/// only fails.
pub fn without_write_signals<T>(write: impl FnOnce() -> std::io::Result<T>) -> std::io::Result<T> {
    // SAFETY: all zeros is a valid `sigset_t`, and the calls touch only these sets and this thread's mask.
    unsafe {
        let (mut raised, mut mask): (libc::sigset_t, libc::sigset_t) = mem::zeroed();
        libc::sigaddset(&mut raised, libc::SIGPIPE);
        libc::sigaddset(&mut raised, libc::SIGXFSZ);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raised, &mut mask);
        let outcome = write();
        if outcome.is_err() {
            libc::sigtimedwait(&raised, ptr::null_mut(), &libc::timespec { tv_sec: 0, tv_nsec: 0 });
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
        outcome
    }
}

/// Starts a thread that no signal is delivered to, if the system has one to spare.
pub fn spawn_deaf(work: impl FnOnce() + Send + 'static) {
    // SAFETY: all zeros is a valid `sigset_t`, and the calls touch only these sets and this thread's mask.
    unsafe {
        let (mut all, mut mask): (libc::sigset_t, libc::sigset_t) = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, &mut mask);
        let _ = std::thread::Builder::new().name("passtat".to_owned()).stack_size(256 << 10).spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
    }
}
