//! All that `passtat investigate` has found out about one compile.

use std::path::PathBuf;

use passtat::format::hosts::HostKind;

use super::activities;
use super::oddities::{self, Oddity};
use super::profile::Spot;
use crate::model::shapes::Shape;

/// A compile that takes less is not slow.
pub const LEAST_SLOW_NS: u64 = 200_000_000;

/// What the name of the pass that makes the first machine instructions has in it.
pub const SELECTION: &str = "Instruction Selection";

#[derive(Clone, PartialEq, Default)]
pub enum End {
    #[default]
    Finished,
    TimeLimit,
    /// At our limit, or at the system's.
    OutOfMemory,
    Failed(String),
}

#[derive(Clone, Default)]
pub struct Measure {
    pub end: End,
    pub cpu_time_ns: u64,
    pub peak_bytes: u64,
}

/// What a pass did to the function's size. In the back end those are machine instructions.
#[derive(Clone)]
pub struct Growth {
    pub pass: String,
    pub before: u64,
    pub after: u64,
    pub is_of_the_backend: bool,
}

#[derive(Clone, PartialEq)]
pub enum Edit {
    Remove(u64),
    /// Puts a line before this one.
    Precede(u64, &'static str),
    /// Puts words at its start.
    Prefix(u64, &'static str),
    ReplaceWord(&'static str, &'static str),
}

#[derive(Clone, PartialEq)]
pub enum Change {
    /// An optimizer pass, on the function.
    Skip(String),
    Options(Vec<&'static str>),
    /// Another release, by its program's name.
    Compiler(String),
    /// Of a copy of this file.
    Source(String, Edit),
}

/// What a trial shows, if it helps.
#[derive(Clone, PartialEq)]
pub enum Proof {
    Pass(String),
    DebugInformation,
    Warning,
    Nothing,
}

pub struct Trial {
    pub change: Change,
    pub proves: Proof,
    pub measure: Measure,
    pub helps: bool,
}

/// The declaration or template that the front end spent most on.
pub struct Subject {
    pub name: Option<String>,
    pub place: Option<(String, u64)>,
    pub is_a_template: bool,
    pub time_ns: u64,
}

/// What a bug report has beside the findings.
#[derive(Default)]
pub struct Attachment {
    pub versions: String,
    pub command: String,
    /// The name of a file beside the report.
    pub input: Option<&'static str>,
    pub replay: Option<String>,
    pub is_cut_down: bool,
    pub reproduces: bool,
}

pub struct Investigation {
    pub kind: HostKind,
    pub source: String,
    pub path: PathBuf,
    /// The compiler's options.
    pub options: Vec<String>,
    pub baseline: Measure,
    pub spot: Spot,
    /// The user's plugin that has the spot's pass.
    pub library: Option<String>,
    pub hungriest: Spot,
    pub growth: Option<Growth>,
    pub subject: Option<Subject>,
    pub header_time_ns: u64,
    /// The function before any pass, before the suspect's slowest run, and after the optimizer.
    pub shapes: [Shape; 3],
    pub trials: Vec<Trial>,
}

impl Investigation {
    /// What the spot accounts for.
    fn suspect_ns(&self) -> u64 {
        match &self.subject {
            Some(subject) if self.spot.pass.is_none() => subject.time_ns,
            _ => self.spot.function_time_ns,
        }
    }

    /// An ordinary compile's time is spread over many headers, functions and passes.
    pub fn has_a_culprit(&self) -> bool {
        let whole_ns = self.baseline.cpu_time_ns;
        let is_in_one_place = match (&self.spot.pass, &self.subject) {
            (None, None) => {
                let is_long = self.spot.time_ns >= 3 * LEAST_SLOW_NS && 3 * self.header_time_ns < whole_ns;
                is_long && activities::of(&self.spot).is_some()
            }
            // A large function takes long in all passes alike, and nothing is wrong with that.
            (Some(_), _) => {
                self.spot.time_ns >= LEAST_SLOW_NS.max(whole_ns / 6)
                    || self.spot.function_time_ns >= 10 * LEAST_SLOW_NS
            }
            _ => true,
        };
        self.baseline.end != End::Finished
            || whole_ns >= LEAST_SLOW_NS && is_in_one_place && 4 * self.suspect_ns() >= whole_ns
    }

    /// A trial helps if it ends within this: it saves most of the slow pass's time, and more than noise would.
    pub fn target_ns(&self) -> u64 {
        let whole_ns = self.baseline.cpu_time_ns;
        whole_ns
            - (self.suspect_ns().min(self.spot.time_ns) * 3 / 5).clamp(whole_ns * 3 / 10, whole_ns * 3 / 5)
    }

    pub fn proof(&self) -> Option<&Proof> {
        self.trials
            .iter()
            .filter(|trial| trial.helps)
            .map(|trial| &trial.proves)
            .find(|&proof| *proof != Proof::Nothing)
    }

    /// The pass that is to blame, as far as is known.
    pub fn culprit(&self) -> Option<&str> {
        match self.proof() {
            Some(Proof::Pass(name)) => Some(name),
            _ => self.spot.pass.as_ref().map(|(name, _)| name.as_str()),
        }
    }

    /// Remedies are tried from the least invasive on. An option for LLVM's developers gives way to others.
    pub fn remedy(&self) -> Option<&Trial> {
        let usable =
            self.trials.iter().filter(|trial| trial.helps && !matches!(trial.change, Change::Skip(_)));
        usable.min_by_key(|trial| match &trial.change {
            Change::Compiler(_) => 2,
            Change::Options(words) if words[0] == "-mllvm" => 1,
            _ => 0,
        })
    }

    /// Whether a small function never came out of one pass.
    pub fn looks_endless(&self) -> bool {
        self.baseline.end == End::TimeLimit
            && 10 * self.spot.time_ns >= 9 * self.baseline.cpu_time_ns
            && self.spot.memory_bytes < 64 << 20
            && (1..100).contains(&self.shapes[1].figure("function"))
    }

    pub fn oddities(&self) -> Vec<Oddity> {
        oddities::of(&self.shapes[0], &[&self.shapes[1], &self.shapes[2]])
    }

    pub fn is_generated(&self) -> bool {
        self.shapes[0].get("function").is_some_and(|function| function.detail == "generated")
    }

    pub fn place_of(&self, feature: &str) -> Option<(String, u64)> {
        self.shapes.iter().find_map(|shape| shape.get(feature)?.place.clone())
    }

    /// The most exact line: of the loop or statement if one is to blame, else of the function.
    pub fn place(&self) -> Option<(String, u64)> {
        let is_one_thing = |name: &str| ["integer", "type", "switch", "edges"].contains(&name);
        let statement = || {
            self.oddities().into_iter().find(|odd| odd.is_from_the_start && is_one_thing(&odd.feature.name))
        };
        let has_few_loops = self.shapes[0].figure("loops") < 50;
        let of_the_subject =
            self.subject.as_ref().filter(|_| self.spot.pass.is_none()).and_then(|it| it.place.clone());
        of_the_subject
            .or_else(|| self.place_of("loop").filter(|_| has_few_loops))
            .or_else(|| statement()?.feature.place)
            .or_else(|| self.place_of("function"))
    }
}
