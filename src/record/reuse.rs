//! Earlier results that a compiler or linker is about to use. It must not have begun, or it has added its own.

use std::fs::{self, DirEntry};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use passtat::format::GapCause;
use passtat::format::command_line::CommandLine;

use super::gaps::Omission;
use super::image::{Image, path_of};

fn entries(image: &Image, directory: &[u8]) -> impl Iterator<Item = DirEntry> {
    fs::read_dir(image.directory().join(path_of(directory))).into_iter().flatten().flatten()
}

/// Set if a link has ThinLTO's cache on, with something in it.
pub fn thin_lto_cache(image: &Image, line: &CommandLine) -> Option<Omission> {
    let of_the_plugin = line.values("-plugin-opt").find_map(|option| option.strip_prefix(b"cache-dir="));
    let directory = line.value("--thinlto-cache-dir").or(of_the_plugin)?;
    let text = "ThinLTO's cache skips unchanged modules, which then have no log of the link: empty it";
    let is_a_module = |entry: DirEntry| entry.file_name().as_bytes().starts_with(b"llvmcache-");
    entries(image, directory).any(is_a_module).then(|| Omission::new(GapCause::ThinLtoCache, text))
}

/// Where cargo has a crate put its results. A build script has a directory of its own, which tells nothing.
pub fn cargos_directory(image: &Image, line: &CommandLine) -> Option<PathBuf> {
    let is_a_build_script = line.crate_name()?.starts_with(b"build_script_");
    let directory = line.value("--out-dir").filter(|_| image.step.package.is_some() && !is_a_build_script)?;
    Some(image.directory().join(path_of(directory)))
}
