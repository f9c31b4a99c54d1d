//! Keeps one function's counts through a loop pipeline without walking it.
//!
//! Every block and instruction is watched, so a deletion is heard wherever it happens. New ones are
//! looked for in and around the loop, and from there along operands, uses and edges.

use std::cell::RefCell;
use std::ffi::c_void;
use std::iter::successors;
use std::ptr;
use std::rc::Rc;

use llvm_sys::core as c_api;
use llvm_sys::prelude::LLVMValueRef;
use rustc_hash::FxHashSet;

use super::abi::Counts;
use super::handles::{Function, Loop};
use super::shim;

/// What a value adds to the counts.
#[derive(Clone, Copy)]
enum Counter {
    Block,
    Opcode(u32),
    DebugIntrinsic,
}

struct Watched {
    watcher: *mut c_void,
    counts: Counts,
    /// By token.
    values: Vec<(LLVMValueRef, Counter)>,
    /// The values that are alive. A deleted one's address is forgotten, as a new one may get it.
    known: FxHashSet<LLVMValueRef>,
    /// The blocks in and around the loop, as the run began.
    region: Vec<LLVMValueRef>,
}

/// It is on the heap, where the shim can find it.
pub(super) struct LiveCounts(Rc<RefCell<Watched>>);

impl LiveCounts {
    pub fn of(function: Function) -> Self {
        let (values, known, region) = Default::default();
        let watched = Watched { watcher: ptr::null_mut(), counts: Counts::ZERO, values, known, region };
        let shared = Rc::new(RefCell::new(watched));
        let mut watched = shared.borrow_mut();
        // SAFETY: the watcher goes before what it points to. The function is alive, and a block is a value.
        unsafe {
            watched.watcher = shim::passtat_watcher_new(deleted, Rc::as_ptr(&shared).cast_mut().cast());
            let first = c_api::LLVMGetFirstBasicBlock(function.pointer());
            for block in list(first, |block| c_api::LLVMGetNextBasicBlock(block)) {
                watched.notice(block.cast(), Counter::Block);
                instructions_of(block.cast()).for_each(|(value, counter)| _ = watched.notice(value, counter));
            }
        }
        drop(watched);
        Self(shared)
    }

    pub fn expect_changes_around(&self, of_loop: Loop) {
        unsafe extern "C" fn take(blocks: *mut c_void, block: LLVMValueRef) {
            // SAFETY: it is the list below.
            unsafe { (*blocks.cast::<Vec<LLVMValueRef>>()).push(block) }
        }
        let region = &mut self.0.borrow_mut().region;
        region.clear();
        // SAFETY: the loop is alive.
        unsafe { shim::passtat_blocks_around(of_loop.pointer(), take, ptr::from_mut(region).cast()) };
    }

    pub fn get(&self) -> Counts {
        let mut watched = self.0.borrow_mut();
        watched.search();
        watched.counts.clone()
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        // SAFETY: the watcher is ours, and has let go of each value that was deleted.
        unsafe { shim::passtat_watcher_free(self.watcher) }
    }
}

/// It can't panic: we delete no IR, so nothing is borrowed, and each token has been counted.
unsafe extern "C" fn deleted(watched: *mut c_void, token: u32) {
    // SAFETY: it outlives its watcher.
    let mut watched = unsafe { &*watched.cast::<RefCell<Watched>>() }.borrow_mut();
    let (value, counter) = watched.values[token as usize];
    watched.known.remove(&value);
    *watched.count(counter) -= 1;
}

impl Watched {
    fn count(&mut self, counter: Counter) -> &mut u32 {
        match counter {
            Counter::Block => &mut self.counts.blocks,
            Counter::Opcode(opcode) => &mut self.counts.opcodes[opcode as usize],
            Counter::DebugIntrinsic => &mut self.counts.debug_intrinsics,
        }
    }

    /// Says whether the value is new.
    ///
    /// # Safety
    /// The value is alive.
    unsafe fn notice(&mut self, value: LLVMValueRef, counter: Counter) -> bool {
        let is_new = self.known.insert(value);
        if is_new {
            *self.count(counter) += 1;
            self.values.push((value, counter));
            // SAFETY: by this function's contract.
            unsafe { shim::passtat_watch(self.watcher, self.values.len() as u32 - 1, value) };
        }
        is_new
    }

    fn search(&mut self) {
        let mut pending = std::mem::take(&mut self.region);
        pending.retain(|block| self.known.contains(block));
        let mut searched = FxHashSet::default();
        while let Some(block) = pending.pop() {
            if !searched.insert(block) {
                continue;
            }
            // A new block's neighbours have new terminators and phis.
            let mut follow = |known: &FxHashSet<_>, is_from_new: bool, Placed { value, block }| {
                if !known.contains(&value) || is_from_new && value == block {
                    pending.push(block);
                }
            };
            // SAFETY: a block that is known has not been deleted, and nor has what it leads to.
            unsafe {
                let is_new_block = self.notice(block, Counter::Block);
                users_of(block).for_each(|user| follow(&self.known, false, user));
                for (instruction, counter) in instructions_of(block) {
                    let is_new = self.notice(instruction, counter) || is_new_block;
                    let operands = operands_of(instruction).filter_map(|operand| placed(operand));
                    operands.for_each(|operand| follow(&self.known, is_new, operand));
                    users_of(instruction).for_each(|user| follow(&self.known, false, user));
                }
            }
        }
    }
}

/// A block or instruction, and the block that it is or is in.
pub(super) struct Placed {
    value: LLVMValueRef,
    pub block: LLVMValueRef,
}

fn list<T>(first: *mut T, next: impl Fn(*mut T) -> *mut T) -> impl Iterator<Item = *mut T> {
    let present = |item: *mut T| (!item.is_null()).then_some(item);
    successors(present(first), move |&item| present(next(item)))
}

/// # Safety
/// The block lives as long as the iterator.
unsafe fn instructions_of(block: LLVMValueRef) -> impl Iterator<Item = (LLVMValueRef, Counter)> {
    // SAFETY: by this function's contract.
    unsafe {
        let all = list(c_api::LLVMGetFirstInstruction(block.cast()), |at| c_api::LLVMGetNextInstruction(at));
        all.map(|instruction| match shim::passtat_opcode(instruction) {
            0 => (instruction, Counter::DebugIntrinsic),
            opcode => (instruction, Counter::Opcode(opcode)),
        })
    }
}

/// # Safety
/// The instruction lives as long as the iterator.
pub(super) unsafe fn operands_of(instruction: LLVMValueRef) -> impl Iterator<Item = LLVMValueRef> {
    // SAFETY: by this function's contract, and each index is in range.
    unsafe {
        let indexes = 0..c_api::LLVMGetNumOperands(instruction) as u32;
        let uses = indexes.map(move |index| c_api::LLVMGetOperandUse(instruction, index));
        uses.map(|used| c_api::LLVMGetUsedValue(used)).filter(|operand| !operand.is_null())
    }
}

/// # Safety
/// The value lives as long as the iterator.
pub(super) unsafe fn users_of(value: LLVMValueRef) -> impl Iterator<Item = Placed> {
    // SAFETY: by this function's contract, and so does all that uses it.
    unsafe {
        let uses = list(c_api::LLVMGetFirstUse(value), |used| c_api::LLVMGetNextUse(used));
        uses.filter_map(|used| placed(c_api::LLVMGetUser(used)))
    }
}

/// `None` for what is no block or instruction of a function.
///
/// # Safety
/// The value is alive.
unsafe fn placed(value: LLVMValueRef) -> Option<Placed> {
    // SAFETY: by this function's contract.
    unsafe {
        let block = match c_api::LLVMValueIsBasicBlock(value) {
            0 if c_api::LLVMIsAInstruction(value).is_null() => return None,
            0 => c_api::LLVMGetInstructionParent(value),
            _ => value.cast(),
        };
        let is_in_a_function = !block.is_null() && !c_api::LLVMGetBasicBlockParent(block).is_null();
        is_in_a_function.then_some(Placed { value, block: block.cast() })
    }
}
