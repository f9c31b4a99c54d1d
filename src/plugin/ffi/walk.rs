//! Steps from block to block and from value to value, around a loop.
//!
//! Each function needs its handle to be of something that is alive, and of the kind that it names.

use llvm_sys::core as c_api;
use llvm_sys::prelude::LLVMValueRef;

use super::ir::{handle, pointer};
use super::shim;
use crate::plugin::recorder::{Handle, Link, Tally};

/// # Safety
/// See the top of this file.
pub unsafe fn blocks_of(function: Handle) -> Vec<Handle> {
    // SAFETY: by this function's contract. A block is a value.
    unsafe {
        let first = handle(c_api::LLVMGetFirstBasicBlock(pointer(function)));
        std::iter::successors(first, |&block| handle(c_api::LLVMGetNextBasicBlock(pointer(block)))).collect()
    }
}

/// # Safety
/// See the top of this file.
pub unsafe fn blocks_around(of_loop: Handle) -> Vec<Handle> {
    extern "C" fn take(blocks: &mut Vec<Handle>, block: Handle) {
        blocks.push(block);
    }
    let mut blocks = Vec::new();
    // SAFETY: by this function's contract.
    unsafe { shim::passtat_blocks_around(pointer(of_loop), take, &mut blocks) };
    blocks
}

/// # Safety
/// See the top of this file.
pub unsafe fn instructions_of(block: Handle) -> Vec<(Handle, Tally)> {
    // SAFETY: by this function's contract.
    unsafe {
        let first = handle(c_api::LLVMGetFirstInstruction(pointer(block)));
        let all = std::iter::successors(first, |&instruction| {
            handle(c_api::LLVMGetNextInstruction(pointer(instruction)))
        });
        let tally = |opcode| if opcode == 0 { Tally::DebugIntrinsic } else { Tally::Opcode(opcode) };
        all.map(|instruction| (instruction, tally(shim::passtat_opcode(pointer(instruction))))).collect()
    }
}

/// # Safety
/// See the top of this file.
pub unsafe fn each_operand(instruction: Handle, mut visit: impl FnMut(Link)) {
    // SAFETY: by this function's contract.
    unsafe {
        super::inspect::operands(instruction)
            .filter_map(|operand| link(pointer(operand)))
            .for_each(&mut visit)
    }
}

/// # Safety
/// See the top of this file.
pub unsafe fn each_user(value: Handle, mut visit: impl FnMut(Link)) {
    // SAFETY: by this function's contract, and so is all that uses it.
    unsafe {
        let uses = std::iter::successors(handle(c_api::LLVMGetFirstUse(pointer(value))), |&used| {
            handle(c_api::LLVMGetNextUse(pointer(used)))
        });
        uses.filter_map(|used| link(c_api::LLVMGetUser(pointer(used)))).for_each(&mut visit);
    }
}

/// `None` for what is no block or instruction of a function.
///
/// # Safety
/// The value is alive.
unsafe fn link(value: LLVMValueRef) -> Option<Link> {
    // SAFETY: by this function's contract.
    unsafe {
        let block = match c_api::LLVMValueIsBasicBlock(value) {
            0 => handle(c_api::LLVMGetInstructionParent(pointer(handle(c_api::LLVMIsAInstruction(value))?)))?,
            _ => handle(value)?,
        };
        handle(c_api::LLVMGetBasicBlockParent(pointer(block)))
            .and(Some(Link { value: handle(value)?, block }))
    }
}
