//! The plugin for each compiler and linker that a build turns out to use.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use passtat::format::hosts::HostKind;
use passtat::format::names::CLANG_LIBRARY;
use serde::{Deserialize, Serialize};

use super::compiler::{Compiler, output};
use super::{cache, probe};

/// What one program gets.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fit {
    /// Of its LLVM, or 0 if that isn't known.
    pub major: u32,
    pub plugin: Option<PathBuf>,
    /// Why it has none.
    pub problem: Option<String>,
    /// Why a clang's front end can't be recorded, though its passes can.
    pub front_end_problem: Option<String>,
}

impl Fit {
    /// For a clang, opt or rustc. A plugin that fits is remembered until the program or passtat changes.
    pub fn of_compiler(program: &Path) -> Self {
        let memo = memo_of(program);
        let known = memo.as_ref().and_then(|memo| serde_json::from_slice::<Self>(&fs::read(memo).ok()?).ok());
        if let Some(known) = known.filter(|known| {
            known.plugin.as_ref().is_some_and(|plugin| plugin.with_file_name(CLANG_LIBRARY).is_file())
        }) {
            return known;
        }
        let (mut kind, mut front_end_problem) = (None, None);
        let fit = Self::found_by(program, |compiler| {
            kind = Some(compiler.host.kind);
            let plugin = cache::plugin_for(compiler)?;
            probe::compile_with(compiler, &plugin)?;
            if compiler.host.kind == HostKind::Driver {
                let added = cache::add_clang_library(&plugin, compiler)
                    .and_then(|()| probe::front_end(compiler, &plugin));
                front_end_problem = added.err().map(|error| format!("{error:#}"));
            }
            Ok(plugin)
        });
        if front_end_problem.is_some() {
            // It must not be loaded into a compiler that it doesn't fit.
            let _ = fit.plugin.as_ref().map(|plugin| fs::remove_file(plugin.with_file_name(CLANG_LIBRARY)));
            return Self { front_end_problem, ..fit };
        }
        // Which rustc stands behind rustup's depends on more than its file.
        if let (Some(memo), Some(_), Some(HostKind::Driver)) = (memo, &fit.plugin, kind) {
            let _ = serde_json::to_vec(&fit).map(|text| cache::install(&text, &memo));
        }
        fit
    }

    /// `flavour` is the options that make an lld link for another system.
    pub fn of_linker(program: &Path, flavour: &[OsString]) -> Self {
        Self::found_by(program, |linker| {
            let help = output(Command::new(&linker.path).args(flavour).arg("--help"))?;
            if !help.contains(linker.host.load_option.trim_end_matches('=')) {
                let flavour = flavour.join(OsStr::new(" "));
                let shown = format!("{} {}", program.display(), flavour.display());
                bail!("{} can't load plugins, which only the ELF linker does, from LLVM 15", shown.trim());
            }
            cache::plugin_for(linker)
        })
    }

    fn found_by(program: &Path, find: impl FnOnce(&Compiler) -> Result<PathBuf>) -> Self {
        let compiler = Compiler::identify(program);
        let major = compiler.as_ref().map_or(0, |compiler| compiler.major);
        match compiler.and_then(|compiler| find(&compiler)) {
            Ok(plugin) => Self { major, plugin: Some(plugin), ..Self::default() },
            Err(error) => Self { major, problem: Some(format!("{error:#}")), ..Self::default() },
        }
    }
}

fn memo_of(program: &Path) -> Option<PathBuf> {
    let identity = |path: &Path| {
        let file = fs::metadata(path).ok()?;
        Some(format!("{:?}", (path, file.ino(), file.size(), file.ctime(), file.ctime_nsec())))
    };
    // A script may run any compiler.
    let mut start = [0; 4];
    std::io::Read::read_exact(&mut fs::File::open(program).ok()?, &mut start)
        .ok()
        .filter(|()| start == *b"\x7fELF")?;
    let chosen = std::env::var("LLVM_CONFIG").unwrap_or_default();
    let key = [identity(program)?, identity(&std::env::current_exe().ok()?)?, chosen];
    Some(cache::directory().ok()?.join("compilers").join(cache::digest(key.iter().map(String::as_bytes))))
}
