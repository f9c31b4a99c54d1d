//! Runs inside the compiler. ARCHITECTURE.md has the map.

#![deny(unsafe_code)]

mod backend;
mod capture;
mod fault;
#[allow(unsafe_code)]
mod ffi;
mod fingerprint;
mod monitor;
mod output;
mod phase;
mod pipeline;
mod process;
mod progress;
mod recorder;
mod settings;
mod snapshot;
