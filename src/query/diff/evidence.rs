//! All that a diff takes from its two recordings.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use passtat::format::Role;

use super::budget::{Resource, Verdict};
use super::coverage::{Assumption, Coverage};
use super::gate::Question;
use super::inventory::Inventory;
use super::resources::{Absence, ResourceGate};
use super::sides::Sides;
use super::usage::Usage;
use crate::model::recording::{ModuleLog, Recording};
use crate::query::frontend::headers::inner_sources;
use crate::query::size::outputs::Outputs;

/// Visits the logs of the old side, 0, or of the new.
pub type Reader<'a> = &'a dyn Fn(usize, &mut (dyn FnMut(&ModuleLog) + Send)) -> Result<Recording>;

pub struct Evidence {
    pub recordings: [Recording; 2],
    pub sides: Sides,
    pub inventories: [Inventory; 2],
    pub outputs: [Outputs; 2],
    /// A side that has steps and no IR, as from gcc or `cargo check`.
    pub without_ir: Option<usize>,
    /// The sources that each side compiled only as parts of others.
    inner_sources: [Vec<String>; 2],
}

impl Evidence {
    /// `on_read` hears of each recording before anything is refused.
    pub fn gather(question: &Question, read: Reader, on_read: &mut dyn FnMut(&Recording)) -> Result<Self> {
        let mut evidence = Self {
            recordings: Default::default(),
            sides: Sides::new(question.filter, question.same_code),
            inventories: [Inventory::new(question.filter), Inventory::new(question.filter)],
            outputs: Default::default(),
            without_ir: None,
            inner_sources: Default::default(),
        };
        for side in 0..2 {
            let recording = read(side, &mut |entry| {
                evidence.inventories[side].add(entry);
                evidence.sides.add(side, entry);
            })?;
            evidence.add_the_rest(side, recording, question.judges(Resource::Bytes), on_read)?;
        }
        Ok(evidence)
    }

    fn add_the_rest(
        &mut self,
        side: usize,
        mut recording: Recording,
        judges_bytes: bool,
        on_read: &mut dyn FnMut(&Recording),
    ) -> Result<()> {
        let has_outputs =
            recording.read_outputs(|file| self.outputs[side].add_totals(file)) > 0 && judges_bytes;
        let (times, mut has_compiled) = (&mut self.sides.counts[side].times, false);
        recording.read_steps(|entry| {
            has_compiled |= entry.log.step.role == Some(Role::Compile) && entry.log.step.cache.is_none();
            has_compiled |= entry.has_its_own_file;
            self.inner_sources[side].extend(inner_sources(entry).map(|(source, _)| source));
            times.add_step(entry);
        });
        times.finish();
        on_read(&recording);

        // A new build that was up to date has only its run, and steps such as make's.
        let may_be_up_to_date = side == 1 && !recording.runs.is_empty();
        let has_something = recording.steps > 0 || side == 0 && has_outputs;
        if recording.modules == recording.uncounted && has_something && (has_compiled || !may_be_up_to_date) {
            self.without_ir.get_or_insert(side);
        }
        if !may_be_up_to_date && !has_outputs {
            recording.require_something()?;
        }
        self.recordings[side] = recording;
        Ok(())
    }

    /// A unity build has the other's sources inside its own, so those are not missing. A check needs to be told so.
    pub fn assumption(&self, question: &Question) -> Option<Assumption> {
        let [old, new] = &self.recordings;
        let unifies = |inner: &[String], here: &Recording, there: &Recording| {
            inner
                .iter()
                .any(|source| there.compiled.contains_key(source) && !here.compiled.contains_key(source))
        };
        let is_unified =
            unifies(&self.inner_sources[0], old, new) || unifies(&self.inner_sources[1], new, old);
        question.assumption.or((is_unified && !question.is_a_check()).then_some(Assumption::Removed))
    }

    /// Counts again, with what is missing set aside or stood in for. False if that would change nothing.
    pub fn recount(&mut self, coverage: &Coverage, question: &Question, read: Reader) -> Result<bool> {
        if !self.sides.are_changed_by(coverage) {
            return Ok(false);
        }
        self.sides = Sides::new(question.filter, question.same_code);
        for (side, recording) in self.recordings.iter().enumerate() {
            if read(side, &mut |entry| self.sides.add_as_covered(side, entry, coverage))?.modules
                != recording.modules
            {
                bail!("{} changed while it was read: wait for its build", recording.places);
            }
        }
        Ok(true)
    }
}

/// The verdicts on bytes, source, time and memory. What they rest on would not fit in memory beside the counts,
/// so they have a reading of their own.
pub fn resource_verdicts<'a>(
    question: &Question<'a>,
    read: Reader,
) -> Result<(Vec<Verdict<'a>>, BTreeSet<Absence>)> {
    let (mut verdicts, mut absences) = (Vec::new(), BTreeSet::new());
    let rules = Vec::from_iter(question.rules.iter().filter_map(|rule| Some((rule, rule.resource()?))));
    if rules.is_empty() {
        return Ok((verdicts, absences));
    }
    let judges_bytes = question.judges(Resource::Bytes);
    let judges_steps = rules.iter().any(|&(_, resource)| resource != Resource::Bytes);
    let (mut usages, mut recordings) = (<[Usage; 2]>::default(), <[Recording; 2]>::default());
    for (side, usage) in usages.iter_mut().enumerate() {
        recordings[side] = read(side, &mut |entry| {
            if judges_bytes {
                usage.histories.add(entry);
            }
        })?;
        recordings[side].read_outputs(|file| {
            if judges_bytes {
                usage.outputs.add(file);
            }
        });
        recordings[side].read_steps(|entry| {
            if judges_steps {
                usage.add_step(entry);
            }
        });
    }
    let Question { filter, assumption, each, .. } = *question;
    let gate = ResourceGate { usages: &usages, recordings: recordings.each_ref(), filter, assumption, each };
    for (rule, resource) in rules {
        verdicts.extend(gate.verdicts(rule, resource, &mut absences)?);
    }
    Ok((verdicts, absences))
}
