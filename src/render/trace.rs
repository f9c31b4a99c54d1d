//! Chrome's trace JSON, which Perfetto opens: a process for the steps, and one for each module's passes.

use std::io::{self, Write};

use passtat::format::Span;
use serde_json::{Value as Json, json};

use super::units::{bytes, time};
use super::views::steps::StepNames;
use crate::model::read::recording::ModuleLog;
use crate::model::steps::Step;
use crate::model::symbols;
use crate::query::graph::schedule::Leg;
use crate::query::lanes::Lane;

pub struct Trace<W> {
    out: W,
    /// The earliest start, in nanoseconds since 1970. Later times would not fit a double.
    origin: u64,
    shortest_ns: u64,
    /// The first track of the process that is being written.
    process: u32,
    pub tracks: u32,
    pub events: u64,
}

impl<W: Write> Trace<W> {
    pub fn start(mut out: W, origin: u64, shortest_ns: u64) -> io::Result<Self> {
        write!(out, "{{\"displayTimeUnit\":\"ms\",\"traceEvents\":[")?;
        Ok(Self { out, origin, shortest_ns, process: 0, tracks: 0, events: 0 })
    }

    pub fn add_steps(&mut self, lanes: &[Lane], path: &[Leg], names: &StepNames) -> io::Result<()> {
        self.process = self.tracks + 1;
        for Lane { coordinates, number, steps } in lanes {
            self.tracks += 1;
            if self.tracks == self.process {
                self.event(json!({"ph": "M", "name": "process_name", "args": {"name": "steps"}}))?;
                self.event(json!({"ph": "M", "name": "process_sort_index", "args": {"sort_index": -1}}))?;
            }
            let title = format!("{} {number}", if *coordinates { "coordinator" } else { "lane" });
            self.event(json!({"ph": "M", "name": "thread_name", "args": {"name": title}}))?;
            self.event(json!({"ph": "M", "name": "thread_sort_index", "args": {"sort_index": self.tracks}}))?;
            for step in steps {
                self.step(step, &if *coordinates { step.tool.clone() } else { names.for_people(step) })?;
            }
        }
        if path.len() > 1 { self.add_path(path, names) } else { Ok(()) }
    }

    /// A crate's slice ends where the next one starts, since the slices of a track must not overlap.
    fn add_path(&mut self, path: &[Leg], names: &StepNames) -> io::Result<()> {
        self.tracks += 1;
        self.event(json!({"ph": "M", "name": "thread_name", "args": {"name": "critical path"}}))?;
        self.event(json!({"ph": "M", "name": "thread_sort_index", "args": {"sort_index": -1}}))?;
        let mut since = 0;
        for (place, Leg { job, time_ns, .. }) in path.iter().enumerate() {
            let start = job.start.max(since);
            since = path
                .get(place + 1)
                .map(|next| next.job.start)
                .filter(|&next| next > start)
                .map_or(job.end, |next| next.min(job.end));
            let (name, args) = (names.for_people(job.step()), json!({"on the path": time(*time_ns)}));
            self.slice(
                &name,
                (start as u64).saturating_sub(self.origin),
                (since - start).max(0) as u64,
                args,
            )?;
        }
        Ok(())
    }

    fn step(&mut self, step: &Step, name: &str) -> io::Result<()> {
        let figure = |figure: i128| u64::try_from(figure).unwrap_or(u64::MAX);
        let mut args = json!({
            "tool": step.tool, "target": step.target, "input": step.file(), "output": step.output,
            "processor time": time(step.time.cpu), "cpu_time_ns": figure(step.time.cpu),
            "peak memory": step.peak_memory_bytes.map(|peak| bytes(peak as f64)),
            "peak_memory_bytes": step.peak_memory_bytes,
        });
        args.as_object_mut().into_iter().for_each(|args| args.retain(|_, value| !value.is_null()));
        let [start, length] =
            [figure(step.start).saturating_sub(self.origin), figure(step.time.wall)].map(microseconds);
        self.event(json!({"ph": "X", "cat": "step", "name": name, "ts": start, "dur": length, "args": args}))
    }

    pub fn add(&mut self, entry: &ModuleLog, name: &str) -> io::Result<()> {
        let module = &entry.log.module;
        let start = module.start.saturating_sub(self.origin);
        self.tracks += 1;
        self.process = self.tracks;
        let title = format!("{name} ({})", module.phase.as_str());
        self.event(json!({"ph": "M", "name": "process_name", "args": {"name": title}}))?;
        self.event(json!({"ph": "M", "name": "thread_name", "args": {"name": "passes"}}))?;
        self.event(
            json!({"ph": "M", "name": "process_sort_index", "args": {"sort_index": start / 1_000_000}}),
        )?;
        self.slice("optimizer", start, module.time_ns, json!({}))?;
        self.counter(start, module.instructions_before)?;

        let mut sizes = Vec::new();
        let mut last_function = (None, None);
        for Span { name, function, position, instructions, start_ns, time_ns, .. } in &entry.log.spans {
            let start = start.saturating_add(*start_ns);
            sizes.extend(instructions.map(|size| (start.saturating_add(*time_ns), size)));
            if *time_ns >= self.shortest_ns {
                if last_function.0 != function.as_ref() {
                    last_function = (
                        function.as_ref(),
                        function.as_ref().map(|symbol| symbols::demangled(&symbol.to_string())),
                    );
                }
                let place =
                    position.and_then(|number| entry.log.positions.get((number as usize).checked_sub(1)?));
                let args = json!({"function": last_function.1, "position": position, "text": place.map(|it| it.text.to_string())});
                self.slice(&name.to_string(), start, *time_ns, args)?;
            }
        }
        sizes.sort_by_key(|&(time, _)| time);
        sizes.into_iter().try_for_each(|(time, size)| self.counter(time, size))?;
        match module.backend_time_ns {
            Some(length) => self.slice("back end", start.saturating_add(module.time_ns), length, json!({})),
            None => Ok(()),
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        writeln!(self.out, "\n]}}")?;
        self.out.flush()
    }

    fn slice(&mut self, name: &str, start: u64, length: u64, mut args: Json) -> io::Result<()> {
        let mut event =
            json!({"ph": "X", "name": name, "ts": microseconds(start), "dur": microseconds(length)});
        args.as_object_mut().into_iter().for_each(|args| args.retain(|_, value| !value.is_null()));
        if args != json!({}) {
            event["args"] = args;
        }
        self.event(event)
    }

    fn counter(&mut self, time: u64, instructions: u64) -> io::Result<()> {
        self.event(json!({"ph": "C", "name": "IR", "ts": microseconds(time), "args": {"instructions": instructions}}))
    }

    fn event(&mut self, mut event: Json) -> io::Result<()> {
        (event["pid"], event["tid"]) = (self.process.into(), self.tracks.into());
        self.events += 1;
        write!(self.out, "{}\n{event}", if self.events == 1 { "" } else { "," })
    }
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1000.0
}
