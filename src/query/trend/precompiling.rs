//! A build's precompiled headers. One leaves a build while its source stays on disk.

use crate::model::steps::StepLog;

#[derive(Clone, Default)]
pub struct Precompiling {
    sources: Vec<String>,
    /// Whether some compile may have read one.
    may_use_one: bool,
}

impl Precompiling {
    pub fn add(&mut self, entry: &StepLog) {
        let makes_one = entry.output.as_ref().is_some_and(|output| output.ends_with(".pch"));
        self.sources.extend(entry.file.clone().filter(|_| makes_one));
        self.may_use_one |=
            entry.log.step.options.iter().any(|word| word.as_bytes().starts_with(b"-include"));
    }

    /// Whether `other` precompiled the file, and this build had no use for that.
    pub fn does_without(&self, file: &String, other: &Self) -> bool {
        !self.may_use_one && other.sources.contains(file)
    }
}
