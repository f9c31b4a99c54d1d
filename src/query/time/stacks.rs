//! Where inside the compiler the time went, by native stacks.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::model::filter::{ActiveFilter, Filter};
use crate::model::stacks::Sample;
use crate::model::symbols;
use crate::query::Sum;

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
    pub chosen: ActiveFilter,
    /// By pass or phase, and frame.
    frames: BTreeMap<(Rc<str>, Rc<str>), FrameTime>,
    /// Whole stacks as flame-graph tools take them, if they are wanted.
    pub folded: Option<BTreeMap<String, Sum>>,
}

/// The pass or phase that was running, if the filter lets the sample through.
pub fn pass_of<'a>(sample: &'a Sample, chosen: &mut ActiveFilter) -> Option<&'a str> {
    let name = sample.name.as_deref().unwrap_or(OUTSIDE);
    chosen.passes.choose(name.as_bytes())?;
    chosen.symbol(&sample.symbol.as_deref().unwrap_or_default().into()).map(|_| name)
}

impl Stacks {
    pub fn new(filter: &Filter, keeps_whole_stacks: bool) -> Self {
        Self {
            chosen: ActiveFilter::new(filter),
            frames: BTreeMap::new(),
            folded: keeps_whole_stacks.then(BTreeMap::new),
        }
    }

    pub fn add(&mut self, sample: &Sample) {
        let Some(name) = pass_of(sample, &mut self.chosen) else { return };
        let (name, time_ns) = (Rc::<str>::from(name), Sum::from(sample.cpu_time_ns));
        let unnamed = [Rc::from(UNNAMED)];
        let frames = if sample.frames.is_empty() { &unnamed[..] } else { &sample.frames };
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
