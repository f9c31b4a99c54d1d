//! clang's front end. Headers are timed as the preprocessor enters and leaves them. Phases,
//! templates and declarations are sampled, on a timer of processor time.

mod declarations;
mod dominators;
mod includes;
mod samples;
mod templates;

use std::time::Duration;

pub use includes::Entry;
use includes::Includes;
use samples::Samples;

use super::llvm::clang::{Ast, Clang};
use super::sys::clock::{ProcessTimer, process_time};
use super::sys::signals::SignalTimer;
use crate::format::StepFile;

/// Where the front end is, for the progress file.
pub struct Position<'a> {
    pub file: &'a [u8],
    pub line: Option<u32>,
    pub template: Option<&'a [u8]>,
    /// The processor time for which it has been on this line.
    pub time: Duration,
}

pub struct FrontEnd {
    clock: ProcessTimer,
    includes: Includes,
    samples: Samples,
    timer: Option<SignalTimer>,
    /// The last line that was seen, by its file's place among those entered, and since when.
    line: Option<((usize, u32), Duration)>,
    template: Vec<u8>,
    /// The process's processor time when the last token had been parsed.
    parsed_at: Option<Duration>,
    results: StepFile<'static>,
}

/// Longer names are cut in the progress file.
const TEMPLATE_NAME_BYTES: usize = 256;

impl FrontEnd {
    /// `start_up` is the compiler's processor time so far.
    pub fn start(start_up: Duration) -> Self {
        let mut results = StepFile::default();
        results.step.start_up_cpu_time_ns = Some(start_up.as_nanos() as u64);
        let mut clock = ProcessTimer::start();
        let samples = Samples::new(clock.now());
        let timer = SignalTimer::on_thread_time(samples.period());
        let template = Vec::with_capacity(TEMPLATE_NAME_BYTES);
        Self {
            clock,
            includes: Includes::default(),
            samples,
            timer,
            line: None,
            template,
            parsed_at: None,
            results,
        }
    }

    pub fn enter(&mut self, entry: Entry) {
        self.includes.enter(entry, self.clock.now());
    }

    /// An `#include` whose header has a guard, and was read before.
    pub fn skip(&mut self, identity: u32) {
        self.includes.skip(identity);
    }

    pub fn leave(&mut self) {
        self.includes.leave(self.clock.now());
    }

    /// Runs in a signal handler.
    pub fn sample(&mut self, clang: &mut Clang) {
        let (position, now) = (clang.position(), self.clock.now());
        let time = self.samples.add(&position, now);
        self.timer.iter_mut().for_each(|timer| timer.set(self.samples.period()));
        self.template.clear();
        self.template.extend(position.template.iter().take(TEMPLATE_NAME_BYTES));
        let request = position.instantiations().next().map(|outermost| outermost.requested_at);
        let [last, next] = position.locations;
        if let Some(entry) = request.and_then(|request| clang.entry_of(request)) {
            self.includes.add_instantiation(entry, time);
        }
        let line = request.into_iter().chain([last, next]).find_map(|location| clang.line_of(location));
        if let Some(line) = line.filter(|&line| self.line.is_none_or(|(known, _)| known != line)) {
            self.line = Some((line, now));
        }
    }

    /// Allocates nothing.
    pub fn position(&self) -> Position<'_> {
        let (now, is_parsing) = (process_time(), self.parsed_at.is_none());
        let line = self.line.filter(|_| is_parsing);
        Position {
            file: self.includes.path_of(line.map_or(0, |((file, _), _)| file)),
            line: line.map(|((_, line), _)| line),
            template: Some(&self.template[..]).filter(|name| is_parsing && !name.is_empty()),
            time: now.saturating_sub(self.parsed_at.or(line.map(|(_, since)| since)).unwrap_or(now)),
        }
    }

    /// Turns the samples into names, unless the AST is already gone.
    pub fn end_parsing(&mut self, ast: Option<Ast>) {
        let now = self.clock.now();
        self.samples.end(now);
        self.includes.leave_all(now);
        if let Some(ast) = ast {
            self.results.templates = templates::by_request(&self.samples, &self.includes, ast);
            self.results.template_counts = templates::counts(ast);
            self.results.instances = templates::instances(&self.samples, ast);
            self.results.declarations = declarations::slow(&self.samples, ast);
        }
        self.results.includes = self.includes.savings(|| ast?.uses());
        self.results.headers = self.includes.records();
        self.results.step.source_bytes = Some(self.includes.bytes);
        self.samples.release();
        // What we have just done is no phase of clang's.
        self.parsed_at = Some(self.clock.now());
    }

    /// All from the end of parsing until now was the generation of IR, or of a precompiled header.
    pub fn finish(&mut self) -> StepFile<'static> {
        self.timer = None;
        if self.parsed_at.is_none() {
            self.end_parsing(None);
        }
        let [parsing, instantiation, generation] = self.samples.phases;
        let generation = generation
            + self.parsed_at.map_or(Duration::ZERO, |parsed| process_time().saturating_sub(parsed));
        let step = &mut self.results.step;
        [step.parsing_cpu_time_ns, step.instantiation_cpu_time_ns, step.generation_cpu_time_ns] =
            [parsing, instantiation, generation].map(|time| Some(time.as_nanos() as u64));
        std::mem::take(&mut self.results)
    }
}
