//! Hears of the host's crashes, so that the progress file can say where.

use std::ffi::c_void;
use std::sync::Once;

use crate::plugin::llvm::shim;
use crate::plugin::process::PROCESS;
use crate::plugin::sys::signals::{self, Message, Signal};

pub fn listen() {
    extern "C" fn crashed(_: *mut c_void) {
        signals::deliver(Message::Signal(Signal::Crash));
    }
    static ONCE: Once = Once::new();
    if PROCESS.shows_progress() && PROCESS.host.is_some_and(|host| !host.handles_crashes) {
        ONCE.call_once(|| shim::passtat_on_crash(crashed));
    }
}
