//! The `opt`, `llc` and other tools that go with a compiler, and their plugin.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow, bail};
use passtat::format::hosts::HostKind;

use crate::toolchain::compiler::Compiler;
use crate::toolchain::prebuilt;

pub struct LlvmTools {
    pub major: u32,
    pub plugin: PathBuf,
    directory: PathBuf,
}

impl LlvmTools {
    pub fn of(compiler: &Compiler) -> Result<Self> {
        // Where a plugin came ready, there may be no llvm-config to ask.
        let directory = match compiler.llvm() {
            Ok(llvm) => llvm.query("--bindir").map_err(|problem| anyhow!(problem))?.into(),
            Err(_) => Some(fs::canonicalize(&compiler.path)?.with_file_name(""))
                .filter(|beside| beside.join("opt").is_file())
                .unwrap_or_else(|| format!("/usr/lib/llvm-{}/bin", compiler.major).into()),
        };
        Ok(Self { major: compiler.major, plugin: prebuilt::plugin_for(compiler)?, directory })
    }

    pub fn tool(&self, name: &str) -> Result<PathBuf> {
        let path = self.directory.join(name);
        if !path.is_file() {
            bail!("found no {name} in {}: install llvm-{}", self.directory.display(), self.major);
        }
        Ok(path)
    }

    /// The compiler itself, if that is a clang.
    pub fn clang_for(&self, compiler: &Compiler) -> Result<PathBuf> {
        if compiler.host.kind == HostKind::Driver { Ok(compiler.path.clone()) } else { self.tool("clang") }
    }

    /// An `opt` that has our plugin, and writes no IR.
    pub fn recording_opt(&self) -> Result<Command> {
        let mut opt = Command::new(self.tool("opt")?);
        opt.arg("-load-pass-plugin").arg(&self.plugin).args(["-disable-output", "-disable-verify"]);
        Ok(opt)
    }

    /// What LLVM 14 needs to read IR that says `ptr`.
    pub fn options_for(&self, ir: &Path) -> &'static [&'static str] {
        let says_ptr =
            || std::fs::read_to_string(ir).is_ok_and(|text| text.contains(" ptr ") || text.contains("(ptr "));
        if self.major < 15 && says_ptr() { &["-opaque-pointers"] } else { &[] }
    }
}

/// Options with which clang writes the IR that its optimizer would get at -O2.
pub const UNOPTIMIZED_IR: [&str; 5] = ["-O2", "-Xclang", "-disable-llvm-passes", "-c", "-emit-llvm"];

/// By its name, as clang judges it.
pub fn is_ir(file: &Path) -> bool {
    file.extension().is_some_and(|ending| ending == "ll" || ending == "bc")
}
