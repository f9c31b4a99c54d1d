//! What may be changed for a whole build, each with an estimate. `explain` and `size` name the best, and `tune` tries them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use passtat::format::Role;

use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::steps::Step;
use crate::thresholds::tuning::*;
use crate::thresholds::{HALF, Share};

const VARIABLES: &str = "variables in the debugger";
const SPEED: &str = "some of the program's speed";
const LINES: (&str, &str) = ("debug", "\"line-tables-only\"");
const NO_DEBUG: (&str, &str) = ("debug", "false");
const NOT_INCREMENTAL: (&str, &str) = ("incremental", "false");

#[derive(Clone, Copy, PartialEq)]
pub enum Goal {
    /// The processor time of a clean build.
    Time,
    /// That of a rebuild, after an edit to one of the files that change most.
    Edit,
    /// What the outputs take in memory.
    Bytes,
}

impl Goal {
    pub fn figure(self, build: &Build) -> Sum {
        // A plugin that had to be built first is a step of ours.
        let steps = build.steps.iter().filter(|step| step.tool != "passtat");
        if self == Self::Bytes { build.products.bytes() } else { time_of(steps, |step| step.time.cpu) }
    }
}

#[derive(Clone, PartialEq)]
pub enum Edit {
    /// Keys of cargo's profile, with their values in TOML.
    Profile(Packages, Vec<(&'static str, &'static str)>),
    Dependencies(Vec<DependencyKey>, DependencyEdit),
    /// For the compiler, or for the linker through it.
    Options(Vec<String>),
    Lto,
    Unity,
    PrecompiledHeader,
    /// The project's own headers go into that too.
    WiderHeader,
    ExternTemplates,
    UnusedIncludes,
    LineTables,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Packages {
    All,
    Dependencies,
    /// Build scripts and procedural macros.
    BuildOverride,
}

/// An entry of `[dependencies]`.
#[derive(Clone, PartialEq)]
pub struct DependencyKey {
    /// From the root.
    pub manifest: PathBuf,
    pub key: String,
}

#[derive(Clone, PartialEq)]
pub enum DependencyEdit {
    Remove,
    /// These, and no default.
    Features(Vec<String>),
    Version(String),
}

#[derive(Clone)]
pub struct Setting {
    pub change: String,
    pub edit: Edit,
    pub gives_up: &'static str,
    /// Whether it keeps the program's behaviour, its speed and its backtraces, and so may be in a patch.
    pub is_safe: bool,
    /// In nanoseconds of a clean build, or in bytes.
    pub estimate: Sum,
}

impl Setting {
    pub fn safe(change: impl Into<String>, edit: Edit, gives_up: &'static str, estimate: Sum) -> Self {
        Self { change: change.into(), edit, gives_up, is_safe: true, estimate }
    }

    pub fn only_offered(self) -> Self {
        Self { is_safe: false, ..self }
    }

    pub(super) fn of_the_profile(
        scope: Packages,
        keys: &[(&'static str, &'static str)],
        gives_up: &'static str,
        estimate: Sum,
    ) -> Self {
        let change = Vec::from_iter(keys.iter().map(|(key, value)| format!("{key} = {value}"))).join(" and ");
        let whose = match scope {
            Packages::All => "",
            Packages::Dependencies => " for dependencies",
            Packages::BuildOverride => " under build-override",
        };
        Self::safe(change + whose, Edit::Profile(scope, keys.to_vec()), gives_up, estimate)
    }

    /// With a linker that is on this machine, and that the build doesn't use.
    pub fn of_a_linker(name: &str, build: &Build) -> Option<Self> {
        let is_slower = |step: &&Step| {
            step.role == Some(Role::Link) && !step.tool.contains(name) && !step.tool.contains("mold")
        };
        // rustc's links are no steps of their own, and it has lld with it.
        let in_rustc_ns =
            if name == "mold" { time_of(crates(build), |it| it.cost.outside.link_ns) } else { 0 };
        let links_ns = time_of(build.steps.iter().filter(is_slower), |it| it.time.cpu) + in_rustc_ns;
        let edit = Edit::Options(vec![format!("-fuse-ld={name}")]);
        let setting = Self::safe(
            format!("-fuse-ld={name}"),
            edit,
            "building where it is not installed",
            HALF.of(links_ns),
        );
        (links_ns > 0).then(|| setting.only_offered())
    }
}

impl Edit {
    /// Of two such changes, only the better is chosen.
    pub fn excludes(&self, other: &Self) -> bool {
        let is_of_debugging = |key: &str| key.contains("debug");
        match (self, other) {
            (Self::Profile(_, these), Self::Profile(_, those)) => these.iter().any(|(this, _)| {
                those.iter().any(|(that, _)| this == that || is_of_debugging(this) && is_of_debugging(that))
            }),
            // An edited copy of a source can't find its own directory from inside a batch.
            (Self::Unity, Self::UnusedIncludes) | (Self::UnusedIncludes, Self::Unity) => true,
            // Each of these has the next in it.
            (Self::ExternTemplates, Self::WiderHeader)
            | (Self::ExternTemplates | Self::WiderHeader, Self::PrecompiledHeader) => true,
            _ => self == other,
        }
    }
}

/// None that is in force. The best estimate comes first, but what a patch may hold counts twice.
pub fn settings(build: &Build, goal: Goal, more: impl IntoIterator<Item = Setting>) -> Vec<Setting> {
    let is_cargo = build.steps.iter().any(|step| step.is_under_cargo && step.crate_type.is_some());
    let mut all = match (goal, is_cargo) {
        (Goal::Bytes, _) => for_bytes(build, is_cargo),
        (_, true) => for_cargo(build, goal),
        (_, false) => for_c(build),
    };
    all.extend(more);
    let whole = goal.figure(build);
    all.retain(|it| it.estimate > if goal == Goal::Time { WORTH_A_TRIAL.of(whole) } else { 0 });
    all.sort_by_key(|it| -it.estimate * (1 + Sum::from(it.is_safe)));
    all
}

fn crates(build: &Build) -> impl Iterator<Item = &Step> + Clone {
    build.steps.iter().filter(|step| step.crate_type.is_some() && step.role != Some(Role::Probe))
}

fn time_of<'a>(steps: impl Iterator<Item = &'a Step>, time_ns: fn(&Step) -> Sum) -> Sum {
    steps.map(time_ns).sum()
}

fn has_lto(step: &Step) -> bool {
    step.command.has("-Clto") && step.command.value("-Clto") != Some(b"off")
}

fn has_one_unit(step: &Step) -> bool {
    step.command.value("-Ccodegen-units") == Some(b"1")
}

fn for_cargo(build: &Build, goal: Goal) -> Vec<Setting> {
    let part = |share: Share, is_affected: &dyn Fn(&Step) -> bool| {
        share.of(time_of(crates(build).filter(|step| is_affected(step)), |step| step.time.cpu))
    };
    // `cargo check` makes no code, and so no debug information.
    let has_debug =
        |step: &Step| step.command.has_full_debug_info() && (step.was_watched || step.cost.count > 0);
    let of_a_dependency = |step: &Step| has_debug(step) && !step.is_primary;
    let is_a_macro = |step: &Step| step.crate_type.as_deref() == Some("proc-macro");
    let (all, dependencies) = (Packages::All, Packages::Dependencies);
    let row = Setting::of_the_profile;
    let no_debug_ns = part(NO_DEBUG_INFORMATION, &has_debug);
    let mut rows = vec![
        row(all, &[LINES], VARIABLES, part(LINE_TABLES_IN_RUST, &has_debug)),
        row(all, &[NO_DEBUG], "the debugger, line numbers", no_debug_ns).only_offered(),
        row(dependencies, &[LINES], "their variables", part(LINE_TABLES_IN_RUST, &of_a_dependency)),
        row(dependencies, &[NO_DEBUG], "their line numbers", part(NO_DEBUG_INFORMATION, &of_a_dependency))
            .only_offered(),
        row(all, &[("lto", "false")], SPEED, part(HALF, &has_lto)).only_offered(),
        row(all, &[("codegen-units", "16")], SPEED, part(A_LITTLE, &has_one_unit)).only_offered(),
        row(
            Packages::BuildOverride,
            &[("opt-level", "0")],
            "quick macros",
            part(HALF, &|step| is_a_macro(step) && step.command.level() != '0'),
        ),
    ];
    let cache_ns = part(INCREMENTAL_CACHE, &|step| step.command.has("-Cincremental"));
    if goal == Goal::Edit {
        let is_whole = |step: &Step| has_debug(step) && !step.command.has("-Csplit-debuginfo");
        let unpacked = ("split-debuginfo", "\"unpacked\"");
        let macros_ns = part(A_LITTLE, &|step| is_a_macro(step) && step.command.level() == '0');
        rows.push(row(all, &[unpacked], "debugging a program that was moved", part(A_LITTLE, &is_whole)));
        rows.push(row(Packages::BuildOverride, &[("opt-level", "3")], "a quick first build", macros_ns));
    } else if cache_ns > 0 {
        rows.push(row(all, &[NOT_INCREMENTAL], "quick rebuilds", cache_ns).only_offered());
        let both =
            row(all, &[NO_DEBUG, NOT_INCREMENTAL], "debugging, quick rebuilds", no_debug_ns + cache_ns);
        rows.extend((no_debug_ns > 0).then(|| both.only_offered()));
    }
    rows
}

fn for_c(build: &Build) -> Vec<Setting> {
    let compiles = || build.steps.iter().filter(|step| step.role == Some(Role::Compile));
    let mut of_targets: BTreeMap<&str, usize> = BTreeMap::new();
    for step in compiles() {
        *of_targets.entry(&step.target).or_default() += 1;
    }
    let (count, front_ends) = (compiles().count().max(1) as Sum, &build.front_ends);
    // What compiles repeat is known only where clang had the plugin.
    let repeated_ns = match front_ends.compiles {
        0 => HALF.of(time_of(compiles(), |step| step.time.cpu)),
        _ => SHARED_BY_A_BATCH.of(front_ends.headers.cpu_ns + front_ends.phases.instantiation),
    };
    let batches: usize = of_targets.values().map(|count| count.div_ceil(UNITY_BATCH)).sum();
    let unity_ns = repeated_ns * (count - batches as Sum) / count;
    let header_ns = SHARED_BY_A_HEADER.of(repeated_ns * (count - of_targets.len() as Sum) / count);
    let with_debug = compiles().filter(|step| step.command.has_full_debug_info());
    let instances_ns = front_ends.instances.repeated().iter().map(|row| row.saving_ns()).sum();
    let includes_ns = front_ends.savings.unused_in_sources().iter().map(|row| row.saving.cpu_ns).sum();
    let (missing, edited) = ("errors for a missing #include", "quick rebuilds after a header's edit");
    vec![
        Setting::safe("unity batches", Edit::Unity, "quick rebuilds", unity_ns),
        Setting::safe("a precompiled header", Edit::PrecompiledHeader, missing, header_ns),
        Setting::safe("a wider precompiled header", Edit::WiderHeader, edited, IN_OWN_HEADERS.of(header_ns)),
        Setting::safe("extern templates, precompiled", Edit::ExternTemplates, edited, instances_ns),
        Setting::safe("no unused includes", Edit::UnusedIncludes, "", includes_ns),
        Setting::safe(
            "line tables only (-g1)",
            Edit::LineTables,
            VARIABLES,
            A_LITTLE.of(time_of(with_debug, |step| step.time.cpu)),
        ),
    ]
}

/// What only a whole link can do.
fn for_bytes(build: &Build, is_cargo: bool) -> Vec<Setting> {
    let (whole, mut rows) = (build.products.bytes(), Vec::new());
    if is_cargo {
        let own = || crates(build).filter(|step| step.is_primary);
        let is_whole = |step: &Step| has_lto(step) && step.command.value("-Clto") != Some(b"thin");
        let row = |key, is_in_force: bool, share: Share| {
            Setting::of_the_profile(
                Packages::All,
                &[key],
                "build time",
                if is_in_force { 0 } else { share.of(whole) },
            )
        };
        rows.push(row(("lto", "true"), own().any(is_whole), WHOLE_PROGRAM));
        rows.push(row(("codegen-units", "1"), own().any(has_one_unit), A_LITTLE));
    } else {
        let compiles = || {
            build.steps.iter().filter(|step| step.role == Some(Role::Compile) && step.crate_type.is_none())
        };
        // Whether the links have their half of it is not stored, so a trial must tell.
        let estimate = |option: &str| match compiles().all(|step| step.command.has(option)) {
            true => compiles().count().min(1) as Sum,
            false => WHOLE_PROGRAM.of(whole),
        };
        let options = |all: &[&str]| Edit::Options(all.iter().map(|&it| it.to_owned()).collect());
        let sections = options(&["-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]);
        let folding = options(&["-ffunction-sections", "-fuse-ld=lld", "-Wl,--icf=safe"]);
        rows.extend([
            Setting::safe(
                "-ffunction-sections and --gc-sections",
                sections,
                "",
                estimate("-ffunction-sections"),
            ),
            Setting::safe("lto", Edit::Lto, "build time", estimate("-flto")),
            Setting::safe(
                "identical code folding, with lld",
                folding,
                "backtraces that name the right function",
                A_LITTLE.of(whole),
            )
            .only_offered(),
        ]);
    }
    rows
}
