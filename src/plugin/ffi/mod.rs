//! The plugin's only `unsafe`: the host's entry point and callbacks, its IR, and the system.

mod alarm;
mod callbacks;
mod clock;
mod context;
mod entry;
mod host;
mod inspect;
mod ir;
mod lookout;
mod shim;
pub mod system;
mod walk;

pub use alarm::{Alarm, AlarmClock};
pub use clock::Clock;
pub use host::LLVM_VERSION;
pub use inspect::sha256;
pub use ir::{HostIr, OPCODE_NAMES};
pub use lookout::Lookout;
