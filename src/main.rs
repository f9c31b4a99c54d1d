//! The `passtat` command. ARCHITECTURE.md has the map.

mod advice;
mod cli;
mod experiments;
mod export;
mod model;
mod query;
mod record;
mod render;
mod text;
mod thresholds;
mod toolchain;

fn main() -> std::process::ExitCode {
    cli::main()
}
