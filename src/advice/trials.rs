//! What the evidence suggests trying. Nothing here is advice until a trial has shown that it helps.

use passtat::format::Stage;

use super::investigation::{Candidate, Change, Investigation, Proof};
use super::remedies::{self, CompilerKind, Fact, SourceEdit};
use crate::thresholds::investigation::ORDINARY_VALUE;

const DEBUG_FRAMES: [&str; 8] =
    ["DILocation", "Dwarf", "DebugInfo", "DbgVar", "DbgRecord", "DebugValue", "MetadataTracking", "MDNode"];

impl Investigation {
    fn is_optimized(&self) -> bool {
        self.command.level() != '0'
    }

    /// The remedies for these facts that passtat can try by itself.
    fn candidates(&self, mut facts: Vec<Fact>, proves: Proof) -> Vec<Candidate> {
        let compiler = CompilerKind::of_host(self.kind);
        if self.is_optimized() {
            facts.push(Fact::Optimized);
        }
        let mut candidates = Vec::new();
        for remedy in remedies::select(&facts, compiler, &[&self.command]) {
            let options = remedy.options(compiler);
            let change = match remedy.source_edit(compiler) {
                Some(edit) => self.place_for(edit).map(|place| Change::Source(place, edit)),
                None if options.is_empty() => None,
                None => Some(Change::Options(options)),
            };
            if let Some(change) = change {
                candidates.push(Candidate { change, proves: proves.clone(), gives_up: remedy.gives_up });
            }
        }
        candidates
    }

    fn place_for(&self, edit: SourceEdit) -> Option<(String, u64)> {
        match edit {
            SourceEdit::RemovePragma => self.place_of("pragma"),
            SourceEdit::BeforeLoop(_) => self.place_of("loop"),
            SourceEdit::OnFunction(_) => self.place_of("function"),
            SourceEdit::ReplaceWord(..) => self.place(),
        }
    }

    /// The plugin can skip a pass of the optimizer. One of the back end needs a switch.
    fn without(&self, pass: &str, is_of_the_backend: bool) -> Option<Candidate> {
        let proves = Proof::Pass(pass.to_owned());
        if is_of_the_backend {
            return self.candidates(vec![Fact::BackendPass(pass)], proves).into_iter().next();
        }
        Some(Candidate { change: Change::Skip(pass.to_owned()), proves, gives_up: None })
    }

    /// The trials that may find the cause, the likeliest first.
    pub fn causes(&self) -> Vec<Candidate> {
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
        let mut skips = Vec::new();
        if let Some(growth) = &self.growth {
            skips.extend(self.without(&growth.pass, growth.is_of_the_backend));
        }
        // Growth that is folded away at once leaves no trace in the sizes.
        if self.spot.passes_through(&["Unroll", "ScalarEvolution"]) && self.is_optimized() {
            skips.extend(self.without("LoopFullUnrollPass", false));
        }
        skips.extend(self.without(slowest, *stage == Stage::Backend));
        if is_in_debug_frames || slowest.to_lowercase().contains("debug") {
            [less_debug, skips].concat()
        } else {
            [skips, less_debug].concat()
        }
    }

    /// The least invasive first: a line of the source, an option for one pass, one function, the whole file.
    pub fn remedies(&self) -> Vec<Candidate> {
        let Some(culprit) = self.culprit() else {
            if self.spot.passes_through(&["Evaluate", "APValue", "interp::"]) {
                return self.candidates(vec![Fact::ConstantEvaluation], Proof::Nothing);
            }
            return Vec::new();
        };
        let mut all = self.candidates(self.facts_of_the_pass(culprit), Proof::Nothing);
        if self.remedy().is_none() {
            all.extend(self.candidates(self.facts_of_the_function(), Proof::Nothing));
        }
        all
    }

    fn facts_of_the_pass<'a>(&'a self, culprit: &'a str) -> Vec<Fact<'a>> {
        // A trial edits a copy, so it may take any loop for the user's.
        let (mut facts, start) = (vec![Fact::Pass(culprit), Fact::Own], &self.shapes[0]);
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
        if start.figure("type") > ORDINARY_VALUE {
            facts.push(Fact::LargeValue);
        }
        facts
    }

    fn facts_of_the_function(&self) -> Vec<Fact<'static>> {
        let is_own = self.spot.symbol.is_some() && !self.is_generated();
        let mut facts = vec![Fact::SlowFunction, remedies::owner(is_own)];
        if self.shapes.iter().any(|shape| shape.figure("function") > self.shapes[0].figure("function")) {
            facts.push(Fact::GrownFunction);
        }
        facts
    }
}
