//! Runs inside the compiler. Each part imports only those below it. ARCHITECTURE.md has the map.

#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod entry;

mod process;

mod frontend;

mod optimizer;

mod backend;

mod collectors;

#[allow(unsafe_code)]
mod llvm;

#[allow(unsafe_code)]
mod sys;
