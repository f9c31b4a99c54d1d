//! The C++ shim, as shim.h and its sources declare it.

use std::ffi::{c_char, c_void};
use std::ptr::NonNull;

use llvm_sys::prelude::{LLVMModuleRef, LLVMValueRef};

use super::Lookout;
use crate::plugin::phase::Hint;
use crate::plugin::recorder::{Counts, Handle, Instruction, Layout};

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Bytes {
    pub data: *const u8,
    pub size: usize,
}

impl Bytes {
    /// # Safety
    /// The bytes must live, unchanged, for `'a`.
    #[inline]
    pub unsafe fn get<'a>(self) -> &'a [u8] {
        if self.size == 0 {
            return &[];
        }
        // SAFETY: text that isn't empty has an address, and the caller vouches for its life.
        unsafe { std::slice::from_raw_parts(self.data, self.size) }
    }
}

#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code, reason = "the shim makes these")]
pub enum UnitKind {
    Other,
    Module,
    Scc,
    Function,
    Loop,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct RawUnit {
    pub kind: UnitKind,
    pub pointer: *mut c_void,
}

#[repr(C)]
pub struct Hooks {
    pub begin_pass: unsafe extern "C" fn(*mut c_void, Bytes, RawUnit),
    pub end_pass: unsafe extern "C" fn(*mut c_void, *const c_void, bool),
    pub begin_analysis: unsafe extern "C" fn(*mut c_void, Bytes, RawUnit),
    pub end_analysis: unsafe extern "C" fn(*mut c_void),
    pub wrapped_analyses: unsafe extern "C" fn(*mut c_void),
    pub hinted: unsafe extern "C" fn(*mut c_void, Hint),
    pub snapshot: unsafe extern "C" fn(*mut c_void, *const c_void, Bytes, RawUnit),
    pub finish: unsafe extern "C" fn(*mut c_void),
    pub new_context: extern "C" fn() -> *mut c_void,
}

#[repr(C)]
pub struct Subprogram {
    pub name: Bytes,
    pub directory: Bytes,
    pub file: Bytes,
    pub line: u32,
}

#[repr(u32)]
#[allow(dead_code, reason = "the shim makes these")]
pub enum Part {
    Block,
    Instruction,
    Terminator,
    Successor,
    Condition,
}

#[repr(C)]
pub struct Sighting {
    pub in_manager: bool,
    pub pass: *mut c_void,
    pub function: *mut c_void,
}

pub type Yielded = extern "C" fn(llvm_context: *mut c_void, module: *mut c_void);
type TakeText = extern "C" fn(&mut Vec<u8>, Bytes);
pub type Deleted = unsafe extern "C" fn(context: *mut c_void, token: u32);

unsafe extern "C" {
    pub safe fn passtat_abi_breaking_checks() -> bool;
    pub fn passtat_callbacks_of(builder: *mut c_void) -> Option<NonNull<c_void>>;
    pub fn passtat_call_back_on_analyses(
        callbacks: NonNull<c_void>,
        hooks: &'static Hooks,
        context: *mut c_void,
    );
    pub safe fn passtat_claim_process() -> bool;
    pub fn passtat_offer_repeat(builder: *mut c_void, hooks: &'static Hooks, times: u32, pipeline: Bytes);
    pub fn passtat_register(
        builder: *mut c_void,
        hooks: &'static Hooks,
        context: *mut c_void,
        analyses: bool,
    );

    pub fn passtat_scc_in(any: *const c_void) -> *mut c_void;
    pub fn passtat_count(function: LLVMValueRef, counts: *mut Counts);
    pub fn passtat_count_cold(function: LLVMValueRef, counts: *mut Counts);
    pub fn passtat_opcode(instruction: LLVMValueRef) -> u32;
    pub fn passtat_function_of_loop(of_loop: *mut c_void) -> LLVMValueRef;
    pub safe fn passtat_opcode_name(opcode: u32) -> *const c_char;
    pub fn passtat_scc_member(scc: *const c_void, index: usize) -> LLVMValueRef;
    pub fn passtat_watcher_new(tell: Deleted, context: *mut c_void) -> *mut c_void;
    pub fn passtat_watcher_free(watcher: *mut c_void);
    pub fn passtat_watch(watcher: *mut c_void, token: u32, value: LLVMValueRef);

    pub safe fn passtat_entry_vtable() -> *const c_void;
    pub fn passtat_look(from: *mut Lookout) -> Sighting;
    pub fn passtat_legacy_name(pass: *mut c_void) -> Bytes;
    pub fn passtat_on_yield(module: LLVMModuleRef, tell: Yielded);
    pub safe fn passtat_on_crash(tell: extern "C" fn(*mut c_void));
}

#[allow(improper_ctypes, reason = "the shim only hands our lists back to our callbacks")]
unsafe extern "C" {
    pub fn passtat_blocks_around(
        of_loop: *mut c_void,
        take: extern "C" fn(&mut Vec<Handle>, Handle),
        blocks: &mut Vec<Handle>,
    );
    pub fn passtat_inspector_new(builder: *mut c_void, costs: bool) -> *mut c_void;
    pub fn passtat_inspector_free(inspector: *mut c_void);
    pub fn passtat_describe(
        inspector: *mut c_void,
        function: LLVMValueRef,
        take: extern "C" fn(&mut Vec<Instruction>, &Instruction),
        list: &mut Vec<Instruction>,
    );
    pub fn passtat_subprogram(subprogram: *mut c_void, out: *mut Subprogram);
    pub fn passtat_lay_out(
        inspector: *mut c_void,
        function: LLVMValueRef,
        take: extern "C" fn(&mut Layout, Part, u32, u32),
        layout: &mut Layout,
    );
    pub fn passtat_pipeline_name(inspector: *mut c_void, class: Bytes) -> Bytes;
    pub fn passtat_print(module: LLVMModuleRef, take: TakeText, text: &mut Vec<u8>);
    pub fn passtat_print_bare(module: LLVMModuleRef, take: TakeText, text: &mut Vec<u8>);
    pub fn passtat_sha256(of: Bytes, out: *mut u8);
}
