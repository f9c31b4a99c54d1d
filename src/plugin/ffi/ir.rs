//! The host's IR, read through inkwell, and through the shim where the C API falls short.
//!
//! The recorder passes in only handles of living things, which is what makes these calls sound.

use std::ffi::{CStr, c_void};
use std::mem::{ManuallyDrop, MaybeUninit};
use std::num::NonZeroUsize;
use std::ptr;

use inkwell::module::{Linkage, Module};
use inkwell::values::{AsValueRef, FunctionValue};
use llvm_sys::core as c_api;
use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};
use once_cell::sync::Lazy;

use super::shim::{self, Bytes, Deleted, RawUnit, UnitKind};
use crate::plugin::recorder::{Counts, Deletion, Handle, Ir, OpcodeNames, Unit};

/// From the shim: inkwell's opcodes are those of LLVM 14, and reading a newer one is undefined.
pub static OPCODE_NAMES: Lazy<OpcodeNames> = Lazy::new(|| {
    OpcodeNames::new(|opcode| {
        let name = shim::passtat_opcode_name(opcode as u32);
        // SAFETY: where not null, it is a string literal.
        (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) })?.to_str().ok()
    })
});

pub struct HostIr {
    /// Dropping it would free the host's module.
    module: ManuallyDrop<Module<'static>>,
    watcher: *mut c_void,
}

#[inline]
fn handle<T>(pointer: *mut T) -> Option<Handle> {
    NonZeroUsize::new(pointer.expose_provenance()).map(Handle)
}

#[inline]
fn value(function: Handle) -> LLVMValueRef {
    ptr::with_exposed_provenance_mut(function.0.get())
}

fn function(handle: Handle) -> FunctionValue<'static> {
    // SAFETY: the function is alive.
    unsafe { FunctionValue::new(value(handle)) }.expect("a handle is never null")
}

impl From<RawUnit> for Unit {
    #[inline]
    fn from(unit: RawUnit) -> Self {
        match (unit.kind, handle(unit.pointer)) {
            (UnitKind::Function | UnitKind::Loop, Some(function)) => Self::Function(function),
            (UnitKind::Scc, Some(scc)) => Self::Scc(scc),
            (UnitKind::Module, _) => Self::Module,
            _ => Self::Other,
        }
    }
}

/// # Safety
/// `unit` is alive.
pub unsafe fn module_of(unit: RawUnit) -> Option<LLVMModuleRef> {
    // SAFETY: by this function's contract. An SCC is never empty.
    unsafe {
        match unit.kind {
            UnitKind::Module => Some(unit.pointer.cast()),
            UnitKind::Scc => Some(c_api::LLVMGetGlobalParent(shim::passtat_scc_member(unit.pointer, 0))),
            UnitKind::Function | UnitKind::Loop => Some(c_api::LLVMGetGlobalParent(unit.pointer.cast())),
            UnitKind::Other => None,
        }
    }
}

/// Each function has two tokens: see `watch`.
pub fn meaning_of(token: u32) -> (u32, Deletion) {
    (token / 2, if token.is_multiple_of(2) { Deletion::Function } else { Deletion::EntryBlock })
}

impl HostIr {
    /// # Safety
    /// `module` is alive, and `tell` may be called with `context` for as long as this lives.
    pub unsafe fn new(module: LLVMModuleRef, tell: Deleted, context: *mut c_void) -> Self {
        // SAFETY: by this function's contract.
        unsafe {
            Self {
                module: ManuallyDrop::new(Module::new(module)),
                watcher: shim::passtat_watcher_new(tell, context),
            }
        }
    }

    pub fn is(&self, module: LLVMModuleRef) -> bool {
        self.module.as_mut_ptr() == module
    }

    pub fn source(&self) -> Vec<u8> {
        self.module.get_source_file_name().to_bytes().to_vec()
    }
}

impl Drop for HostIr {
    fn drop(&mut self) {
        // SAFETY: the watcher is ours, and has let go of each value that was deleted.
        unsafe { shim::passtat_watcher_free(self.watcher) }
    }
}

impl Ir for HostIr {
    fn first(&self) -> Option<Handle> {
        handle(self.module.get_first_function()?.as_value_ref())
    }

    #[inline]
    fn next(&self, function: Handle) -> Option<Handle> {
        // SAFETY: the function is alive. inkwell would check both types, for every declaration.
        handle(unsafe { c_api::LLVMGetNextFunction(value(function)) })
    }

    #[inline]
    fn member(&self, scc: Handle, index: usize) -> Option<Handle> {
        // SAFETY: the SCC is alive.
        handle(unsafe { shim::passtat_scc_member(value(scc).cast(), index) })
    }

    fn users(&self, function: Handle) -> Vec<Handle> {
        let mut users = Vec::new();
        // SAFETY: the function is alive, and so is all that uses it. inkwell would read each
        // user's type, and panic on one that is newer than itself.
        unsafe {
            let mut next_use = c_api::LLVMGetFirstUse(value(function));
            while !next_use.is_null() {
                let user = c_api::LLVMIsAInstruction(c_api::LLVMGetUser(next_use));
                let block =
                    if user.is_null() { ptr::null_mut() } else { c_api::LLVMGetInstructionParent(user) };
                if !block.is_null() {
                    users.extend(handle(c_api::LLVMGetBasicBlockParent(block)));
                }
                next_use = c_api::LLVMGetNextUse(next_use);
            }
        }
        let mut seen = rustc_hash::FxHashSet::default();
        users.retain(|&user| seen.insert(user));
        users
    }

    fn name(&self, function: Handle) -> &[u8] {
        let mut size = 0;
        // SAFETY: the function is alive, and nothing renames it while we have the turn. inkwell
        // would stop at a NUL, and follow the null pointer of a function with no name.
        unsafe {
            let data = c_api::LLVMGetValueName2(value(function), &mut size).cast();
            Bytes { data, size }.get()
        }
    }

    #[inline]
    fn has_body(&self, function: Handle) -> bool {
        // SAFETY: the function is alive.
        !unsafe { c_api::LLVMGetFirstBasicBlock(value(function)) }.is_null()
    }

    fn is_available_externally(&self, handle: Handle) -> bool {
        function(handle).get_linkage() == Linkage::AvailableExternally
    }

    #[inline]
    fn count(&self, function: Handle) -> Counts {
        let mut counts = MaybeUninit::uninit();
        // SAFETY: the function is alive, and the shim writes every field.
        unsafe {
            shim::passtat_count(value(function), counts.as_mut_ptr());
            counts.assume_init()
        }
    }

    #[inline]
    fn watch(&mut self, index: u32, function: Option<Handle>) {
        // SAFETY: the watcher is ours, the function is alive, and a block is a value.
        unsafe {
            let entry =
                function.map_or(ptr::null_mut(), |function| c_api::LLVMGetFirstBasicBlock(value(function)));
            shim::passtat_watch(self.watcher, index * 2, function.map_or(ptr::null_mut(), value));
            shim::passtat_watch(self.watcher, index * 2 + 1, entry.cast());
        }
    }
}
