//! What has a compiler load the plugin, with nothing else about it changed.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::cache;

const LOADER: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/loader.so"));
pub const CLANG_EDITS: &str = "CCC_OVERRIDE_OPTIONS";
/// From flang 21.
pub const FLANG_EDITS: &str = "FCC_OVERRIDE_OPTIONS";
/// Names the plugin for a loader that has no run to ask.
pub const PLUGIN: &str = "PASSTAT_LOADED_PLUGIN";
/// Holds the user's own value of that.
pub const OWN_CLANG_EDITS: &str = "PASSTAT_OWN_OVERRIDE_OPTIONS";

/// It stays in the cache, since a daemon that the build starts keeps the build's environment.
pub fn loader() -> Result<PathBuf> {
    let path = cache::directory()?.join(format!("loader-{}.so", cache::digest([LOADER])));
    if !path.is_file() {
        cache::install(LOADER, &path)?;
    }
    Ok(path)
}

/// Adds to clang's edits, so that it has these options before all others, and doesn't call them unused.
/// A clang before 14 can't be told that of single options.
pub fn add_clang_options(edits: &mut OsString, options: &[&OsStr], suits_old_clangs: bool) {
    let [before, after] = match suits_old_clangs {
        true => [Some("-Qunused-arguments"), None],
        false => [Some("--start-no-unused-arguments"), Some("--end-no-unused-arguments")],
    }
    .map(|option| option.map(OsStr::new));
    // Each goes to the front, and so before any `--`.
    for option in before.iter().chain(options).chain(&after).rev() {
        edits.extend([OsStr::new(" ^"), option]);
    }
}

/// The edits with which any clang loads `loader`, and looks in `linkers` first. The user's own come
/// first, so that they see the command that they were written for.
pub fn clang_edits(theirs: &OsStr, loader: &Path, linkers: &Path, suits_old_clangs: bool) -> OsString {
    // `#` keeps clang quiet about the edits.
    let mut edits = OsString::from(if theirs.as_encoded_bytes().starts_with(b"#") { "" } else { "#" });
    edits.push(theirs);
    let joined = |option: &str, path: &Path| OsString::from_iter([option.as_ref(), path.as_os_str()]);
    let (as_pass_plugin, search) = (joined("-fpass-plugin=", loader), joined("-B", linkers));
    let to_cc1 = OsStr::new("-Xclang");
    // clang-cl has no -B, and there the ignored -AI takes it as its value. Elsewhere -AI is ignored whole.
    let options =
        [to_cc1, "-load".as_ref(), to_cc1, loader.as_ref(), to_cc1, &as_pass_plugin, "-AI".as_ref(), &search];
    add_clang_options(&mut edits, &options, suits_old_clangs);
    edits
}

/// The user's edits for flang, and the one with which it loads `loader`.
pub fn flang_edits(loader: &Path) -> OsString {
    let theirs = env::var_os(FLANG_EDITS).unwrap_or_default();
    let quiet = if theirs.as_encoded_bytes().starts_with(b"#") { "" } else { "#" };
    OsString::from_iter([quiet.as_ref(), &*theirs, " ^-fpass-plugin=".as_ref(), loader.as_ref()])
}

/// rustc's own option for plugins is unstable, and turning those on changes what it compiles. So
/// the loader is preloaded, and takes itself out of the environment once it is inside rustc.
pub fn preload(command: &mut Command, loader: &Path, plugin: &Path) {
    let theirs = env::var_os("LD_PRELOAD");
    let all = theirs.iter().flat_map(|theirs| [theirs.as_os_str(), ":".as_ref()]).chain([loader.as_os_str()]);
    command.env("LD_PRELOAD", OsString::from_iter(all)).env("PASSTAT_PRELOADED_PLUGIN", plugin);
    command.envs(theirs.map(|theirs| ("PASSTAT_OLD_PRELOAD", theirs)));
}
