//! Earlier results that a compiler or linker is about to use. It must not have begun, or it has added its own.

use std::fs::{self, DirEntry};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use passtat::format::GapCause;
use passtat::format::command_line::CommandLine;

use super::gaps::Omission;
use super::image::{Image, path_of};

fn entries(image: &Image, directory: &[u8]) -> impl Iterator<Item = DirEntry> {
    fs::read_dir(image.directory().join(path_of(directory))).into_iter().flatten().flatten()
}

/// Set if a crate has incremental results from before the run, from which rustc skips unchanged modules.
pub fn incremental(image: &Image, line: &CommandLine, run_start_ns: u64) -> Option<Omission> {
    let (directory, name) = (line.value("-Cincremental")?, line.crate_name()?);
    // A library and a program can share a name, and one build compiles both.
    let run_began = SystemTime::UNIX_EPOCH + Duration::from_nanos(run_start_ns);
    let is_earlier = |entry: DirEntry| {
        let is_the_crate =
            entry.file_name().as_bytes().rsplitn(2, |&byte| byte == b'-').nth(1) == Some(&name);
        is_the_crate && entry.metadata().and_then(|file| file.modified()).is_ok_and(|time| time < run_began)
    };
    let text =
        "incremental compilation skips unchanged modules: for all of them, clean or set CARGO_INCREMENTAL=0";
    let crate_name = Some(String::from_utf8_lossy(&name).into_owned());
    let omission = Omission { crate_name, ..Omission::new(GapCause::Incremental, text) };
    entries(image, directory).any(is_earlier).then_some(omission)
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
