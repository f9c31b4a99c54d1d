//! The `passtat` command. ARCHITECTURE.md has the map.

mod analysis;
mod cli;
mod experiments;
mod export;
mod launch;
mod logs;
mod render;

fn main() -> std::process::ExitCode {
    cli::main()
}
