//! Where the pipeline is now. It is asked from signal handlers, so nothing here allocates.

use super::history::Summary;
use super::passes::{Kind, PassId};
use super::{FunctionId, Handle, Ir, Recorder, Ticker};
use crate::format::{Progress, Text};
use crate::plugin::progress::name;

impl<I: Ir, T: Ticker> Recorder<I, T> {
    pub fn id_of(&self, function: Handle) -> Option<FunctionId> {
        self.ledger.functions.id_of(function)
    }

    pub fn name_and_size(&self, function: FunctionId) -> (&[u8], u32) {
        let row = &self.ledger.functions.rows[function as usize];
        (&row.name, row.size)
    }

    pub fn whereabouts(&self) -> Progress<'_> {
        let now = self.ticker.now();
        let nanoseconds = |ticks: u64| (ticks as f64 * self.ticker.nanoseconds_per_tick()) as u64;
        let innermost = |kind| self.frames.iter().rfind(|frame| frame.kind == kind);
        let pass = innermost(Kind::Pass);
        let first_member = || self.members.get(pass?.first_member as usize).copied();
        let function = self.frames.iter().rev().find_map(|frame| frame.function).or_else(first_member);
        let pass_ticks = pass.map_or(0, |pass| now.saturating_sub(pass.start));
        Progress {
            name: pass.map(|pass| self.name_of(pass.pass)),
            analysis: innermost(Kind::Analysis).map(|analysis| self.name_of(analysis.pass)),
            order: pass.map(|pass| pass.order.into()),
            pass_time_ns: nanoseconds(pass_ticks),
            function_time_ns: function
                .map(|id| nanoseconds(self.ledger.functions.rows[id as usize].ticks + pass_ticks)),
            ..self.standing(function)
        }
    }

    /// What has happened to a function so far.
    pub fn standing(&self, function: Option<FunctionId>) -> Progress<'_> {
        let Some(id) = function else { return Progress::default() };
        let row = &self.ledger.functions.rows[id as usize];
        let Summary { runs, grower } = self.ledger.summary(id);
        Progress {
            function: Some(name(&row.name)),
            grower: grower.map(|(pass, _)| self.name_of(pass)),
            grown: grower.map(|(_, delta)| delta as u64),
            runs: Some(runs).filter(|&runs| runs > 0),
            instructions_before: Some(row.initial_size.into()),
            instructions: self.follows_changes.then_some(row.size.into()),
            ..Progress::default()
        }
    }

    fn name_of(&self, pass: PassId) -> Text<'_> {
        name(self.ledger.passes.rows[usize::from(pass)].name.as_bytes())
    }
}
