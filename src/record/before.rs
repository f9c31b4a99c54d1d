//! What was on disk before a build's steps wrote over it.

use std::fs;
use std::hash::BuildHasher;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use passtat::format::command_line::Program;
use passtat::format::{Step, Text, modified_ns};
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::cargo;
use super::earlier::Earlier;
use super::files::in_its_real_directory;
use super::image::{Image, path_of};
use super::message::Description;

/// Each map is by a file's path.
#[derive(Default)]
pub struct Before {
    pub(super) earlier: Earlier,
    /// When it was written, as we first saw it. `None` if it wasn't there.
    pub(super) modified: FxHashMap<Vec<u8>, Option<u64>>,
    /// For a crate's depfile, the variables in it that have other values now.
    pub(super) changed_variables: FxHashMap<Vec<u8>, Vec<Text<'static>>>,
    /// For a build script's output, a hash of each variable that it runs with.
    pub(super) environments: FxHashMap<Vec<u8>, FxHashMap<Vec<u8>, u64>>,
}

fn modified(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|file| modified_ns(&file))
}

/// cargo deletes a program before it compiles that again, and leaves its depfile.
pub(super) fn named_output(step: &Step) -> Option<PathBuf> {
    let ending: &[u8] = if step.crate_type.is_some() && step.package.is_some() { b".d" } else { b"" };
    let name = [step.output.as_ref()?.as_bytes(), ending].concat();
    Some(in_its_real_directory(&path_of(step.directory.as_bytes()).join(path_of(&name))))
}

impl Before {
    /// Looks at the files of the earlier runs in a directory. No command names a generator's outputs, and a
    /// shell empties one before the generator starts.
    pub fn of(directory: &Path) -> Self {
        let earlier = Earlier::load(directory);
        let modified =
            earlier.files.par_iter().map(|(path, _)| (path.clone(), modified(path_of(path)))).collect();
        Self { earlier, modified, ..Self::default() }
    }

    /// Looks at the outputs of a program that is starting.
    pub(super) fn add(&mut self, image: &Image, description: &Description) {
        if image.is_a_build_script {
            let hashed = |entry: &&[u8]| {
                let (name, value) = entry.split_at(entry.iter().position(|&byte| byte == b'=')?);
                Some((name.to_vec(), FxBuildHasher.hash_one(value)))
            };
            for output in cargo::output_files(image) {
                self.look_at(&output);
                let environment = description.environment.iter().filter_map(hashed).collect();
                self.environments.insert(output.into_os_string().into_vec(), environment);
            }
        }
        let Some(output) = named_output(&image.step) else { return };
        if image.program == Program::Rustc {
            let mut variables = cargo::variables_in(&output);
            variables
                .retain(|(name, value)| description.variable(name) != value.as_ref().map(String::as_bytes));
            let names = variables.into_iter().map(|(name, _)| name.into_bytes().into()).collect();
            self.changed_variables.entry(output.as_os_str().as_bytes().to_vec()).or_insert(names);
        }
        self.look_at(&output);
    }

    fn look_at(&mut self, path: &Path) {
        self.modified.entry(path.as_os_str().as_bytes().to_vec()).or_insert_with(|| modified(path));
    }
}
