//! Safe views of the host's LLVM, through inkwell and the C++ in `shim/`.
//!
//! A handle to IR can't be made outside this folder, and lives no longer than the callback that got
//! it. What must be remembered is an `Address`, which is only compared.

pub mod abi;
mod backend_reader;
pub mod clang;
mod counts;
mod handles;
mod inspect;
mod ir;
mod live_counts;
mod module;
pub mod shim;
pub mod version;

pub use abi::{Counts, Hint, OPCODE_SLOTS};
pub use backend_reader::{Activity, BackendReader, CompiledModule};
pub use counts::{OpcodeNames, each_difference};
pub use handles::{Address, Function};
pub use inspect::{Inspector, Instruction, InstructionKind, Layout, Scopes, SourceFunction, sha256};
pub use ir::{Definition, Deletion, Ir, Unit};
pub use module::{Module, OPCODE_NAMES, WatchedModule, meaning_of, module_of};
