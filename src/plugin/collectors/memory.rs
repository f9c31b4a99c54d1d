//! What each pass and analysis added to the compiler's peak memory.

use std::collections::BTreeMap;

use super::collector::{Collector, Event, Labels, Needs, PassId};
use crate::format::Memory;
use crate::format::stream::Stream;
use crate::plugin::llvm::Module;
use crate::plugin::sys::usage;

#[derive(Default)]
pub struct MemoryCollector {
    open: Vec<PassId>,
    peak_bytes: u64,
    added: BTreeMap<PassId, u64>,
}

impl MemoryCollector {
    /// Several pass managers go by one name.
    fn by_name<'a>(&self, labels: &'a dyn Labels) -> BTreeMap<&'a str, u64> {
        let mut sums = BTreeMap::new();
        self.added.iter().for_each(|(&pass, bytes)| *sums.entry(labels.pass(pass)).or_default() += bytes);
        sums
    }
}

impl Collector for MemoryCollector {
    fn needs(&self) -> Needs {
        Needs { runs: true, ..Needs::default() }
    }

    fn notice(&mut self, event: &Event, _: Module) {
        let innermost = match *event {
            Event::Began { pass, .. } => {
                self.open.push(pass);
                self.open.iter().rev().nth(1).copied()
            }
            Event::Ended { .. } => self.open.pop(),
            _ => return,
        };
        let peak_bytes = usage::peak_memory_bytes();
        let rise = peak_bytes.saturating_sub(std::mem::replace(&mut self.peak_bytes, peak_bytes));
        if let Some(pass) = innermost.filter(|_| rise > 0) {
            *self.added.entry(pass).or_default() += rise;
        }
    }

    fn lines(&self, labels: &dyn Labels) -> usize {
        self.by_name(labels).len()
    }

    fn write(&self, labels: &dyn Labels, stream: &mut Stream) {
        self.by_name(labels)
            .into_iter()
            .for_each(|(name, bytes)| stream.add(&Memory { name: name.into(), bytes }));
    }
}
