//! What a symbol is called: demangled, alone or with the other instances of its template.

mod demangle;
mod folding;
mod itanium;
mod rust;
mod spellings;
mod standard;
pub mod syntax;

pub use demangle::{demangled, plain, without_promotion};
pub use folding::{Fold, Source, family, folded, named, of_an_instance, shared_name};
pub use rust::{Method, crate_of};
pub use spellings::is_called;
