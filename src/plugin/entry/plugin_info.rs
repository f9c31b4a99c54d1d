//! The symbols that the plugin exports.

use std::ffi::{c_char, c_void};
use std::sync::Once;

use once_cell::sync::Lazy;

use super::{backend, callbacks, frontend};
use crate::format::Statistic;
use crate::format::hosts::{Host, HostKind};
use crate::plugin::llvm::version;
use crate::plugin::process::{PROCESS, stacks, waits};
use crate::plugin::sys::fault;

/// `PassPluginLibraryInfo` as API version 1 has it. Version 2 adds one callback at the end.
#[repr(C)]
pub struct PluginInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    register: unsafe extern "C" fn(builder: *mut c_void),
}

#[repr(C)]
pub struct PluginInfo2 {
    first: PluginInfo,
    before_code_generation: *const c_void,
}

fn is_usable() -> bool {
    fault::report_panics();
    let start = || {
        version::check().inspect_err(|problem| fault::report(problem)).ok()?;
        Lazy::force(&PROCESS);
        // SAFETY: the version has just been checked.
        callbacks::IS_FIRST_COPY.then(|| unsafe { frontend::start() });
        static STACKS: Once = Once::new();
        if *callbacks::IS_FIRST_COPY && PROCESS.host.is_some() {
            STACKS.call_once(|| {
                if stacks::start(&PROCESS) && PROCESS.host_kind() == Some(HostKind::Rust) {
                    waits::start();
                }
            });
        }
        Some(())
    };
    fault::contain(start).flatten().is_some()
}

/// `-load` calls nothing in a library, so for llc and clang's front end the plugin starts from `shim/on_load.cpp`.
#[unsafe(no_mangle)]
pub extern "C" fn passtat_on_load() {
    fault::contain(|| {
        let program = std::env::current_exe().ok()?;
        let host = Host::resembling(program.file_name()?.to_str()?)?;
        let is_wanted = || PROCESS.collects(Statistic::Backend) || PROCESS.shows_progress();
        if host.kind == HostKind::Driver {
            is_usable();
        } else if !host.runs_optimizer && is_usable() && *callbacks::IS_FIRST_COPY && is_wanted() {
            backend::wait_from_the_start();
        }
        Some(())
    });
}

/// For the stub of `passtat run`, which has the plugin loaded before the host would. It returns
/// what attaches the plugin to a `PassBuilder` that the host never meant to give it.
#[unsafe(no_mangle)]
pub extern "C" fn passtat_start() -> Option<unsafe extern "C" fn(builder: *mut c_void)> {
    is_usable().then_some(callbacks::attach)
}

/// In the wrong LLVM the plugin still answers in the host's API version, and then does nothing:
/// a refusal would fail the compile.
fn info() -> PluginInfo {
    extern "C" fn stay_out(_: *mut c_void) {}

    PluginInfo {
        api_version: fault::contain(version::api_version).unwrap_or(1),
        name: c"passtat".as_ptr(),
        version: concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast(),
        register: if is_usable() { callbacks::register } else { stay_out },
    }
}

/// The host expects a struct by value, whose size depends on its version. On x86-64 that is the
/// same as filling in a first argument and returning it, which lets us write just what fits.
///
/// # Safety
/// `out` must have room for the host's `PassPluginLibraryInfo`.
#[cfg(target_arch = "x86_64")]
#[unsafe(no_mangle)]
pub unsafe extern "C" fn llvmGetPassPluginInfo(out: *mut PluginInfo) -> *mut PluginInfo {
    let first = info();
    // SAFETY: the API version is the host's, and so is the size written.
    unsafe {
        match first.api_version {
            1 => out.write(first),
            _ => out
                .cast::<PluginInfo2>()
                .write(PluginInfo2 { first, before_code_generation: std::ptr::null() }),
        }
    }
    out
}

/// Elsewhere the size is fixed. A host of API version 2 refuses this, after our message.
#[cfg(all(not(target_arch = "x86_64"), not(plugin_api_2)))]
#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo {
    PluginInfo { api_version: 1, ..info() }
}

#[cfg(all(not(target_arch = "x86_64"), plugin_api_2))]
#[unsafe(no_mangle)]
pub extern "C" fn llvmGetPassPluginInfo() -> PluginInfo2 {
    PluginInfo2 { first: info(), before_code_generation: std::ptr::null() }
}
