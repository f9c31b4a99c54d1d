//! Lists the passes that changed the IR: `cargo run --example read_log -- passtat-out/*statistics.log`

use passtat::format::Log;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    for path in std::env::args_os().skip(1) {
        let bytes = std::fs::read(path)?;
        let log = Log::parse(&bytes)?;
        println!(
            "{}: {} instructions, then {}",
            log.source, log.module.instructions_before, log.module.instructions_after
        );
        for pass in log.passes.iter().filter(|pass| pass.opcodes.iter().next().is_some()) {
            println!("{:>+8} {}", pass.delta.unwrap_or(0), pass.name);
        }
    }
    Ok(())
}
