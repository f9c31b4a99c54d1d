//! A copy of a cargo workspace, and the changes that can be made to it.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use tempfile::{Builder, TempPath};

use super::copy::ProjectCopy;
use super::dependencies::Metadata;
use super::manifests::{self, MANIFEST};
use super::{Session, most_edited};
use crate::advice::settings::{DependencyEdit, DependencyKey, Edit, Packages, Setting};
use crate::experiments::private_target::PrivateTarget;
use crate::experiments::runner::Ran;
use crate::model::build::Build;
use crate::query::graph::jobs::Graph;
use crate::thresholds::tuning::ROUNDS_FOR_FEATURES;
use crate::toolchain::compiler::{output, unrecorded};

pub struct Workspace<'a> {
    pub copy: ProjectCopy,
    command: &'a [OsString],
    /// Where the command runs, in the copy.
    directory: PathBuf,
    profile: String,
    /// For the workspace's own crates, which are those that link.
    wrapper: Option<TempPath>,
}

impl<'a> Workspace<'a> {
    pub fn copy(command: &'a [OsString]) -> Result<Self> {
        let words = Vec::from_iter(command.iter().map(|word| word.to_string_lossy()));
        if let Some(option) =
            words.iter().find(|it| it.starts_with("--manifest-path") || it.starts_with("--target-dir"))
        {
            bail!(
                "{option} would lead out of the copy that is built: leave it out, and run this in the project's directory"
            );
        }
        let manifest =
            output(unrecorded("cargo").args(["locate-project", "--workspace", "--message-format", "plain"]))?;
        let copy = ProjectCopy::of(&fs::canonicalize(Path::new(manifest.trim_end()).with_file_name(""))?)?;
        copy.link_what_is_around()?;
        let here = fs::canonicalize(".")?;
        let directory =
            copy.root.join(here.strip_prefix(&copy.original).context("run this inside the workspace")?);
        let named = words.iter().enumerate().find_map(|(place, word)| match &**word {
            "--release" | "-r" => Some("release"),
            "--profile" => words.get(place + 1).map(|name| &**name),
            word => word.strip_prefix("--profile="),
        });
        Ok(Self { copy, command, directory, profile: named.unwrap_or("dev").to_owned(), wrapper: None })
    }

    pub fn build(&self, target: &PrivateTarget) -> Command {
        let mut build = Command::new(&self.command[0]);
        target.apply(build.args(&self.command[1..]).current_dir(&self.directory));
        build.envs(self.wrapper.iter().map(|path| ("RUSTC_WORKSPACE_WRAPPER", path)));
        build
    }

    /// From the root.
    pub fn most_edited_files(&self, build: &Build) -> Vec<PathBuf> {
        let Some(graph) = Graph::of(build) else { return Vec::new() };
        let ProjectCopy { root, original, .. } = &self.copy;
        let read = graph.files.iter().filter(|file| file.path.ends_with(".rs"));
        let own =
            read.filter_map(|file| Some(original.join(Path::new(&*file.path).strip_prefix(root).ok()?)));
        let chosen = most_edited(own.filter(|path| path.is_file()).map(|path| path.display().to_string()));
        chosen
            .iter()
            .filter_map(|path| Some(Path::new(path).strip_prefix(original).ok()?.to_owned()))
            .collect()
    }

    /// After a change of dependencies, returns the metadata as it is now.
    pub fn apply(&mut self, edit: &Edit, session: &Session) -> Result<Option<Metadata>> {
        match edit {
            Edit::Profile(scope, keys) => {
                let below: &[&str] = match scope {
                    Packages::All => &[],
                    Packages::Dependencies => &["package", "*"],
                    Packages::BuildOverride => &["build-override"],
                };
                let path = [&["profile", &self.profile], below].concat();
                for (key, value) in keys {
                    self.copy.edit(MANIFEST.as_ref(), |text| {
                        manifests::with_key(text, &path, key, value.parse()?)
                    })?;
                }
            }
            Edit::Dependencies(declarations, edit) => {
                // cargo keeps it in step, and the patch must too.
                if self.copy.original.join("Cargo.lock").exists() {
                    self.copy.edit("Cargo.lock".as_ref(), |text| Ok(text.to_owned()))?;
                }
                declarations.iter().try_for_each(|declaration| self.edit_dependency(declaration, edit))?;
                return Metadata::of(&self.copy.root, session.runner()?).map(Some);
            }
            Edit::Options(options) => {
                let for_rustc = |option: &String| match option.starts_with("-C") {
                    true => option.clone(),
                    false => format!("-Clink-arg={option}"),
                };
                // Any flags of ours would take the place of the user's, where a wrapper adds to them.
                let added = shlex::try_join(
                    Vec::from_iter(options.iter().map(for_rustc)).iter().map(String::as_str),
                )?;
                let mut script =
                    Builder::new().permissions(Permissions::from_mode(0o700)).tempfile_in(&self.copy.root)?;
                writeln!(script, "#!/bin/sh\nexec \"$@\" {added}")?;
                self.wrapper = Some(script.into_temp_path());
            }
            _ => bail!("that is no setting of cargo's"),
        }
        Ok(None)
    }

    fn edit_dependency(
        &mut self,
        DependencyKey { manifest, key }: &DependencyKey,
        edit: &DependencyEdit,
    ) -> Result<()> {
        let mut is_inherited = false;
        self.copy.edit(manifest, |text| {
            is_inherited = manifests::is_inherited(text, key)?;
            manifests::with_dependency(text, &["dependencies"], key, edit)
        })?;
        if is_inherited && *edit != DependencyEdit::Remove {
            let path = ["workspace", "dependencies"];
            self.copy.edit(MANIFEST.as_ref(), |text| manifests::with_dependency(text, &path, key, edit))?;
        }
        Ok(())
    }

    /// Applies a setting. After a change of dependencies all targets must still compile, and features are put back
    /// until they do. `earlier` is the workspace's metadata as it was.
    pub fn prepare(
        &mut self,
        setting: &mut Setting,
        earlier: Option<&Metadata>,
        target: &PrivateTarget,
        session: &Session,
    ) -> Result<()> {
        for _ in 0..ROUNDS_FOR_FEATURES {
            let now = self.apply(&setting.edit, session)?;
            let Edit::Dependencies(_, edit) = &mut setting.edit else { return Ok(()) };
            if let (DependencyEdit::Remove, Some(now), Some(earlier)) = (&edit, now, earlier)
                && !now.has_the_features_of(earlier)
            {
                bail!("they turn on features of other crates");
            }
            let ran = self.check(target, session)?;
            let DependencyEdit::Features(features) = edit else {
                return ran.check().context("the tests did not compile");
            };
            if ran.status.success() {
                let list = if features.is_empty() { "none".to_owned() } else { features.join(", ") };
                setting.change += &format!(" ({list})");
                return Ok(());
            }
            let missing = BTreeSet::from_iter(ran.lines().filter_map(|line| gating_feature(&line)));
            let new = Vec::from_iter(missing.into_iter().filter(|name| !features.contains(name)));
            if new.is_empty() {
                break;
            }
            features.extend(new);
        }
        bail!("rustc did not name all the features that the code needs")
    }

    fn check(&self, target: &PrivateTarget, session: &Session) -> Result<Ran> {
        let check = |targets: &[&str]| {
            let mut check = Command::new("cargo");
            target.apply(
                check
                    .args(["check", "--workspace", "--color=never"])
                    .args(targets)
                    .current_dir(&self.copy.root),
            );
            session.runner()?.run(&mut check)
        };
        // Benchmarks often need a nightly compiler, with or without a dependency.
        let all = check(&["--all-targets"])?;
        if all.lines().any(|line| line.contains("E0554")) {
            check(&["--tests", "--examples"])
        } else {
            Ok(all)
        }
    }
}

fn gating_feature(line: &str) -> Option<String> {
    let (name, _) = line.split_once("is gated behind the `")?.1.split_once("` feature")?;
    Some(name.to_owned())
}
