//! Writes `plugin_sources.rs`: every file that a build of the plugin alone needs, with its bytes.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const ROOTS: [&str; 8] = [
    "Cargo.toml",
    "Cargo.lock",
    "build.rs",
    "build/shim.rs",
    "src/toolchain/llvm.rs",
    "src/lib.rs",
    "src/format",
    "src/plugin",
];

pub fn list_plugin_sources() -> io::Result<()> {
    let mut files = Vec::new();
    for root in ROOTS {
        println!("cargo::rerun-if-changed={root}");
        collect(Path::new(root), &mut files)?;
    }
    files.sort();
    let entries: String = files
        .iter()
        .map(|file| {
            format!("({file:?}, include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), \"/\", {file:?}))),\n")
        })
        .collect();
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    fs::write(out_dir.join("plugin_sources.rs"), format!("&[\n{entries}]"))
}

fn collect(path: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            collect(&entry?.path(), files)?;
        }
    } else if path.exists() {
        files.push(path.to_owned());
    }
    Ok(())
}
