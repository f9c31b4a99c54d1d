//! Something that costs too much.

use passtat::format::hosts::Host;

use super::commands::Compile;
use super::precompiled::Precompiled;
use super::remedies::{CompilerKind, Fact, Remedy, select};
use super::settings::Setting;
use super::suspect::{Cause, Suspect};
use crate::model::activities::Activity;
use crate::model::costs::{Sum, Time};
use crate::model::front_end::headers::HeaderRow;
use crate::model::front_end::instances::InstanceRow;
use crate::model::front_end::templates::NamedRow;
use crate::model::paths::Root;
use crate::model::steps::Step;
use crate::query::graph::Reach;
use crate::query::graph::reasons::Reason;
use crate::query::phases::MacroRow;
use crate::query::rankings::FileRow;
use crate::thresholds::findings::{SAVED_BY_HAND, WORTH_A_SECOND_RUN_NS};
use crate::thresholds::tuning::SHARED_BY_A_HEADER;
use crate::thresholds::{HALF, NEARLY_ALL};

/// Its cost is a time, or for `size` bytes.
pub struct Finding<S, C = Time> {
    pub subject: S,
    pub cost: C,
    /// The least invasive first.
    pub remedies: Vec<&'static Remedy>,
    /// The one that they are for.
    pub compiler: CompilerKind,
}

impl<S, C> Finding<S, C> {
    /// With no remedy.
    pub fn of(subject: S, cost: C) -> Self {
        Self { subject, cost, remedies: Vec::new(), compiler: CompilerKind::Other }
    }

    /// With remedies that depend on no command's options.
    pub fn remedied(self, facts: &[Fact], compiler: CompilerKind) -> Self {
        Self { remedies: select(facts, compiler, &[]), compiler, ..self }
    }
}

/// What a finding on time is of.
pub enum Subject<'a> {
    /// A change to the whole build. Its cost is its estimate.
    Setting(Setting),
    /// Why some steps of a rebuild ran.
    Reason {
        root: (Reason<'a>, Reach),
        project: &'a Root,
    },
    /// It is half of a rebuild, which took `all_ns`.
    Linking {
        links: usize,
        costliest: &'a Step,
        all_ns: Sum,
    },
    /// With the time of all passes on its file.
    Function {
        suspect: Box<Suspect<'a>>,
        cause: Cause,
        file_time_ns: Sum,
    },
    /// A generic or template whose instances are slow together, though none is alone.
    Generic {
        name: String,
        instances: usize,
        file: &'a FileRow<'a>,
    },
    /// A pass that is slow across many functions, and the file with the most time in passes.
    Pass {
        name: &'a str,
        file: &'a FileRow<'a>,
    },
    /// Much of the time is the back end's, and there are no samples to say where.
    Undivided,
    /// Time outside the passes, with the file that has most of it.
    Outside {
        file: &'a FileRow<'a>,
        host: Option<&'static Host>,
        /// The kind of rustc's work that leads in that file.
        activity: Option<Activity>,
    },
    Macro(&'a MacroRow<'a>),
    /// The costliest, none of them reached through another.
    Headers {
        costliest: Vec<&'a HeaderRow>,
        precompiled: Option<Precompiled<'a>>,
    },
    Templates {
        /// By their time where no other template had asked for them.
        costliest: Vec<&'a NamedRow>,
        /// Those that several compiles make, and `extern template` would leave to one.
        repeated: Vec<&'a InstanceRow>,
    },
    Declaration(&'a NamedRow),
    /// The other processors had nothing to do.
    Alone(&'a Step),
    /// A tool that has no plugin, with its costliest step.
    Tool {
        steps: usize,
        costliest: &'a Step,
    },
    /// No two steps ever ran at once, though they could have.
    Serial {
        processors: u64,
    },
}

impl Finding<Subject<'_>> {
    /// What it adds to the build. A step or a macro can hold that up in its sleep.
    pub fn weight_ns(&self) -> Sum {
        match &self.subject {
            Subject::Alone(step) => step.alone_ns,
            Subject::Macro(row) => row.cost.weight_ns(),
            Subject::Serial { .. } => self.cost.wall,
            _ => self.cost.cpu,
        }
    }

    /// An estimate, for the best of its remedies.
    pub fn saving_ns(&self) -> Option<Sum> {
        let weight_ns = self.weight_ns();
        Some(match &self.subject {
            Subject::Setting(_) | Subject::Reason { .. } => weight_ns,
            Subject::Headers { precompiled: Some(precompiled), .. } => {
                SHARED_BY_A_HEADER.of(precompiled.saving_ns)
            }
            Subject::Templates { repeated, .. } if !repeated.is_empty() => {
                repeated.iter().map(|row| row.saving_ns()).sum()
            }
            // A trial may find an option for it, where there is no advice.
            Subject::Function { cause, .. } if !cause.is_ordinary() => NEARLY_ALL.of(weight_ns),
            _ if self.remedies.is_empty() => return None,
            Subject::Declaration(_) => NEARLY_ALL.of(weight_ns),
            Subject::Macro(row) => row.cost.wait_ns + HALF.of(row.cost.cpu_ns),
            Subject::Serial { processors } => weight_ns - weight_ns / Sum::from(*processors),
            Subject::Linking { .. } | Subject::Generic { .. } => HALF.of(weight_ns),
            Subject::Outside { file, activity: Some(_), .. } => HALF.of(file.cost.outside.time.cpu),
            Subject::Outside { file, .. } => SAVED_BY_HAND.of(file.cost.outside.time.cpu),
            _ => SAVED_BY_HAND.of(weight_ns),
        })
    }

    /// The compile that is worth a second run.
    pub fn compile(&self) -> Option<Compile<'_>> {
        let is_spread =
            |file: &FileRow| file.cost.outside.time.cpu < HALF.of(self.cost.cpu).max(WORTH_A_SECOND_RUN_NS);
        match &self.subject {
            Subject::Function { suspect, cause, .. } if !cause.is_ordinary() => Some(suspect.compile()),
            Subject::Outside { file, .. } if is_spread(file) => None,
            Subject::Generic { file, .. } | Subject::Pass { file, .. } | Subject::Outside { file, .. } => {
                Some(Compile::of(file.unit))
            }
            Subject::Macro(row) => row.most_in.map(Compile::of),
            _ => None,
        }
    }
}
