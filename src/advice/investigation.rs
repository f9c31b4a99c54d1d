//! All that `passtat investigate` has found out about one compile.

use std::path::PathBuf;

use passtat::format::command_line::CommandLine;
use passtat::format::hosts::HostKind;

use super::activities;
use super::measure::{End, Measure};
use super::oddities::{self, Oddity};
use super::profile::Spot;
use super::remedies::SourceEdit;
use super::reproduction::Reproduction;
use crate::model::shapes::Shape;
use crate::thresholds::investigation::*;

/// What the name of the pass that makes the first machine instructions has in it.
pub const SELECTION: &str = "Instruction Selection";

/// What a pass did to the function's size. In the back end those are machine instructions.
#[derive(Clone)]
pub struct Growth {
    pub pass: String,
    pub before: u64,
    pub after: u64,
    pub is_of_the_backend: bool,
}

#[derive(Clone, PartialEq)]
pub enum Change {
    /// An optimizer pass, on the function.
    Skip(String),
    Options(Vec<String>),
    /// Another release, by its program's name.
    Compiler(String),
    /// Of a copy of this file, at this line.
    Source((String, u64), SourceEdit),
}

/// What a trial shows, if it helps.
#[derive(Clone, PartialEq)]
pub enum Proof {
    Pass(String),
    DebugInformation,
    Warning,
    Nothing,
}

/// Something to try.
#[derive(Clone)]
pub struct Candidate {
    pub change: Change,
    pub proves: Proof,
    pub gives_up: Option<&'static str>,
}

pub struct Trial {
    pub tried: Candidate,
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
pub struct Attachment {
    pub versions: String,
    pub command: String,
    /// The name of a file beside the report.
    pub input: Option<&'static str>,
    pub reproduction: Option<Reproduction>,
}

pub struct Investigation {
    pub kind: HostKind,
    pub source: String,
    pub path: PathBuf,
    pub command: CommandLine,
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
                self.spot.time_ns >= LEAST_SLOW_FRONT_END_NS
                    && self.header_time_ns < part(whole_ns, MOST_SHARE_OF_HEADERS)
                    && activities::of(&self.spot).is_some()
            }
            (Some(_), _) => {
                self.spot.time_ns >= LEAST_SLOW_NS.max(part(whole_ns, LEAST_SHARE_OF_A_PASS))
                    || self.spot.function_time_ns >= LONG_FUNCTION_NS
            }
            _ => true,
        };
        let matters =
            whole_ns >= LEAST_SLOW_NS && self.suspect_ns() >= part(whole_ns, LEAST_SHARE_OF_A_CULPRIT);
        self.baseline.end != End::Finished || is_in_one_place && matters
    }

    /// A trial helps if it ends within this. For a pass that has 8 s of a compile's 10, that is 5.2 s.
    pub fn target_ns(&self) -> u64 {
        let whole_ns = self.baseline.cpu_time_ns;
        let saving_ns = part(self.suspect_ns().min(self.spot.time_ns), SAVING_OF_THE_CULPRIT);
        whole_ns - saving_ns.clamp(part(whole_ns, LEAST_SAVING), part(whole_ns, MOST_SAVING_ASKED))
    }

    pub fn proof(&self) -> Option<&Proof> {
        self.trials
            .iter()
            .filter(|trial| trial.helps)
            .map(|trial| &trial.tried.proves)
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
            self.trials.iter().filter(|trial| trial.helps && !matches!(trial.tried.change, Change::Skip(_)));
        usable.min_by_key(|trial| match &trial.tried.change {
            Change::Compiler(_) => 2,
            Change::Options(words) if words[0] == "-mllvm" || words[0].starts_with("-Cllvm-args") => 1,
            _ => 0,
        })
    }

    /// Whether a small function never came out of one pass.
    pub fn looks_endless(&self) -> bool {
        self.baseline.end == End::TimeLimit
            && self.spot.time_ns >= part(self.baseline.cpu_time_ns, ENDLESS_SHARE)
            && self.spot.memory_bytes < ENDLESS_MOST_BYTES
            && (1..ENDLESS_MOST_INSTRUCTIONS).contains(&self.shapes[1].figure("function"))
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
        let has_few_loops = self.shapes[0].figure("loops") < ORDINARY_LOOPS;
        let of_the_subject =
            self.subject.as_ref().filter(|_| self.spot.pass.is_none()).and_then(|it| it.place.clone());
        of_the_subject
            .or_else(|| self.place_of("loop").filter(|_| has_few_loops))
            .or_else(|| statement()?.feature.place)
            .or_else(|| self.place_of("function"))
    }
}
