//! Which pass asked for each analysis, and which had thrown its last result away.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::collector::{Collector, Event, Labels, Needs, PassId};
use crate::format::Request;
use crate::format::names::{PASS_MANAGER, UNATTRIBUTED};
use crate::format::pass_names::is_a_manager;
use crate::format::stream::Stream;
use crate::plugin::llvm::{Address, Module};

/// What became of an analysis's last result. A pass of `None` is the outermost manager.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Earlier {
    Never,
    Invalidated(Option<PassId>),
    /// A pass cleared it by hand, which no callback reports.
    Cleared,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Cause {
    analysis: PassId,
    requester: Option<PassId>,
    earlier: Earlier,
}

#[derive(Clone, Copy, Default)]
struct Figures {
    runs: u64,
    ticks: u64,
    wait: u64,
}

#[derive(Default)]
pub struct RequestCollector {
    /// Only an analysis has a cause.
    open: Vec<(PassId, Option<Cause>)>,
    last_ended: Option<PassId>,
    results: FxHashMap<(PassId, Option<Address>), Earlier>,
    causes: FxHashMap<Cause, Figures>,
}

impl RequestCollector {
    fn open_pass(&self) -> Option<PassId> {
        self.open.iter().rfind(|run| run.1.is_none()).map(|run| run.0)
    }

    /// All managers go by one name.
    fn by_name<'a>(&self, labels: &'a dyn Labels) -> BTreeMap<(&'a str, &'a str, Option<&'a str>), Figures> {
        let name = |pass: Option<PassId>| {
            pass.map(|pass| labels.pass(pass)).filter(|name| !is_a_manager(name)).unwrap_or(PASS_MANAGER)
        };
        let mut sums: BTreeMap<_, Figures> = BTreeMap::new();
        for (cause, figures) in &self.causes {
            let invalidator = match cause.earlier {
                Earlier::Never => None,
                Earlier::Invalidated(pass) => Some(name(pass)),
                Earlier::Cleared => Some(UNATTRIBUTED),
            };
            let sum =
                sums.entry((labels.pass(cause.analysis), name(cause.requester), invalidator)).or_default();
            *sum = Figures {
                runs: sum.runs + figures.runs,
                ticks: sum.ticks + figures.ticks,
                wait: sum.wait + figures.wait,
            };
        }
        sums
    }
}

impl Collector for RequestCollector {
    fn needs(&self) -> Needs {
        Needs { runs: true, ..Needs::default() }
    }

    fn notice(&mut self, event: &Event, _: Module) {
        match *event {
            Event::Began { pass, .. } => self.open.push((pass, None)),
            Event::Requested { unit } => {
                let Some((analysis, _)) = self.open.pop() else { return };
                let earlier =
                    self.results.insert((analysis, unit), Earlier::Cleared).unwrap_or(Earlier::Never);
                self.open.push((analysis, Some(Cause { analysis, requester: self.open_pass(), earlier })));
            }
            Event::Ended { ticks, .. } => match self.open.pop() {
                Some((_, Some(cause))) => {
                    let figures = self.causes.entry(cause).or_default();
                    (figures.runs, figures.ticks) = (figures.runs + 1, figures.ticks + ticks);
                }
                run => self.last_ended = run.map(|run| run.0),
            },
            Event::Waited { ticks } => {
                if let Some(&(_, Some(cause))) = self.open.last() {
                    self.causes.entry(cause).or_default().wait += ticks;
                }
            }
            Event::Invalidated { analysis, unit, holds_others, is_after_pass } => {
                let fate =
                    Earlier::Invalidated(if is_after_pass { self.last_ended } else { self.open_pass() });
                self.results.insert((analysis, unit), fate);
                if holds_others {
                    let held = self
                        .results
                        .iter_mut()
                        .filter(|(key, it)| key.1.is_some() && **it == Earlier::Cleared);
                    held.for_each(|(_, earlier)| *earlier = fate);
                }
            }
            _ => {}
        }
    }

    fn lines(&self, labels: &dyn Labels) -> usize {
        self.by_name(labels).len()
    }

    fn write(&self, labels: &dyn Labels, stream: &mut Stream) {
        for ((name, requester, invalidator), Figures { runs, ticks, wait }) in self.by_name(labels) {
            stream.add(&Request {
                name: name.into(),
                requester: requester.into(),
                invalidator: invalidator.map(Into::into),
                runs,
                time_ns: labels.nanoseconds(ticks + wait),
                wait_ns: (wait > 0).then(|| labels.nanoseconds(wait)),
            });
        }
    }
}
