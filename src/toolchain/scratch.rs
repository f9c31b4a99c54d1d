//! Places for our own files, on a machine where any one of the usual ones may be missing or unfit.

use std::fs::{self, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, io};

use anyhow::{Context, Result};
use rustix::fs::{Access, StatVfsMountFlags, access, statvfs};
use rustix::process::geteuid;
use tempfile::TempDir;

/// A socket's path has at most 107 bytes.
const LONGEST_PLAIN_PLACE: usize = 80;

pub fn private() -> Permissions {
    Permissions::from_mode(0o700)
}

pub fn public() -> Permissions {
    Permissions::from_mode(0o755)
}

/// For its owner alone, whatever the umask.
pub fn directory() -> Result<TempDir> {
    directory_where(|_| true)
}

/// One whose path is short, and can stand in a list that is split at spaces or colons.
pub fn plain_directory() -> Result<TempDir> {
    directory_where(is_plain)
}

/// One that no build empties, as one may do to its `TMPDIR`.
pub fn directory_beside_the_stub() -> Result<TempDir> {
    Ok(tempfile::Builder::new().prefix("run-").permissions(private()).tempdir_in(lasting_directory()?)?)
}

fn is_plain(place: &Path) -> bool {
    place
        .to_str()
        .is_some_and(|text| text.len() <= LONGEST_PLAIN_PLACE && !text.contains([' ', '\t', '\n', ':', '$']))
}

fn directory_where(suits: fn(&Path) -> bool) -> Result<TempDir> {
    let places = [env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
    let mut builder = tempfile::Builder::new();
    builder.prefix("passtat-").permissions(private());
    let mut suitable = places.iter().filter(|place| place.is_absolute() && suits(place));
    suitable
        .find_map(|place| builder.tempdir_in(place).ok())
        .context("cannot make a temporary directory: set TMPDIR")
}

/// This user's, for libraries that any program may load. It stays, and no build has a reason to remove it.
pub fn lasting_directory() -> Result<PathBuf> {
    let places = ["/var/tmp".into(), "/tmp".into(), "/dev/shm".into(), env::temp_dir()]
        .into_iter()
        .chain(env::home_dir());
    let ours = places.map(|place: PathBuf| place.join(format!("passtat-{}", geteuid().as_raw())));
    // Anyone could have put a link there, and could later point it elsewhere.
    let mut ours =
        ours.filter(|directory| directory.is_absolute() && is_plain(directory) && !directory.is_symlink());
    let found =
        ours.find(|directory| directory.parent().is_some_and(Path::is_dir) && holds_libraries(directory));
    found.context("there is no directory in which to keep a library: /var/tmp and /tmp are missing, read-only or noexec")
}

/// Makes a directory if need be, and says whether libraries can be kept in it and loaded from it.
/// One of another user's won't do, since they could change what our compilers load.
pub fn holds_libraries(directory: &Path) -> bool {
    let owner_of = |path: &Path| fs::metadata(path).ok().map(|found| found.uid());
    let us = geteuid().as_raw();
    if !directory.exists() {
        // Under sudo, HOME may still be the user's, who could not remove what root made there.
        let may_make =
            directory.ancestors().find_map(owner_of).is_some_and(|owner| owner == us || owner == 0);
        if !may_make || make_public(directory).is_err() {
            return false;
        }
    }
    owner_of(directory) == Some(us)
        && access(directory, Access::WRITE_OK).is_ok()
        && statvfs(directory).is_ok_and(|mount| !mount.f_flag.contains(StatVfsMountFlags::NOEXEC))
}

/// Makes a directory that all may read and only we may change, whatever the umask.
pub fn make_public(directory: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o755).create(directory)?;
    fs::set_permissions(directory, public())
}
