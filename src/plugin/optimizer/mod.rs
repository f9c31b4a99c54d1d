//! One run of the optimizer: its recorder, and the collectors that look on.

mod fast_path;
mod frame;
mod functions;
mod history;
mod hotspots;
mod ledger;
mod loop_recount;
mod passes;
mod pipeline;
mod position;
mod recorder;
mod records;
mod recount;
mod stopwatch;
#[cfg(test)]
mod tests;

pub use pipeline::Spelling;
pub use records::Records;

use super::collectors::{self, Collector, Event};
use super::llvm::{Ir, Module, Unit};
use super::sys::clock::SystemClock;
use crate::format::{At, Collect, Statistic};
use pipeline::Pipeline;

pub type Recorder = recorder::Recorder<SystemClock>;

pub struct Optimizer {
    pub recorder: Recorder,
    pub pipeline: Pipeline,
    follows_pipeline: bool,
    collectors: Vec<(Statistic, Box<dyn Collector>)>,
    /// For a host that may free the module before the end: look at it after each pass that may be the last.
    surveys_early: bool,
    /// Whether the collectors have seen the module as it is now.
    is_surveyed: bool,
}

impl Optimizer {
    pub fn start(ir: Module, collect: Collect, spellings: Vec<Spelling>, surveys_early: bool) -> Self {
        let clock = SystemClock::start();
        let collectors: Vec<_> = collectors::demanded(collect).collect();
        let needs = || collectors.iter().map(|(_, collector)| collector.needs());
        let mut recorder = Recorder::start(ir, clock, collect, needs().any(|needs| needs.recounts));
        if needs().any(|needs| needs.runs) {
            recorder.close_fast_path();
        }
        if !collectors.is_empty() {
            recorder.keep_events();
        }
        let (pipeline, follows_pipeline) = (Pipeline::new(spellings), collect.has(Statistic::Pipeline));
        let mut optimizer =
            Self { recorder, pipeline, follows_pipeline, collectors, surveys_early, is_surveyed: false };
        optimizer.survey(At::Before, ir);
        optimizer.recorder.resume();
        optimizer
    }

    /// For a caller that has to see every run, and know its position.
    pub fn follow_pipeline(&mut self) {
        self.recorder.close_fast_path();
        self.follows_pipeline = true;
    }

    #[inline]
    pub fn begin_pass<'a>(&mut self, ir: Module<'a>, name: &'static [u8], unit: Unit<Module<'a>>) {
        self.recorder.begin_pass(ir, name, unit);
        if self.follows_pipeline {
            let position = self.pipeline.begin(name, ir);
            self.tell(Event::Entered { position });
        }
        self.resume(ir);
    }

    /// `scc` gives what an SCC has become, unless the pass deleted it.
    #[inline]
    pub fn end_pass<'a>(
        &mut self,
        ir: Module<'a>,
        scc: impl FnOnce() -> Option<<Module<'a> as Ir>::Scc>,
        reports_change: bool,
    ) {
        let was_outermost_on_module = self.recorder.is_in_outermost_module_run();
        self.recorder.end_pass(ir, scc, reports_change);
        if self.follows_pipeline {
            self.pipeline.end();
        }
        if self.surveys_early {
            self.is_surveyed &= !reports_change;
            if was_outermost_on_module && !self.is_surveyed {
                self.survey(At::After, ir);
            }
        }
        self.resume(ir);
    }

    #[inline]
    pub fn begin_analysis<'a>(&mut self, ir: Module<'a>, name: &'static [u8], unit: Unit<Module<'a>>) {
        self.recorder.begin_analysis(ir, name, unit);
        if self.follows_pipeline {
            self.tell(Event::Requested { unit: unit.address() });
        }
        self.resume(ir);
    }

    #[inline]
    pub fn end_analysis(&mut self, ir: Module) {
        self.recorder.end_analysis();
        self.resume(ir);
    }

    /// The collectors hear of it with the next run.
    pub fn invalidated(&mut self, name: &'static [u8], unit: Unit<Module>, is_after_pass: bool) {
        let (analysis, _) = self.recorder.ledger.passes.id(name, true);
        let holds_others = name.starts_with(b"InnerAnalysisManagerProxy") && matches!(unit, Unit::Module);
        self.tell(Event::Invalidated { analysis, unit: unit.address(), holds_others, is_after_pass });
    }

    fn tell(&mut self, event: Event) {
        if let Some(events) = &mut self.recorder.ledger.events {
            events.push(event);
        }
    }

    /// Takes the last count, if the module still exists. The pipeline's time ended with its last pass.
    pub fn finish(&mut self, ir: Option<Module>) {
        self.recorder.finish(ir);
        if let Some(ir) = ir {
            self.tell_collectors(ir);
            self.survey(At::After, ir);
        }
        let unmet = self
            .collectors
            .extract_if(.., |(_, collector)| collector.needs().final_module && !self.is_surveyed);
        unmet.for_each(|(statistic, _)| self.recorder.collect.remove(statistic));
    }

    /// As `finish`, after a crash. Nobody looks at the module, which may be half changed.
    pub fn abandon(&mut self, ir: Module) {
        self.recorder.abandon();
        self.tell_collectors(ir);
        self.finish(None);
    }

    pub fn records(&self, has_imports: bool) -> Records<'_, SystemClock> {
        let collectors = self.collectors.iter().map(|(_, collector)| &**collector).collect();
        Records::new(&self.recorder, &self.pipeline, &super::llvm::OPCODE_NAMES, has_imports, collectors)
    }

    /// Frees what only the log needed, for the back end to use.
    pub fn release(&mut self) {
        self.collectors.clear();
        self.recorder.ledger.release();
    }

    #[inline(always)]
    fn resume(&mut self, ir: Module) {
        if !self.collectors.is_empty() {
            self.tell_collectors(ir);
        }
        self.recorder.resume();
    }

    #[cold]
    fn tell_collectors(&mut self, ir: Module) {
        for event in self.recorder.ledger.events.iter_mut().flat_map(|events| events.drain(..)) {
            self.collectors.iter_mut().for_each(|(_, collector)| collector.notice(&event, ir));
        }
    }

    fn survey(&mut self, at: At, ir: Module) {
        self.is_surveyed = at == At::After;
        if !self.collectors.is_empty() {
            let ids = 0..self.recorder.ledger.functions.rows.len() as u32;
            let functions: Vec<_> = ids
                .filter_map(|id| Some((id, ir.watched(id).filter(|&function| ir.has_body(function))?)))
                .collect();
            self.collectors.iter_mut().for_each(|(_, collector)| collector.survey(at, ir, &functions));
        }
    }
}
