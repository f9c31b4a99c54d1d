//! Turns the recorder's tables into the records of a log.

use std::io::{self, Write};

use super::counts::{Counts, OpcodeNames};
use super::functions::{FunctionId, FunctionRow, Functions};
use super::passes::{Kind, MANAGER, PassId, PassRow};
use super::{Ir, Recorder, Ticker, hotspots, timeline};
use crate::format::stream::Stream;
use crate::format::{
    Analysis, At, Body, Fingerprint, Function, Hotspot, Log, Module, Pass, Span, Statistic, Text,
};

/// What a log is to have. Its many lines are made only as they are written.
pub struct Records<'a, I, T> {
    recorder: &'a Recorder<I, T>,
    names: &'a OpcodeNames,
    /// Outside ThinLTO, a body that is only there to be inlined is the front end's own.
    has_imports: bool,
    /// The module's counts.
    before: Counts,
    after: Counts,
    /// The manager's, then the passes', then the analyses'.
    pass_rows: Vec<&'a PassRow>,
    functions: &'a [FunctionRow],
    hotspots: Vec<(FunctionId, PassId)>,
    /// The lines of the statistics that are off by default.
    extras: Log<'a>,
    spans: &'a [timeline::Span],
}

impl<I: Ir, T: Ticker> Recorder<I, T> {
    pub fn records<'a>(
        &'a self,
        names: &'a OpcodeNames,
        has_imports: bool,
        fingerprints: Vec<Fingerprint<'a>>,
    ) -> Records<'a, I, T> {
        let ledger = &self.ledger;
        let (mut before, mut after) = (Counts::ZERO, Counts::ZERO);
        ledger.functions.initial.iter().for_each(|counts| before.add(counts));
        ledger.functions.counts.iter().for_each(|counts| after.add(counts));
        let mut pass_rows = Vec::new();
        if self.collect.has(Statistic::Passes) {
            pass_rows.push(&ledger.passes.rows[usize::from(MANAGER)]);
            pass_rows.extend(
                ledger.passes.rows.iter().filter(|row| matches!(row.kind, Kind::Pass | Kind::Analysis)),
            );
            pass_rows[1..].sort_unstable_by_key(|row| (row.kind == Kind::Analysis, &row.name));
        }
        let functions = if self.collect.has(Statistic::Functions) { &ledger.functions.rows[..] } else { &[] };
        let hotspots = hotspots::choose(ledger);
        let mut extras = Log { fingerprints, ..Log::default() };
        if let Some(depth) = &ledger.depth {
            depth.add_records(&mut extras, &ledger.functions, &ledger.passes, names);
        }
        let spans = self.timeline.as_ref().map_or(&[][..], |timeline| &timeline.spans);
        Records {
            recorder: self,
            names,
            has_imports,
            before,
            after,
            pass_rows,
            functions,
            hotspots,
            extras,
            spans,
        }
    }
}

impl<'a, I: Ir, T: Ticker> Records<'a, I, T> {
    /// The figures of the first line, without the module's identity.
    pub fn module(&self) -> Module<'static> {
        let functions = self.recorder.ledger.functions.rows.iter();
        let imported = |size: fn(&FunctionRow) -> u32| {
            let imports = functions.clone().filter(|function| self.is_imported(function));
            self.has_imports.then(|| imports.map(|function| u64::from(size(function))).sum())
        };
        Module {
            instructions_before: self.before.instructions().into(),
            instructions_after: self.after.instructions().into(),
            imported_before: imported(|function| function.initial_size),
            imported_after: imported(|function| function.size),
            overhead_ns: self.nanoseconds(self.recorder.overhead()),
            time_ns: self.nanoseconds(self.recorder.elapsed),
            ..Module::default()
        }
    }

    pub fn write(&self, out: &mut dyn Write, source: &Text, module: &Module) -> io::Result<()> {
        let Log { origins, hoists, fingerprints, .. } = &self.extras;
        let mut histograms = 0;
        self.each_histogram(|_, _, _| histograms += 1);
        let lengths = [
            self.pass_rows.len(),
            histograms,
            self.functions.len(),
            self.hotspots.len(),
            origins.len(),
            hoists.len(),
            fingerprints.len(),
            self.spans.len(),
        ];
        let mut stream = Stream::start(out, source, module, lengths.iter().sum());
        self.pass_rows.iter().for_each(|row| self.add_pass(row, &mut stream));
        self.each_histogram(|at, function, counts| self.add_histogram(at, function, counts, &mut stream));
        self.functions.iter().for_each(|function| stream.add(&self.function(function)));
        self.hotspots.iter().for_each(|&(id, pass)| self.add_hotspot(id, pass, &mut stream));
        origins.iter().for_each(|origin| stream.add(origin));
        hoists.iter().for_each(|hoist| stream.add(hoist));
        fingerprints.iter().for_each(|fingerprint| stream.add(fingerprint));
        self.spans.iter().for_each(|span| stream.add(&self.span(span)));
        stream.finish()
    }

    fn nanoseconds(&self, ticks: u64) -> u64 {
        (ticks as f64 * self.recorder.nanoseconds_per_tick) as u64
    }

    fn has(&self, statistic: Statistic) -> bool {
        self.recorder.collect.has(statistic)
    }

    fn is_imported(&self, function: &FunctionRow) -> bool {
        self.has_imports && function.available_externally
    }

    fn add_pass(&self, row: &PassRow, stream: &mut Stream) {
        let (name, time_ns) = ((*row.name).into(), self.nanoseconds(row.ticks));
        if row.kind == Kind::Analysis {
            return stream.add(&Analysis { name, runs: row.runs, time_ns, wait_ns: None });
        }
        let (deltas, is_pass) = (row.opcodes.as_deref(), row.kind == Kind::Pass);
        let pass = Pass {
            name,
            runs: is_pass.then_some(row.runs),
            changed: is_pass.then_some(row.changed),
            delta: self.recorder.follows_changes.then(|| deltas.map_or(0, |deltas| deltas.iter().sum())),
            time_ns,
            ..Pass::default()
        };
        stream.add_with(&pass, self.names.keyed(deltas.filter(|_| self.has(Statistic::Opcodes))));
    }

    fn each_histogram(&self, mut visit: impl FnMut(At, Option<(FunctionId, &[u8])>, &Counts)) {
        if [Statistic::Opcodes, Statistic::Sizes, Statistic::Hoisting]
            .into_iter()
            .any(|statistic| self.has(statistic))
        {
            visit(At::Before, None, &self.before);
            visit(At::After, None, &self.after);
            let Functions { initial, counts, .. } = &self.recorder.ledger.functions;
            for ((function, counts), id) in self.functions.iter().zip(counts).zip(0..) {
                if let Some(initial) = initial.get(id as usize) {
                    visit(At::Before, Some((id, &function.first_name)), initial);
                }
                if counts.blocks > 0 {
                    visit(At::After, Some((id, &function.name)), counts);
                }
            }
        }
    }

    fn add_histogram(
        &self,
        at: At,
        function: Option<(FunctionId, &[u8])>,
        counts: &Counts,
        stream: &mut Stream,
    ) {
        let mut histogram = counts.histogram(at, function.map(|(_, name)| name));
        if let Some(depth) = &self.recorder.ledger.depth {
            depth.complete(&mut histogram, function.map(|(id, _)| id), self.names);
        }
        stream.add_with(&histogram, self.names.keyed(Some(&counts.opcodes)));
    }

    fn function(&self, function: &'a FunctionRow) -> Function<'a> {
        Function {
            function: (*function.name).into(),
            was: (function.name != function.first_name).then(|| (*function.first_name).into()),
            body: self.is_imported(function).then_some(Body::Imported),
            instructions_before: function.initial_size.into(),
            instructions_after: function.size.into(),
            time_ns: self.nanoseconds(function.ticks),
            ..Function::default()
        }
    }

    fn add_hotspot(&self, id: FunctionId, pass: PassId, stream: &mut Stream) {
        let (function, ledger) = (&self.functions[id as usize], &self.recorder.ledger);
        let pass = &ledger.passes.rows[usize::from(pass)];
        let cell = &pass.cells[id as usize];
        let hotspot = Hotspot {
            name: (*pass.name).into(),
            function: (*function.name).into(),
            order: Some(cell.order.into()),
            runs: Some(cell.runs.into()),
            instructions_before: cell.before.into(),
            instructions_after: cell.after.into(),
            delta: Some(ledger.changes.delta(cell).into()),
            time_ns: self.nanoseconds(cell.ticks),
            ..Hotspot::default()
        };
        let opcodes =
            (self.has(Statistic::Opcodes) && cell.has_changes()).then(|| ledger.changes.opcodes(cell));
        stream.add_with(&hotspot, self.names.keyed(opcodes.as_ref()));
    }

    fn span(&self, span: &timeline::Span) -> Span<'a> {
        let ledger = &self.recorder.ledger;
        Span {
            name: (*ledger.passes.rows[usize::from(span.pass)].name).into(),
            function: span.function.map(|id| (*ledger.functions.rows[id as usize].name).into()),
            depth: span.depth.into(),
            instructions: span.new_module_size.map(Into::into),
            start_ns: self.nanoseconds(span.start),
            // Rounding both ends alike keeps a span inside the one around it.
            time_ns: self.nanoseconds(span.end) - self.nanoseconds(span.start),
        }
    }
}
