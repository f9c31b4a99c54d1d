//! What the evidence suggests trying, and what only a person can try.

use passtat::format::Stage;

use super::investigation::{Candidate, Change, Investigation, Proof};
use super::remedies::{self, CompilerKind, Fact, Remedy, SourceEdit};
use super::subject::Kind;
use crate::model::activities::Activity;
use crate::model::shapes::Place;
use crate::thresholds::investigation::{
    LEAST_HUGE, LEAST_SLOW_FRONT_END_NS, LEAST_TO_SPLIT, MOST_EARLIER_PASSES,
};

const DEBUG_FRAMES: [&str; 8] =
    ["DILocation", "Dwarf", "DebugInfo", "DbgVar", "DbgRecord", "DebugValue", "MetadataTracking", "MDNode"];

impl Investigation {
    pub fn compiler(&self) -> CompilerKind {
        CompilerKind::of_host(self.kind)
    }

    fn is_optimized(&self) -> bool {
        self.command.level() != '0'
    }

    fn select(&self, mut facts: Vec<Fact>) -> Vec<&'static Remedy> {
        facts.push(Fact::Since(self.major));
        if self.is_optimized() {
            facts.push(Fact::Optimized);
        }
        remedies::select(&facts, self.compiler(), &[&self.command])
    }

    /// The remedies for these facts that passtat can try by itself.
    fn candidates(&self, facts: Vec<Fact>, proves: Proof) -> Vec<Candidate> {
        let mut candidates = Vec::new();
        for remedy in self.select(facts) {
            if let Some(change) = self.change_for(remedy) {
                let (proves, rank) = (proves.clone(), Some(remedies::rank(remedy)));
                candidates.push(Candidate { change, proves, gives_up: remedy.gives_up, rank });
            }
        }
        candidates
    }

    fn change_for(&self, remedy: &Remedy) -> Option<Change> {
        if let Some(edit) = remedy.source_edit(self.compiler()) {
            return Some(Change::Source(self.place_for(edit)?, edit));
        }
        if let Some(names) = remedy.removed_options(self.compiler()) {
            let kept = self.command.words_without(|it| !names.split(' ').any(|name| name == it.name));
            let words =
                Vec::from_iter(kept[1..].iter().map(|word| String::from_utf8_lossy(word).into_owned()));
            return (!words.is_empty()).then_some(Change::Without(names, words));
        }
        Some(remedy.options(self.compiler())).filter(|options| !options.is_empty()).map(Change::Options)
    }

    fn place_for(&self, edit: SourceEdit) -> Option<Place> {
        match edit {
            SourceEdit::RemovePragma => self.place_of("pragma"),
            SourceEdit::BeforeLoop(_) => self.place_of("loop"),
            SourceEdit::OnFunction(_) => self.place_of("function"),
        }
    }

    /// The plugin can skip a pass of the optimizer. One of the back end needs a switch.
    fn without(&self, pass: &str, is_of_the_backend: bool) -> Option<Candidate> {
        let proves = Proof::Pass(pass.to_owned());
        if is_of_the_backend {
            return self.candidates(vec![Fact::BackendPass(pass)], proves).into_iter().next();
        }
        Some(Candidate { change: Change::Skip(pass.to_owned()), proves, gives_up: None, rank: None })
    }

    /// The user's own options that may account for the time, wherever that went. They add code, so a front end that
    /// is slow by itself has no use for these trials.
    pub fn dear_options(&self) -> Vec<Candidate> {
        let makes_code = self.activities().any(|(activity, _)| activity == Activity::Ir);
        let is_of_use = match self.is_in_one_place() {
            true => self.spot.pass.is_some() || makes_code,
            false => self.baseline.cpu_time_ns >= LEAST_SLOW_FRONT_END_NS,
        };
        if is_of_use { self.candidates(vec![Fact::SlowCompile], Proof::Option) } else { Vec::new() }
    }

    /// The trials that may find the cause, the likeliest first.
    pub fn causes(&self) -> Vec<Candidate> {
        let grower = self.growth.as_ref().and_then(|it| self.without(&it.pass, it.is_of_the_backend));
        if !self.is_in_one_place() {
            let is_worth_it =
                self.dear_option().is_none() && self.baseline.cpu_time_ns >= LEAST_SLOW_FRONT_END_NS;
            return if is_worth_it { Vec::from_iter(grower) } else { Vec::new() };
        }
        let less_debug = self.candidates(vec![Fact::DebugInformation], Proof::DebugInformation);
        let is_in_debug_frames = self.spot.passes_through(&DEBUG_FRAMES);
        let Some((slowest, stage)) = &self.spot.pass else {
            let frames = self.spot.frames.iter().map(|(name, _)| Fact::Frame(name));
            let mut all = self.candidates(frames.collect(), Proof::Warning);
            if is_in_debug_frames || self.spot.passes_through(&["debuginfo", "EmitToFile"]) {
                all.extend(less_debug);
            }
            return all;
        };
        let mut skips = Vec::from_iter(grower);
        // Growth that is folded away at once leaves no trace in the sizes.
        if self.spot.passes_through(&["Unroll", "ScalarEvolution"]) && self.is_optimized() {
            skips.extend(self.without("LoopFullUnrollPass", false));
        }
        skips.extend(self.without(slowest, *stage == Stage::Backend));
        if self.dear_option().is_some() {
            // The cause is known. Only the loop that a pass of the optimizer was on could add to that.
            skips.retain(|it| matches!(it.change, Change::Skip(_)));
            return skips;
        }
        // Noise alone can make a trial seem to help, so there are none where the cause is plain: in a function that came
        // in huge, and in a pass that can itself be skipped.
        let is_plain = self.shapes[0].figure("function") >= LEAST_HUGE || *stage == Stage::Optimizer;
        let most = if is_plain { 0 } else { MOST_EARLIER_PASSES };
        let earlier = self.earlier_passes.iter().filter(|pass| *pass != slowest).take(most);
        let earlier = Vec::from_iter(earlier.filter_map(|pass| self.without(pass, false)));
        if is_in_debug_frames || slowest.to_lowercase().contains("debug") {
            [less_debug, skips, earlier].concat()
        } else {
            [skips, less_debug, earlier].concat()
        }
    }

    /// The least invasive first, and only those that are less so than one that has helped.
    pub fn remedies(&self) -> Vec<Candidate> {
        let best = self.remedy().and_then(|trial| trial.tried.rank).unwrap_or(usize::MAX);
        let mut all = self.candidates(self.facts(), Proof::Nothing);
        all.retain(|candidate| candidate.rank < Some(best));
        all
    }

    /// The changes of the source that take a person, those for the weightiest fact first.
    pub fn advice(&self) -> Vec<&'static Remedy> {
        let is_of_the_code = self
            .proof()
            .map_or(self.dear_option().is_none(), |it| it.tried.proves != Proof::DebugInformation);
        if !is_of_the_code {
            return Vec::new();
        }
        let (facts, mut all) = (self.facts(), Vec::<&Remedy>::new());
        for count in 1..=facts.len() {
            for remedy in self.select(facts[..count].to_vec()) {
                if remedy.is_only_advice(self.compiler())
                    && !all.iter().any(|known| std::ptr::eq(*known, remedy))
                {
                    all.push(remedy);
                }
            }
        }
        all
    }

    fn facts(&self) -> Vec<Fact<'_>> {
        // A trial edits a copy, so it may take any code for the user's that the compiler didn't write.
        let mut facts = vec![remedies::owner(!self.is_generated())];
        if !self.is_in_one_place() {
            if let Some(Proof::Pass(pass)) = self.proof().map(|trial| &trial.tried.proves) {
                facts.extend([Fact::Pass(pass), Fact::SlowEverywhere]);
            }
            if self.slow_instances().is_some() {
                facts.push(Fact::Instances);
            }
            return facts;
        }
        facts.extend(self.source_oddities().into_iter().map(|feature| Fact::Odd(&feature.name)));
        match self.culprit() {
            Some(culprit) => self.add_facts_of_the_pass(culprit, &mut facts),
            None => self.add_facts_of_the_front_end(&mut facts),
        }
        facts
    }

    fn add_facts_of_the_front_end(&self, facts: &mut Vec<Fact>) {
        match self.subject().map(|subject| &subject.kind) {
            Some(Kind::ProceduralMacro) if self.spot.wait_ns > self.spot.time_ns => facts.push(Fact::Waiting),
            Some(Kind::ProceduralMacro) => facts.push(Fact::ProceduralMacro),
            Some(Kind::Derives { .. }) => facts.push(Fact::Derives),
            _ => {
                if self.spot.is_inferring {
                    facts.push(Fact::Doing(Activity::TypeChecking));
                }
                facts.extend(self.activities().map(|(activity, _)| Fact::Doing(activity)));
                facts.extend(self.spot.activities.first().map(|(activity, _)| Fact::Doing(*activity)));
                if self.spot.activities.is_empty() {
                    facts.push(Fact::Declaration);
                }
            }
        }
    }

    fn add_facts_of_the_pass<'a>(&'a self, culprit: &'a str, facts: &mut Vec<Fact<'a>>) {
        let start = &self.shapes[0];
        facts.push(Fact::Pass(culprit));
        facts.extend(self.spot.rival.as_ref().map(|(rival, _)| Fact::Pass(rival)));
        let mut inlines = culprit.contains("Inliner");
        if let Some(growth) = &self.growth
            && !growth.is_of_the_backend
            && self.proof().is_none()
        {
            facts.push(Fact::Pass(&growth.pass));
            inlines |= growth.pass.contains("Inliner");
        }
        if inlines && start.figure("always-inline") > 0 {
            facts.push(Fact::ForcedInlining);
        }
        if start.figure("pragma") == 0 {
            facts.push(Fact::NoLoopPragma);
        }
        facts.push(if self.spot.symbol.is_some() { Fact::SlowFunction } else { Fact::SlowEverywhere });
        if self.shapes.iter().any(|shape| shape.figure("function") > start.figure("function")) {
            facts.push(Fact::GrownFunction);
        }
        let odd = self.oddities().into_iter().filter(|odd| odd.is_from_the_start);
        facts.extend(odd.filter_map(|odd| Some(Fact::Odd(&start.get(&odd.feature.name)?.name))));
        if start.figure("function") >= LEAST_TO_SPLIT {
            facts.push(Fact::ManyStatements);
        }
    }
}
