//! Where inside the compiler the time went, by native stacks.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::build::Build;
use super::costs::Sum;
use super::filter::Selection;
use super::names::Names;
use super::read::stacks::Sample;
use super::symbols;
use super::tree::Tree;

const OUTSIDE: &str = "(outside passes)";
const UNNAMED: &str = "(no symbol)";

#[derive(Clone, Copy, Default)]
pub struct FrameTime {
    /// In it, and in what it calls that has no symbol.
    pub cpu_ns: Sum,
    pub samples: Sum,
    /// With all that it calls.
    pub total_cpu_ns: Sum,
}

pub struct Stacks {
    pub passes: Selection,
    pub symbols: Selection,
    /// By pass or phase, and frame.
    frames: BTreeMap<(Rc<str>, Rc<str>), FrameTime>,
    /// Whole stacks as flame-graph tools take them, if they are wanted.
    pub folded: Option<BTreeMap<String, Sum>>,
    /// The frames under the pass or phase that was running.
    pub tree: Tree,
    pub names: Names,
}

impl Stacks {
    pub fn load(build: &mut Build, folds: bool) -> Self {
        let filter = &build.filter;
        let mut stacks = Self {
            passes: Selection::of_passes(filter),
            symbols: Selection::of_symbols(filter),
            frames: BTreeMap::new(),
            folded: folds.then(BTreeMap::new),
            tree: Tree::default(),
            names: Names::default(),
        };
        let mut chosen = FxHashSet::from_iter(build.chosen_modules().map(|module| module.process));
        chosen.extend(build.steps.iter().filter_map(|step| step.process));
        let is_chosen = |process| filter.file.is_none() || chosen.contains(&process);
        build.recording.read_stacks(is_chosen, |sample| {
            if sample.wait_ns == 0 {
                stacks.add(sample);
            }
        });
        stacks
    }

    fn add(&mut self, sample: &Sample) {
        let (name, symbol) =
            (sample.name.as_deref().unwrap_or(OUTSIDE), sample.symbol.as_deref().unwrap_or_default());
        if self.passes.choose(name.as_bytes()).is_none() || self.symbols.choose(symbol.as_bytes()).is_none() {
            return;
        }
        let mut parent = None;
        for name in [name].into_iter().chain(sample.frames.iter().rev().map(|frame| &**frame.name())) {
            parent = Some(self.tree.add(parent, self.names.id(name.as_bytes()), sample.cpu_time_ns));
        }
        let (name, time_ns) = (Rc::<str>::from(name), Sum::from(sample.cpu_time_ns));
        let mut frames = Vec::from_iter(sample.frames.iter().map(|frame| frame.name().clone()));
        if frames.is_empty() {
            frames.push(UNNAMED.into());
        }
        for (depth, frame) in
            frames.iter().enumerate().filter(|(depth, frame)| !frames[..*depth].contains(frame))
        {
            let time = self.frames.entry((name.clone(), frame.clone())).or_default();
            time.total_cpu_ns += time_ns;
            if depth == 0 {
                (time.cpu_ns, time.samples) = (time.cpu_ns + time_ns, time.samples + 1);
            }
        }
        if let Some(folded) = &mut self.folded {
            let outer = [Some(name.to_string()), sample.symbol.as_deref().map(symbols::demangled)]
                .into_iter()
                .flatten();
            let all = outer.chain(frames.iter().rev().map(ToString::to_string));
            let line: Vec<String> = all.map(|frame| frame.replace([';', '\n'], ",")).collect();
            *folded.entry(line.join(";")).or_default() += time_ns;
        }
    }

    /// Each pass or phase with a frame, the most own time first.
    pub fn ranked(&self) -> Vec<(&str, &str, FrameTime)> {
        let mut rows =
            Vec::from_iter(self.frames.iter().map(|((name, frame), time)| (&**name, &**frame, *time)));
        rows.sort_by_key(|(.., time)| (-time.cpu_ns, -time.total_cpu_ns));
        rows
    }
}
