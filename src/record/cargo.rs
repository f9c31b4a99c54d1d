//! What cargo goes by when it runs a crate or a build script again, though they open no such file.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use ignore::gitignore::GitignoreBuilder;
use ignore::{DirEntry, WalkBuilder};
use passtat::format::paths::Libraries;

use super::files::{Edges, Files, in_its_real_directory};
use super::image::{Image, path_of};

/// Where cargo may keep what a build script printed, beside its `OUT_DIR`.
pub fn output_files(image: &Image) -> impl Iterator<Item = PathBuf> {
    let directory = image.out_dir.as_deref().and_then(Path::parent);
    directory
        .into_iter()
        .flat_map(|it| ["output", "run/stdout"].map(|name| in_its_real_directory(&it.join(name))))
}

/// The values of one kind of instruction in what a build script printed.
pub fn instructions(output: &Path, kind: &str) -> Vec<Vec<u8>> {
    let value = |line: &[u8]| {
        let rest = line.strip_prefix(b"cargo::").or(line.strip_prefix(b"cargo:"))?;
        Some(rest.strip_prefix(kind.as_bytes())?.strip_prefix(b"=")?.trim_ascii_end().to_vec())
    };
    fs::read(output).unwrap_or_default().split(|&byte| byte == b'\n').filter_map(value).collect()
}

/// A build script writes its output and reads what it watches, and its package's crates read that output.
pub fn add_edges(image: &Image, edges: &mut Edges, files: &mut Files) {
    let Some(output) = output_files(image).find(|path| path.is_file()) else { return };
    if !image.is_a_build_script {
        return edges.reads.push(files.id(&output));
    }
    edges.stdout = Some(files.id(&output));
    if let Some(original) = name_from_rustc(&image.path) {
        let second_name = files.named(&image.path);
        edges.reads.retain(|&file| Some(file) != second_name);
        edges.reads.extend(files.named(&original));
    }
    // Nor does cargo look at the files of what it downloaded.
    if Libraries::default().have(&image.directory().to_string_lossy()) {
        return;
    }
    let watched = instructions(&output, "rerun-if-changed");
    if watched.is_empty() && instructions(&output, "rerun-if-env-changed").is_empty() {
        edges.reads.extend(files_of_the_package(image.directory()).filter_map(|path| files.named(&path)));
    }
    for path in watched {
        let all = WalkBuilder::new(image.directory().join(path_of(&path))).standard_filters(false).build();
        edges.reads.extend(all.flatten().filter_map(|entry| files.named(entry.path())));
    }
}

/// cargo runs a build script under a second name, beside the first.
fn name_from_rustc(script: &Path) -> Option<PathBuf> {
    let inode = fs::metadata(script).ok()?.ino();
    let mut neighbours = fs::read_dir(script.parent()?).ok()?.flatten().map(|entry| entry.path());
    neighbours.find(|path| path != script && fs::metadata(path).is_ok_and(|file| file.ino() == inode))
}

/// Those that cargo would publish. A script that names nothing to watch runs again for any of them.
fn files_of_the_package(directory: &Path) -> impl Iterator<Item = PathBuf> {
    let manifest: Option<toml::Table> =
        fs::read_to_string(directory.join("Cargo.toml")).ok().and_then(|text| text.parse().ok());
    let patterns = |key: &str| {
        let mut patterns = GitignoreBuilder::new(directory);
        for line in manifest.as_ref()?.get("package")?.get(key)?.as_array()? {
            patterns.add_line(None, line.as_str()?).ok()?;
        }
        patterns.build().ok().filter(|patterns| !patterns.is_empty())
    };
    let (patterns, includes) =
        patterns("include").map_or((patterns("exclude"), false), |it| (Some(it), true));
    let starts_another =
        |entry: &DirEntry| ["Cargo.toml", "CACHEDIR.TAG"].iter().any(|name| entry.path().join(name).exists());
    let all =
        WalkBuilder::new(directory).ignore(false).filter_entry(move |entry| !starts_another(entry)).build();
    all.flatten().map(DirEntry::into_path).filter(move |path| {
        patterns.as_ref().is_none_or(|it| it.matched_path_or_any_parents(path, false).is_ignore() == includes)
    })
}

/// The variables that a crate read, by its depfile, with their values then.
pub fn variables_in(depfile: &Path) -> Vec<(String, Option<String>)> {
    let text =
        if depfile.is_file() { fs::read_to_string(depfile).unwrap_or_default() } else { String::new() };
    let unescaped = |value: &str| {
        let pieces = value.split("\\\\").map(|piece| piece.replace("\\n", "\n").replace("\\r", "\r"));
        Vec::from_iter(pieces).join("\\")
    };
    let variable = |entry: &str| match entry.split_once('=') {
        Some((name, value)) => (name.to_owned(), Some(unescaped(value))),
        None => (entry.to_owned(), None),
    };
    text.lines().filter_map(|line| line.strip_prefix("# env-dep:")).map(variable).collect()
}
