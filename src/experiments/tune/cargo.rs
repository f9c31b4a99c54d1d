//! Tunes a cargo build. Each trial is a clean build of a copy of the workspace.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use toml_edit::{DocumentMut, Item, Table, Value};

use super::copy::ProjectCopy;
use super::unused::{Metadata, Unused};
use super::{Session, figure, most_edited, outcome};
use crate::advice::tuning::{Goal, NO_HELP, Trial, Tuning};
use crate::experiments::private_target::PrivateTarget;
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::query::graph::jobs::Graph;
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
    goal: Goal,
    /// From the root.
    edited: Vec<PathBuf>,
}

pub fn tune(command: &[OsString], goal: Goal, session: &mut Session) -> Result<Tuning> {
    let mut workspace = Workspace::copy(command, goal)?;
    let target = PrivateTarget::inside(&workspace.copy.root)?;
    let first = session.record_first(&workspace.build(&target))?;
    let (session, mut notes) = (&*session, Vec::new());
    if goal == Goal::Edit {
        workspace.choose_edited_files(&first);
        notes.push(format!(
            "The edits were to {}.",
            Vec::from_iter(workspace.edited.iter().map(|it| it.to_string_lossy())).join(", ")
        ));
    }
    let mut baselines = vec![workspace.measure(&first, &target, session)?];
    drop(target);
    if baselines[0] == 0 {
        bail!("the command made no program or library of the workspace's own");
    }
    let metadata = Metadata::of(&workspace.copy.root, session.runner()?);
    let (edits, mut trials): (Vec<Edit>, Vec<Trial>) =
        workspace.candidates(&first, &metadata).into_iter().unzip();
    let mut results = Vec::new();
    for (place, (edit, trial)) in edits.iter().zip(&trials).enumerate() {
        if !session.has_time_for_a_trial() {
            break;
        }
        (session.tell)(&format!("trying {}", trial.change));
        results.push(outcome(workspace.try_out(&[edit], metadata.as_ref().ok(), session)));
        // The machine's speed drifts, and two builds as it is show by how much.
        if goal != Goal::Bytes && place == 0 && session.has_time_for_a_trial() {
            (session.tell)("measuring the noise");
            baselines.extend(workspace.try_out(&[], None, session).map(|built| built.0));
        }
    }
    let before = baselines.iter().sum::<Sum>() / baselines.len() as Sum;
    let least = if goal == Goal::Bytes { LEAST_SHARE_OF_BYTES } else { LEAST_NOISE }.of(before);
    let noise = least.max(2 * (baselines[0] - before).abs());
    for (trial, result) in trials.iter_mut().zip(&results) {
        trial.saving = result.clone().map(|(after, _)| before - after);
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
    let mut proved = chosen.first().map_or(Err(NO_HELP.to_owned()), |&best| results[best].clone());
    // Even one change is built again: the best of several measurements is likely a lucky one.
    if chosen.len() > usize::from(goal == Goal::Bytes) {
        (session.tell)("building with all that helped");
        match workspace.try_out(&Vec::from_iter(chosen.iter().map(|&place| &edits[place])), None, session) {
            Ok(together) => proved = Ok(together),
            Err(error) => {
                notes.push(format!(
                    "The last build did not finish ({error:#}), so the patch has only the best change."
                ));
                chosen.truncate(1);
            }
        }
    }
    chosen.iter().for_each(|&place| trials[place].is_chosen = true);
    notes.extend(metadata.err().map(|error| format!("Unused dependencies were not looked for: {error:#}.")));
    let mut tuning = Tuning { notes, ..Tuning::new(goal, before, noise, trials) };
    tuning.conclude(proved, workspace.copy.original.display().to_string());
    Ok(tuning)
}

impl<'a> Workspace<'a> {
    fn copy(command: &'a [OsString], goal: Goal) -> Result<Self> {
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
        Ok(Self {
            copy,
            command,
            directory,
            profile: named.unwrap_or("dev").to_owned(),
            goal,
            edited: Vec::new(),
        })
    }

    fn build(&self, target: &PrivateTarget) -> Command {
        let mut build = Command::new(&self.command[0]);
        target.apply(build.args(&self.command[1..]).current_dir(&self.directory));
        build
    }

    fn choose_edited_files(&mut self, build: &Build) {
        let Some(graph) = Graph::of(build) else { return };
        let ProjectCopy { root, original, .. } = &self.copy;
        let read = graph.files.iter().filter(|file| file.path.ends_with(".rs"));
        let own =
            read.filter_map(|file| Some(original.join(Path::new(&*file.path).strip_prefix(root).ok()?)));
        let chosen = most_edited(own.filter(|path| path.is_file()).map(|path| path.display().to_string()));
        self.edited = chosen
            .iter()
            .filter_map(|path| Some(Path::new(path).strip_prefix(original).ok()?.to_owned()))
            .collect();
    }

    /// The goal's figure, given a clean build into `target`.
    fn measure(&self, clean: &Build, target: &PrivateTarget, session: &Session) -> Result<Sum> {
        if self.goal != Goal::Edit {
            return Ok(figure(clean, self.goal));
        }
        let mut all_ns = 0;
        for file in &self.edited {
            self.copy.touch(file)?;
            all_ns += figure(&session.record(&self.build(target))?, self.goal);
        }
        Ok(all_ns / self.edited.len().max(1) as Sum)
    }

    /// The likeliest first, and none that the build's own compiles show to be in force.
    fn candidates(&self, build: &Build, metadata: &Result<Metadata>) -> Vec<(Edit, Trial)> {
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
        let rows = match self.goal {
            Goal::Time | Goal::Edit => vec![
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
        if self.goal == Goal::Time && !unused.is_empty() {
            let keys = Vec::from_iter(unused.iter().map(|it| &*it.key)).join(", ");
            candidates.push((
                Edit::Remove(unused),
                Trial::new(format!("no unused dependencies: {keys}"), "", true),
            ));
        }
        for (_, edit, gives_up, is_safe) in rows.into_iter().filter(|row| row.0) {
            let Edit::Profile(key, value, is_of_dependencies) = edit else { continue };
            let scope = if is_of_dependencies { " for dependencies" } else { "" };
            candidates.push((edit, Trial::new(format!("{key} = {value}{scope}"), gives_up, is_safe)));
        }
        candidates
    }

    /// Returns the figure and the patch. With the `metadata` from before, a removal is checked first.
    fn try_out(
        &mut self,
        edits: &[&Edit],
        metadata: Option<&Metadata>,
        session: &Session,
    ) -> Result<(Sum, String)> {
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
                let target = PrivateTarget::new()?;
                let check = |targets: &[&str]| {
                    let mut check = Command::new("cargo");
                    target.apply(
                        check.args(["check", "--workspace"]).args(targets).current_dir(&self.copy.root),
                    );
                    session.runner()?.succeed(&mut check).context("the tests did not compile without them")
                };
                // Benchmarks often need a nightly compiler, with or without a dependency.
                check(&["--all-targets"]).or_else(|_| check(&["--tests", "--examples"]))?;
            }
        }
        let target = PrivateTarget::inside(&self.copy.root)?;
        Ok((self.measure(&session.record(&self.build(&target))?, &target, session)?, self.copy.patch()?))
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
