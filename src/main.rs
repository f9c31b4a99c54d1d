//! The `passtat` command. ARCHITECTURE.md has the map.

mod analysis;
mod cli;
mod launch;
mod render;

fn main() -> std::process::ExitCode {
    cli::main()
}
