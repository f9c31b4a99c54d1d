//! The plugins that come with the command: those of a package, or the one that cargo built beside it.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use passtat::format::names::CLANG_LIBRARY;

use super::cache::{self, LIBRARY};
use super::compiler::Compiler;
use super::llvm::{Llvm, major_of};
use super::probe;

/// Beside the package's `bin`. It has a directory `llvm-VERSION` for each plugin.
const HOME: &str = "lib/passtat";
/// Holds the digest of the plugins' sources, so that those of another release are left alone.
const STAMP: &str = "sources";

/// The plugin for a compiler: one that came with the command and fits, or else one that is built for it.
pub fn plugin_for(compiler: &Compiler) -> Result<PathBuf> {
    let mut misfit = None;
    for directory in candidates(compiler) {
        match adopt(&directory, compiler) {
            Ok(plugin) => return Ok(plugin),
            Err(error) => {
                _ = misfit
                    .get_or_insert(format!("the plugin in {} doesn't fit ({error:#})", directory.display()))
            }
        }
    }
    let built = compiler.llvm().and_then(|llvm| cache::plugin_for(&llvm));
    match misfit {
        Some(misfit) => built.context(format!("{misfit}, and no other can be built")),
        None => built,
    }
}

/// The directories with a plugin of the compiler's major version, with its very version first.
fn candidates(compiler: &Compiler) -> Vec<PathBuf> {
    let Some(bin) = env::current_exe().ok().and_then(|exe| Some(exe.parent()?.to_owned())) else {
        return Vec::new();
    };
    let home = bin.with_file_name(HOME);
    let is_ours = fs::read_to_string(home.join(STAMP)).is_ok_and(|stamp| stamp == cache::sources_digest());
    let packaged =
        fs::read_dir(home).into_iter().flatten().flatten().filter(|_| is_ours).filter_map(|entry| {
            Some((entry.file_name().to_str()?.strip_prefix("llvm-")?.to_owned(), entry.path()))
        });
    // A debug build's plugin would slow every compile.
    let beside = option_env!("PASSTAT_LLVM_VERSION").filter(|_| !cfg!(debug_assertions));
    let mut all = Vec::from_iter(packaged.chain(beside.map(|version| (version.to_owned(), bin))));
    all.retain(|(version, directory)| {
        major_of(version) == Some(compiler.major) && directory.join(LIBRARY).is_file()
    });
    all.sort_by_cached_key(|(version, _)| (*version != compiler.llvm_version, version.clone()));
    all.into_iter().map(|(_, directory)| directory).collect()
}

/// Copies a plugin into the cache, once it has passed a trial in this compiler. There it outlives a move of the
/// package, and its library for the front end can be added or taken away.
fn adopt(directory: &Path, compiler: &Compiler) -> Result<PathBuf> {
    let original = directory.join(LIBRARY);
    let [ours, theirs] = [&original, &compiler.path].map(|path| cache::identity(path).unwrap_or_default());
    let key = cache::digest([&ours, &theirs, &compiler.banner].map(|text| text.as_bytes()));
    let plugin = cache::directory()?.join(format!("llvm-{}-{key}", compiler.llvm_version)).join(LIBRARY);
    if cache::is_intact(&plugin) {
        return Ok(plugin);
    }
    probe::compile_with(compiler, &original)?;
    if directory.join(CLANG_LIBRARY).is_file() {
        cache::install_library(&directory.join(CLANG_LIBRARY), &plugin.with_file_name(CLANG_LIBRARY))?;
    }
    cache::install_library(&original, &plugin)?;
    Ok(plugin)
}

/// Builds the plugin for the LLVM of `config` into the package at `prefix`. Returns what it lacks, if anything.
pub fn add_to_package(prefix: &Path, config: &Path) -> Result<Option<String>> {
    let llvm = match Llvm::at(config) {
        Ok(llvm) => llvm,
        Err(problem) => return Ok(Some(format!("no plugin for {}: {problem}", config.display()))),
    };
    let plugin = prefix.join(HOME).join(format!("llvm-{}", llvm.version)).join(LIBRARY);
    cache::install(&fs::read(cache::plugin_for(&llvm)?)?, &plugin)?;
    fs::write(prefix.join(HOME).join(STAMP), cache::sources_digest())?;
    if let Err(problem) = cache::clang_version_header(&llvm) {
        return Ok(Some(format!("no front end for LLVM {}: {problem}", llvm.version)));
    }
    cache::add_clang_library(&plugin, &llvm).map(|()| None)
}
