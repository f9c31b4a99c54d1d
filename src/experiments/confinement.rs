//! Keeps a compile of ours from leaving anything behind, whatever its options make it write.
//!
//! Landlock denies it every write outside its scratch place. So that it can still succeed, the directories
//! that its command names get a throwaway layer in a mount namespace. A kernel may offer only one of the two.

use std::collections::BTreeSet;
use std::ffi::CString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use landlock::{ABI, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetStatus, path_beneath_rules};
use rustix::mount::{MountFlags, MountPropagationFlags, mount, mount_bind, mount_change};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, unshare_unsafe};

use crate::toolchain::scratch;

/// A command may have thousands of include directories.
const MOST_LAYERS: usize = 32;

#[derive(Clone)]
pub struct Confinement {
    directory: PathBuf,
    /// Each gets a layer. None is below another.
    covered: Vec<PathBuf>,
    /// A directory of ours that it must see as it is.
    shared: PathBuf,
    denies_writes: bool,
}

impl Confinement {
    /// For a compile that runs in `directory`, and may write to or beside any of `named`.
    pub fn new(directory: &Path, named: impl Iterator<Item = PathBuf>, shared: &Path) -> Result<Self> {
        let directory = fs::canonicalize(directory)?;
        let mut all = BTreeSet::from([directory.clone()]);
        for path in named.map(|path| directory.join(path)) {
            all.extend(
                path.ancestors().find(|above| above.is_dir()).and_then(|found| fs::canonicalize(found).ok()),
            );
        }
        // A layer on `/` would not be the process's root, and yet all below it could then be written.
        let is_the_systems = |path: &PathBuf| {
            *path != directory && ["/dev", "/proc", "/usr"].iter().any(|it| path.starts_with(it))
        };
        all.retain(|path| path.parent().is_some() && !is_the_systems(path));
        let is_topmost = |path: &&PathBuf| !path.ancestors().skip(1).any(|above| all.contains(above));
        let mut covered = Vec::from_iter(all.iter().filter(is_topmost).cloned());
        covered.sort_by_key(|path| !directory.starts_with(path));
        covered.truncate(MOST_LAYERS);

        let only_its_own = Vec::from_iter(all.get(&directory).cloned());
        let choices = [(&covered, true), (&only_its_own, true), (&Vec::new(), true), (&covered, false)];
        for (covered, denies_writes) in choices {
            if covered.is_empty() && !denies_writes {
                break;
            }
            let (directory, covered) = (directory.clone(), covered.clone());
            let confinement = Self { directory, covered, shared: shared.to_owned(), denies_writes };
            let (mut trial, scratch) = (Command::new("sh"), scratch::directory()?);
            confinement.apply(trial.args(["-c", ":"]), scratch.path())?;
            if trial.status().is_ok_and(|status| status.success()) {
                return Ok(confinement);
            }
        }
        bail!(
            "a compile can't be kept from writing here: that takes Landlock (Linux 5.13) or user namespaces"
        )
    }

    /// Only what the command writes into `scratch` lasts.
    pub fn apply(&self, command: &mut Command, scratch: &Path) -> io::Result<()> {
        let (confinement, scratch) = (self.clone(), fs::canonicalize(scratch)?);
        // For the compiler's temporary files, and clang's cache of modules.
        let spare = scratch.join("spare");
        fs::create_dir_all(&spare)?;
        command.env("TMPDIR", &spare).env("XDG_CACHE_HOME", &spare);
        let enter = move || {
            if !confinement.covered.is_empty() {
                enter_a_mount_namespace()?;
                confinement.add_layers(&scratch)?;
            }
            if confinement.denies_writes { confinement.deny_other_writes(&scratch) } else { Ok(()) }
        };
        // SAFETY: between `fork` and `exec` it only allocates, which glibc allows, and makes system calls.
        unsafe { command.pre_exec(enter) };
        Ok(())
    }

    fn add_layers(&self, scratch: &Path) -> io::Result<()> {
        let layers = scratch.join("layers");
        fs::create_dir_all(&layers)?;
        let kept = [(scratch, File::open(scratch)?), (&self.shared, File::open(&self.shared)?)];
        mount("tmpfs", &layers, "tmpfs", MountFlags::empty(), None)?;
        // By descriptor, as a layer may hide the path, and a path may hold a comma.
        let by_descriptor = |file: &File| format!("/proc/self/fd/{}", file.as_raw_fd());
        let layers = File::open(&layers)?;
        for (number, directory) in self.covered.iter().enumerate() {
            let [upper, work] =
                ["upper", "work"].map(|part| format!("{}/{part}{number}", by_descriptor(&layers)));
            fs::create_dir(&upper).and_then(|()| fs::create_dir(&work))?;
            let lower = File::open(directory)?;
            let options =
                CString::new(format!("lowerdir={},upperdir={upper},workdir={work}", by_descriptor(&lower)))?;
            mount("overlay", directory, "overlay", MountFlags::empty(), &*options)?;
        }
        for (path, original) in kept {
            mount_bind(by_descriptor(&original), path)?;
        }
        // It was entered before it had its layer.
        std::env::set_current_dir(&self.directory)
    }

    fn deny_other_writes(&self, scratch: &Path) -> io::Result<()> {
        let writes = AccessFs::from_write(ABI::V3);
        let allowed = self.covered.iter().map(PathBuf::as_path).chain([scratch, Path::new("/dev/null")]);
        let ruleset = Ruleset::default().handle_access(writes).and_then(Ruleset::create);
        let restricted = ruleset
            .and_then(|ruleset| ruleset.add_rules(path_beneath_rules(allowed, writes))?.restrict_self());
        match restricted.map_err(io::Error::other)?.ruleset {
            RulesetStatus::NotEnforced => Err(io::ErrorKind::Unsupported.into()),
            _ => Ok(()),
        }
    }
}

fn enter_a_mount_namespace() -> io::Result<()> {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    // SAFETY: neither flag unshares the descriptors, and the process has one thread.
    let unshare = |flags| unsafe { unshare_unsafe(flags) };
    if unshare(UnshareFlags::NEWNS).is_err() {
        unshare(UnshareFlags::NEWNS | UnshareFlags::NEWUSER)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    Ok(mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?)
}
