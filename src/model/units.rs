//! What a compile is of, and the one name that every view gives that.

use std::collections::{BTreeMap, BTreeSet};

use passtat::format::hosts::HostKind;
use passtat::format::{Log, Role, RunFile, Step, Text};
use rustc_hash::FxHashMap;

use super::paths;

const BUILD_SCRIPT: &str = "build_script_";

#[derive(Clone, PartialEq, Eq)]
enum Unit {
    /// Absolute, so that two `util.c` stay apart.
    Source(String),
    Crate {
        name: String,
        package: Option<Package>,
        target: Target,
    },
}

#[derive(Clone, PartialEq, Eq)]
struct Package {
    name: String,
    version: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Target {
    Only,
    BuildScript,
    Tests,
    /// A program that uses a library of its own name.
    ProgramOfALibrary,
}

/// The units of a recording's compiles.
#[derive(Default)]
pub struct Units {
    by_process: FxHashMap<Vec<u8>, Unit>,
    versions: BTreeMap<String, BTreeSet<String>>,
}

impl Unit {
    /// `run` has the step's files.
    fn of(step: &Step, run: Option<&RunFile>) -> Option<Self> {
        let input = step.input.as_ref()?;
        let Some(kind) = &step.crate_type else {
            return Some(Self::Source(paths::absolute(&step.directory, input)));
        };
        let name = input.to_string();
        let uses_its_library = |run: &RunFile| {
            let library = format!("lib{name}-");
            let mut reads = step.reads.iter().flat_map(|reads| reads.below(run.files.len()));
            reads.any(|file| paths::last_part(&run.files[file].path.to_string()).starts_with(&library))
        };
        // Without its package, a test harness can't be told from the crate in a recording's other files.
        let target = match kind.as_bytes() {
            _ if name.starts_with(BUILD_SCRIPT) => Target::BuildScript,
            b"test" if run.is_some() => Target::Tests,
            b"bin" if run.is_some_and(uses_its_library) => Target::ProgramOfALibrary,
            _ => Target::Only,
        };
        Some(Self::Crate { name, package: Package::of(step, target), target })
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

impl Units {
    pub(super) fn add(&mut self, run: &RunFile) {
        for step in run.steps.iter().filter(|step| step.role == Some(Role::Compile)) {
            if let Some((package, version)) = step.package.as_ref().zip(step.version.as_ref()) {
                self.versions.entry(package.to_string()).or_default().insert(version.to_string());
            }
            if let Some((process, unit)) = step.process.as_ref().zip(Unit::of(step, Some(run))) {
                self.by_process.insert(process.as_bytes().to_vec(), unit);
            }
        }
    }

    fn of_process(&self, process: &Option<Text>) -> Option<&Unit> {
        self.by_process.get(process.as_ref()?.as_bytes())
    }

    /// `None` for a step with no source, such as a link.
    pub(super) fn name_of_step(&self, step: &Step) -> Option<String> {
        let recorded =
            self.of_process(&step.process).filter(|unit| matches!(unit, Unit::Crate { .. })).cloned();
        Some(self.name(&recorded.or_else(|| Unit::of(step, None))?))
    }

    /// What the run of a build script is counted with.
    pub(super) fn name_of_build_script(&self, step: &Step) -> String {
        let (name, target) = (step.tool.to_string().replace('-', "_"), Target::BuildScript);
        self.name(&Unit::Crate { name, package: Package::of(step, target), target })
    }

    pub(super) fn name_of_log(&self, log: &Log) -> String {
        let (module, recorded) = (&log.module, self.of_process(&log.module.process));
        match (module.host_kind(), recorded) {
            // Two files of IR may have come from sources of one name.
            (Some(HostKind::Tool), Some(unit)) => return self.name(unit),
            (Some(HostKind::Rust), _) => {}
            _ => return paths::absolute(&module.directory, &log.source),
        }
        let source = log.source.to_string();
        // Under LTO one rustc optimizes the modules of other crates, so a module's own name goes first.
        let named =
            source.split_once('.').filter(|_| source.contains("-cgu.")).map(|(name, _)| name.to_owned());
        let name = named.or_else(|| module.crate_name.as_ref().map(Text::to_string)).unwrap_or(source);
        match recorded {
            Some(unit @ Unit::Crate { name: compiled, .. }) if *compiled == name => self.name(unit),
            _ if name.starts_with(BUILD_SCRIPT) => {
                let package = Some(Package::in_directory(&module.directory));
                self.name(&Unit::Crate { name, package, target: Target::BuildScript })
            }
            _ => name,
        }
    }

    /// A version is named only where it tells two crates apart, so that a crate keeps its name over a release.
    fn name(&self, unit: &Unit) -> String {
        let (name, package, target) = match unit {
            Unit::Source(path) => return path.clone(),
            Unit::Crate { name, package, target } => (name, package.as_ref(), target),
        };
        let has_several =
            |package: &&Package| self.versions.get(&package.name).is_some_and(|all| all.len() > 1);
        let version =
            package.filter(has_several).map_or(String::new(), |package| format!(" {}", package.version));
        match target {
            Target::Only => format!("{name}{version}"),
            Target::BuildScript => {
                format!("{name} of {}{version}", package.map_or("", |package| &package.name))
            }
            Target::Tests => format!("{name}{version} (test)"),
            Target::ProgramOfALibrary => format!("{name}{version} (bin)"),
        }
    }
}

/// The crate's own name, in what `Units` calls it. No crate's name has a space.
pub fn crate_in(name: &str) -> &str {
    name.split(' ').next().unwrap_or(name)
}

pub fn is_a_build_script(name: &str) -> bool {
    name.starts_with(BUILD_SCRIPT)
}

/// Adds the kind of a crate, unless its name has that.
pub fn with_kind(name: &str, kind: &str) -> String {
    if name.ends_with(')') || is_a_build_script(name) { name.to_owned() } else { format!("{name} ({kind})") }
}
