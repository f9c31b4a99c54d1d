//! Pairs the compiles and links of one unit, across two builds.

use std::collections::BTreeMap;

use passtat::format::hosts::HostKind;

use super::paths::{by_key, by_path, split};
use super::sides::OldNew;
use crate::model::costs::Sum;
use crate::model::modules::Module;

/// The modules that a build makes or skips together: one compile of a unit, or one link of it.
pub struct Job<'a> {
    /// What tells it from the unit's other jobs: an output's path, or in Rust a module's name.
    name: Option<&'a str>,
    pub modules: Vec<&'a Module>,
}

impl<'a> Job<'a> {
    /// `by_module` is for a crate that was compiled incrementally, where rustc skips single modules.
    pub fn all_of(modules: &[&'a Module], by_module: bool) -> Vec<Self> {
        let mut jobs: BTreeMap<(Option<&str>, u128), Self> = BTreeMap::new();
        for module in modules {
            let name = module.name.as_deref();
            let (key, name) = match module.host_kind() {
                Some(HostKind::Rust) if by_module => ((name, module.is_of_a_link().into()), name),
                Some(HostKind::Rust) => {
                    ((None, module.process), name.and_then(|it| Some(it.split_once("-cgu.")?.0)))
                }
                _ => ((None, module.id), name),
            };
            let job = jobs.entry(key).or_insert(Self { name, modules: Vec::new() });
            job.name = job.name.max(name);
            job.modules.push(module);
        }
        jobs.into_values().collect()
    }

    pub fn is_a_link(&self) -> bool {
        self.modules.iter().all(|module| module.is_of_a_link())
    }

    pub fn instructions(&self) -> Sum {
        self.modules.iter().map(|module| Sum::from(module.instructions.after)).sum()
    }

    pub fn code(&self) -> u64 {
        self.modules[0].code_hash
    }

    /// What it adds to the filter's figure, if it has anything that the filter chose.
    pub fn chosen(&self) -> Option<Sum> {
        let figure = |module: &&Module| {
            Some(Sum::from(module.chosen_after?) * Sum::from(module.role.speaks_for.after))
        };
        self.modules.iter().filter_map(figure).reduce(|sum, figure| sum + figure)
    }
}

#[derive(Default)]
pub struct Counterparts<'a> {
    /// Those that were matched by name come first.
    pub pairs: Vec<OldNew<Job<'a>>>,
    pub named: usize,
    pub alone: OldNew<Vec<Job<'a>>>,
    /// Whether jobs with different code could not be told apart by name.
    pub mixes_code: bool,
    /// Whether it is a guess which of the old jobs is alone, and their sizes differ.
    pub is_a_guess: bool,
}

impl<'a> Counterparts<'a> {
    /// With `exactly`, only equal names go together.
    pub fn of(jobs: OldNew<Vec<Job<'a>>>, exactly: bool) -> Self {
        if exactly {
            let (pairs, alone) = split(by_key(jobs, |_, job| job.name));
            return Self { pairs, alone, ..Self::default() };
        }
        let (mut pairs, alone) = if jobs.iter().flatten().any(|job| job.name.is_none()) {
            (Vec::new(), jobs)
        } else if jobs.iter().all(|jobs| jobs.len() == 1) {
            split(by_key(jobs, |_, _| Some(())))
        } else {
            split(by_path(jobs, |job| job.name.unwrap_or_default()))
        };
        let varies =
            |jobs: &[Job], figure: fn(&Job) -> Sum| jobs.iter().any(|job| figure(job) != figure(&jobs[0]));
        let named = pairs.len();
        let mixes_code = alone.iter().all(|jobs| !jobs.is_empty())
            && alone.iter().any(|jobs| varies(jobs, |job| job.code().into()));
        let names = |job: &Job| job.modules.iter().fold(0, |sum, module| module.names_hash.wrapping_add(sum));
        let (alike, mut alone) = split(by_key(alone, |_, job| Some(names(job))));
        pairs.extend(alike);

        let OldNew { old, new } = &mut alone;
        let is_a_guess = (1..old.len()).contains(&new.len()) && varies(old, |job| job.instructions());
        old.sort_by_key(Job::instructions);
        new.sort_by_key(Job::instructions);
        let count = old.len().min(new.len());
        let largest = old.drain(old.len() - count..).zip(new.drain(new.len() - count..));
        pairs.extend(largest.map(|(old, new)| OldNew { old, new }));
        Self { pairs, named, alone, mixes_code, is_a_guess }
    }
}
