//! Tunes a cargo build. Each trial is a clean build of a copy of the workspace.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use toml_edit::{DocumentMut, Item, Table, Value};

use super::copy::ProjectCopy;
use super::unused::{Metadata, Unused};
use super::{Session, figure, outcome};
use crate::advice::tuning::{Goal, Trial, Tuning};
use crate::experiments::private_target::PrivateTarget;
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::thresholds::tuning::{LEAST_NOISE, LEAST_SHARE_OF_BYTES};
use crate::toolchain::compiler::{output, unrecorded};

const MANIFEST: &str = "Cargo.toml";
const VARIABLES: &str = "variables in the debugger";

#[derive(Clone)]
enum Edit {
    /// A key of the profile, or with `true` of its dependencies alone, and its value in TOML.
    Profile(&'static str, &'static str, bool),
    Remove(Vec<Unused>),
}

impl Edit {
    /// Of two changes to one key, the better is chosen.
    fn excludes(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Profile(a, ..), Self::Profile(b, ..)) if a == b)
    }
}

struct Workspace<'a> {
    copy: ProjectCopy,
    command: &'a [OsString],
    /// Where the command runs, in the copy.
    directory: PathBuf,
    profile: String,
}

pub fn tune(command: &[OsString], goal: Goal, session: &mut Session) -> Result<Tuning> {
    let mut workspace = Workspace::copy(command)?;
    let first = session.record_first(&workspace.build(&PrivateTarget::inside(&workspace.copy.root)?))?;
    let before = figure(&first, goal);
    if before == 0 {
        bail!("the command made no program or library to weigh");
    }
    let metadata = Metadata::of(&workspace.copy.root, session.runner()?);
    let (edits, mut trials): (Vec<Edit>, Vec<Trial>) =
        workspace.candidates(goal, &first, &metadata).into_iter().unzip();
    let noise = if goal == Goal::Time { LEAST_NOISE } else { LEAST_SHARE_OF_BYTES }.of(before);
    let mut patches = Vec::new();
    for (edit, trial) in edits.iter().zip(&mut trials) {
        if session.has_time_for_a_trial() {
            (session.tell)(&format!("trying {}", trial.change));
            let built = outcome(workspace.try_out(&[edit], metadata.as_ref().ok(), session));
            trial.saving =
                built.as_ref().map(|(build, _)| before - figure(build, goal)).map_err(String::clone);
            patches.push(built.map(|(_, patch)| patch).unwrap_or_default());
        }
    }
    let mut order =
        Vec::from_iter((0..trials.len()).filter(|&it| trials[it].is_safe && trials[it].helps(noise)));
    order.sort_by_key(|&place| -trials[place].saving.clone().unwrap_or(0));
    let mut chosen: Vec<usize> = Vec::new();
    for place in order {
        if chosen.iter().all(|&other| !edits[other].excludes(&edits[place])) {
            chosen.push(place);
        }
    }
    let (mut proof, mut patch) = (Err("nothing helped".to_owned()), String::new());
    if let Some(&best) = chosen.first() {
        (proof, patch) = (trials[best].saving.clone(), patches[best].clone());
    }
    if chosen.len() > 1 {
        (session.tell)("building with all that helped");
        let together = Vec::from_iter(chosen.iter().map(|&place| &edits[place]));
        match workspace.try_out(&together, None, session) {
            Ok((build, both)) if Ok(before - figure(&build, goal)) > proof => {
                (proof, patch) = (Ok::<Sum, String>(before - figure(&build, goal)), both);
            }
            _ => chosen.truncate(1),
        }
    }
    chosen.iter().for_each(|&place| trials[place].is_chosen = true);
    let notes = Vec::from_iter(
        metadata.err().map(|error| format!("Unused dependencies were not looked for: {error:#}.")),
    );
    let root = workspace.copy.original.display().to_string();
    Ok(Tuning { goal, before, noise, trials, proof, patch, root, notes })
}

impl<'a> Workspace<'a> {
    fn copy(command: &'a [OsString]) -> Result<Self> {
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
        let here = fs::canonicalize(".")?;
        let directory =
            copy.root.join(here.strip_prefix(&copy.original).context("run this inside the workspace")?);
        let named = words.iter().enumerate().find_map(|(place, word)| match &**word {
            "--release" | "-r" => Some("release"),
            "--profile" => words.get(place + 1).map(|name| &**name),
            word => word.strip_prefix("--profile="),
        });
        Ok(Self { copy, command, directory, profile: named.unwrap_or("dev").to_owned() })
    }

    fn build(&self, target: &PrivateTarget) -> Command {
        let mut build = Command::new(&self.command[0]);
        target.apply(build.args(&self.command[1..]).current_dir(&self.directory));
        build
    }

    /// The likeliest first, and none that the build's own compiles show to be in force.
    fn candidates(&self, goal: Goal, build: &Build, metadata: &Result<Metadata>) -> Vec<(Edit, Trial)> {
        let crates = || build.steps.iter().filter(|step| step.crate_type.is_some());
        let own = |name| crates().filter(|step| step.is_primary).find_map(|step| step.command.value(name));
        let has_debug =
            |is_primary| crates().any(|it| it.is_primary == is_primary && it.command.has_full_debug_info());
        let has_lto =
            crates().any(|step| step.is_primary && step.command.has("-Clto")) && own("-Clto") != Some(b"off");
        let (has_one_unit, is_optimized) =
            (own("-Ccodegen-units") == Some(b"1"), own("-Copt-level").is_some());
        let (lines, speed) = ("\"line-tables-only\"", "some of the program's speed");
        // Whether it applies, the edit, what it gives up, and whether it is safe.
        let rows = match goal {
            Goal::Time => vec![
                (has_debug(true), Edit::Profile("debug", lines, false), VARIABLES, true),
                (has_debug(false), Edit::Profile("debug", "false", true), "their lines in backtraces", false),
                (
                    has_debug(true),
                    Edit::Profile("debug", "false", false),
                    "the debugger, and lines in backtraces",
                    false,
                ),
                (
                    has_debug(false),
                    Edit::Profile("debug", lines, true),
                    "their variables in the debugger",
                    true,
                ),
                (has_lto, Edit::Profile("lto", "false", false), speed, false),
                (has_one_unit, Edit::Profile("codegen-units", "16", false), speed, false),
            ],
            Goal::Bytes => vec![
                (
                    !has_lto || own("-Clto") == Some(b"thin"),
                    Edit::Profile("lto", "true", false),
                    "build time",
                    true,
                ),
                (!has_one_unit, Edit::Profile("codegen-units", "1", false), "build time", true),
                (is_optimized, Edit::Profile("opt-level", "\"s\"", false), speed, false),
                (
                    own("-Cpanic").is_none(),
                    Edit::Profile("panic", "\"abort\"", false),
                    "unwinding after a panic",
                    false,
                ),
            ],
        };
        let mut candidates = Vec::new();
        let unused = metadata.as_ref().map(Metadata::unused).unwrap_or_default();
        if goal == Goal::Time && !unused.is_empty() {
            let keys = Vec::from_iter(unused.iter().map(|it| &*it.key)).join(", ");
            candidates.push((
                Edit::Remove(unused),
                Trial::new(format!("remove the unused dependencies: {keys}"), "", true),
            ));
        }
        for (_, edit, gives_up, is_safe) in rows.into_iter().filter(|row| row.0) {
            let Edit::Profile(key, value, is_of_dependencies) = edit else { continue };
            let scope = if is_of_dependencies { " for dependencies" } else { "" };
            candidates.push((edit, Trial::new(format!("{key} = {value}{scope}"), gives_up, is_safe)));
        }
        candidates
    }

    /// Returns the build and its patch. With the `metadata` from before, a removal is checked first.
    fn try_out(
        &mut self,
        edits: &[&Edit],
        metadata: Option<&Metadata>,
        session: &Session,
    ) -> Result<(Build, String)> {
        self.copy.undo()?;
        // cargo keeps it in step, and the patch must too.
        if self.copy.original.join("Cargo.lock").exists() {
            self.copy.edit("Cargo.lock".as_ref(), |text| Ok(text.to_owned()))?;
        }
        edits.iter().try_for_each(|edit| self.apply(edit))?;
        if edits.iter().any(|edit| matches!(edit, Edit::Remove(_))) {
            let now = Metadata::of(&self.copy.root, session.runner()?)?;
            if let Some(earlier) = metadata {
                if !now.has_the_features_of(earlier) {
                    bail!("they turn on features of other crates");
                }
                let (mut check, target) = (Command::new("cargo"), PrivateTarget::new()?);
                target.apply(
                    check.args(["check", "--workspace", "--all-targets"]).current_dir(&self.copy.root),
                );
                session.runner()?.succeed(&mut check)?;
            }
        }
        Ok((session.record(&self.build(&PrivateTarget::inside(&self.copy.root)?))?, self.copy.patch()?))
    }

    fn apply(&mut self, edit: &Edit) -> Result<()> {
        match edit {
            Edit::Profile(key, value, is_of_dependencies) => {
                let path = ["profile", &self.profile, "package", "*"];
                let path = &path[..if *is_of_dependencies { 4 } else { 2 }];
                self.copy.edit(MANIFEST.as_ref(), |text| with_key(text, path, key, value.parse()?))
            }
            Edit::Remove(unused) => unused.iter().try_for_each(|Unused { manifest, key }| {
                let manifest =
                    manifest.strip_prefix(&self.copy.root).context("a member is outside the workspace")?;
                self.copy.edit(manifest, |text| {
                    let mut document: DocumentMut = text.parse()?;
                    document
                        .get_mut("dependencies")
                        .and_then(Item::as_table_like_mut)
                        .and_then(|all| all.remove(key));
                    Ok(document.to_string())
                })
            }),
        }
    }
}

/// Keeps the file's layout and comments.
fn with_key(text: &str, tables: &[&str], key: &str, mut value: Value) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let mut item = document.as_item_mut();
    for name in tables {
        let mut unwritten = Table::new();
        unwritten.set_implicit(true);
        let outer = item.as_table_like_mut().context("its profile is no table")?;
        if outer.get(name).is_none() {
            outer.insert(name, Item::Table(unwritten));
        }
        item = outer.get_mut(name).context("its profile is no table")?;
    }
    let old = item.get(key).and_then(Item::as_value);
    *value.decor_mut() = old.map(|old| old.decor().clone()).unwrap_or_default();
    item[key] = Item::Value(value);
    Ok(document.to_string())
}
