//! The host's module, read through inkwell, and through the shim where the C API falls short.

use std::cell::RefCell;
use std::ffi::{CStr, c_void};
use std::mem::ManuallyDrop;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use inkwell::module::Linkage;
use inkwell::values::{AsValueRef, FunctionValue};
use llvm_sys::core as c_api;
use llvm_sys::prelude::LLVMModuleRef;
use once_cell::sync::Lazy;
use rustc_hash::FxHashSet;

use super::abi::{Counts, Deleted, RawUnit, UnitKind};
use super::counts::OpcodeNames;
use super::handles::{Address, Function, Loop, Scc, Subprogram};
use super::ir::{Definition, Deletion, Ir, Unit};
use super::live_counts::{self, LiveCounts};
use super::shim;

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

/// A module that may since have been freed, and knows if it has.
pub struct WatchedModule {
    /// Dropping it would free the host's module.
    module: ManuallyDrop<inkwell::module::Module<'static>>,
    is_freed: Arc<AtomicBool>,
    watcher: *mut c_void,
    live_counts: RefCell<Option<LiveCounts>>,
    inspector: Option<NonNull<c_void>>,
}

/// The module, for the length of one callback.
#[derive(Clone, Copy)]
pub struct Module<'a>(&'a WatchedModule);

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

impl WatchedModule {
    /// `tell` hears of the deletions that `watch` asks for.
    ///
    /// # Safety
    /// `module` is alive. `tell` may be called with `context`, and the inspector used, as long as this lives.
    pub unsafe fn new(
        module: LLVMModuleRef,
        inspector: Option<NonNull<c_void>>,
        tell: Deleted,
        context: *mut c_void,
    ) -> Self {
        unsafe extern "C" fn freed(flag: *mut c_void, _: u32) {
            // SAFETY: it is from `into_raw` below, and the module tells once.
            unsafe { Arc::from_raw(flag.cast::<AtomicBool>()) }.store(true, Ordering::Release);
        }
        let is_freed = Arc::new(AtomicBool::new(false));
        // SAFETY: by this function's contract.
        unsafe {
            shim::passtat_watch_module(module, freed, Arc::into_raw(is_freed.clone()).cast_mut().cast());
            Self {
                module: ManuallyDrop::new(inkwell::module::Module::new(module)),
                is_freed,
                watcher: shim::passtat_watcher_new(tell, context),
                live_counts: RefCell::default(),
                inspector,
            }
        }
    }

    /// A new module can have the address of one that was freed.
    pub fn is(&self, module: LLVMModuleRef) -> bool {
        self.module.as_mut_ptr() == module && !self.is_freed.load(Ordering::Acquire)
    }

    /// # Safety
    /// The host doesn't run while the result lives.
    #[inline]
    pub unsafe fn get(&self) -> Option<Module<'_>> {
        (!self.is_freed.load(Ordering::Acquire)).then_some(Module(self))
    }
}

impl Drop for WatchedModule {
    fn drop(&mut self) {
        // SAFETY: the watcher is ours, and has let go of each value that was deleted.
        unsafe { shim::passtat_watcher_free(self.watcher) }
    }
}

impl Unit<Module<'_>> {
    pub fn address(self) -> Option<Address> {
        match self {
            Self::Function(function) => Some(function.address()),
            Self::Loop(of_loop) => Address::of(of_loop.pointer::<c_void>()),
            Self::Scc(scc) => Address::of(scc.pointer::<c_void>()),
            Self::Module | Self::Other => None,
        }
    }
}

impl<'a> Module<'a> {
    /// # Safety
    /// `unit` lives as long as this.
    #[inline]
    pub unsafe fn unit(self, unit: RawUnit) -> Unit<Self> {
        // SAFETY: by this function's contract.
        let known = unsafe {
            match unit.kind {
                UnitKind::Function => Function::new(unit.pointer).map(Unit::Function),
                UnitKind::Loop => Loop::new(unit.pointer).map(Unit::Loop),
                UnitKind::Scc => Scc::new(unit.pointer).map(Unit::Scc),
                UnitKind::Module => Some(Unit::Module),
                UnitKind::Other => None,
            }
        };
        known.unwrap_or(Unit::Other)
    }

    /// # Safety
    /// `any` is null, or an `llvm::Any` whose unit lives as long as this.
    pub unsafe fn scc_in(self, any: *const c_void) -> Option<Scc<'a>> {
        // SAFETY: by this function's contract.
        unsafe { Scc::new(shim::passtat_scc_in(any)) }
    }

    pub fn source(self) -> Vec<u8> {
        self.0.module.get_source_file_name().to_bytes().to_vec()
    }

    pub(super) fn pointer(self) -> LLVMModuleRef {
        self.0.module.as_mut_ptr()
    }

    pub(super) fn inspector(self) -> *mut c_void {
        self.0.inspector.expect("the settings that inspect have an inspector").as_ptr()
    }
}

// What one living thing of a module leads to is alive too, which is the reason for each `new` here.
impl<'a> Ir for Module<'a> {
    type Function = Function<'a>;
    type Scc = Scc<'a>;
    type Loop = Loop<'a>;

    #[inline]
    fn address(self, function: Function) -> Address {
        function.address()
    }

    fn first(self) -> Option<Function<'a>> {
        // SAFETY: the module is alive.
        unsafe { Function::new(self.0.module.get_first_function()?.as_value_ref()) }
    }

    #[inline]
    fn next(self, function: Function<'a>) -> Option<Function<'a>> {
        // SAFETY: the function is alive. inkwell would check both types, for every declaration.
        unsafe { Function::new(c_api::LLVMGetNextFunction(function.pointer())) }
    }

    #[inline]
    fn last(self) -> Option<Function<'a>> {
        // SAFETY: the module is alive.
        unsafe { Function::new(c_api::LLVMGetLastFunction(self.pointer())) }
    }

    fn previous(self, function: Function<'a>) -> Option<Function<'a>> {
        // SAFETY: the function is alive.
        unsafe { Function::new(c_api::LLVMGetPreviousFunction(function.pointer())) }
    }

    #[inline]
    fn member(self, scc: Scc<'a>, index: usize) -> Option<Function<'a>> {
        // SAFETY: the SCC is alive.
        unsafe { Function::new(shim::passtat_scc_member(scc.pointer(), index)) }
    }

    #[inline]
    fn function_of(self, of_loop: Loop<'a>) -> Function<'a> {
        // SAFETY: the loop is alive.
        unsafe { Function::new(shim::passtat_function_of_loop(of_loop.pointer())) }
            .expect("a loop is in a function")
    }

    fn users(self, function: Function<'a>) -> Vec<Function<'a>> {
        let mut seen = FxHashSet::default();
        // SAFETY: the function is alive.
        unsafe {
            let uses = live_counts::users_of(function.pointer());
            let users =
                uses.filter_map(|user| Function::new(c_api::LLVMGetBasicBlockParent(user.block.cast())));
            users.filter(|&user| seen.insert(user)).collect()
        }
    }

    fn name(&self, function: Function<'a>) -> &[u8] {
        function.name()
    }

    fn definition(self, function: Function) -> Option<Box<Definition>> {
        // SAFETY: the function is alive, and so is its debug information.
        let subprogram =
            unsafe { Subprogram::new(llvm_sys::debuginfo::LLVMGetSubprogram(function.pointer())) };
        subprogram?.definition().map(Box::new)
    }

    #[inline]
    fn has_body(self, function: Function) -> bool {
        // SAFETY: the function is alive.
        !unsafe { c_api::LLVMGetFirstBasicBlock(function.pointer()) }.is_null()
    }

    fn is_available_externally(self, function: Function) -> bool {
        // SAFETY: the function is alive.
        let function = unsafe { FunctionValue::new(function.pointer()) };
        function.is_some_and(|function| function.get_linkage() == Linkage::AvailableExternally)
    }

    #[inline]
    fn count(self, function: Function, sweep: u32, counts: &mut Counts) {
        let count = if sweep < CACHED_INSTRUCTIONS { shim::passtat_count } else { shim::passtat_count_cold };
        // SAFETY: the function is alive.
        unsafe { count(function.pointer(), counts) }
    }

    #[inline]
    fn watch(self, index: u32, function: Option<Function>) {
        let token = index.checked_mul(2).expect("fewer than 2^31 functions");
        // SAFETY: the watcher is ours, the function is alive, and a block is a value.
        unsafe {
            let entry = function
                .map_or(ptr::null_mut(), |function| c_api::LLVMGetFirstBasicBlock(function.pointer()));
            shim::passtat_watch(self.0.watcher, token, function.map_or(ptr::null_mut(), Function::pointer));
            shim::passtat_watch(self.0.watcher, token + 1, entry.cast());
        }
    }

    #[inline]
    fn watched(self, index: u32) -> Option<Function<'a>> {
        // SAFETY: even tokens watch functions, and LLVM clears a watch as it deletes the value.
        unsafe { Function::new(shim::passtat_watched(self.0.watcher, index.wrapping_mul(2))) }
    }

    fn keep_live_counts(self, function: Option<Function>) {
        self.0.live_counts.replace(function.map(LiveCounts::of));
    }

    fn expect_changes_around(self, of_loop: Loop) {
        self.0.live_counts.borrow().iter().for_each(|counts| counts.expect_changes_around(of_loop));
    }

    fn live_counts(self) -> Option<Counts> {
        self.0.live_counts.borrow().as_ref().map(LiveCounts::get)
    }
}
