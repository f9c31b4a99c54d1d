//! What the recorder needs from a compiler.

use std::num::NonZeroUsize;

use super::Counts;

/// The address of a function or SCC. Once that is deleted, another may get the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Handle(pub NonZeroUsize);

/// What a pass runs on. A loop counts as its function.
#[derive(Clone, Copy, PartialEq)]
pub enum Unit {
    Module,
    Scc(Handle),
    Function(Handle),
    Other,
}

/// What of a watched function is gone.
#[derive(Clone, Copy, PartialEq)]
pub enum Deletion {
    Function,
    /// Which is how we hear that a pass has emptied a function that it wasn't given.
    EntryBlock,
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
    fn count(&self, function: Handle) -> Counts;
    /// Has `Recorder::deleted` called with `index` when the function or its present entry block
    /// is deleted. It replaces the last watch with that index.
    fn watch(&mut self, index: u32, function: Option<Handle>);

    fn functions(&self) -> impl Iterator<Item = Handle> {
        std::iter::successors(self.first(), |&function| self.next(function))
    }
}

pub trait Ticker {
    /// The time, in any unit.
    fn now(&self) -> u64;
    fn nanoseconds_per_tick(&self) -> f64;
}
