//! What a compile is of, and the one name that every view gives that.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use passtat::format::hosts::HostKind;
use passtat::format::{Log, Role, RunFile, Step, Text};
use rustc_hash::FxHashMap;

use super::paths;

const BUILD_SCRIPT: &str = "build_script_";

/// Two with one name are one.
#[derive(Clone)]
pub enum Unit {
    /// Absolute, so that two `util.c` stay apart.
    Source(Arc<str>),
    Crate(Arc<Crate>),
}

#[derive(Clone)]
pub struct Crate {
    /// As in its symbols.
    pub name: String,
    pub package: Option<Package>,
    pub target: Target,
    /// Its main source, where a step tells.
    root: Option<String>,
    /// The name, with as much of the rest as tells it from the build's other crates.
    label: String,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Package {
    pub name: String,
    pub version: String,
}

/// What a crate is, whatever else the build has.
pub type CrateKey<'a> = (&'a str, &'a Package, Target);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Target {
    Only,
    BuildScript,
    Tests,
    /// A program that uses a library of its own name.
    ProgramOfALibrary,
}

impl Unit {
    /// A crate of which only the name is known, as from a symbol.
    pub fn of_crate(name: String) -> Self {
        Self::Crate(Arc::new(Crate { label: name.clone(), ..Crate::new(name, None, Target::Only) }))
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Source(path) => path,
            Self::Crate(it) => &it.label,
        }
    }

    pub fn as_source(&self) -> Option<&str> {
        if let Self::Source(path) = self { Some(path) } else { None }
    }

    pub fn as_crate(&self) -> Option<&Crate> {
        if let Self::Crate(it) = self { Some(it) } else { None }
    }

    pub fn crate_key(&self) -> Option<CrateKey<'_>> {
        self.as_crate().and_then(|it| Some((&*it.name, it.package.as_ref()?, it.target)))
    }

    pub fn crate_root(&self) -> Option<&str> {
        self.as_crate()?.root.as_deref()
    }

    /// Whether the user can edit it: cargo didn't download it.
    pub fn is_own(&self) -> bool {
        self.crate_root()
            .is_none_or(|root| !root.contains("/registry/src/") && !root.contains("/git/checkouts/"))
    }

    pub fn is_a_build_script(&self) -> bool {
        self.as_crate().is_some_and(|it| it.target == Target::BuildScript)
    }
}

impl PartialEq for Unit {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Unit {}

impl PartialOrd for Unit {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Unit {
    fn cmp(&self, other: &Self) -> Ordering {
        self.name().cmp(other.name())
    }
}

impl Hash for Unit {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl Borrow<str> for Unit {
    fn borrow(&self) -> &str {
        self.name()
    }
}

impl Crate {
    fn new(name: String, package: Option<Package>, target: Target) -> Self {
        Self { name, package, target, root: None, label: String::new() }
    }

    /// `run` has the step's files.
    fn of(step: &Step, run: Option<&RunFile>) -> Option<Self> {
        let (name, kind) = (step.input.as_ref()?.to_string(), step.crate_type.as_ref()?);
        let uses_its_library = |run: &RunFile| {
            let library = format!("lib{name}-");
            let mut paths = run.places(&step.reads).into_iter().map(|file| run.files[file].path.to_string());
            paths.any(|path| paths::last_part(&path).starts_with(&library))
        };
        // Without its package, a test harness can't be told from the crate in a recording's other files.
        let target = match kind.as_bytes() {
            _ if name.starts_with(BUILD_SCRIPT) => Target::BuildScript,
            b"test" if run.is_some() => Target::Tests,
            b"bin" if run.is_some_and(uses_its_library) => Target::ProgramOfALibrary,
            _ => Target::Only,
        };
        let root = step.crate_root.as_ref().map(|root| paths::absolute(&step.directory, root));
        Some(Self { root, ..Self::new(name, Package::of(step, target), target) })
    }

    /// With what rustc made of it, unless its label has that.
    pub fn with_kind(&self, kind: &str) -> String {
        if self.target == Target::Only { format!("{} ({kind})", self.label) } else { self.label.clone() }
    }
}

impl Package {
    fn of(step: &Step, target: Target) -> Option<Self> {
        let version = step.version.as_ref().map(Text::to_string).unwrap_or_default();
        match &step.package {
            Some(name) => Some(Self { name: name.to_string(), version }),
            None if target == Target::BuildScript => Some(Self::in_directory(&step.directory)),
            None => None,
        }
    }

    /// For a compile that `passtat run` didn't see.
    fn in_directory(directory: &Text) -> Self {
        Self { name: paths::last_part(&directory.to_string()).to_owned(), version: String::new() }
    }
}

/// What the runs of a recording say of its compilers' processes.
#[derive(Default)]
pub struct Units {
    crates: FxHashMap<Vec<u8>, Crate>,
    sources: FxHashMap<Vec<u8>, Unit>,
    /// By package.
    versions: BTreeMap<String, BTreeSet<String>>,
    /// By crate. Two packages may each have a `tests/it.rs`.
    packages: FxHashMap<(String, Target), BTreeSet<String>>,
}

impl Units {
    pub(super) fn add(&mut self, run: &RunFile) {
        for step in run.steps.iter().filter(|step| step.role == Some(Role::Compile)) {
            if let (Some(package), Some(version)) = (&step.package, &step.version) {
                self.versions.entry(package.to_string()).or_default().insert(version.to_string());
            }
            let Some(process) = step.process.as_ref().map(|token| token.as_bytes().to_vec()) else {
                continue;
            };
            if let Some(compiled) = Crate::of(step, Some(run)) {
                let package = compiled.package.as_ref().map(|it| it.name.clone());
                self.packages.entry((compiled.name.clone(), compiled.target)).or_default().extend(package);
                self.crates.insert(process, compiled);
            } else if let Some(input) = &step.input {
                self.sources.insert(process, source(&step.directory, input));
            }
        }
    }

    /// `None` for a step with no source, such as a link.
    pub(super) fn of_step(&self, step: &Step) -> Option<Unit> {
        let recorded = step.process.as_ref().and_then(|process| self.crates.get(process.as_bytes()));
        match recorded.cloned().or_else(|| Crate::of(step, None)) {
            Some(compiled) => Some(self.labelled(compiled)),
            None => Some(source(&step.directory, step.input.as_ref()?)),
        }
    }

    /// The build script that a step is the run of.
    pub(super) fn script_run_by(&self, step: &Step) -> Option<Unit> {
        let (name, target) = (step.tool.to_string().replace('-', "_"), Target::BuildScript);
        let script = Crate::new(name, Package::of(step, target), target);
        script.name.starts_with(BUILD_SCRIPT).then(|| self.labelled(script))
    }

    pub(super) fn of_log(&self, log: &Log) -> Unit {
        let module = &log.module;
        let process = module.process.as_ref().map_or(&[][..], Text::as_bytes);
        match (module.host_kind(), self.sources.get(process)) {
            // Two files of IR may have come from sources of one name.
            (Some(HostKind::Tool), Some(unit)) => return unit.clone(),
            (Some(HostKind::Rust), _) => {}
            _ => return source(&module.directory, &log.source),
        }
        let source = log.source.to_string();
        // Under LTO one rustc optimizes the modules of other crates, so a module's own name goes first.
        let name = match source.split_once('.') {
            Some((name, _)) if source.contains("-cgu.") => name.to_owned(),
            _ => module.crate_name.as_ref().map_or(source, Text::to_string),
        };
        match self.crates.get(process) {
            Some(compiled) if compiled.name == name => self.labelled(compiled.clone()),
            _ if name.starts_with(BUILD_SCRIPT) => {
                let package = Some(Package::in_directory(&module.directory));
                self.labelled(Crate::new(name, package, Target::BuildScript))
            }
            _ => Unit::of_crate(name),
        }
    }

    /// A package or a version is named only where it tells two crates apart, so that a crate keeps its name over a release.
    fn labelled(&self, compiled: Crate) -> Unit {
        let (name, package) = (&compiled.name, compiled.package.as_ref());
        let has_several =
            |package: &&Package| self.versions.get(&package.name).is_some_and(|all| all.len() > 1);
        let version = package.filter(has_several).map_or(String::new(), |it| format!(" {}", it.version));
        let has_a_namesake = compiled.target == Target::BuildScript
            || self.packages.get(&(name.clone(), compiled.target)).is_some_and(|all| all.len() > 1);
        let of = package.filter(|_| has_a_namesake).map_or(String::new(), |it| format!(" of {}", it.name));
        let label = match compiled.target {
            Target::Only | Target::BuildScript => format!("{name}{of}{version}"),
            Target::Tests => format!("{name}{of}{version} (test)"),
            Target::ProgramOfALibrary => format!("{name}{of}{version} (bin)"),
        };
        Unit::Crate(Arc::new(Crate { label, ..compiled }))
    }
}

pub fn source(directory: &Text, path: &Text) -> Unit {
    Unit::Source(paths::absolute(directory, path).into())
}
