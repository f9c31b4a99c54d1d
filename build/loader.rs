//! Compiles `src/launch/loader.c` to a shared library, which the command carries.

use std::env;
use std::path::PathBuf;

const SOURCE: &str = "src/launch/loader.c";

pub fn compile() -> Result<(), String> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let library = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("loader.so");
    let mut build = cc::Build::new();
    build.debug(false).opt_level(2).warnings_into_errors(env::var_os("PASSTAT_WERROR").is_some());
    let mut compiler = build.try_get_compiler().map_err(|error| error.to_string())?.to_command();
    compiler.args(["-shared", "-fPIC", "-fvisibility=hidden", "-s", SOURCE, "-ldl", "-o"]).arg(library);
    match compiler.output().map_err(|error| format!("cannot run the C compiler: {error}"))? {
        output if output.status.success() => Ok(()),
        output => Err(format!("{SOURCE} did not compile: {:?}", String::from_utf8_lossy(&output.stderr))),
    }
}
