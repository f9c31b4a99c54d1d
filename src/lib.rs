//! passtat is an LLVM pass plugin that times every pass and counts IR instructions by opcode.
//!
//! As a shared library this crate is the plugin. As a Rust library it offers [`format`](mod@format),
//! which reads and writes the plugin's logs. Depend on it with `default-features = false` to get
//! that alone, with no need for LLVM.

#![warn(missing_docs)]

pub mod format;

#[cfg(feature = "plugin")]
mod plugin;
