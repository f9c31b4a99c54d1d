//! All that `passtat investigate` has found out about one compile.

use std::path::PathBuf;

use passtat::format::command_line::CommandLine;
use passtat::format::hosts::HostKind;

use super::measure::{End, Measure};
use super::oddities::{self, Oddity};
use super::profile::Spot;
use super::remedies::SourceEdit;
use super::reproduction::Reproduction;
use super::subject::{Kind, Subject};
use crate::model::activities::Activity;
use crate::model::costs::Ends;
use crate::model::shapes::{Feature, Place, Shape};
use crate::model::symbols;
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
    /// The user's own options of these names, which are written so.
    Without(&'static str, Vec<String>),
    /// Another release, by its program's name.
    Compiler(String),
    /// Of a copy of this file, at this line.
    Source(Place, SourceEdit),
}

/// What a trial shows, if it helps.
#[derive(Clone, PartialEq)]
pub enum Proof {
    Pass(String),
    DebugInformation,
    Warning,
    /// One of the user's own.
    Option,
    Nothing,
}

/// Something to try.
#[derive(Clone)]
pub struct Candidate {
    pub change: Change,
    pub proves: Proof,
    pub gives_up: Option<&'static str>,
    /// The lower, the less invasive. `None` for what a user can't or needn't do.
    pub rank: Option<usize>,
}

pub struct Trial {
    pub tried: Candidate,
    pub measure: Measure,
    pub helps: bool,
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
    /// The IR that the optimizer is given, without the dear option and with it, if that multiplies it.
    pub growth_by_the_option: Option<Ends<u64>>,
    /// What the optimizer was given.
    pub instructions: u64,
    /// The optimizer's passes that changed the function, those that did so most first.
    pub earlier_passes: Vec<String>,
    /// The passes that ran on it, each with its runs.
    pub runs: Vec<(String, u64)>,
    /// Of the front end, the costliest first.
    pub subjects: Vec<Subject>,
    /// Set if the run that was to name rustc's items left no profile.
    pub lacks_items: bool,
    /// The generic or template whose instances took longest in the passes.
    pub instances: Option<Subject>,
    pub header_time_ns: u64,
    /// That of the compiler's LLVM.
    pub major: u32,
    /// The function before any pass, before the suspect's slowest run, and after the optimizer.
    pub shapes: [Shape; 3],
    pub source_shape: Shape,
    pub trials: Vec<Trial>,
}

impl Investigation {
    /// With the time that macros waited.
    pub fn whole_ns(&self) -> u64 {
        self.baseline.cpu_time_ns + self.spot.wait_ns
    }

    fn is_much(&self, time_ns: u64) -> bool {
        self.whole_ns() >= LEAST_SLOW_NS && time_ns >= part(self.whole_ns(), LEAST_SHARE_OF_A_CULPRIT)
    }

    /// Whether the front end is worth a closer look.
    pub fn is_slow_in_the_front_end(&self) -> bool {
        self.spot.pass.is_none() && self.is_much(self.spot.weight_ns())
    }

    /// What the front end spent most on, if that is much.
    pub fn subject(&self) -> Option<&Subject> {
        let leads = |subject: &&Subject| self.baseline.end != End::Finished || self.is_much(subject.time_ns);
        self.subjects.first().filter(|_| self.spot.pass.is_none()).filter(leads)
    }

    /// The kinds of work that have much of the front end's time, the longest first.
    pub fn activities(&self) -> impl Iterator<Item = (Activity, u64)> {
        let least_ns = part(self.spot.weight_ns(), SHARE_WORTH_ADVICE);
        self.spot.activities.iter().copied().take_while(move |(_, time_ns)| *time_ns >= least_ns)
    }

    /// An ordinary compile's time is spread over many headers, functions and passes.
    pub fn is_in_one_place(&self) -> bool {
        let (spot, whole_ns) = (&self.spot, self.whole_ns());
        if self.baseline.end != End::Finished || self.subject().is_some() {
            return true;
        }
        if spot.pass.is_some() {
            let is_one_pass = spot.time_ns >= LEAST_SLOW_NS.max(part(whole_ns, LEAST_SHARE_OF_A_PASS));
            return self.is_much(spot.function_time_ns)
                && (is_one_pass || spot.function_time_ns >= LONG_FUNCTION_NS);
        }
        let least_ns = LEAST_SLOW_FRONT_END_NS.max(part(whole_ns, LEAST_SHARE_OF_AN_ACTIVITY));
        self.header_time_ns < part(whole_ns, MOST_SHARE_OF_HEADERS)
            && self.activities().any(|(_, time_ns)| time_ns >= least_ns)
    }

    /// Those of one generic, if they have much of the time.
    pub fn slow_instances(&self) -> Option<&Subject> {
        self.instances.as_ref().filter(|it| self.is_much(it.time_ns) && it.time_ns >= LEAST_SLOW_FRONT_END_NS)
    }

    pub fn has_a_culprit(&self) -> bool {
        self.is_in_one_place() || self.slow_instances().is_some() || self.helpful().next().is_some()
    }

    /// A trial helps if it ends within this. For a pass that has 8 s of a compile's 10, that is 5.2 s.
    pub fn target_ns(&self) -> u64 {
        let whole_ns = self.baseline.cpu_time_ns;
        if !self.is_in_one_place() {
            return whole_ns - part(whole_ns, SAVING_OF_A_DEAR_OPTION);
        }
        let suspect_ns = self.subject().map_or(self.spot.time_ns, |it| it.time_ns.min(self.spot.time_ns));
        let saving_ns = part(suspect_ns, SAVING_OF_THE_CULPRIT);
        whole_ns - saving_ns.clamp(part(whole_ns, LEAST_SAVING), part(whole_ns, MOST_SAVING_ASKED))
    }

    pub fn helpful(&self) -> impl Iterator<Item = &Trial> {
        self.trials.iter().filter(|trial| trial.helps)
    }

    /// The trial that showed what in the compiler is to blame.
    pub fn proof(&self) -> Option<&Trial> {
        self.helpful().find(|trial| !matches!(trial.tried.proves, Proof::Option | Proof::Nothing))
    }

    /// The trial without one of the user's own options, or without what that implies.
    pub fn dear_option(&self) -> Option<&Trial> {
        self.helpful().find(|trial| trial.tried.proves == Proof::Option)
    }

    /// The pass that is to blame, as far as is known.
    pub fn culprit(&self) -> Option<&str> {
        match self.proof().map(|trial| &trial.tried.proves) {
            Some(Proof::Pass(name)) => Some(name),
            _ => self.spot.pass.as_ref().map(|(name, _)| name.as_str()),
        }
    }

    /// The least invasive of those that helped.
    pub fn remedy(&self) -> Option<&Trial> {
        self.helpful().filter(|trial| trial.tried.rank.is_some()).min_by_key(|trial| trial.tried.rank)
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

    /// Those that can have to do with where the time went. A large table elsewhere in the file has not.
    pub fn source_oddities(&self) -> Vec<&Feature> {
        let is_doing = |wanted| self.activities().any(|(activity, _)| activity == wanted);
        let owner = match (&self.spot.symbol, self.subject()) {
            (Some(symbol), _) if !self.is_generated() => Some(symbols::folded(symbol)),
            (None, Some(Subject { kind: Kind::Declaration | Kind::Template, name, .. })) => name.clone(),
            _ => None,
        };
        let is_a_template = self.subject().is_some_and(|it| matches!(it.kind, Kind::Template));
        let is_its = |feature: &Feature| match &owner {
            Some(owner) => owner.contains(&feature.detail),
            None => self.is_generated() || self.spot.pass.is_none() && !is_doing(Activity::Overloads),
        };
        let mut odd = oddities::of_the_source(&self.source_shape);
        odd.retain(|feature| match &*feature.name {
            "tokens" | "impls" => true,
            "all-tokens" => self.spot.pass.is_none() && self.subject().is_none(),
            "overloads" => is_doing(Activity::Overloads),
            "instances" | "own-instances" | "specializations" => {
                is_a_template || is_doing(Activity::Templates)
            }
            // The function's IR says the same, and better.
            "statements" | "locals" | "labels" if self.spot.pass.is_some() => false,
            _ => is_its(feature),
        });
        // What a macro expands to has oddities of its own, which nobody wrote.
        if odd.iter().any(|feature| feature.name == "tokens") {
            odd.retain(|feature| feature.name == "tokens" || !is_its(feature));
        }
        odd.truncate(MOST_ODDITIES);
        odd
    }

    /// For a function that a pass wrote: that pass, and the largest global that the function uses.
    pub fn origin(&self) -> Option<(&str, Option<&Feature>)> {
        let growth =
            self.growth.as_ref().filter(|it| it.before == 0 && self.shapes[0].get("function").is_none())?;
        Some((&growth.pass, self.shapes.iter().find_map(|shape| shape.get("used"))))
    }

    /// Of the slowest pass and its rival, one that ran once for each of very many loops, with its runs.
    pub fn loop_pass(&self) -> Option<&(String, u64)> {
        let slow = [self.spot.pass.as_ref().map(|it| &it.0), self.spot.rival.as_ref().map(|it| &it.0)];
        self.runs
            .iter()
            .find(|(pass, runs)| slow.contains(&Some(pass)) && *runs > ORDINARY_LOOPS)
            .filter(|_| self.shapes[0].figure("loops") > ORDINARY_LOOPS)
    }

    pub fn is_generated(&self) -> bool {
        self.shapes[0].get("function").is_some_and(|function| function.detail == "generated")
    }

    pub fn place_of(&self, feature: &str) -> Option<Place> {
        self.shapes.iter().find_map(|shape| shape.get(feature)?.place.clone())
    }

    /// The most exact line: of the loop or statement if one is to blame, else of the function.
    pub fn place(&self) -> Option<Place> {
        if !self.is_in_one_place() {
            return self.slow_instances()?.place.clone();
        }
        let source = self.source_oddities();
        let is_one_line =
            |it: &&&Feature| ["tokens", "instances", "elements", "values", "operators"].contains(&&*it.name);
        let of_the_source = source.iter().find(is_one_line).and_then(|feature| feature.place.clone());
        if self.spot.pass.is_none() {
            let of_the_subject = self.subject().and_then(|subject| subject.place.clone());
            let is_a_macro = self
                .subject()
                .is_some_and(|it| matches!(it.kind, Kind::Macro { .. } | Kind::ProceduralMacro));
            let first =
                if is_a_macro { of_the_subject.or(of_the_source) } else { of_the_source.or(of_the_subject) };
            return first.or_else(|| source.first()?.place.clone());
        }
        let is_one_thing = |name: &str| ["integer", "type", "switch", "edges"].contains(&name);
        let statement = || {
            self.oddities().into_iter().find(|odd| odd.is_from_the_start && is_one_thing(&odd.feature.name))
        };
        let has_few_loops = self.shapes[0].figure("loops") < ORDINARY_LOOPS;
        (self.place_of("loop").filter(|_| has_few_loops))
            .or_else(|| statement()?.feature.place)
            .or(of_the_source)
            .or_else(|| self.place_of("function"))
            .or_else(|| {
                let global = symbols::demangled(&self.origin()?.1?.detail);
                self.source_shape.get("variable").filter(|variable| variable.detail == global)?.place.clone()
            })
    }
}
