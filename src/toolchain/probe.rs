//! Compiles a tiny file with the plugin. A compiler that can't load it fails its whole build, so
//! nothing is loaded that hasn't passed here.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use passtat::format::hosts::HostKind;
use passtat::format::{Log, StepFile, names};

use super::compiler::{Compiler, output, unrecorded};
use super::llvm::NEWEST_TESTED;
use super::scratch;

const C_SOURCE: &str = "int probe(int x) { return x + 1; }\n";

/// Returns the number of passes that the log holds.
pub fn compile_with(compiler: &Compiler, plugin: &Path) -> Result<usize> {
    let scratch = scratch::plain_directory()?;
    let mut command = unrecorded(&compiler.path);
    // The program behind clang-cl may have that name itself.
    command.args((compiler.host.kind == HostKind::Driver).then_some("--driver-mode=gcc"));
    let ir =
        |count| String::from_iter((0..count).map(|n| format!("define void @f{n}() {{\n  ret void\n}}\n")));
    let (file, source, options): (_, &str, &[&str]) = match compiler.host.kind {
        HostKind::Driver => ("probe.c", C_SOURCE, &["-O1", "-c"]),
        HostKind::Fortran => ("probe.f90", "subroutine probe\nend\n", &["-O1", "-c"]),
        HostKind::Tool if compiler.host.runs_optimizer => {
            ("probe.ll", &ir(1), &["-passes=dce", "-disable-output"])
        }
        // Its passes are sampled.
        HostKind::Tool => ("probe.ll", &ir(200), &[]),
        HostKind::Rust => ("probe.rs", "pub fn probe() {}\n", &["--crate-type=lib", "--emit=obj"]),
        HostKind::Linker => return link_with(compiler, plugin),
    };
    fs::write(scratch.path().join(file), source)?;
    // rustc splits its option at spaces, and takes it only as a nightly would.
    let link = scratch.path().join("libpasstat.so");
    std::os::unix::fs::symlink(std::path::absolute(plugin)?, &link)?;
    command.arg(compiler.load_option(&link)).env("RUSTC_BOOTSTRAP", "1");
    command.args(options).arg(scratch.path().join(file));
    command.arg("-o").arg(scratch.path().join("probe.o")).stdin(Stdio::null());
    passes_of(&mut command, compiler, scratch.path())
}

fn link_with(lld: &Compiler, plugin: &Path) -> Result<usize> {
    let scratch = scratch::directory()?;
    let names = [
        fs::canonicalize(&lld.path)?.with_file_name("clang"),
        format!("clang-{}", lld.major).into(),
        "clang".into(),
    ];
    let clang = names.iter().find_map(|name| which::which(name).ok());
    let clang =
        clang.with_context(|| format!("found no clang to try the plugin of {} with", lld.path.display()))?;
    fs::write(scratch.path().join("probe.c"), C_SOURCE)?;
    let mut compile = unrecorded(clang);
    compile.args(["-O1", "-flto", "-fPIC", "-c", "probe.c"]).current_dir(&scratch);
    output(&mut compile)?;
    let mut link = unrecorded(&lld.path);
    link.arg(lld.load_option(plugin)).arg("-shared").arg(scratch.path().join("probe.o"));
    link.arg("-o").arg(scratch.path().join("probe.so")).stdin(Stdio::null());
    passes_of(&mut link, lld, scratch.path())
}

/// Runs a command that loads the plugin, and counts the passes in its log.
fn passes_of(command: &mut Command, compiler: &Compiler, scratch: &Path) -> Result<usize> {
    command
        .env(names::DIR, scratch)
        .env(names::COLLECT, "passes,backend")
        .env(names::MODULE, "")
        .env(names::UNIQUE, "");
    let shown = compiler.path.display();
    let output = command.output().with_context(|| format!("cannot run {shown}"))?;
    let said = String::from_utf8_lossy(&output.stderr);
    let said = said.lines().next().unwrap_or("it says nothing").trim_start_matches("passtat: ");
    if !output.status.success() && compiler.major > NEWEST_TESTED {
        bail!(
            "{shown} fails with the plugin ({said}). It has LLVM {}, and this passtat is tested up to \
             {NEWEST_TESTED}: try a newer passtat, or a distribution's compiler",
            compiler.major
        );
    }
    if !output.status.success() {
        bail!(
            "{shown} can't load the plugin ({said}). A statically linked or vendor build often can't: \
             use a distribution's, or one from LLVM's own packages"
        );
    }
    let log = fs::read(scratch.join("statistics.log"));
    let log = log.ok().with_context(|| format!("{shown} compiled, but the plugin left no log ({said})"))?;
    Ok(Log::parse(&log)?.passes.len())
}

/// Whether the library for clang's front end loads into it, and leaves a step.
pub fn front_end(clang: &Compiler, plugin: &Path) -> Result<()> {
    let scratch = scratch::directory()?;
    let mut command = unrecorded(&clang.path);
    command
        .args(["--driver-mode=gcc", "-x", "c++", "-fsyntax-only", "-", "-Xclang", "-load", "-Xclang"])
        .arg(plugin);
    command.env(names::DIR, scratch.path()).env(names::COLLECT, "frontend");
    output(&mut command)?;
    let step =
        fs::read_dir(&scratch)?.next().map(|entry| fs::read(entry?.path())).transpose()?.unwrap_or_default();
    if !StepFile::parse(&step).is_ok_and(|file| file.step.parsing_cpu_time_ns.is_some()) {
        bail!("{} doesn't export clang's own classes to plugins", clang.path.display());
    }
    Ok(())
}

/// Why link-time optimization under this lld can't be recorded with a plugin for `compiler`.
pub fn lld_problem(lld: &Compiler, compiler: &Compiler) -> Option<String> {
    let shown = lld.path.display();
    if lld.major != compiler.major {
        Some(format!(
            "{shown} has LLVM {}, not {}: install lld-{}",
            lld.major, compiler.major, compiler.major
        ))
    } else {
        (lld.major < 15).then(|| format!("{shown} can't load plugins, which lld does from LLVM 15"))
    }
}
