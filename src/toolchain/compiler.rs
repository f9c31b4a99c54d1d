//! Tells what a program is, and which LLVM it has.

use std::env;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail};
use passtat::format::hosts::{Host, HostKind};
use passtat::format::names;

use super::llvm::{Llvm, major_of, version_after};

/// By the program's name alone.
pub fn kind_of(program: impl AsRef<Path>) -> Option<HostKind> {
    Host::of_program(program.as_ref().file_name()?.to_str()?).map(|host| host.kind)
}

#[derive(Clone)]
pub struct Compiler {
    pub path: PathBuf,
    pub host: &'static Host,
    pub llvm_version: String,
    pub major: u32,
    /// What `--version` printed.
    pub banner: String,
}

impl Compiler {
    pub fn identify(program: impl AsRef<OsStr>) -> Result<Self> {
        let shown = program.as_ref().display();
        let path = which::which(&program)
            .map_err(|_| anyhow!("cannot find the compiler {shown}: is it installed, and on PATH?"))?;
        let mut banner = output(unrecorded(&path).arg("--version"))?;
        if banner.starts_with("rustc ") {
            banner = output(unrecorded(&path).arg("-vV"))?;
        }
        if banner.contains("Apple clang") {
            bail!(
                "{shown} is Apple's clang, which can't load plugins: use a clang from LLVM or a distribution"
            );
        }
        let host = Host::of_banner(&banner, &path.file_name().unwrap_or_default().to_string_lossy());
        let found =
            host.and_then(|host| Some((version_after(&banner, host.version_marker)?.to_owned(), host)));
        let Some((llvm_version, host)) = found else {
            if banner.contains("Free Software Foundation") {
                bail!("{shown} is gcc, which has no LLVM passes to record: build with clang, as in CC=clang");
            }
            bail!(
                "{shown} is not clang, flang, opt, llc, lld or rustc: it calls itself \"{}\"",
                banner.lines().next().unwrap_or_default()
            );
        };
        let major = major_of(&llvm_version).with_context(|| format!("{shown} gives no LLVM version"))?;
        Ok(Self { path, host, llvm_version, major, banner })
    }

    pub fn llvm(&self) -> Result<Llvm> {
        // Behind ccache or a script, clang still says where it is.
        let installed = self.banner.lines().find_map(|line| line.strip_prefix("InstalledDir: "));
        let real = installed.map(|directory| Path::new(directory).join("clang"));
        let beside_its_config =
            real.filter(|real| real.with_file_name("llvm-config").is_file() && !real.starts_with("/usr/bin"));
        Llvm::matching(self.major, beside_its_config.as_ref().unwrap_or(&self.path))
            .map_err(|problem| anyhow!(problem))
    }

    /// The linker that `-fuse-ld=lld` runs, if this is a clang and has one.
    pub fn lld(&self) -> Option<Self> {
        let name = (self.host.kind == HostKind::Driver)
            .then(|| output(unrecorded(&self.path).arg("-print-prog-name=ld.lld")))?;
        Self::identify(name.ok()?.trim()).ok()
    }

    /// The option that loads a plugin.
    pub fn load_option(&self, plugin: &Path) -> std::ffi::OsString {
        let mut option = std::ffi::OsString::from(self.host.load_option);
        option.push(plugin);
        option
    }
}

/// A program that we run for ourselves. Inside a build that is being recorded it is none of the build's, and
/// must not wait for a plugin that we are building. The build's settings for clang don't apply to it.
pub fn unrecorded(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env_remove(names::SOCKET).env_remove("CCC_OVERRIDE_OPTIONS").env("CCACHE_DISABLE", "1");
    if !env::temp_dir().is_dir() {
        command.env_remove("TMPDIR");
    }
    command
}

/// What a command that must succeed prints.
pub fn output(command: &mut Command) -> Result<String> {
    let shown = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {shown}"))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        bail!("{shown} failed ({}): {}", output.status, said.trim());
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}
