//! Builds the plugin for an LLVM, once, from the sources that this program carries.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;
use std::{env, str};

use anyhow::{Context, Result, bail};
use indicatif::ProgressBar;
use passtat::format::names::CLANG_LIBRARY;
use sha2::{Digest, Sha256};
use twox_hash::XxHash3_128;
use walkdir::WalkDir;

use super::compiler::{output, unrecorded};
use super::llvm::{Llvm, major_of};
use super::scratch;

const SOURCES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/plugin_sources.rs"));
pub const LIBRARY: &str = "libpasstat.so";

/// The user's own, or where that is missing or unfit, one in a shared place.
pub fn directory() -> Result<PathBuf> {
    let absolute = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    match base.map(|base| base.join("passtat")).filter(|cache| scratch::holds_libraries(cache)) {
        Some(cache) => Ok(cache),
        None => Ok(scratch::lasting_directory()?.join("cache")),
    }
}

pub fn digest<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(part.len().to_le_bytes());
        hash.update(part);
    }
    hash.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// With a hash that keeps up with the disk.
pub fn digest_of_file(path: &Path) -> io::Result<String> {
    let (mut file, mut hash) = (BufReader::with_capacity(64 << 10, File::open(path)?), XxHash3_128::new());
    while let bytes @ [_, ..] = file.fill_buf()? {
        let length = bytes.len();
        hash.write(bytes);
        file.consume(length);
    }
    Ok(format!("{:032x}", hash.finish_128()))
}

/// Whether a library is as `install_library` left it. A compiler dies of one that is cut short.
pub fn is_intact(library: &Path) -> bool {
    let expected = fs::read_to_string(library.with_extension("digest"));
    expected.is_ok_and(|expected| digest_of_file(library).is_ok_and(|found| found == expected))
}

pub fn install_library(original: &Path, library: &Path) -> io::Result<()> {
    install(&fs::read(original)?, library)?;
    install(digest_of_file(original)?.as_bytes(), &library.with_extension("digest"))
}

/// Changes when the file does.
pub fn identity(path: &Path) -> Option<String> {
    let file = fs::metadata(path).ok()?;
    Some(format!("{:?}", (path, file.ino(), file.size(), file.ctime(), file.ctime_nsec())))
}

pub fn sources_digest() -> String {
    digest(SOURCES.iter().flat_map(|(path, bytes)| [path.as_bytes(), bytes]))
}

/// The plugin for an LLVM. It is built if need be, with a line on stderr.
pub fn plugin_for(llvm: &Llvm) -> Result<PathBuf> {
    // Two builds of one version differ in these headers.
    let headers = ["llvm/Config/llvm-config.h", "llvm/Config/abi-breaking.h", "llvm/Support/VCSRevision.h"];
    let headers = headers.map(|header| fs::read(llvm.include_dir.join(header)).unwrap_or_default());
    let include_dir = fs::canonicalize(&llvm.include_dir)?;
    let ours = sources_digest();
    let theirs = headers.iter().map(Vec::as_slice).chain([include_dir.as_os_str().as_encoded_bytes()]);
    let cache = directory()?;
    let plugin = cache
        .join(format!("llvm-{}-{}", llvm.version, digest(theirs.chain([ours.as_bytes()]))))
        .join(LIBRARY);
    if is_intact(&plugin) {
        return Ok(plugin);
    }
    let _lock = lock(&cache)?;
    if !is_intact(&plugin) {
        let workshop = cache.join("build");
        // What damaged the plugin may have damaged the parts that it is made of.
        if plugin.exists() {
            let _ = fs::remove_dir_all(&workshop);
        }
        let built = build(llvm, &workshop)?;
        install_library(&built, &plugin)?;
    }
    Ok(plugin)
}

pub fn clang_version_header(llvm: &Llvm) -> Result<Vec<u8>> {
    fs::read(llvm.include_dir.join("clang/Basic/Version.inc")).ok().with_context(|| {
        format!(
            "found no headers of clang {0}: install libclang-{0}-dev (Debian, Ubuntu) or clang-devel (Fedora)",
            major_of(&llvm.version).unwrap_or_default()
        )
    })
}

/// Puts the library for clang's front end beside a plugin, building it if need be.
pub fn add_clang_library(plugin: &Path, llvm: &Llvm) -> Result<()> {
    let (library, version) = (plugin.with_file_name(CLANG_LIBRARY), clang_version_header(llvm)?);
    let sources =
        || SOURCES.iter().filter_map(|&(path, bytes)| Some((path.strip_prefix("src/plugin/shim/")?, bytes)));
    let sources: Vec<_> =
        sources().filter(|(name, _)| *name == "clang.cpp" || name.ends_with(".h")).collect();
    let include_dir = fs::canonicalize(&llvm.include_dir)?;
    let key = digest(
        sources.iter().map(|source| source.1).chain([&version, include_dir.as_os_str().as_encoded_bytes()]),
    );
    let workshop = directory()?.join(format!("clang-{}-{key}", llvm.version));
    let (built, _lock) = (workshop.join(CLANG_LIBRARY), lock(&workshop)?);
    if !is_intact(&built) {
        let _ = writeln!(
            io::stderr(),
            "passtat: compiling the front end's recorder for clang {}, once",
            llvm.version
        );
        sources.iter().try_for_each(|(name, bytes)| fs::write(workshop.join(name), bytes))?;
        let defines = llvm.query("--cxxflags").map_err(anyhow::Error::msg)?;
        // clang's classes hold standard containers, and g++ can't use libc++'s.
        let libcxx = defines.split_whitespace().find(|flag| *flag == "-stdlib=libc++");
        let mut compile = unrecorded(if libcxx.is_some() { "clang++" } else { "c++" });
        compile.args(libcxx);
        compile.current_dir(&workshop).arg("-isystem").arg(include_dir);
        compile.args(defines.split_whitespace().filter(|flag| flag.starts_with("-D")));
        compile.args([
            "-std=c++17",
            "-O1",
            "-w",
            "-shared",
            "-fPIC",
            "-fno-rtti",
            "-fno-exceptions",
            "-fvisibility-inlines-hidden",
        ]);
        compile.args(["-DNDEBUG", "-Wl,-z,lazy,-z,nodelete", "-s", "clang.cpp", "-o", "partial.so"]);
        output(&mut compile).context("the part for clang's front end did not build")?;
        install_library(&workshop.join("partial.so"), &built)?;
    }
    Ok(install_library(&built, &library)?)
}

/// Whatever the umask, no one else may put code where we build.
pub fn make_private(directory: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(directory)
}

/// Waits for any other passtat that builds in the directory.
fn lock(directory: &Path) -> Result<File> {
    let lock = make_private(directory).and_then(|()| File::create(directory.join("lock")));
    let lock =
        lock.with_context(|| format!("cannot write to {}: set XDG_CACHE_HOME", directory.display()))?;
    if lock.try_lock().is_err() {
        let _ = writeln!(io::stderr(), "passtat: waiting for another passtat to build its plugin");
        lock.lock()?;
    }
    Ok(lock)
}

/// Writes an executable file whole or not at all.
pub fn install(bytes: &[u8], path: &Path) -> io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    fs::DirBuilder::new().recursive(true).mode(0o755).create(directory)?;
    let mut file =
        tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o755)).tempfile_in(directory)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// All LLVMs share one directory, so the dependencies are compiled once.
fn build(llvm: &Llvm, workshop: &Path) -> Result<PathBuf> {
    if which::which("cargo").is_err() {
        bail!(
            "there is no plugin for LLVM {} yet, and building one takes cargo: is Rust on PATH?",
            llvm.version
        );
    }
    let _ = writeln!(
        io::stderr(),
        "passtat: building the plugin for LLVM {}, once; this takes about a minute",
        llvm.version
    );
    unpack(workshop)?;
    let mut cargo = unrecorded("cargo");
    cargo.args(["build", "--release", "--lib", "--no-default-features", "--features", "plugin"]);
    cargo
        .args(["--message-format", "json-render-diagnostics", "--target-dir", "target"])
        .current_dir(workshop);
    // What the user has set for their own build must not shape the plugin.
    for (name, _) in env::vars_os() {
        let theirs =
            ["CARGO_BUILD_", "CARGO_PROFILE_", "CARGO_ENCODED_", "CARGO_MAKEFLAGS", "MAKEFLAGS", "RUSTFLAGS"];
        let compilers = ["CC", "CXX", "CFLAGS", "CXXFLAGS", "RUSTC_BOOTSTRAP", "RUSTC_WORKSPACE_WRAPPER"];
        if name.to_str().is_some_and(|name| {
            compilers.contains(&name) || theirs.iter().any(|start| name.starts_with(start))
        }) {
            cargo.env_remove(name);
        }
    }
    cargo
        .env("RUSTC_WRAPPER", "")
        .env("RUSTFLAGS", "")
        // The user's own cargo settings may say to abort, which would end their compile.
        .env("CARGO_PROFILE_RELEASE_PANIC", "unwind")
        // It loads into every compile, and in one piece it is smaller and no slower.
        .env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "1")
        .env("LLVM_CONFIG", std::path::absolute(which::which(&llvm.config)?)?);
    let log = workshop.join("build.txt");
    cargo.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(File::create(&log)?);
    let mut child = cargo.spawn().context("cannot run cargo")?;

    let spinner = ProgressBar::new_spinner();
    spinner.enable_steady_tick(Duration::from_millis(120));
    let mut library = None;
    for line in BufReader::new(child.stdout.take().context("cargo has a pipe")?).lines() {
        let message: serde_json::Value = serde_json::from_str(&line?).unwrap_or_default();
        if let Some(name) = message["target"]["name"].as_str() {
            spinner.set_message(format!("compiled {name}"));
        }
        let files = message["filenames"].as_array().into_iter().flatten().filter_map(|file| file.as_str());
        library = files.map(PathBuf::from).find(|file| file.ends_with(LIBRARY)).or(library);
    }
    spinner.finish_and_clear();
    let has_succeeded = child.wait()?.success();
    match library.filter(|_| has_succeeded) {
        Some(library) => Ok(library),
        None => {
            let said = fs::read_to_string(&log).unwrap_or_default();
            let error = said.lines().find(|line| line.starts_with("error")).unwrap_or_default();
            bail!("the plugin for LLVM {} did not build ({error}): see {}", llvm.version, log.display())
        }
    }
}

/// Leaves a file that is already right alone, or cargo would rebuild.
fn unpack(workshop: &Path) -> io::Result<()> {
    make_private(workshop)?;
    // Another release of ours may have left files that clash with this one's.
    for entry in WalkDir::new(workshop.join("src")).into_iter().flatten() {
        if entry.file_type().is_file() && !SOURCES.iter().any(|(name, _)| workshop.join(name) == entry.path())
        {
            fs::remove_file(entry.path())?;
        }
    }
    for &(name, bytes) in SOURCES {
        // The table keeps cargo from looking for a workspace above the cache.
        let bytes = [bytes, if name == "Cargo.toml" { b"\n[workspace]\n" } else { b"" }].concat();
        let path = workshop.join(name);
        if fs::read(&path).ok().as_ref() != Some(&bytes) {
            fs::create_dir_all(path.parent().unwrap_or(workshop))?;
            fs::write(path, bytes)?;
        }
    }
    Ok(())
}
