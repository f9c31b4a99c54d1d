//! Runs inside the compiler. ARCHITECTURE.md has the map.

#![deny(unsafe_code)]

mod fault;
#[allow(unsafe_code)]
mod ffi;
mod output;
mod phase;
mod pipeline;
mod process;
mod recorder;
mod settings;
mod snapshot;
