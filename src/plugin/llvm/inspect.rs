//! Single instructions and whole modules, for the statistics that are off by default.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr::NonNull;

use llvm_sys::{LLVMLinkage, core as c_api};

use super::abi::{self, Bytes, Description, Part};
use super::handles::{Address, Function, Loop, Subprogram};
use super::ir::Definition;
use super::module::Module;
use super::{live_counts, shim};

/// The shim's means to cost and number instructions.
pub struct Inspector(*mut c_void);

impl Inspector {
    /// # Safety
    /// `builder` is alive, and its target machine and callbacks outlive this.
    pub unsafe fn new(builder: *mut c_void, costs: bool) -> Self {
        // SAFETY: by this function's contract.
        Self(unsafe { shim::passtat_inspector_new(builder, costs) })
    }

    pub fn pointer(&self) -> Option<NonNull<c_void>> {
        NonNull::new(self.0)
    }
}

impl Drop for Inspector {
    fn drop(&mut self) {
        // SAFETY: it is ours.
        unsafe { shim::passtat_inspector_free(self.0) }
    }
}

#[repr(transparent)]
pub struct Instruction<'a>(Description, PhantomData<&'a ()>);

impl<'a> Instruction<'a> {
    pub fn address(&self) -> Option<Address> {
        Address::of(self.0.instruction)
    }

    pub fn opcode(&self) -> u32 {
        self.0.opcode
    }

    /// The target's code-size cost, if it has a valid one.
    pub fn cost(&self) -> Option<i64> {
        self.0.has_cost.then_some(self.0.cost)
    }

    /// Whether it would stay if nothing used it.
    pub fn has_effect(&self) -> bool {
        self.0.has_effect
    }

    pub fn is_entry_alloca(&self) -> bool {
        self.0.is_entry_alloca
    }

    /// The innermost function of its debug location.
    pub fn subprogram(&self) -> Option<Subprogram<'a>> {
        // SAFETY: it lives as long as the instruction.
        unsafe { Subprogram::new(self.0.subprogram) }
    }

    /// Where that function was inlined.
    pub fn inlined_at(&self) -> Option<Address> {
        Address::of(self.0.inlined_at)
    }

    /// The calls through which it was inlined, the innermost first: each caller, with the call's line.
    pub fn callers(&self) -> impl Iterator<Item = SourceFunction> {
        let mut next = self.0.inlined_at;
        std::iter::from_fn(move || {
            // SAFETY: the location lives as long as the instruction, and holds the text.
            unsafe {
                let site = (!next.is_null()).then(|| shim::passtat_call_site(next))?;
                next = site.inlined_at;
                Some(SourceFunction::of(site.caller))
            }
        })
    }

    pub fn operands(&self) -> impl Iterator<Item = Option<Address>> {
        // SAFETY: the instruction is alive.
        unsafe { live_counts::operands_of(self.0.instruction.cast()) }.map(Address::of)
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct InstructionKind {
    pub opcode: Vec<u8>,
    pub of_type: Vec<u8>,
    /// Empty for what calls none.
    pub intrinsic: Vec<u8>,
}

/// A function in the source.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct SourceFunction {
    pub name: Vec<u8>,
    pub file: Vec<u8>,
    pub line: u32,
}

impl SourceFunction {
    /// # Safety
    /// The text is alive.
    unsafe fn of(abi::Subprogram { name, directory, file, line, .. }: abi::Subprogram) -> Self {
        // SAFETY: by this function's contract.
        let (name, directory, file) = unsafe { (name.get(), directory.get(), file.get()) };
        let is_whole = file.starts_with(b"/") || directory.is_empty();
        let file = if is_whole { file.to_vec() } else { [directory, b"/", file].concat() };
        Self { name: name.to_vec(), file, line }
    }
}

/// An iterator's type can run to pages.
const MOST_TYPES_BYTES: usize = 200;

/// Only a legacy Rust symbol, which ends in a hash, lacks its instance's types.
fn types_of(symbol: &[u8], name: &[u8]) -> Option<Box<[u8]>> {
    let ending = symbol.last_chunk::<20>()?;
    if !ending.starts_with(b"17h") || !ending.ends_with(b"E") {
        return None;
    }
    let types = str::from_utf8(&name[memchr::memchr(b'<', name)?..]).ok()?;
    let cut = (0..=MOST_TYPES_BYTES).rev().find(|&end| types.is_char_boundary(end))?;
    Some(
        if cut < types.len() { [&types[..cut], "…>"].concat() } else { types.to_owned() }.into_bytes().into(),
    )
}

impl Subprogram<'_> {
    pub fn source(self) -> SourceFunction {
        // SAFETY: the subprogram is alive, and holds the text.
        unsafe { SourceFunction::of(shim::passtat_subprogram(self.pointer())) }
    }

    /// `None` if it has no line.
    pub fn definition(self) -> Option<Definition> {
        // SAFETY: the subprogram is alive, and holds the text.
        let (symbol, name, SourceFunction { file, line, .. }) = unsafe {
            let described = shim::passtat_subprogram(self.pointer());
            (described.name.get(), described.plain_name.get(), SourceFunction::of(described))
        };
        (line > 0).then(|| Definition { file: file.into(), line, types: types_of(symbol, name) })
    }
}

/// Values are known by serial numbers, which unlike addresses are never used again.
#[derive(Default)]
pub struct LaidOutBlock {
    pub serial: u32,
    /// Where its instructions and successors start in the layout's lists.
    pub first_instruction: usize,
    pub first_successor: usize,
    pub terminator: u32,
    /// The instruction that it branches on.
    pub condition: Option<u32>,
}

#[derive(Default)]
pub struct Layout {
    pub blocks: Vec<LaidOutBlock>,
    /// With their opcodes. Phis and terminators are never hoisted, and are left out.
    pub instructions: Vec<(u32, u32)>,
    /// Without the edges that a constant condition rules out.
    pub successors: Vec<u32>,
}

#[derive(Default)]
pub struct Scopes {
    pub globals: u64,
    pub external_functions: u64,
    pub internal_functions: u64,
    pub declared_functions: u64,
}

unsafe extern "C" fn take_text(text: *mut c_void, bytes: Bytes) {
    // SAFETY: it is our buffer, and the shim keeps the bytes for the length of the call.
    unsafe { (*text.cast::<Vec<u8>>()).extend_from_slice(bytes.get()) }
}

impl<'a> Module<'a> {
    /// Without `costs`, each instruction costs 0.
    pub fn instructions(self, function: Function<'a>, costs: bool) -> Vec<Instruction<'a>> {
        unsafe extern "C" fn take(list: *mut c_void, description: &Description) {
            // SAFETY: it is the list below.
            unsafe { (*list.cast::<Vec<Instruction>>()).push(Instruction(*description, PhantomData)) }
        }
        let mut list: Vec<Instruction> = Vec::new();
        // SAFETY: the inspector and the function are alive.
        unsafe {
            shim::passtat_describe(self.inspector(), function.pointer(), costs, take, (&raw mut list).cast())
        };
        list
    }

    /// By LLVM's verifier.
    pub fn is_broken(self, function: Function<'a>) -> bool {
        use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyFunction};
        // SAFETY: the function is alive.
        unsafe {
            LLVMVerifyFunction(function.pointer(), LLVMVerifierFailureAction::LLVMReturnStatusAction) != 0
        }
    }

    /// How many instructions it has of each kind.
    pub fn types(self, function: Function<'a>) -> Vec<(InstructionKind, u32)> {
        unsafe extern "C" fn take(
            list: *mut c_void,
            opcode: Bytes,
            of_type: Bytes,
            intrinsic: Bytes,
            count: u32,
        ) {
            // SAFETY: it is the list below, and the shim keeps the texts for the length of the call.
            unsafe {
                let [opcode, of_type, intrinsic] =
                    [opcode, of_type, intrinsic].map(|text| text.get().to_vec());
                (*list.cast::<Vec<_>>()).push((InstructionKind { opcode, of_type, intrinsic }, count));
            }
        }
        let mut list: Vec<(InstructionKind, u32)> = Vec::new();
        // SAFETY: the function is alive.
        unsafe { shim::passtat_types(function.pointer(), take, (&raw mut list).cast()) };
        list
    }

    pub fn lay_out(self, function: Function) -> Layout {
        unsafe extern "C" fn take(layout: *mut c_void, part: Part, serial: u32, opcode: u32) {
            // SAFETY: it is the layout below.
            let layout = unsafe { &mut *layout.cast::<Layout>() };
            let (first_instruction, first_successor) = (layout.instructions.len(), layout.successors.len());
            match (part, layout.blocks.last_mut()) {
                (Part::Block, _) => layout.blocks.push(LaidOutBlock {
                    serial,
                    first_instruction,
                    first_successor,
                    ..LaidOutBlock::default()
                }),
                (Part::Instruction, _) => layout.instructions.push((serial, opcode)),
                (Part::Successor, _) => layout.successors.push(serial),
                (Part::Terminator, Some(block)) => block.terminator = serial,
                (Part::Condition, Some(block)) => block.condition = Some(serial),
                (_, None) => {}
            }
        }
        let mut layout = Layout::default();
        // SAFETY: the inspector and the function are alive.
        unsafe {
            shim::passtat_lay_out(self.inspector(), function.pointer(), take, (&raw mut layout).cast())
        };
        layout
    }

    /// The module as a .ll file that keeps the order of uses, which passes depend on.
    pub fn text(self) -> Vec<u8> {
        let mut text: Vec<u8> = Vec::new();
        // SAFETY: the module is alive.
        unsafe { shim::passtat_print(self.pointer(), take_text, (&raw mut text).cast()) };
        text
    }

    /// Lines on what may be odd about a function and its module, as `shim/shapes.cpp` describes them.
    pub fn shapes(self, function: Function<'a>) -> Vec<u8> {
        let mut text: Vec<u8> = Vec::new();
        // SAFETY: the function is alive.
        unsafe { shim::passtat_shapes(function.pointer(), take_text, (&raw mut text).cast()) };
        text
    }

    pub fn shape_of_loop(self, of_loop: Loop<'a>) -> Vec<u8> {
        let mut text: Vec<u8> = Vec::new();
        // SAFETY: the loop is alive.
        unsafe { shim::passtat_shape_of_loop(of_loop.pointer(), take_text, (&raw mut text).cast()) };
        text
    }

    /// The module with no debug information and no local names.
    pub fn bare_text(self) -> Option<Vec<u8>> {
        let mut text: Vec<u8> = Vec::new();
        // SAFETY: the module is alive.
        unsafe { shim::passtat_print_bare(self.pointer(), take_text, (&raw mut text).cast()) };
        (!text.is_empty()).then_some(text)
    }

    /// What `opt -passes` calls a pass, or nothing if the host doesn't know.
    pub fn pipeline_name(self, class: &[u8]) -> &'a [u8] {
        // SAFETY: the host's callbacks are alive, and hold the name.
        unsafe { shim::passtat_pipeline_name(self.inspector(), Bytes::of(class)).get() }
    }

    /// The innermost entry of LLVM's crash-report stack.
    pub fn crash_entry(self) -> Option<Address> {
        // SAFETY: with no function to call, it only reads this thread's variable.
        Address::of(unsafe { shim::passtat_crash_entry(None, std::ptr::null_mut()) })
    }

    /// The pass that this entry is running, as in `-passes`, if it is a manager's that tells.
    pub fn text_of_crash_entry(self) -> Option<String> {
        let mut text: Vec<u8> = Vec::new();
        // SAFETY: the entry is one of our callers', and is whole.
        unsafe { shim::passtat_crash_entry(Some(take_text), (&raw mut text).cast()) };
        let text = String::from_utf8_lossy(&text);
        Some(text.strip_prefix("Running pass \"")?.split_once("\" on ")?.0.to_owned())
    }

    pub fn scopes(self) -> Scopes {
        use LLVMLinkage::{
            LLVMAppendingLinkage, LLVMAvailableExternallyLinkage, LLVMInternalLinkage, LLVMPrivateLinkage,
        };
        let mut scopes = Scopes::default();
        // SAFETY: the module is alive, and so is all that it lists.
        unsafe {
            let mut global = c_api::LLVMGetFirstGlobal(self.pointer());
            while !global.is_null() {
                let is_own = !matches!(
                    c_api::LLVMGetLinkage(global),
                    LLVMAppendingLinkage | LLVMAvailableExternallyLinkage
                );
                scopes.globals += u64::from(is_own && c_api::LLVMIsDeclaration(global) == 0);
                global = c_api::LLVMGetNextGlobal(global);
            }
            let mut function = c_api::LLVMGetFirstFunction(self.pointer());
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
}

/// LLVM's, which spares the plugin a dependency.
pub fn sha256(bytes: &[u8]) -> [u8; 32] {
    let mut hash = [0; 32];
    // SAFETY: the call reads the bytes and writes 32.
    unsafe { shim::passtat_sha256(Bytes::of(bytes), hash.as_mut_ptr()) };
    hash
}
