//! Finds the wrapper that cargo would have used, had we set none.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::compiler::output;
use super::request::words_of;

/// The nearest cargo above this process. A build script runs the wrapper too.
pub fn nearest() -> Option<u32> {
    let parent_of = |pid: &u32| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    };
    let is_cargo =
        |pid: &u32| fs::read_link(format!("/proc/{pid}/exe")).is_ok_and(|program| program.ends_with("cargo"));
    std::iter::successors(Some(std::os::unix::process::parent_id()), parent_of).find(is_cargo)
}

/// Asks that very cargo, in its own directory and with its own settings: only it knows all the
/// places that its configuration comes from.
pub fn configured_wrapper(pid: u32) -> Option<OsString> {
    let process = PathBuf::from(format!("/proc/{pid}"));
    let directory = fs::read_link(process.join("cwd")).ok()?;
    let mut cargo = Command::new(fs::read_link(process.join("exe")).ok()?);
    cargo.env_clear().current_dir(&directory);
    for setting in words_of(&fs::read(process.join("environ")).ok()?) {
        cargo.envs(setting.to_str().and_then(|setting| setting.split_once('=')));
    }
    let words = words_of(&fs::read(process.join("cmdline")).ok()?);
    let mut words = words.iter().take_while(|word| *word != "--");
    while let Some(word) = words.next() {
        if word == "--config" {
            cargo.arg(word).args(words.next());
        } else if word.as_encoded_bytes().starts_with(b"--config=") {
            cargo.arg(word);
        }
    }
    cargo.env("RUSTC_BOOTSTRAP", "1").args([
        "-Zunstable-options",
        "config",
        "get",
        "build.rustc-wrapper",
        "--show-origin",
    ]);
    let line = output(&mut cargo).ok()?;
    let setting: toml::Table = line.lines().next()?.parse().ok()?;
    let wrapper = setting.get("build")?.get("rustc-wrapper")?.as_str()?;
    // A name with a slash is a path from the directory above that of the file, or else from cargo's.
    let file = line.lines().next()?.rsplit_once(" # ").map(|(_, origin)| directory.join(origin));
    let base = file.as_deref().filter(|file| file.is_file()).and_then(Path::parent).and_then(Path::parent);
    Some(if wrapper.contains('/') { base.unwrap_or(&directory).join(wrapper).into() } else { wrapper.into() })
}
