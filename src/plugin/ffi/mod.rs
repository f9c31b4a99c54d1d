//! The plugin's only `unsafe`: the host's entry point and callbacks, its IR, and the system.

mod callbacks;
mod clock;
mod entry;
mod host;
mod ir;
mod shim;
pub mod system;

pub use clock::Clock;
pub use host::LLVM_VERSION;
pub use ir::{HostIr, OPCODE_NAMES};
