//! What the pass at each position of the pipeline took and changed.

use super::collector::{Collector, Event, Labels, Needs, PassId, PositionId};
use crate::format::Position;
use crate::format::stream::Stream;
use crate::plugin::llvm::{Module, OPCODE_NAMES, OPCODE_SLOTS};

#[derive(Clone)]
struct Figures {
    pass: PassId,
    runs: u64,
    ticks: u64,
    idle_ticks: u64,
    wait: u64,
    analysis_ticks: u64,
    opcodes: [i64; OPCODE_SLOTS],
}

#[derive(Default)]
pub struct PositionCollector {
    positions: Vec<Figures>,
    /// An analysis has no position.
    open: Vec<(PassId, Option<PositionId>)>,
}

impl Collector for PositionCollector {
    fn needs(&self) -> Needs {
        Needs { recounts: true, runs: true, ..Needs::default() }
    }

    fn notice(&mut self, event: &Event, _: Module) {
        let innermost = self.open.last().copied();
        match (event, innermost) {
            (&Event::Began { pass, .. }, _) => self.open.push((pass, None)),
            (&Event::Entered { position }, Some((pass, _))) => {
                let blank = Figures {
                    pass,
                    runs: 0,
                    ticks: 0,
                    idle_ticks: 0,
                    wait: 0,
                    analysis_ticks: 0,
                    opcodes: [0; OPCODE_SLOTS],
                };
                self.positions.resize(self.positions.len().max(position + 1), blank);
                self.positions[position].runs += 1;
                self.open.pop();
                self.open.push((pass, Some(position)));
            }
            (&Event::Ended { ticks, is_idle, .. }, Some((_, position))) => {
                self.open.pop();
                match (position, self.open.iter().rev().find_map(|run| run.1)) {
                    (Some(own), _) => {
                        self.positions[own].ticks += ticks;
                        self.positions[own].idle_ticks += if is_idle { ticks } else { 0 };
                    }
                    (None, Some(requester)) => self.positions[requester].analysis_ticks += ticks,
                    _ => {}
                }
            }
            (&Event::Waited { ticks }, Some((_, Some(position)))) => self.positions[position].wait += ticks,
            (&Event::Changed { opcode, delta }, Some((_, Some(position)))) => {
                self.positions[position].opcodes[opcode] += i64::from(delta);
            }
            _ => {}
        }
    }

    fn lines(&self, labels: &dyn Labels) -> usize {
        labels.places().len()
    }

    fn write(&self, labels: &dyn Labels, stream: &mut Stream) {
        for (place, position) in labels.places().iter().zip(1..) {
            let figures = &self.positions[place.id];
            stream.add(&Position {
                name: labels.pass(figures.pass).into(),
                position,
                text: place.text.into(),
                depth: place.depth,
                runs: figures.runs,
                delta: figures.opcodes.iter().sum(),
                opcodes: OPCODE_NAMES.named(&figures.opcodes),
                analysis_cpu_time_ns: labels.nanoseconds(figures.analysis_ticks),
                idle_cpu_time_ns: Some(labels.nanoseconds(figures.idle_ticks)),
                time_ns: labels.nanoseconds(figures.ticks + figures.wait),
                wait_ns: (figures.wait > 0).then(|| labels.nanoseconds(figures.wait)),
            });
        }
    }
}
