//! What it takes to keep a module's counts. Tests have a module of their own behind this.

use super::abi::Counts;
use super::handles::Address;

/// What debug information says of a function.
pub struct Definition {
    pub file: Box<[u8]>,
    pub line: u32,
    pub types: Option<Box<[u8]>>,
}

/// What a pass runs on.
#[derive(Clone, Copy)]
pub enum Unit<I: Ir> {
    Module,
    Scc(I::Scc),
    Function(I::Function),
    Loop(I::Loop),
    Other,
}

/// What of a watched function is gone.
#[derive(Clone, Copy, PartialEq)]
pub enum Deletion {
    Function,
    /// Which is how we hear that a pass has emptied a function that it wasn't given.
    EntryBlock,
}

/// One module, for the length of a callback.
pub trait Ir: Copy {
    type Function: Copy;
    type Scc: Copy;
    type Loop: Copy;

    fn address(self, function: Self::Function) -> Address;
    /// The module's first function. Here and in the next three, declarations count.
    fn first(self) -> Option<Self::Function>;
    fn next(self, function: Self::Function) -> Option<Self::Function>;
    fn last(self) -> Option<Self::Function>;
    fn previous(self, function: Self::Function) -> Option<Self::Function>;
    fn member(self, scc: Self::Scc, index: usize) -> Option<Self::Function>;
    fn function_of(self, of_loop: Self::Loop) -> Self::Function;
    /// The functions whose instructions use this one.
    fn users(self, function: Self::Function) -> Vec<Self::Function>;
    fn name(&self, function: Self::Function) -> &[u8];
    fn definition(self, _: Self::Function) -> Option<Box<Definition>> {
        None
    }
    fn has_body(self, function: Self::Function) -> bool;
    /// Whether the body is only there to be inlined.
    fn is_available_externally(self, function: Self::Function) -> bool;
    /// Fills in counts that are all 0. `sweep` is about how many instructions are being counted in
    /// one go, in this function and others.
    fn count(self, function: Self::Function, sweep: u32, counts: &mut Counts);

    /// Asks to be told, with `index`, when the function or its present entry block is deleted. It
    /// replaces the last watch with that index.
    fn watch(self, index: u32, function: Option<Self::Function>);
    /// The function of a watch, unless it has been deleted.
    fn watched(self, index: u32) -> Option<Self::Function>;

    /// Starts to keep one function's counts by watching its instructions, or with `None` stops.
    fn keep_live_counts(self, function: Option<Self::Function>);
    /// Says where the next changes to that function will be.
    fn expect_changes_around(self, of_loop: Self::Loop);
    fn live_counts(self) -> Option<Counts>;

    /// The functions of a unit that have bodies.
    fn functions_of(self, unit: Unit<Self>) -> Vec<Self::Function> {
        let mut functions: Vec<Self::Function> = match unit {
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
