//! Turns the recorder's tables into the records of a log.

use std::io::{self, Write};

use super::functions::{FunctionEntry, Functions};
use super::hotspots;
use super::passes::{Kind, MANAGER, PassEntry, UNATTRIBUTED};
use super::pipeline::Pipeline;
use super::recorder::Recorder;
use crate::format::stream::Stream;
use crate::format::{Analysis, At, Body, Function, Hotspot, Module, Pass, Statistic, Text};
use crate::plugin::collectors::{Collector, FunctionId, Labels, PassId, Place};
use crate::plugin::llvm::{Counts, OpcodeNames};

/// What a log is to have. Its many lines are made only as they are written.
pub struct Records<'a, C> {
    recorder: &'a Recorder<C>,
    pipeline: &'a Pipeline,
    names: &'a OpcodeNames,
    /// Outside ThinLTO, a body that is only there to be inlined is the front end's own.
    has_imports: bool,
    collectors: Vec<&'a dyn Collector>,
    /// The module's counts.
    before: Counts,
    after: Counts,
    /// The manager's, then the passes', then the analyses'.
    pass_rows: Vec<&'a PassEntry>,
    functions: &'a [FunctionEntry],
    hotspots: Vec<(FunctionId, PassId)>,
}

impl<C> Labels for Records<'_, C> {
    fn pass(&self, pass: PassId) -> &str {
        &self.recorder.ledger.passes.rows[usize::from(pass)].name
    }

    fn function(&self, function: FunctionId, at: At) -> &[u8] {
        let row = &self.recorder.ledger.functions.rows[function as usize];
        if at == At::Before { &row.first_name } else { &row.name }
    }

    fn places(&self) -> Vec<Place<'_>> {
        self.pipeline.places()
    }

    fn has_functions(&self) -> bool {
        self.has(Statistic::Functions)
    }

    #[inline]
    fn nanoseconds(&self, ticks: u64) -> u64 {
        (ticks as f64 * self.recorder.nanoseconds_per_tick) as u64
    }
}

impl<'a, C> Records<'a, C> {
    pub(super) fn new(
        recorder: &'a Recorder<C>,
        pipeline: &'a Pipeline,
        names: &'a OpcodeNames,
        has_imports: bool,
        collectors: Vec<&'a dyn Collector>,
    ) -> Self {
        let ledger = &recorder.ledger;
        let (mut before, mut after) = (Counts::ZERO, Counts::ZERO);
        ledger.functions.initial.iter().for_each(|counts| before.add(counts));
        ledger.functions.counts.iter().for_each(|counts| after.add(counts));
        let mut pass_rows = Vec::new();
        if recorder.collect.has(Statistic::Passes) {
            pass_rows.push(&ledger.passes.rows[usize::from(MANAGER)]);
            pass_rows.extend(
                ledger.passes.rows.iter().filter(|row| matches!(row.kind, Kind::Pass | Kind::Analysis)),
            );
            let unattributed = &ledger.passes.rows[usize::from(UNATTRIBUTED)];
            pass_rows.extend(unattributed.opcodes.is_some().then_some(unattributed));
            pass_rows[1..].sort_unstable_by_key(|row| (row.kind == Kind::Analysis, &row.name));
        }
        let functions =
            if recorder.collect.has(Statistic::Functions) { &ledger.functions.rows[..] } else { &[] };
        let hotspots = hotspots::choose(ledger);
        Self {
            recorder,
            pipeline,
            names,
            has_imports,
            collectors,
            before,
            after,
            pass_rows,
            functions,
            hotspots,
        }
    }

    /// Adds the figures to the first line.
    pub fn module<'m>(&self, identity: Module<'m>) -> Module<'m> {
        let Recorder { ledger, elapsed, overhead_wait, .. } = self.recorder;
        let imported = |size: fn(&FunctionEntry) -> u32| {
            let imports = ledger.functions.rows.iter().filter(|function| self.is_imported(function));
            self.has_imports.then(|| imports.map(|function| u64::from(size(function))).sum())
        };
        let of_runs = |figure: fn(&PassEntry) -> u64| ledger.passes.rows.iter().map(figure).sum::<u64>();
        // What no run has taken is ours.
        let overhead = elapsed.saturating_sub(of_runs(|row| row.ticks + row.wait));
        Module {
            collect: self.recorder.collect,
            instructions_before: self.before.instructions().into(),
            instructions_after: self.after.instructions().into(),
            imported_before: imported(|function| function.initial_size),
            imported_after: imported(|function| function.size),
            overhead_ns: self.nanoseconds(overhead),
            time_ns: self.nanoseconds(*elapsed),
            wait_ns: self.wait(of_runs(|row| row.wait) + overhead_wait),
            overhead_wait_ns: self.wait(*overhead_wait),
            ..identity
        }
    }

    pub fn write(&self, out: &mut dyn Write, source: &Text, module: &Module) -> io::Result<()> {
        let mut lines = self.pass_rows.len() + self.functions.len() + self.hotspots.len();
        self.each_histogram(|_, _, _| lines += 1);
        lines += self.collectors.iter().map(|collector| collector.lines(self)).sum::<usize>();
        let mut stream = Stream::start(out, source, module, lines);
        self.pass_rows.iter().for_each(|row| self.add_pass(row, &mut stream));
        self.each_histogram(|at, function, counts| self.add_histogram(at, function, counts, &mut stream));
        self.functions.iter().for_each(|function| stream.add(&self.function_record(function)));
        self.hotspots.iter().for_each(|&(id, pass)| self.add_hotspot(id, pass, &mut stream));
        self.collectors.iter().for_each(|collector| collector.write(self, &mut stream));
        stream.finish()
    }

    fn wait(&self, ticks: u64) -> Option<u64> {
        (ticks > 0).then(|| self.nanoseconds(ticks))
    }

    fn has(&self, statistic: Statistic) -> bool {
        self.recorder.collect.has(statistic)
    }

    fn is_imported(&self, function: &FunctionEntry) -> bool {
        self.has_imports && function.available_externally
    }

    fn add_pass(&self, row: &PassEntry, stream: &mut Stream) {
        let (name, time_ns, wait_ns) =
            ((*row.name).into(), self.nanoseconds(row.ticks + row.wait), self.wait(row.wait));
        if row.kind == Kind::Analysis {
            return stream.add(&Analysis { name, runs: row.runs, time_ns, wait_ns });
        }
        let (deltas, is_pass) = (row.opcodes.as_deref(), row.kind == Kind::Pass);
        let pass = Pass {
            name,
            alias: self.pipeline.alias(&row.name).map(Text::from),
            library: row.library.as_deref().map(Text::from),
            unreported: Some(row.unreported).filter(|&runs| runs > 0),
            runs: is_pass.then_some(row.runs),
            changed: is_pass.then_some(row.changed),
            idle_cpu_time_ns: is_pass.then(|| self.nanoseconds(row.ticks - row.changing_ticks)),
            delta: self.recorder.follows_changes.then(|| deltas.map_or(0, |deltas| deltas.iter().sum())),
            time_ns,
            wait_ns,
            ..Pass::default()
        };
        stream.add_with(&pass, self.names.keyed(deltas.filter(|_| self.has(Statistic::Opcodes))));
    }

    fn each_histogram(&self, mut visit: impl FnMut(At, Option<(FunctionId, &[u8])>, &Counts)) {
        if self.has(Statistic::Opcodes)
            || self.collectors.iter().any(|collector| collector.needs().histograms)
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
        for collector in &self.collectors {
            collector.complete(&mut histogram, function.map(|(id, _)| id));
        }
        stream.add_with(&histogram, self.names.keyed(Some(&counts.opcodes)));
    }

    fn function_record(&self, function: &'a FunctionEntry) -> Function<'a> {
        let definition = function.definition.as_deref();
        Function {
            function: (*function.name).into(),
            was: (function.name != function.first_name).then(|| (*function.first_name).into()),
            file: definition.map(|it| (*it.file).into()),
            line: definition.map(|it| it.line.into()),
            types: definition.and_then(|it| it.types.as_deref()).map(Text::from),
            body: self.is_imported(function).then_some(Body::Imported),
            instructions_before: function.initial_size.into(),
            instructions_after: function.size.into(),
            time_ns: self.nanoseconds(function.ticks + function.wait),
            wait_ns: self.wait(function.wait),
            ..Function::default()
        }
    }

    fn add_hotspot(&self, id: FunctionId, pass: PassId, stream: &mut Stream) {
        let (function, ledger) = (&self.functions[id as usize], &self.recorder.ledger);
        let wait =
            if function.wait > 0 { ledger.hotspot_waits.get(&(pass, id)).copied().unwrap_or(0) } else { 0 };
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
            time_ns: self.nanoseconds(cell.ticks + wait),
            wait_ns: self.wait(wait),
            ..Hotspot::default()
        };
        let opcodes =
            (self.has(Statistic::Opcodes) && cell.has_changes()).then(|| ledger.changes.opcodes(cell));
        stream.add_with(&hotspot, self.names.keyed(opcodes.as_ref()));
    }
}
