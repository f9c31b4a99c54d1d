//! What the back end is running, as its crash-report stack tells.

use std::ffi::c_void;
use std::ptr;

use llvm_sys::prelude::LLVMModuleRef;

use super::ir::{handle, pointer};
use super::shim;
use crate::plugin::backend::Activity;
use crate::plugin::recorder::Handle;

/// The same as `Lookout` in shim.h.
#[repr(C)]
pub struct Lookout {
    vtable: *const c_void,
    /// Only compared, never followed.
    module: LLVMModuleRef,
    manager: *mut c_void,
}

impl Lookout {
    pub(super) fn new(module: LLVMModuleRef) -> Self {
        Self { vtable: shim::passtat_entry_vtable(), module, manager: ptr::null_mut() }
    }

    pub(super) fn watches(&self, module: *mut c_void) -> bool {
        self.module == module.cast()
    }

    /// Also returns what the pass runs on, which is only to be compared.
    pub fn look(&mut self) -> (Activity, Option<Handle>) {
        // SAFETY: the shim follows `manager` only while that is running our module's passes.
        let seen = unsafe { shim::passtat_look(self) };
        let between_passes = if seen.in_manager { Activity::Manager } else { Activity::Emission };
        (handle(seen.pass).map_or(between_passes, Activity::Pass), handle(seen.function))
    }

    /// For a pass from `look`, until the back end has ended.
    pub fn name(&self, pass: Handle) -> &'static [u8] {
        // SAFETY: the pass is alive, and its name is a static string. At most this takes the read
        // lock of the pass registry, which nothing writes to while a pass runs.
        unsafe { shim::passtat_legacy_name(pointer(pass)).get() }
    }
}
