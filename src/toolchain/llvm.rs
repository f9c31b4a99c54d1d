//! Finds an LLVM's headers. `build.rs` includes this file too, so it uses `std` alone.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub const OLDEST: u32 = 14;
/// A later one is not refused: its plugin is built and tried.
pub const NEWEST_TESTED: u32 = 23;
/// The one to suggest, since stable distributions have it.
const SUGGESTED: u32 = 22;

/// An installed LLVM that the plugin can be built for.
#[derive(Clone, Debug)]
pub struct Llvm {
    pub config: PathBuf,
    pub version: String,
    pub include_dir: PathBuf,
}

impl Llvm {
    /// `LLVM_CONFIG`, else the LLVM of the clang or opt on PATH, else the newest one installed.
    pub fn for_this_machine() -> Result<Self, String> {
        if let Some(config) = chosen_config() {
            return Self::at(&config).map_err(|problem| format!("LLVM_CONFIG: {problem}"));
        }
        for tool in ["clang", "opt"].into_iter().filter_map(on_path) {
            let banner = output_of(&tool, "--version").unwrap_or_default();
            let major = version_after(&banner, "version ").and_then(major_of);
            if let Some(major) = major.filter(|&major| major >= OLDEST) {
                return Self::matching(major, &tool);
            }
        }
        // Any will do here, so one that is known to build comes before a newer one.
        let mut majors = installed_majors();
        majors.sort_by_key(|&major| major > NEWEST_TESTED);
        let installed = majors.into_iter().flat_map(versioned_configs).chain(on_path("llvm-config"));
        installed
            .filter_map(|config| Self::at(&config).ok())
            .next()
            .ok_or_else(|| format!("found no LLVM headers: {}, or set LLVM_CONFIG", install_hint(SUGGESTED)))
    }

    /// The LLVM of this major version, preferring the one that `tool` was installed with.
    pub fn matching(major: u32, tool: &Path) -> Result<Self, String> {
        check_supported(major)?;
        let beside = fs::canonicalize(tool).ok().map(|tool| tool.with_file_name("llvm-config"));
        let candidates = chosen_config().into_iter().chain(beside).chain(versioned_configs(major));
        candidates
            .chain(on_path("llvm-config"))
            .filter_map(|config| Self::at(&config).ok())
            .find(|llvm| major_of(&llvm.version) == Some(major))
            .ok_or_else(|| {
                let (tool, hint) = (tool.display(), install_hint(major));
                format!("found no headers for LLVM {major}, which {tool} uses: {hint}, or set LLVM_CONFIG")
            })
    }

    pub fn at(config: &Path) -> Result<Self, String> {
        let version = output_of(config, "--version")?;
        let major =
            major_of(&version).ok_or_else(|| format!("{} is not an llvm-config", config.display()))?;
        check_supported(major)?;
        let include_dir = PathBuf::from(output_of(config, "--includedir")?);
        if !include_dir.join("llvm/Passes/PassBuilder.h").is_file() {
            let (directory, hint) = (include_dir.display(), install_hint(major));
            return Err(format!("the headers of LLVM {major} are not in {directory}: {hint}"));
        }
        Ok(Self { config: config.to_owned(), version, include_dir })
    }

    pub fn query(&self, option: &str) -> Result<String, String> {
        output_of(&self.config, option)
    }
}

/// The dotted number that follows the first `marker`.
pub fn version_after<'a>(text: &'a str, marker: &str) -> Option<&'a str> {
    let rest = text.split_once(marker)?.1;
    rest.split(|c: char| !c.is_ascii_digit() && c != '.').next().filter(|version| !version.is_empty())
}

pub fn major_of(version: &str) -> Option<u32> {
    version.split('.').next()?.parse().ok()
}

fn check_supported(major: u32) -> Result<(), String> {
    if major >= OLDEST {
        return Ok(());
    }
    Err(format!("LLVM {major} is too old: use a compiler with LLVM {OLDEST} or later"))
}

/// The versions that end the names of files on PATH, as in `clang-19` and `opt-19`, the newest first.
pub fn majors_on_path(names: &[&str]) -> Vec<u32> {
    let path = env::var_os("PATH").unwrap_or_default();
    majors_in(env::split_paths(&path), names)
}

/// Debian's are found even with no link on PATH.
fn installed_majors() -> Vec<u32> {
    let path = env::var_os("PATH").unwrap_or_default();
    majors_in(env::split_paths(&path).chain(["/usr/lib".into()]), &["llvm-config", "llvm"])
}

fn majors_in(directories: impl Iterator<Item = PathBuf>, names: &[&str]) -> Vec<u32> {
    // /bin is often /usr/bin again.
    let directories: BTreeSet<_> =
        directories.filter_map(|directory| fs::canonicalize(directory).ok()).collect();
    let files = directories.iter().filter_map(|directory| fs::read_dir(directory).ok()).flatten().flatten();
    let majors = files.filter_map(|file| {
        let file = file.file_name();
        let (name, major) = file.to_str()?.rsplit_once('-')?;
        major.parse().ok().filter(|&major| major >= OLDEST && names.contains(&name))
    });
    BTreeSet::from_iter(majors).into_iter().rev().collect()
}

fn install_hint(major: u32) -> String {
    format!("install llvm-{major}-dev (Debian, Ubuntu) or llvm-devel (Fedora)")
}

fn chosen_config() -> Option<PathBuf> {
    env::var_os("LLVM_CONFIG").filter(|config| !config.is_empty()).map(PathBuf::from)
}

fn versioned_configs(major: u32) -> impl Iterator<Item = PathBuf> {
    let debian = PathBuf::from(format!("/usr/lib/llvm-{major}/bin/llvm-config"));
    on_path(&format!("llvm-config-{major}")).into_iter().chain(debian.is_file().then_some(debian))
}

fn on_path(name: &str) -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).map(|directory| directory.join(name)).find(|path| path.is_file())
}

fn output_of(program: &Path, option: &str) -> Result<String, String> {
    let shown = program.display();
    match Command::new(program).arg(option).output() {
        Ok(output) if output.status.success() => {
            Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned())
        }
        Ok(output) => Err(format!("`{shown} {option}` failed ({})", output.status)),
        Err(error) => {
            let hint = install_hint(SUGGESTED);
            Err(format!("cannot run {shown} ({error}): correct the name, or {hint}"))
        }
    }
}
