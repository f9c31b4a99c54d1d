//! What the manual of d8023c7 showed of `passtat::format`, which was `examples/read_log.rs`. This stops building
//! if one of those items goes or changes its type.

use passtat::format::Log;

#[test]
fn the_released_example_still_reads_a_log() -> Result<(), Box<dyn std::error::Error>> {
    let log = Log::parse(b"Module a.c format:1 id:1 #Lines:2\nPass a.c name:P #Delta:-1 #op.add:-1\n")?;
    let sizes: [u64; 2] = [log.module.instructions_before, log.module.instructions_after];
    assert_eq!((log.source.to_string(), sizes), ("a.c".to_owned(), [0, 0]));
    let pass = log.passes.iter().find(|pass| pass.opcodes.iter().next().is_some()).unwrap();
    assert_eq!((pass.name.to_string(), pass.delta), ("P".to_owned(), Some(-1_i64)));
    Ok(())
}
