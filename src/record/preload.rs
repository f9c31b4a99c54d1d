//! Puts the stub where every program of a build can load it, and gives the variables that make them.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

use anyhow::{Context, Result};
use passtat::format::names;

use crate::toolchain::{cache, scratch};

const STUB: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/stub.so"));
const EMPTY_32_BIT_LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/empty-32.so"));

/// gcc's AddressSanitizer refuses to run unless the first library has this in its name. clang's refuses
/// if a mapped file has, so it is the name of a link.
const NAME: &str = "passtat-not-libasan.so";

/// What glibc's loader puts for `$PLATFORM`. musl's doesn't know the word, and so leaves the stub out.
const PLATFORMS: [&str; 3] = [env::consts::ARCH, "haswell", "xeon_phi"];
const PLATFORMS_OF_32_BITS: [&str; 4] = ["i386", "i486", "i586", "i686"];

/// Returns the path for `LD_PRELOAD`. The files stay after the run, since a daemon that the build starts
/// keeps its environment. They are not in the cache, which a build may delete or hide.
pub fn install() -> Result<PathBuf> {
    let home = scratch::lasting_directory()?.join(cache::digest([STUB]));
    let install = || {
        install_as(STUB, &home.join("stub.so"), &PLATFORMS)?;
        if !EMPTY_32_BIT_LIBRARY.is_empty() {
            install_as(EMPTY_32_BIT_LIBRARY, &home.join("empty-32.so"), &PLATFORMS_OF_32_BITS)?;
        }
        io::Result::Ok(())
    };
    install().with_context(|| format!("cannot write to {}", home.display()))?;
    Ok(home.join("$PLATFORM").join(NAME))
}

fn install_as(library: &[u8], path: &Path, platforms: &[&str]) -> io::Result<()> {
    let home = path.parent().unwrap_or(path);
    if !fs::read(path).is_ok_and(|found| found == library) {
        scratch::make_public(home)?;
        cache::install(library, path)?;
        fs::set_permissions(path, scratch::public())?;
    }
    for link in platforms.iter().map(|platform| home.join(platform).join(NAME)).filter(|link| !link.exists())
    {
        scratch::make_public(link.parent().unwrap_or(home))?;
        // Another run may be doing the same.
        symlink(path, &link).or_else(|error| if link.exists() { Ok(()) } else { Err(error) })?;
    }
    Ok(())
}

/// Has the command's programs load `stub` and tell `socket`. It comes after any other change to its environment.
pub fn apply(command: &mut Command, stub: &Path, socket: &Path) {
    let value = |command: &Command, name: &str| match command.get_envs().find(|(set, _)| *set == name) {
        Some((_, value)) => value.unwrap_or_default().to_owned(),
        None => env::var_os(name).unwrap_or_default(),
    };
    // The user's own preloads come first, as they would without us. An outer run's stub gives way.
    let preloads = value(command, "LD_PRELOAD");
    let entries = preloads.as_bytes().split(|byte| b": ".contains(byte));
    let theirs = entries.filter(|entry| !entry.is_empty() && !entry.ends_with(NAME.as_bytes()));
    let theirs = Vec::from_iter(theirs.map(OsStr::from_bytes)).join(OsStr::new(":"));
    command.env("LD_PRELOAD", joined(&theirs, ":", stub.as_ref())).env(names::SOCKET, socket);
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let filters = status.lines().find_map(|line| line.strip_prefix("Seccomp_filters:"));
    command.env("PASSTAT_FILTERS", filters.unwrap_or("0").trim());

    // qemu hands its environment to a foreign program, whose loader would complain of the stub.
    let (name, setting) = match theirs.is_empty() {
        true => ("QEMU_UNSET_ENV", "LD_PRELOAD".into()),
        false => ("QEMU_SET_ENV", OsString::from_iter(["LD_PRELOAD=".as_ref(), &*theirs])),
    };
    let settings = joined(&value(command, name), ",", &setting);
    command.env(name, settings);
}

fn joined(first: &OsStr, separator: &str, last: &OsStr) -> OsString {
    if first.is_empty() { last.to_owned() } else { [first, last].join(OsStr::new(separator)) }
}
