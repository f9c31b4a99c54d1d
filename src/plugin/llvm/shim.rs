//! The functions of the C++ shim.

use std::ffi::{c_char, c_void};
use std::ptr::NonNull;

use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

use super::abi::{
    Bytes, CallSite, Counts, Deleted, Description, Hooks, Part, StackReader, StackTop, Subprogram, Yielded,
};

type TakeText = unsafe extern "C" fn(*mut c_void, Bytes);

unsafe extern "C" {
    pub safe fn passtat_abi_breaking_checks() -> bool;
    pub fn passtat_callbacks_of(builder: *mut c_void) -> Option<NonNull<c_void>>;
    pub fn passtat_call_back_on_analyses(
        callbacks: NonNull<c_void>,
        hooks: &'static Hooks,
        context: *mut c_void,
    );
    pub fn passtat_call_back_on_invalidation(
        callbacks: NonNull<c_void>,
        hooks: &'static Hooks,
        context: *mut c_void,
    );
    pub fn passtat_crash_entry(take: Option<TakeText>, text: *mut c_void) -> *mut c_void;
    pub safe fn passtat_claim_process() -> bool;
    pub fn passtat_offer_repeat(builder: *mut c_void, hooks: &'static Hooks, times: u32, pipeline: Bytes);
    pub fn passtat_register(
        builder: *mut c_void,
        hooks: &'static Hooks,
        context: *mut c_void,
        analyses: bool,
    );
    pub fn passtat_skip(callbacks: NonNull<c_void>, pass: Bytes, symbol: Bytes);
    pub fn passtat_scc_in(any: *const c_void) -> *mut c_void;

    pub fn passtat_count(function: LLVMValueRef, counts: *mut Counts);
    pub fn passtat_count_cold(function: LLVMValueRef, counts: *mut Counts);
    pub fn passtat_opcode(instruction: LLVMValueRef) -> u32;
    pub fn passtat_function_of_loop(of_loop: *mut c_void) -> LLVMValueRef;
    pub fn passtat_blocks_around(
        of_loop: *mut c_void,
        take: unsafe extern "C" fn(*mut c_void, LLVMValueRef),
        blocks: *mut c_void,
    );
    pub safe fn passtat_opcode_name(opcode: u32) -> *const c_char;
    pub fn passtat_scc_member(scc: *const c_void, index: usize) -> LLVMValueRef;
    pub fn passtat_watcher_new(tell: Deleted, context: *mut c_void) -> *mut c_void;
    pub fn passtat_watcher_free(watcher: *mut c_void);
    pub fn passtat_watch(watcher: *mut c_void, token: u32, value: LLVMValueRef);
    pub fn passtat_watched(watcher: *mut c_void, token: u32) -> LLVMValueRef;
    pub fn passtat_watch_module(module: LLVMModuleRef, tell: Deleted, context: *mut c_void);

    pub fn passtat_stack_reader(module: LLVMModuleRef, tell: Yielded) -> StackReader;
    pub fn passtat_read_stack(from: *mut StackReader) -> StackTop;
    pub safe fn passtat_on_crash(tell: extern "C" fn(*mut c_void));

    pub fn passtat_inspector_new(builder: *mut c_void, costs: bool) -> *mut c_void;
    pub fn passtat_inspector_free(inspector: *mut c_void);
    pub fn passtat_describe(
        inspector: *mut c_void,
        function: LLVMValueRef,
        costs: bool,
        take: unsafe extern "C" fn(*mut c_void, &Description),
        list: *mut c_void,
    );
    pub fn passtat_subprogram(subprogram: *mut c_void) -> Subprogram;
    pub fn passtat_call_site(location: *mut c_void) -> CallSite;
    pub fn passtat_lay_out(
        inspector: *mut c_void,
        function: LLVMValueRef,
        take: unsafe extern "C" fn(*mut c_void, Part, u32, u32),
        layout: *mut c_void,
    );
    pub fn passtat_pipeline_name(inspector: *mut c_void, class: Bytes) -> Bytes;
    pub fn passtat_print(module: LLVMModuleRef, take: TakeText, text: *mut c_void);
    pub fn passtat_print_bare(module: LLVMModuleRef, take: TakeText, text: *mut c_void);
    pub fn passtat_types(
        function: LLVMValueRef,
        take: unsafe extern "C" fn(*mut c_void, Bytes, Bytes, Bytes, u32),
        list: *mut c_void,
    );
    pub fn passtat_shapes(function: LLVMValueRef, take: TakeText, text: *mut c_void);
    pub fn passtat_shape_of_loop(of_loop: *mut c_void, take: TakeText, text: *mut c_void);
    pub fn passtat_sha256(of: Bytes, out: *mut u8);
}
