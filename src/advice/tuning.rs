//! What the trials of a whole build came to.

use super::settings::{Goal, Setting};
use crate::model::costs::Sum;

pub const NO_HELP: &str = "of the changes that were measured, none is both safe and of help";

/// One change, and what it saved, in nanoseconds or bytes.
#[derive(Clone)]
pub struct Trial {
    pub setting: Setting,
    /// Or why there is no figure.
    pub saving: Result<Sum, String>,
    pub is_chosen: bool,
}

pub struct Tuning {
    pub goal: Goal,
    /// Of the build as it is.
    pub before: Sum,
    /// A saving of no more than this is none.
    pub noise: Sum,
    pub trials: Vec<Trial>,
    /// What the chosen changes saved together in a build with the patch, or why there was no such build.
    pub proof: Result<Sum, String>,
    /// A unified diff, or empty.
    pub patch: String,
    /// The directory that the patch's paths start from.
    pub root: String,
    pub notes: Vec<String>,
}

impl Tuning {
    pub fn new(goal: Goal, before: Sum, noise: Sum, trials: Vec<Trial>) -> Self {
        let (proof, (patch, root, notes)) = (Err(NO_HELP.to_owned()), Default::default());
        Self { goal, before, noise, trials, proof, patch, root, notes }
    }

    /// Whether the last build saved more than its changes did apart, or less than the best did, by more than noise.
    pub fn contradicts_itself(&self) -> bool {
        let chosen = || self.trials.iter().filter(|it| it.is_chosen).filter_map(|it| it.saving.clone().ok());
        let expected = chosen().max().unwrap_or(0) - self.noise..=chosen().sum::<Sum>() + self.noise;
        self.goal != Goal::Bytes && self.proof.as_ref().is_ok_and(|saving| !expected.contains(saving))
    }

    /// Takes the figure and the patch of the last build. A patch that saves nothing is none.
    pub fn conclude(&mut self, built: Result<(Sum, String), String>, root: String) {
        match built {
            Ok((after, patch)) if self.before - after > self.noise => {
                (self.proof, self.patch, self.root) = (Ok(self.before - after), patch, root)
            }
            Ok(_) => self.proof = Err("a whole build with the chosen changes was no better".to_owned()),
            Err(reason) => self.proof = Err(reason),
        }
    }
}

impl Trial {
    pub fn of(setting: Setting) -> Self {
        Self { setting, saving: Err("not reached".to_owned()), is_chosen: false }
    }

    pub fn helps(&self, noise: Sum) -> bool {
        self.saving.as_ref().is_ok_and(|&saving| saving > noise)
    }
}
