//! Single instructions and whole modules, for the statistics that are off by default.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::ptr;

use llvm_sys::prelude::LLVMModuleRef;
use llvm_sys::{LLVMLinkage, core as c_api};

use super::ir::{handle, pointer};
use super::shim::{self, Bytes, Part};
use crate::plugin::recorder::{Block, Handle, Instruction, Layout, Scopes, Source};

/// The shim's means to cost and number instructions.
pub struct Inspector(pub(super) *mut c_void);

impl Inspector {
    /// # Safety
    /// `builder` is alive, and its target machine and callbacks outlive this.
    pub unsafe fn new(builder: *mut c_void, costs: bool) -> Self {
        // SAFETY: by this function's contract.
        Self(unsafe { shim::passtat_inspector_new(builder, costs) })
    }
}

impl Drop for Inspector {
    fn drop(&mut self) {
        // SAFETY: it is ours.
        unsafe { shim::passtat_inspector_free(self.0) }
    }
}

/// # Safety
/// The inspector and the function are alive.
pub unsafe fn describe(inspector: *mut c_void, function: Handle) -> Vec<Instruction> {
    extern "C" fn take(list: &mut Vec<Instruction>, instruction: &Instruction) {
        list.push(*instruction);
    }
    let mut list = Vec::new();
    // SAFETY: by this function's contract.
    unsafe { shim::passtat_describe(inspector, pointer(function), take, &mut list) };
    list
}

/// # Safety
/// As `describe`.
pub unsafe fn lay_out(inspector: *mut c_void, function: Handle) -> Layout {
    extern "C" fn take(layout: &mut Layout, part: Part, serial: u32, opcode: u32) {
        let (first_instruction, first_successor) = (layout.instructions.len(), layout.successors.len());
        match (part, layout.blocks.last_mut()) {
            (Part::Block, _) => {
                layout.blocks.push(Block { serial, first_instruction, first_successor, ..Block::default() })
            }
            (Part::Instruction, _) => layout.instructions.push((serial, opcode)),
            (Part::Successor, _) => layout.successors.push(serial),
            (Part::Terminator, Some(block)) => block.terminator = serial,
            (Part::Condition, Some(block)) => block.condition = Some(serial),
            (_, None) => {}
        }
    }
    let mut layout = Layout::default();
    // SAFETY: by this function's contract.
    unsafe { shim::passtat_lay_out(inspector, pointer(function), take, &mut layout) };
    layout
}

/// # Safety
/// The instruction is alive for as long as the iterator.
pub unsafe fn operands(instruction: Handle) -> impl Iterator<Item = Handle> {
    // SAFETY: by this function's contract, and each index is in range.
    unsafe {
        let count = c_api::LLVMGetNumOperands(pointer(instruction)) as u32;
        (0..count).filter_map(move |index| {
            handle(c_api::LLVMGetOperandUse(pointer(instruction), index))
                .and_then(|used| handle(c_api::LLVMGetUsedValue(pointer(used))))
        })
    }
}

/// # Safety
/// The subprogram is alive.
pub unsafe fn source_of(subprogram: Handle) -> Source {
    let mut described = MaybeUninit::uninit();
    // SAFETY: by this function's contract. The shim writes every field, with text that the subprogram holds.
    let (name, directory, file, line) = unsafe {
        shim::passtat_subprogram(pointer(subprogram), described.as_mut_ptr());
        let shim::Subprogram { name, directory, file, line } = described.assume_init();
        (name.get(), directory.get(), file.get(), line)
    };
    let file = if file.starts_with(b"/") || directory.is_empty() {
        file.to_vec()
    } else {
        [directory, b"/", file].concat()
    };
    Source { name: name.to_vec(), file, line }
}

/// # Safety
/// The module is alive.
pub unsafe fn scopes(module: LLVMModuleRef) -> Scopes {
    use LLVMLinkage::{
        LLVMAppendingLinkage, LLVMAvailableExternallyLinkage, LLVMInternalLinkage, LLVMPrivateLinkage,
    };
    let mut scopes = Scopes::default();
    // SAFETY: by this function's contract, so is all that the module lists.
    unsafe {
        let mut global = c_api::LLVMGetFirstGlobal(module);
        while !global.is_null() {
            let is_own = !matches!(
                c_api::LLVMGetLinkage(global),
                LLVMAppendingLinkage | LLVMAvailableExternallyLinkage
            );
            scopes.globals += u64::from(is_own && c_api::LLVMIsDeclaration(global) == 0);
            global = c_api::LLVMGetNextGlobal(global);
        }
        let mut function = c_api::LLVMGetFirstFunction(module);
        while !function.is_null() {
            match c_api::LLVMGetLinkage(function) {
                _ if c_api::LLVMGetIntrinsicID(function) != 0 => {}
                _ if c_api::LLVMIsDeclaration(function) != 0 => scopes.declared_functions += 1,
                LLVMAvailableExternallyLinkage => scopes.declared_functions += 1,
                LLVMInternalLinkage | LLVMPrivateLinkage => scopes.internal_functions += 1,
                _ => scopes.external_functions += 1,
            }
            function = c_api::LLVMGetNextFunction(function);
        }
    }
    scopes
}

pub extern "C" fn take_text(text: &mut Vec<u8>, bytes: Bytes) {
    // SAFETY: the shim keeps the text for the length of the call.
    text.extend_from_slice(unsafe { bytes.get() });
}

/// LLVM's, which spares the plugin a dependency.
pub fn sha256(bytes: &[u8]) -> [u8; 32] {
    let mut hash = [0; 32];
    // SAFETY: the call reads the bytes and writes 32.
    unsafe {
        shim::passtat_sha256(
            Bytes { data: bytes.as_ptr(), size: bytes.len() },
            ptr::from_mut(&mut hash).cast(),
        )
    };
    hash
}
