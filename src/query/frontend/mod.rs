//! clang's front end over a whole build. Every time here is processor time.

pub mod headers;
mod leaders;
pub mod precompiled;
pub mod templates;

use headers::Headers;
use passtat::format::Step;
use templates::Templates;

use crate::model::steps::StepLog;
use crate::query::Sum;

/// A line of the user's own code.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub file: String,
    /// `None` for an option such as `-include`.
    pub line: Option<u64>,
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
        let known = |time_ns: Option<u64>| time_ns.map_or(0, Sum::from);
        step.parsing_cpu_time_ns.map(|parsing| Self {
            start_up: known(step.start_up_cpu_time_ns),
            parsing: parsing.into(),
            instantiation: known(step.instantiation_cpu_time_ns),
            generation: known(step.generation_cpu_time_ns),
        })
    }

    pub fn named(&self) -> [(&'static str, Sum); 4] {
        [
            ("start-up", self.start_up),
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
    pub compiles: usize,
    pub phases: Phases,
    pub headers: Headers,
    pub templates: Templates,
}

impl FrontEnds {
    pub fn add(&mut self, entry: &StepLog) {
        let Some(phases) = Phases::of(&entry.log.step) else { return };
        self.compiles += 1;
        self.phases.start_up += phases.start_up;
        self.phases.parsing += phases.parsing;
        self.phases.instantiation += phases.instantiation;
        self.phases.generation += phases.generation;
        self.headers.add(entry);
        self.templates.add(entry.log);
    }
}
