//! The host's IR, read through inkwell, and through the shim where the C API falls short.
//!
//! The recorder passes in only handles of living things, which is what makes these calls sound.

use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::num::NonZeroUsize;
use std::ptr::{self, NonNull};

use inkwell::module::{Linkage, Module};
use inkwell::values::{AsValueRef, FunctionValue};
use llvm_sys::core as c_api;
use llvm_sys::prelude::LLVMModuleRef;
use once_cell::sync::Lazy;

use super::inspect::{self, Inspector};
use super::lookout::Lookout;
use super::shim::{self, Bytes, Deleted, RawUnit, UnitKind, Yielded};
use super::walk;
use crate::plugin::recorder::{
    Counts, Deletion, Handle, Instruction, Ir, Layout, Link, OpcodeNames, Scopes, Source, Tally, Unit,
};

/// From the shim: inkwell's opcodes are those of LLVM 14, and reading a newer one is undefined.
pub static OPCODE_NAMES: Lazy<OpcodeNames> = Lazy::new(|| {
    OpcodeNames::new(|opcode| {
        let name = shim::passtat_opcode_name(opcode as u32);
        // SAFETY: where not null, it is a string literal.
        (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) })?.to_str().ok()
    })
});

/// About what a processor's own caches hold. Past that, a count mostly waits for memory.
const CACHED_INSTRUCTIONS: u32 = 16_000;

/// Who hears of deletions.
#[derive(Clone, Copy)]
pub struct Listeners {
    pub of_functions: Deleted,
    pub of_values: Deleted,
    pub context: *mut c_void,
}

pub struct HostIr {
    /// Dropping it would free the host's module.
    module: ManuallyDrop<Module<'static>>,
    /// Null once the optimizer has ended.
    watcher: *mut c_void,
    /// For single blocks and instructions. Null while none is watched.
    value_watcher: *mut c_void,
    listeners: Listeners,
    inspector: Option<NonNull<c_void>>,
}

#[inline]
pub(super) fn handle<T>(pointer: *mut T) -> Option<Handle> {
    NonZeroUsize::new(pointer.expose_provenance()).map(Handle)
}

#[inline]
pub(super) fn pointer<T>(handle: Handle) -> *mut T {
    ptr::with_exposed_provenance_mut(handle.0.get())
}

fn function(handle: Handle) -> FunctionValue<'static> {
    // SAFETY: the function is alive.
    unsafe { FunctionValue::new(pointer(handle)) }.expect("a handle is never null")
}

impl RawUnit {
    #[inline]
    pub fn function(self) -> Option<Handle> {
        handle(self.pointer).filter(|_| self.kind == UnitKind::Function)
    }
}

impl From<RawUnit> for Unit {
    #[inline]
    fn from(unit: RawUnit) -> Self {
        match (unit.kind, handle(unit.pointer)) {
            (UnitKind::Function, Some(function)) => Self::Function(function),
            (UnitKind::Loop, Some(of_loop)) => Self::Loop(of_loop),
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
            UnitKind::Function => Some(c_api::LLVMGetGlobalParent(unit.pointer.cast())),
            UnitKind::Loop => Some(c_api::LLVMGetGlobalParent(shim::passtat_function_of_loop(unit.pointer))),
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
    /// `module` is alive, and the listeners may be called, and the inspector used, until
    /// the optimizer ends.
    pub unsafe fn new(module: LLVMModuleRef, inspector: Option<&Inspector>, listeners: Listeners) -> Self {
        // SAFETY: by this function's contract.
        unsafe {
            Self {
                module: ManuallyDrop::new(Module::new(module)),
                watcher: shim::passtat_watcher_new(listeners.of_functions, listeners.context),
                value_watcher: ptr::null_mut(),
                listeners,
                inspector: inspector.and_then(|inspector| NonNull::new(inspector.0)),
            }
        }
    }

    pub fn is(&self, module: LLVMModuleRef) -> bool {
        self.module.as_mut_ptr() == module
    }

    pub fn source(&self) -> Vec<u8> {
        self.module.get_source_file_name().to_bytes().to_vec()
    }

    /// The module as a .ll file that keeps the order of uses, which passes depend on.
    pub fn text(&self) -> Vec<u8> {
        let mut text = Vec::new();
        // SAFETY: the module is alive.
        unsafe { shim::passtat_print(self.module.as_mut_ptr(), inspect::take_text, &mut text) };
        text
    }

    /// The module with no debug information and no local names.
    pub fn bare_text(&self) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        // SAFETY: the module is alive.
        unsafe { shim::passtat_print_bare(self.module.as_mut_ptr(), inspect::take_text, &mut text) };
        (!text.is_empty()).then_some(text)
    }

    /// What `opt -passes` calls a pass, or nothing if the host doesn't know.
    pub fn pipeline_name(&self, class: &[u8]) -> &[u8] {
        // SAFETY: the host's callbacks are alive, and hold the name.
        unsafe {
            shim::passtat_pipeline_name(self.inspector(), Bytes { data: class.as_ptr(), size: class.len() })
                .get()
        }
    }

    /// Lets go of the module, which may now move to another thread, and has its back end call `tell`.
    ///
    /// # Safety
    /// The module is alive.
    pub(super) unsafe fn leave_to_backend(&mut self, tell: Yielded) -> Lookout {
        self.inspector = None;
        // SAFETY: by this function's contract, and as in `drop`.
        unsafe {
            shim::passtat_watcher_free(std::mem::take(&mut self.watcher));
            shim::passtat_on_yield(self.module.as_mut_ptr(), tell);
        }
        Lookout::new(self.module.as_mut_ptr())
    }

    fn inspector(&self) -> *mut c_void {
        self.inspector.expect("the settings that inspect have an inspector").as_ptr()
    }
}

impl Drop for HostIr {
    fn drop(&mut self) {
        self.forget_values();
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
        handle(unsafe { c_api::LLVMGetNextFunction(pointer(function)) })
    }

    #[inline]
    fn member(&self, scc: Handle, index: usize) -> Option<Handle> {
        // SAFETY: the SCC is alive.
        handle(unsafe { shim::passtat_scc_member(pointer(scc), index) })
    }

    fn users(&self, function: Handle) -> Vec<Handle> {
        let mut users = Vec::new();
        self.each_user(function, |link| {
            // SAFETY: a link's block is alive.
            users.extend(handle(unsafe { c_api::LLVMGetBasicBlockParent(pointer(link.block)) }))
        });
        let mut seen = rustc_hash::FxHashSet::default();
        users.retain(|&user| seen.insert(user));
        users
    }

    fn name(&self, function: Handle) -> &[u8] {
        let mut size = 0;
        // SAFETY: the function is alive, and nothing renames it while we have the turn. inkwell
        // would stop at a NUL, and follow the null pointer of a function with no name.
        unsafe {
            let data = c_api::LLVMGetValueName2(pointer(function), &mut size).cast();
            Bytes { data, size }.get()
        }
    }

    #[inline]
    fn has_body(&self, function: Handle) -> bool {
        // SAFETY: the function is alive.
        !unsafe { c_api::LLVMGetFirstBasicBlock(pointer(function)) }.is_null()
    }

    fn is_available_externally(&self, handle: Handle) -> bool {
        function(handle).get_linkage() == Linkage::AvailableExternally
    }

    #[inline]
    fn count(&self, function: Handle, sweep: u32, counts: &mut Counts) {
        let count = if sweep < CACHED_INSTRUCTIONS { shim::passtat_count } else { shim::passtat_count_cold };
        // SAFETY: the function is alive.
        unsafe { count(pointer(function), counts) }
    }

    #[inline]
    fn watch(&mut self, index: u32, function: Option<Handle>) {
        // SAFETY: the watcher is ours, the function is alive, and a block is a value.
        unsafe {
            let entry =
                function.map_or(ptr::null_mut(), |function| c_api::LLVMGetFirstBasicBlock(pointer(function)));
            shim::passtat_watch(self.watcher, index * 2, function.map_or(ptr::null_mut(), pointer));
            shim::passtat_watch(self.watcher, index * 2 + 1, entry.cast());
        }
    }

    #[inline]
    fn function_of(&self, of_loop: Handle) -> Handle {
        // SAFETY: the loop is alive.
        handle(unsafe { shim::passtat_function_of_loop(pointer(of_loop)) }).expect("a loop is in a function")
    }

    fn blocks_of(&self, function: Handle) -> Vec<Handle> {
        // SAFETY: the function is alive.
        unsafe { walk::blocks_of(function) }
    }

    fn blocks_around(&self, of_loop: Handle) -> Vec<Handle> {
        // SAFETY: the loop is alive.
        unsafe { walk::blocks_around(of_loop) }
    }

    fn instructions_of(&self, block: Handle) -> Vec<(Handle, Tally)> {
        // SAFETY: the block is alive.
        unsafe { walk::instructions_of(block) }
    }

    fn each_operand(&self, instruction: Handle, visit: impl FnMut(Link)) {
        // SAFETY: the instruction is alive.
        unsafe { walk::each_operand(instruction, visit) }
    }

    fn each_user(&self, value: Handle, visit: impl FnMut(Link)) {
        // SAFETY: the value is alive.
        unsafe { walk::each_user(value, visit) }
    }

    fn watch_value(&mut self, token: u32, value: Handle) {
        // SAFETY: the value is alive, and `new` vouches for the listeners.
        unsafe {
            if self.value_watcher.is_null() {
                self.value_watcher =
                    shim::passtat_watcher_new(self.listeners.of_values, self.listeners.context);
            }
            shim::passtat_watch(self.value_watcher, token, pointer(value));
        }
    }

    fn forget_values(&mut self) {
        // SAFETY: the watcher is ours or null, and has let go of each value that was deleted.
        unsafe { shim::passtat_watcher_free(std::mem::take(&mut self.value_watcher)) }
    }

    fn describe(&self, function: Handle) -> Vec<Instruction> {
        // SAFETY: the function and the inspector are alive.
        unsafe { inspect::describe(self.inspector(), function) }
    }

    fn operands(&self, instruction: Handle) -> impl Iterator<Item = Handle> {
        // SAFETY: the instruction is alive, and nothing deletes it while we have the turn.
        unsafe { inspect::operands(instruction) }
    }

    fn source_of(&self, subprogram: Handle) -> Source {
        // SAFETY: the subprogram is alive.
        unsafe { inspect::source_of(subprogram) }
    }

    fn lay_out(&self, function: Handle) -> Layout {
        // SAFETY: the function and the inspector are alive.
        unsafe { inspect::lay_out(self.inspector(), function) }
    }

    fn scopes(&self) -> Scopes {
        // SAFETY: the module is alive.
        unsafe { inspect::scopes(self.module.as_mut_ptr()) }
    }
}
