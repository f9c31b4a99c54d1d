//! What budgets and trends follow.

use std::str::FromStr;

use anyhow::{Result, bail};

use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::opcodes::known_opcode;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Metric {
    Time,
    Memory,
    Instructions,
    Bytes,
    SourceBytes,
    /// In the target's cost units.
    Size,
    Opcode(&'static str),
}

impl FromStr for Metric {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Self> {
        if let Some(opcode) = name.strip_prefix("op.") {
            return known_opcode(opcode).map(Self::Opcode);
        }
        match Self::OF_A_TREND.into_iter().chain([Self::Size]).find(|metric| metric.name() == name) {
            Some(metric) => Ok(metric),
            None => bail!(
                "unknown metric \"{name}\": expected bytes, source_bytes, time, memory, instructions, size or op.NAME"
            ),
        }
    }
}

impl Metric {
    pub const OF_A_TREND: [Self; 5] =
        [Self::Time, Self::Memory, Self::Instructions, Self::Bytes, Self::SourceBytes];

    pub fn name(self) -> &'static str {
        match self {
            Self::Time => "time",
            Self::Memory => "memory",
            Self::Instructions => "instructions",
            Self::Bytes => "bytes",
            Self::SourceBytes => "source_bytes",
            Self::Size => "size",
            Self::Opcode(opcode) => opcode,
        }
    }

    /// Whether two builds of one commit give the same figure.
    pub fn is_exact(self) -> bool {
        !matches!(self, Self::Time | Self::Memory)
    }

    /// Whether logs count it. Steps and products have the others.
    pub fn is_of_the_ir(self) -> bool {
        matches!(self, Self::Instructions | Self::Size | Self::Opcode(_))
    }

    /// Of several steps or products together. Peaks don't add up.
    pub fn total(self, figures: impl Iterator<Item = Sum>) -> Sum {
        if self == Self::Memory { figures.max().unwrap_or(0) } else { figures.sum() }
    }

    /// For those of a trend. `None` if it was not recorded.
    pub fn of(self, build: &Build) -> Option<Sum> {
        let (steps, has_logs) = (build.steps.iter(), !build.modules.is_empty());
        match self {
            Self::Time if build.steps.is_empty() => has_logs.then(|| build.total.time().cpu),
            Self::Time => Some(build.steps_cpu_ns()),
            Self::Memory => steps.filter_map(|step| step.peak_memory_bytes).max().map(Sum::from),
            Self::Instructions => has_logs.then_some(build.total.instructions.after),
            Self::Bytes => (!build.products.all.is_empty()).then(|| build.products.bytes()),
            Self::SourceBytes => {
                steps.filter_map(|step| step.source_bytes).map(Sum::from).reduce(|a, b| a + b)
            }
            Self::Size | Self::Opcode(_) => None,
        }
    }
}
