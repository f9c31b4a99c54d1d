//! Every run, for the `Span` lines.

use rustc_hash::FxHashMap;

use super::collector::{Collector, Event, FunctionId, Labels, Needs, PassId, PositionId};
use crate::format::stream::Stream;
use crate::format::{At, Span};
use crate::plugin::llvm::{Counts, Function, Ir, Module};

struct TimedRun {
    pass: PassId,
    position: Option<PositionId>,
    depth: u16,
    function: Option<FunctionId>,
    /// Set if it differs from that at the end of the run before.
    new_module_size: Option<u32>,
    start: u64,
    end: u64,
}

#[derive(Default)]
pub struct TimelineCollector {
    runs: Vec<TimedRun>,
    open: Vec<usize>,
    module_size: u32,
    /// Keeps runs in order, even if the clock steps back.
    latest: u64,
}

impl Collector for TimelineCollector {
    fn needs(&self) -> Needs {
        Needs { recounts: true, runs: true, ..Needs::default() }
    }

    fn survey<'a>(&mut self, at: At, ir: Module<'a>, functions: &[(FunctionId, Function<'a>)]) {
        for &(_, function) in functions.iter().filter(|_| at == At::Before) {
            let mut counts = Counts::ZERO;
            ir.count(function, 0, &mut counts);
            self.module_size += counts.instructions();
        }
    }

    fn notice(&mut self, event: &Event, _: Module) {
        match *event {
            Event::Began { pass, function, time } => {
                self.latest = self.latest.max(time);
                let (depth, start) = (self.open.len() as u16, self.latest);
                self.open.push(self.runs.len());
                self.runs.push(TimedRun {
                    pass,
                    position: None,
                    depth,
                    function,
                    new_module_size: None,
                    start,
                    end: start,
                });
            }
            Event::Ended { module_size, time, .. } => {
                let Some(index) = self.open.pop() else { return };
                self.latest = self.latest.max(time);
                self.runs[index].end = self.latest;
                self.runs[index].new_module_size = Some(module_size).filter(|&size| size != self.module_size);
                self.module_size = module_size;
            }
            Event::Entered { position } => {
                self.runs.last_mut().into_iter().for_each(|run| run.position = Some(position))
            }
            _ => {}
        }
    }

    fn lines(&self, _: &dyn Labels) -> usize {
        self.runs.len()
    }

    fn write(&self, labels: &dyn Labels, stream: &mut Stream) {
        let numbers: FxHashMap<_, u64> = labels.places().iter().map(|place| place.id).zip(1..).collect();
        for run in &self.runs {
            stream.add(&Span {
                name: labels.pass(run.pass).into(),
                function: run.function.map(|id| labels.function(id, At::After).into()),
                position: run.position.and_then(|id| numbers.get(&id).copied()),
                depth: run.depth.into(),
                instructions: run.new_module_size.map(Into::into),
                start_ns: labels.nanoseconds(run.start),
                // Rounding both ends alike keeps a span inside the one around it.
                time_ns: labels.nanoseconds(run.end) - labels.nanoseconds(run.start),
            });
        }
    }
}
