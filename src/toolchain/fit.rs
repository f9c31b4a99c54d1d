//! The plugin for each compiler and linker that a build turns out to use.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use passtat::format::hosts::HostKind;
use passtat::format::names::CLANG_LIBRARY;
use serde::{Deserialize, Serialize};

use super::compiler::{Compiler, kind_of, output, unrecorded};
use super::llvm::NEWEST_TESTED;
use super::{cache, prebuilt, probe};

/// What one program gets.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fit {
    /// Of its LLVM, or 0 if that isn't known.
    pub major: u32,
    pub plugin: Option<PathBuf>,
    /// Why it has none.
    pub problem: Option<String>,
    has_front_end: bool,
    /// Why a clang's front end can't be recorded, though its passes can.
    pub front_end_problem: Option<String>,
}

impl Fit {
    /// For a clang, opt or rustc.
    pub fn of_compiler(program: &Path) -> Self {
        remembered(program, &[], || {
            let mut front_end = None;
            let fit = Self::found_by(program, |compiler| {
                let plugin = prebuilt::plugin_for(compiler)?;
                // The trial loads the library for the front end too.
                let library = plugin.with_file_name(CLANG_LIBRARY);
                if !cache::is_intact(&library) {
                    let _ = fs::remove_file(library);
                }
                probe::compile_with(compiler, &plugin)?;
                front_end =
                    (compiler.host.kind == HostKind::Driver).then(|| add_front_end(compiler, &plugin));
                Ok(plugin)
            });
            let has_front_end = matches!(front_end, Some(Ok(())));
            let front_end_problem = front_end.and_then(Result::err).map(|error| format!("{error:#}"));
            Self { has_front_end, front_end_problem, ..fit }
        })
    }

    /// `flavour` is the options that make an lld link for another system.
    pub fn of_linker(program: &Path, flavour: &[OsString]) -> Self {
        let plugin = |linker: &Compiler| {
            let help = output(unrecorded(&linker.path).args(flavour).arg("--help"))?;
            if !help.contains(linker.host.load_option.trim_end_matches('=')) {
                let flavour = flavour.join(OsStr::new(" "));
                let shown = format!("{} {}", program.display(), flavour.display());
                bail!("{} can't load plugins, which only the ELF linker does, from LLVM 15", shown.trim());
            }
            let plugin = prebuilt::plugin_for(linker)?;
            // A trial takes a clang, so it is made only where there is a doubt.
            if linker.major > NEWEST_TESTED {
                probe::compile_with(linker, &plugin)?;
            }
            Ok(plugin)
        };
        remembered(program, flavour, || Self::found_by(program, plugin))
    }

    /// Whether nothing is amiss, and its files are as they were.
    fn is_whole(&self) -> bool {
        let has_its_files = |plugin: &PathBuf| {
            cache::is_intact(plugin)
                && (!self.has_front_end || cache::is_intact(&plugin.with_file_name(CLANG_LIBRARY)))
        };
        self.plugin.as_ref().is_some_and(has_its_files) && self.front_end_problem.is_none()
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

fn add_front_end(clang: &Compiler, plugin: &Path) -> Result<()> {
    let library = plugin.with_file_name(CLANG_LIBRARY);
    let works = || probe::front_end(clang, plugin);
    // One that came with the plugin may be for another build of clang.
    if cache::is_intact(&library) && works().is_ok() {
        return Ok(());
    }
    let added = clang.llvm().and_then(|llvm| cache::add_clang_library(plugin, &llvm)).and_then(|()| works());
    // It must not be loaded into a compiler that it doesn't fit.
    added.inspect_err(|_| _ = fs::remove_file(&library))
}

/// A plugin that fits is remembered until the program or passtat changes.
fn remembered(program: &Path, options: &[OsString], find: impl FnOnce() -> Fit) -> Fit {
    let Some(memo) = memo_of(program, options) else { return find() };
    let known = fs::read(&memo).ok().and_then(|text| serde_json::from_slice(&text).ok());
    known.filter(Fit::is_whole).unwrap_or_else(|| {
        let fit = find();
        if fit.is_whole() {
            let _ = serde_json::to_vec(&fit).map(|text| cache::install(&text, &memo));
        }
        fit
    })
}

fn memo_of(program: &Path, options: &[OsString]) -> Option<PathBuf> {
    // A script may run any compiler.
    let mut start = [0; 4];
    File::open(program).ok()?.read_exact(&mut start).ok().filter(|()| start == *b"\x7fELF")?;
    // Which rustc stands behind rustup's depends on more than its file.
    let behind = match program.with_file_name("rustup").exists() && kind_of(program) == Some(HostKind::Rust) {
        true => output(unrecorded(program).arg("-vV")).ok()?,
        false => String::new(),
    };
    let settings = format!("{:?}", (env::var_os("LLVM_CONFIG"), options));
    let key = [cache::identity(program)?, cache::identity(&env::current_exe().ok()?)?, behind, settings];
    Some(cache::directory().ok()?.join("compilers").join(cache::digest(key.iter().map(String::as_bytes))))
}
