//! Turns the recorder's tables into the records of a log.

use std::cmp::Reverse;

use super::counts::{Counts, OpcodeNames};
use super::functions::{FunctionId, FunctionRow};
use super::passes::{Kind, MANAGER, PassRow};
use super::{Ir, Recorder, Ticker};
use crate::format::{Analysis, At, Body, Function, Histogram, Hotspot, Log, Pass, Span, Statistic};

/// Beside each function's slowest pass, a log keeps this many of the slowest hotspots, and one
/// more for every two functions.
const SLOWEST_HOTSPOTS: usize = 64;

struct Records<'a, I, T> {
    recorder: &'a Recorder<I, T>,
    names: &'a OpcodeNames,
    /// Outside ThinLTO, a body that is only there to be inlined is the front end's own.
    has_imports: bool,
}

impl<I: Ir, T: Ticker> Recorder<I, T> {
    /// Everything but the module's identity.
    pub fn records<'a>(&'a self, names: &'a OpcodeNames, has_imports: bool) -> Log<'a> {
        let records = Records { recorder: self, names, has_imports };
        let mut log = Log::default();
        records.add_module(&mut log);
        if self.collect.has(Statistic::Passes) {
            records.add_passes(&mut log);
        }
        if self.collect.has(Statistic::Functions) {
            (0..)
                .zip(&self.ledger.functions.rows)
                .for_each(|(id, function)| records.add_function(id, function, &mut log));
            records.add_hotspots(&mut log);
        }
        if let Some(depth) = &self.ledger.depth {
            depth.add_records(&mut log, &self.ledger.functions, &self.ledger.passes, names);
        }
        records.add_spans(&mut log);
        log
    }
}

impl<'a, I: Ir, T: Ticker> Records<'a, I, T> {
    fn nanoseconds(&self, ticks: u64) -> u64 {
        (ticks as f64 * self.recorder.nanoseconds_per_tick) as u64
    }

    fn has_opcodes(&self) -> bool {
        self.recorder.collect.has(Statistic::Opcodes)
    }

    fn has_histograms(&self) -> bool {
        [Statistic::Opcodes, Statistic::Sizes, Statistic::Hoisting]
            .into_iter()
            .any(|statistic| self.recorder.collect.has(statistic))
    }

    fn histogram(&self, at: At, function: Option<(FunctionId, &'a [u8])>, counts: &Counts) -> Histogram<'a> {
        let mut histogram = self.names.histogram(at, function.map(|(_, name)| name), counts);
        if let Some(depth) = &self.recorder.ledger.depth {
            depth.complete(&mut histogram, function.map(|(id, _)| id), self.names);
        }
        histogram
    }

    fn is_imported(&self, function: &FunctionRow) -> bool {
        self.has_imports && function.available_externally
    }

    fn add_module(&self, log: &mut Log<'a>) {
        let recorder = self.recorder;
        let (mut before, mut after) = (Counts::ZERO, Counts::ZERO);
        let (mut imported_before, mut imported_after) = (0, 0);
        for function in &recorder.ledger.functions.rows {
            let initial = function.initial.as_deref().unwrap_or(&Counts::ZERO);
            before.add(initial);
            after.add(&function.counts);
            if self.is_imported(function) {
                imported_before += u64::from(initial.instructions());
                imported_after += u64::from(function.size);
            }
        }
        let module = &mut log.module;
        module.instructions_before = before.instructions().into();
        module.instructions_after = after.instructions().into();
        module.imported_before = self.has_imports.then_some(imported_before);
        module.imported_after = self.has_imports.then_some(imported_after);
        module.overhead_ns = self.nanoseconds(recorder.overhead);
        module.time_ns = self.nanoseconds(recorder.accounted - recorder.start);
        if self.has_histograms() {
            log.histograms.push(self.histogram(At::Before, None, &before));
            log.histograms.push(self.histogram(At::After, None, &after));
        }
    }

    fn add_passes(&self, log: &mut Log<'a>) {
        let rows = &self.recorder.ledger.passes.rows;
        log.passes.push(Pass { runs: None, changed: None, ..self.pass(&rows[usize::from(MANAGER)]) });
        let mut by_name: Vec<&PassRow> = rows.iter().collect();
        by_name.sort_unstable_by_key(|row| &row.name);
        for row in by_name {
            match row.kind {
                Kind::Pass => log.passes.push(self.pass(row)),
                Kind::Analysis => log.analyses.push(Analysis {
                    name: (*row.name).into(),
                    runs: row.runs,
                    time_ns: self.nanoseconds(row.ticks),
                }),
                Kind::Manager | Kind::Ours => {}
            }
        }
    }

    fn pass(&self, row: &'a PassRow) -> Pass<'a> {
        let opcodes = row.opcodes.as_deref().filter(|_| self.has_opcodes());
        Pass {
            name: (*row.name).into(),
            runs: Some(row.runs),
            changed: Some(row.changed),
            delta: self
                .recorder
                .follows_changes
                .then(|| row.opcodes.iter().flat_map(|deltas| deltas.iter()).sum()),
            opcodes: opcodes.map(|deltas| self.names.named(deltas)).unwrap_or_default(),
            time_ns: self.nanoseconds(row.ticks),
            ..Pass::default()
        }
    }

    fn add_function(&self, id: FunctionId, function: &'a FunctionRow, log: &mut Log<'a>) {
        if self.has_histograms() {
            if let Some(initial) = &function.initial {
                log.histograms.push(self.histogram(At::Before, Some((id, &function.first_name)), initial));
            }
            if function.counts.blocks > 0 {
                log.histograms.push(self.histogram(At::After, Some((id, &function.name)), &function.counts));
            }
        }
        log.functions.push(Function {
            function: (*function.name).into(),
            was: (function.name != function.first_name).then(|| (*function.first_name).into()),
            body: self.is_imported(function).then_some(Body::Imported),
            instructions_before: function.initial_size.into(),
            instructions_after: function.size.into(),
            time_ns: self.nanoseconds(function.ticks),
            ..Function::default()
        });
    }

    /// The least time with which a hotspot is among the slowest.
    fn slow_ticks(&self) -> u64 {
        let functions = &self.recorder.ledger.functions.rows;
        let wanted = SLOWEST_HOTSPOTS + functions.len() / 2;
        let mut slowest = std::collections::BinaryHeap::from_iter(std::iter::repeat_n(Reverse(1), wanted));
        for cell in functions.iter().flat_map(|function| &function.history.cells) {
            if let Some(mut least) = slowest.peek_mut()
                && cell.ticks > least.0
            {
                least.0 = cell.ticks;
            }
        }
        slowest.peek().map_or(1, |least| least.0)
    }

    fn add_hotspots(&self, log: &mut Log<'a>) {
        let passes = &self.recorder.ledger.passes;
        let slow_ticks = self.slow_ticks();
        for function in &self.recorder.ledger.functions.rows {
            let history = &function.history;
            let slowest = history.cells.iter().map(|cell| cell.ticks).max().unwrap_or(0);
            let least_ticks = slow_ticks.min(slowest).max(1);
            let first = log.hotspots.len();
            for (cell, &pass) in history.cells.iter().zip(&passes.columns) {
                if cell.ticks < least_ticks && !cell.matters_by_growth() {
                    continue;
                }
                let opcodes = self.has_opcodes().then(|| self.names.named(&history.opcodes_changed_by(pass)));
                log.hotspots.push(Hotspot {
                    name: (*passes.rows[usize::from(pass)].name).into(),
                    function: (*function.name).into(),
                    order: Some(cell.order.into()),
                    runs: Some(cell.runs.into()),
                    instructions_before: cell.before.into(),
                    instructions_after: cell.after.into(),
                    delta: Some(cell.delta.into()),
                    opcodes: opcodes.unwrap_or_default(),
                    time_ns: self.nanoseconds(cell.ticks),
                    ..Hotspot::default()
                });
            }
            log.hotspots[first..].sort_unstable_by(|a, b| a.name.cmp(&b.name));
        }
    }

    fn add_spans(&self, log: &mut Log<'a>) {
        let recorder = self.recorder;
        let since_start = |ticks| self.nanoseconds(ticks - recorder.start);
        log.spans.extend(recorder.spans.iter().map(|span| Span {
            name: (*recorder.ledger.passes.rows[usize::from(span.pass)].name).into(),
            function: span.function.map(|id| (*recorder.ledger.functions.rows[id as usize].name).into()),
            depth: span.depth.into(),
            instructions: span.new_module_size.map(Into::into),
            start_ns: since_start(span.start),
            // Rounding both ends alike keeps a span inside the one around it.
            time_ns: since_start(span.end) - since_start(span.start),
        }));
    }
}
