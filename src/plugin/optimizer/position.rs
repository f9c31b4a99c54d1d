//! Where the pipeline is now. It is asked from signal handlers, so nothing here allocates.

use super::history::Summary;
use super::passes::Kind;
use super::recorder::Recorder;
use crate::format::{Progress, Text};
use crate::plugin::collectors::{FunctionId, PassId};
use crate::plugin::llvm::Address;
use crate::plugin::sys::clock::Clock;

impl<C: Clock> Recorder<C> {
    /// The id, name and size of the function at an address.
    pub fn function_at(&self, address: Address) -> Option<(FunctionId, &[u8], u32)> {
        let id = self.ledger.functions.id_of(address)?;
        let row = &self.ledger.functions.rows[id as usize];
        Some((id, &row.name, row.size))
    }

    pub fn function_ids(&self) -> impl Iterator<Item = FunctionId> {
        0..self.ledger.functions.rows.len() as FunctionId
    }

    pub fn position(&self) -> Progress<'_> {
        let now = self.clock.now();
        let nanoseconds = |ticks: u64| (ticks as f64 * self.clock.nanoseconds_per_tick()) as u64;
        let innermost = |kind| self.frames.iter().rfind(|frame| frame.kind == kind);
        let pass = innermost(Kind::Pass);
        let first_member = || self.members.get(pass?.first_member as usize).copied();
        let function = self.frames.iter().rev().find_map(|frame| frame.function).or_else(first_member);
        let pass_ticks = pass.map_or(0, |pass| now.saturating_sub(pass.start));
        Progress {
            name: pass.map(|pass| self.name_of(pass.pass)),
            library: pass
                .and_then(|pass| self.ledger.passes.rows[usize::from(pass.pass)].library.as_deref())
                .map(Text::from),
            analysis: innermost(Kind::Analysis).map(|analysis| self.name_of(analysis.pass)),
            order: pass.map(|pass| pass.order.into()),
            pass_time_ns: nanoseconds(pass_ticks),
            function_time_ns: function
                .map(|id| &self.ledger.functions.rows[id as usize])
                .map(|row| nanoseconds(row.ticks + row.wait + pass_ticks)),
            ..self.history_of(function)
        }
    }

    /// What has happened to a function so far.
    pub fn history_of(&self, function: Option<FunctionId>) -> Progress<'_> {
        let Some(id) = function else { return Progress::default() };
        let row = &self.ledger.functions.rows[id as usize];
        let Summary { runs, grower } = self.ledger.summary(id);
        Progress {
            function: Some((*row.name).into()),
            grower: grower.map(|(pass, _)| self.name_of(pass)),
            changer: row.changer.map(|pass| self.name_of(pass)),
            grown: grower.map(|(_, delta)| delta as u64),
            runs: Some(runs).filter(|&runs| runs > 0),
            instructions_before: Some(row.initial_size.into()),
            instructions: self.follows_changes.then_some(row.size.into()),
            ..Progress::default()
        }
    }

    fn name_of(&self, pass: PassId) -> Text<'_> {
        (*self.ledger.passes.rows[usize::from(pass)].name).into()
    }
}
