//! What the recorder needs from a compiler.

use std::num::NonZeroUsize;

use super::{Counts, Layout, Tally};

/// The address of something in the host. Once that is deleted, another may get the same.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Handle(pub NonZeroUsize);

/// What a pass runs on.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Module,
    Scc(Handle),
    Function(Handle),
    Loop(Handle),
    Other,
}

/// What of a watched function is gone.
#[derive(Clone, Copy, PartialEq)]
pub enum Deletion {
    Function,
    /// Which is how we hear that a pass has emptied a function that it wasn't given.
    EntryBlock,
}

/// The same as `Description` in shim.h.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Instruction {
    pub handle: Handle,
    /// The innermost function of its debug location, and where that was inlined.
    pub subprogram: Option<Handle>,
    pub inlined_at: Option<Handle>,
    pub cost: i64,
    pub opcode: u32,
    pub has_cost: bool,
    /// Whether it would stay if nothing used it.
    pub has_effect: bool,
    pub is_entry_alloca: bool,
}

/// A block or instruction, and the block that it is or is in.
pub struct Link {
    pub value: Handle,
    pub block: Handle,
}

/// A function in the source.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Source {
    pub name: Vec<u8>,
    pub file: Vec<u8>,
    pub line: u32,
}

#[derive(Default)]
pub struct Scopes {
    pub globals: u64,
    pub external_functions: u64,
    pub internal_functions: u64,
    pub declared_functions: u64,
}

/// One module. Every handle passed in is of something that still exists.
pub trait Ir {
    /// The module's first function. Here and in `next`, declarations count.
    fn first(&self) -> Option<Handle>;
    fn next(&self, function: Handle) -> Option<Handle>;
    fn member(&self, scc: Handle, index: usize) -> Option<Handle>;
    /// The functions whose instructions use this one.
    fn users(&self, function: Handle) -> Vec<Handle>;
    fn name(&self, function: Handle) -> &[u8];
    fn has_body(&self, function: Handle) -> bool;
    /// Whether the body is only there to be inlined.
    fn is_available_externally(&self, function: Handle) -> bool;
    /// Fills in counts that are all 0. `sweep` is about how many instructions are being counted in
    /// one go, in this function and others.
    fn count(&self, function: Handle, sweep: u32, counts: &mut Counts);
    /// Has `Recorder::deleted` called with `index` when the function or its present entry block
    /// is deleted. It replaces the last watch with that index.
    fn watch(&mut self, index: u32, function: Option<Handle>);

    fn function_of(&self, of_loop: Handle) -> Handle;
    fn blocks_of(&self, function: Handle) -> Vec<Handle>;
    /// A loop's blocks, its exits, and the heads and latches of the loops around it.
    fn blocks_around(&self, of_loop: Handle) -> Vec<Handle>;
    fn instructions_of(&self, block: Handle) -> Vec<(Handle, Tally)>;
    fn each_operand(&self, instruction: Handle, visit: impl FnMut(Link));
    fn each_user(&self, value: Handle, visit: impl FnMut(Link));
    /// Has `Recorder::value_deleted` called with `token`, until `forget_values`.
    fn watch_value(&mut self, token: u32, value: Handle);
    fn forget_values(&mut self);

    fn describe(&self, function: Handle) -> Vec<Instruction>;
    fn operands(&self, instruction: Handle) -> impl Iterator<Item = Handle>;
    fn source_of(&self, subprogram: Handle) -> Source;
    fn lay_out(&self, function: Handle) -> Layout;
    fn scopes(&self) -> Scopes;

    /// The functions of a unit that have bodies.
    fn functions_of(&self, unit: Unit) -> Vec<Handle> {
        let mut functions: Vec<Handle> = match unit {
            Unit::Module => std::iter::successors(self.first(), |&function| self.next(function)).collect(),
            Unit::Scc(scc) => (0..).map_while(|index| self.member(scc, index)).collect(),
            Unit::Function(function) => vec![function],
            Unit::Loop(of_loop) => vec![self.function_of(of_loop)],
            Unit::Other => Vec::new(),
        };
        functions.retain(|&function| self.has_body(function));
        functions
    }
}

pub trait Ticker {
    /// The time, in any unit.
    fn now(&self) -> u64;
    /// Whether `counter` is the same as `now`.
    fn is_counter(&self) -> bool;
    /// The processor's own clock, which is read with no call.
    fn counter() -> u64;
    fn nanoseconds_per_tick(&self) -> f64;
}
