//! Compiles `src/record/stub` to a shared library, which the command carries.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

const DIRECTORY: &str = "src/record/stub";
const SOURCES: [&str; 4] = ["files.c", "host.c", "message.c", "process.c"];

pub fn compile() -> Result<(), String> {
    println!("cargo::rerun-if-changed={DIRECTORY}");
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let mut stub = compiler()?;
    stub.args(SOURCES.map(|name| format!("{DIRECTORY}/{name}")));
    // The optimizer must not turn its loops into calls of the C library.
    stub.args(["-fvisibility=hidden", "-fno-builtin", "-fno-stack-protector"]);
    // Up to glibc 2.33, `dlsym` is in this library.
    stub.args(["-Wl,--no-as-needed,-z,now", "-l:libdl.so.2", "-lgcc", "-o"]).arg(out_dir.join("stub.so"));
    run(stub)?;

    // A 32-bit program complains unless it finds a library of its own kind. Few machines run any.
    let (mut empty, path) = (compiler()?, out_dir.join("empty-32.so"));
    empty.args(["-m32", "-x", "c", "/dev/null", "-o"]).arg(&path);
    run(empty).or_else(|_| fs::write(path, "").map_err(|error| error.to_string()))
}

/// With no C library at the link, the result asks for no version of one, and loads into any.
fn compiler() -> Result<Command, String> {
    let mut build = cc::Build::new();
    build.debug(false).opt_level(2).warnings_into_errors(env::var_os("PASSTAT_WERROR").is_some());
    let mut compiler = build.try_get_compiler().map_err(|error| error.to_string())?.to_command();
    compiler.args(["-shared", "-fPIC", "-nostdlib", "-s"]);
    Ok(compiler)
}

fn run(mut compiler: Command) -> Result<(), String> {
    let output = compiler.output().map_err(|error| format!("cannot run the C compiler: {error}"))?;
    if !output.status.success() {
        return Err(format!("the stub did not compile: {:?}", String::from_utf8_lossy(&output.stderr)));
    }
    Ok(())
}
