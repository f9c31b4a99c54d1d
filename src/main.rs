//! The `passtat` command. ARCHITECTURE.md has the map.

mod analysis;
mod cli;
mod experiments;
mod export;
mod logs;
mod record;
mod render;
mod toolchain;

fn main() -> std::process::ExitCode {
    cli::main()
}
