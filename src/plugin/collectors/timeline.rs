//! Every run, for the `Span` lines.

use super::collector::{Collector, Event, FunctionId, Labels, Needs, PassId};
use crate::format::stream::Stream;
use crate::format::{At, Span};
use crate::plugin::llvm::{Counts, Function, Ir, Module};

struct TimedRun {
    pass: PassId,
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
                self.runs.push(TimedRun { pass, depth, function, new_module_size: None, start, end: start });
            }
            Event::Ended { module_size, time } => {
                let Some(index) = self.open.pop() else { return };
                self.latest = self.latest.max(time);
                self.runs[index].end = self.latest;
                self.runs[index].new_module_size = Some(module_size).filter(|&size| size != self.module_size);
                self.module_size = module_size;
            }
            Event::Recounted { .. } => {}
        }
    }

    fn lines(&self, _: &dyn Labels) -> usize {
        self.runs.len()
    }

    fn write(&self, labels: &dyn Labels, stream: &mut Stream) {
        for run in &self.runs {
            stream.add(&Span {
                name: labels.pass(run.pass).into(),
                function: run.function.map(|id| labels.function(id, At::After).into()),
                depth: run.depth.into(),
                instructions: run.new_module_size.map(Into::into),
                start_ns: labels.nanoseconds(run.start),
                // Rounding both ends alike keeps a span inside the one around it.
                time_ns: labels.nanoseconds(run.end) - labels.nanoseconds(run.start),
            });
        }
    }
}
