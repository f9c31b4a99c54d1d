//! The compilers' front ends over a whole build. Every time here is processor time.

pub mod crates;
pub mod headers;
pub mod instances;
mod leaders;
pub mod savings;
pub mod templates;

use crates::{CrateWork, START_UP};
use headers::Headers;
use instances::Instances;
use passtat::format::{Step, StepFile};
use savings::Savings;
use serde::{Deserialize, Serialize};
use templates::Templates;

use super::costs::{Sum, or_zero};
use super::names::Id;
use super::paths;
use super::units::{self, Unit};

/// A line of the user's own code.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub file: String,
    /// `None` for an option such as `-include`.
    pub line: Option<u64>,
}

/// One header of one compile.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Include {
    /// In `Headers::paths`.
    pub header: Id,
    pub is_system: bool,
    /// The place of the header that first included it, which comes earlier. `None` for the source.
    pub includer: Option<usize>,
    /// Of that `#include`.
    pub line: Option<u64>,
    pub reads: u64,
    /// These two are with what it includes.
    pub bytes: u64,
    pub cpu_ns: u64,
    pub self_cpu_ns: u64,
}

/// The instances of one template that one line of one compile asked for. Its ids are in `Templates::names`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TemplateUse {
    pub template: Id,
    pub requested_at: Option<(Id, u64)>,
    pub cpu_ns: u64,
    pub samples: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Phases {
    pub start_up: Sum,
    pub parsing: Sum,
    pub instantiation: Sum,
    pub generation: Sum,
}

impl Phases {
    /// `None` unless clang's front end was recorded.
    pub fn of(step: &Step) -> Option<Self> {
        step.parsing_cpu_time_ns.map(|parsing| Self {
            start_up: or_zero(step.start_up_cpu_time_ns),
            parsing: parsing.into(),
            instantiation: or_zero(step.instantiation_cpu_time_ns),
            generation: or_zero(step.generation_cpu_time_ns),
        })
    }

    pub fn named(&self) -> [(&'static str, Sum); 4] {
        [
            (START_UP, self.start_up),
            ("parsing", self.parsing),
            ("instantiation", self.instantiation),
            ("IR generation", self.generation),
        ]
    }

    pub fn total(&self) -> Sum {
        self.named().iter().map(|(_, time_ns)| time_ns).sum()
    }
}

#[derive(Default)]
pub struct FrontEnds {
    /// clang's, as are all but `crates`.
    pub compiles: usize,
    pub phases: Phases,
    pub headers: Headers,
    pub templates: Templates,
    pub instances: Instances,
    pub savings: Savings,
    pub crates: Vec<CrateWork>,
}

impl FrontEnds {
    pub(super) fn add(&mut self, log: &StepFile, source: &str) -> (Vec<Include>, Vec<TemplateUse>) {
        let Some(phases) = Phases::of(&log.step) else { return Default::default() };
        self.compiles += 1;
        self.phases.start_up += phases.start_up;
        self.phases.parsing += phases.parsing;
        self.phases.instantiation += phases.instantiation;
        self.phases.generation += phases.generation;
        (self.headers.add(log, source), self.templates.add(log))
    }
}

/// The sources that a unity build's file includes, and their times.
pub(super) fn inner_sources<'a>(log: &'a StepFile) -> impl Iterator<Item = (Unit, Sum)> + 'a {
    let outermost = log.headers.iter().filter(|header| header.includer.is_none() && !header.system);
    let inner = outermost.filter(|header| paths::is_a_source(header.file.as_bytes()));
    inner.map(|header| (units::source(&log.step.directory, &header.file), header.cpu_time_ns.into()))
}
