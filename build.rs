//! Compiles the plugin's C++ shim against the headers of one LLVM, and for the command, which
//! carries them, lists the plugin's sources and compiles the stub.

#[cfg(feature = "plugin")]
#[path = "src/plugin/llvm/abi.rs"]
#[allow(dead_code, reason = "the plugin uses the rest")]
mod abi;
#[cfg(feature = "cli")]
#[path = "build/embed.rs"]
mod embed;
#[cfg(feature = "plugin")]
#[path = "src/toolchain/llvm.rs"]
#[allow(dead_code, reason = "the command uses the rest")]
mod llvm;
#[cfg(feature = "plugin")]
#[path = "build/shim.rs"]
mod shim;
#[cfg(feature = "cli")]
#[path = "build/stub.rs"]
mod stub;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    #[cfg(feature = "cli")]
    embed::list_plugin_sources().expect("the plugin's sources can be listed");
    #[cfg(feature = "cli")]
    if let Err(problem) = stub::compile() {
        println!("cargo::error={problem}");
    }
    #[cfg(feature = "plugin")]
    if let Err(problem) = shim::compile() {
        println!("cargo::error={problem}");
    }
}
