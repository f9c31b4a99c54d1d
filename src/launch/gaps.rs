//! Work of a build that leaves no log.

use passtat::format::hosts::{Host, HostKind};
use passtat::format::{Gap, GapCause, Step};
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

    /// For a program that was seen at work, and that only its own command line could give the plugin.
    pub fn of_missed_host(step: &Step) -> Option<Self> {
        let host = Host::named(step.tool.as_bytes())?;
        let reason = match host.kind {
            HostKind::Tool => "it was called by its path, or from a script that passtat didn't find",
            HostKind::Fortran if step.command.iter().any(|word| *word == "-fc1") => {
                "before LLVM 21 it takes no options from the environment"
            }
            _ => return None,
        };
        let Host { name, load_option, .. } = host;
        Some(Self::unrecorded(format!(
            "the passes of {name} were not recorded: {reason}. Give it {load_option}$(passtat plugin --cc {name})"
        )))
    }

    pub fn record(&self) -> Gap<'_> {
        let mut gap = Gap::default();
        (gap.cause, gap.text, gap.compiles) = (self.cause, self.text.as_str().into(), self.compiles);
        gap.name = self.crate_name.as_deref().map(Into::into);
        gap
    }
}
