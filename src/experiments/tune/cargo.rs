//! Tunes a cargo build. Each trial is a clean build of a copy of the workspace.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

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
}

pub fn tune(command: &[OsString], goal: Goal, session: &mut Session) -> Result<Tuning> {
    let workspace = Workspace::copy(command, goal)?;
    let first = session.record_first(&workspace.build(&PrivateTarget::inside(&workspace.copy.root)?))?;
    let (session, mut notes) = (&*session, Vec::new());
    let edited = if goal == Goal::Edit { workspace.most_edited_files(&first) } else { Vec::new() };
    if figure(&first, goal) == 0 || goal == Goal::Edit && edited.is_empty() {
        bail!("the command made no program or library of the workspace's own");
    } else if goal == Goal::Edit {
        notes.push(format!(
            "The edits were to {}.",
            Vec::from_iter(edited.iter().map(|it| it.to_string_lossy())).join(", ")
        ));
    }
    let metadata = Metadata::of(&workspace.copy.root, session.runner()?);
    let (edits, mut trials): (Vec<Edit>, Vec<Trial>) =
        workspace.candidates(&first, &metadata).into_iter().unzip();
    let race = Race { command, goal, edited, session };

    let safe =
        Vec::from_iter(edits.iter().zip(&trials).filter(|(_, trial)| trial.is_safe).map(|(edit, _)| edit));
    let may_combine = safe.iter().any(|edit| !edit.excludes(safe[0]) && !std::ptr::eq(*edit, safe[0]));
    // Each race has the build as it is too.
    let room = session.builds_left().saturating_sub(if may_combine { 3 } else { 1 });
    let entrants = Vec::from_iter(edits.iter().take(room).map(|edit| vec![edit]));
    for trial in trials.iter().take(room) {
        (session.tell)(&format!("trying {}", trial.change));
    }
    let (before, results) = match race.run(&entrants, metadata.as_ref().ok()) {
        Ok(raced) => raced,
        Err(error) => (figure(&first, goal), vec![outcome(Err(error)); entrants.len()]),
    };
    let noise = if goal == Goal::Bytes { LEAST_SHARE_OF_BYTES } else { LEAST_NOISE }.of(before);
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
    if chosen.len() > 1 {
        (session.tell)("building with all that helped");
        let together = outcome(race.run(&[chosen.iter().map(|&place| &edits[place]).collect()], None));
        match together.and_then(|(now, mut results)| {
            results.remove(0).map(|(after, patch)| (after * before / now, patch))
        }) {
            Ok(together) => proved = Ok(together),
            Err(reason) => {
                notes.push(format!(
                    "The last build did not finish ({reason}), so the patch has only the best change."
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

/// A machine's speed varies by more than most changes save. Builds that run at once are slowed alike.
struct Race<'a> {
    command: &'a [OsString],
    goal: Goal,
    /// From the root.
    edited: Vec<PathBuf>,
    session: &'a Session<'a>,
}

/// The goal's figure and the patch, or why there are none.
type Finish = Result<(Sum, String), String>;

impl Race<'_> {
    /// Also returns the figure of the build as it is. With the `metadata` from before, a removal is checked first.
    fn run(&self, entrants: &[Vec<&Edit>], metadata: Option<&Metadata>) -> Result<(Sum, Vec<Finish>)> {
        if entrants.is_empty() {
            bail!("there is nothing to try");
        }
        let mut workspaces = vec![Ok(Workspace::copy(self.command, self.goal)?)];
        for edits in entrants {
            let mut workspace = Workspace::copy(self.command, self.goal)?;
            workspaces.push(workspace.change(edits, metadata, self.session).map(|()| workspace));
        }
        // Together they take about the memory of one build.
        let jobs = rayon::current_num_threads().div_ceil(workspaces.len());
        let mut finishes = thread::scope(|scope| {
            let start = |workspace: Result<_>| scope.spawn(move || self.measure(&workspace?, jobs));
            let running = Vec::from_iter(workspaces.into_iter().map(start));
            Vec::from_iter(running.into_iter().map(|build| build.join().expect("a build doesn't panic")))
        });
        Ok((finishes.remove(0)?.0.max(1), finishes.into_iter().map(outcome).collect()))
    }

    fn measure(&self, workspace: &Workspace, jobs: usize) -> Result<(Sum, String)> {
        let target = PrivateTarget::inside(&workspace.copy.root)?;
        let build =
            || self.session.record(workspace.build(&target).env("CARGO_BUILD_JOBS", jobs.to_string()));
        let (clean, mut edits_ns) = (figure(&build()?, self.goal), 0);
        for file in &self.edited {
            workspace.copy.touch(file)?;
            edits_ns += figure(&build()?, self.goal);
        }
        Ok((edits_ns.checked_div(self.edited.len() as Sum).unwrap_or(clean), workspace.copy.patch()?))
    }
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
        Ok(Self { copy, command, directory, profile: named.unwrap_or("dev").to_owned(), goal })
    }

    fn build(&self, target: &PrivateTarget) -> Command {
        let mut build = Command::new(&self.command[0]);
        target.apply(build.args(&self.command[1..]).current_dir(&self.directory));
        build
    }

    fn most_edited_files(&self, build: &Build) -> Vec<PathBuf> {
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
        let unused = metadata.as_ref().map(|it| it.unused(&self.copy.root)).unwrap_or_default();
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

    fn change(&mut self, edits: &[&Edit], metadata: Option<&Metadata>, session: &Session) -> Result<()> {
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
        Ok(())
    }

    fn apply(&mut self, edit: &Edit) -> Result<()> {
        match edit {
            Edit::Profile(key, value, is_of_dependencies) => {
                let path = ["profile", &self.profile, "package", "*"];
                let path = &path[..if *is_of_dependencies { 4 } else { 2 }];
                self.copy.edit(MANIFEST.as_ref(), |text| with_key(text, path, key, value.parse()?))
            }
            Edit::Remove(unused) => unused.iter().try_for_each(|Unused { manifest, key }| {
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
