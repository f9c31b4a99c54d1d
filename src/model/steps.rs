//! The jobs of a build: compiles, links, archives and generators.

use std::sync::Arc;

use passtat::format::command_line::CommandLine;
use passtat::format::{Role, Text};

use super::costs::{Cost, Sum, Time};
use super::front_end::{Include, TemplateUse};
use super::packed::Column;
use super::token::Token;
use super::units::Unit;
use crate::thresholds::HALF;

/// The passes of a step that ran at link time.
#[derive(Clone, Copy, Default)]
pub struct Lto {
    /// Processor time.
    pub time_ns: Sum,
    pub is_full: bool,
}

/// Where the user's own cache has a whole command, which no recording holds.
pub struct CommandKey {
    pub run: Text<'static>,
    pub hash: Text<'static>,
    pub directory: String,
}

pub struct Step {
    /// `None` for a step with no source, such as a link.
    pub unit: Option<Unit>,
    /// Absolute.
    pub output: Option<String>,
    pub tool: String,
    pub role: Option<Role>,
    pub crate_type: Option<String>,
    /// The build script that it is the run of.
    pub script: Option<Unit>,
    pub target: String,
    /// The options that were stored.
    pub command: Arc<CommandLine>,
    /// Of its own command, or under cargo of cargo's.
    pub command_key: Option<CommandKey>,
    pub is_under_cargo: bool,
    /// Whether cargo was asked for its package.
    pub is_primary: bool,
    pub run: Option<Token>,
    /// Among its run's edges.
    pub place: Option<usize>,
    /// Those of its compiler's modules and its linker's.
    pub process: Option<Token>,
    pub linker: Option<Token>,
    pub pid: u64,
    /// In nanoseconds since 1970.
    pub start: Sum,
    /// With the linker that a compile ran.
    pub time: Time,
    /// The wall time in which no other step ran.
    pub alone_ns: Sum,
    pub peak_memory_bytes: Option<u64>,
    /// Its time, divided as far as that is known.
    pub cost: Cost,
    pub lto: Lto,
    /// Whether it was seen only from the outside, as where it had no plugin.
    pub was_watched: bool,
    /// Whether a compiler told of it from the inside. lld doesn't.
    pub has_its_own_file: bool,
    pub coordinates: bool,
    pub failed: bool,
    /// Whether a cache answered it.
    pub is_cached: bool,
    /// Equal for two compiles or links that had the same work to do, in whatever checkout.
    pub work: Option<u64>,
    /// What clang's preprocessor read.
    pub source_bytes: Option<u64>,
    pub includes: Column<Include>,
    pub templates: Column<TemplateUse>,
}

impl Step {
    pub fn file(&self) -> Option<&str> {
        self.unit.as_ref().map(Unit::name)
    }

    /// What the build would gain without it: a program that sleeps can hold it up too.
    pub fn weight_ns(&self) -> Sum {
        self.time.cpu.max(self.alone_ns)
    }

    pub fn is_mostly_lto(&self) -> bool {
        self.lto.time_ns >= HALF.of(self.time.cpu).max(1)
    }

    /// For a crate, with what rustc made of it.
    pub fn crate_label(&self) -> Option<String> {
        Some(self.unit.as_ref()?.as_crate()?.with_kind(self.crate_type.as_ref()?))
    }

    /// What stays the same from one build to the next. rustc's outputs have hashes in their names.
    pub fn identity(&self) -> String {
        match (self.crate_label(), self.file(), &self.script, &self.output) {
            (Some(label), ..) => label,
            (_, Some(file), _, output) if output.as_deref().is_none_or(is_temporary) => file.to_owned(),
            (_, _, Some(script), _) => format!("({})", script.name()),
            (.., Some(output)) if !self.coordinates => output.clone(),
            _ => format!("({})", self.tool),
        }
    }
}

/// Whether a driver made the name up for an object that it goes on to link: `a-1f2e3d.o`, `ccAb12Cd.o`.
fn is_temporary(output: &str) -> bool {
    let Some(stem) = super::paths::last_part(output).strip_suffix(".o") else { return false };
    let is_random = |tail: &str| tail.len() == 6 && tail.bytes().all(|byte| byte.is_ascii_hexdigit());
    stem.rsplit_once('-').is_some_and(|(_, tail)| is_random(tail))
        || stem.len() == 8 && stem.starts_with("cc")
}

/// Finds the time that each ran alone.
pub(super) fn find_time_alone(steps: &mut [Step]) {
    let mut changes: Vec<(Sum, Sum, Sum)> = Vec::new();
    for (step, index) in steps.iter().zip(0..).filter(|(step, _)| !step.coordinates) {
        changes.extend([(step.start, 1, index), (step.start + step.time.wall, -1, index)]);
    }
    changes.sort_unstable();
    // With one step running, the sum of the running ones' indexes is its own.
    let (mut running, mut indexes, mut since) = (0, 0, 0);
    for (moment, change, index) in changes {
        if running == 1 && moment > since {
            steps[indexes as usize].alone_ns += moment - since;
        }
        (running, indexes, since) = (running + change, indexes + change * index, moment);
    }
}
