//! Work of a build that leaves no log.

use passtat::format::{Gap, GapCause};
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Omission {
    pub cause: GapCause,
    /// A sentence, with the cure.
    pub text: String,
    pub crate_name: Option<String>,
    pub compiles: Option<u64>,
}

impl Omission {
    pub fn new(cause: GapCause, text: impl Into<String>) -> Self {
        Self { cause, text: text.into(), crate_name: None, compiles: None }
    }

    pub fn unrecorded(text: impl Into<String>) -> Self {
        Self::new(GapCause::Unrecorded, text)
    }

    pub fn behind(cache: &str) -> Self {
        let text = format!("the build goes through {cache}, and a compile that hits its cache leaves no log");
        Self::new(GapCause::CompilerCache, text)
    }

    pub fn record(&self) -> Gap<'_> {
        let mut gap = Gap::default();
        (gap.cause, gap.text, gap.compiles) = (self.cause, self.text.as_str().into(), self.compiles);
        gap.name = self.crate_name.as_deref().map(Into::into);
        gap
    }
}
