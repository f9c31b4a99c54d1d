//! One module's way through LLVM: what is kept of a log.

use passtat::format::Phase;
use passtat::format::hosts::{Host, HostKind};
use serde::{Deserialize, Serialize};

use super::costs::{Cost, Ends, PassKind, SmallCost, Sum, Time, Work};
use super::names::Id;
use super::opcodes::ByOpcode;
use super::packed::Column;
use super::read::lto::Role;
use super::token::Token;

pub struct Module {
    pub id: Token,
    pub role: Role,
    pub phase: Phase,
    pub host: Option<&'static Host>,
    pub process: Token,
    pub run: Option<Token>,
    /// In nanoseconds since 1970.
    pub start: u64,
    /// False if no optimizer ran, as in llc.
    pub is_counted: bool,
    pub has_backend: bool,
    /// With the bodies that ThinLTO imported.
    pub instructions: Ends<u64>,
    /// What the filter chose of it. `None` if that is nothing, and then it has no rows either.
    pub cost: Option<SmallCost>,
    /// Its instructions after optimization that the filter chose, whether it speaks for those or not.
    pub chosen_after: Option<u64>,
    /// The file that its compiler was told to write, or in Rust the module's own name.
    pub name: Option<Box<str>>,
    /// A hash of the names that it defines, or 0 for none.
    pub names_hash: u64,
    /// A hash of its fingerprints.
    pub code_hash: u64,
    pub passes: Column<(Id, PassKind, Work)>,
    pub functions: Column<FunctionCopy>,
    pub hotspots: Column<Hotspot>,
}

impl Module {
    pub fn host_kind(&self) -> Option<HostKind> {
        self.host.map(|host| host.kind)
    }

    pub fn is_of_a_link(&self) -> bool {
        matches!(self.phase, Phase::ThinLto | Phase::Lto)
    }

    /// Whether its figures stand in for those of a link that was not recorded.
    pub fn awaits_link(&self) -> bool {
        self.phase == Phase::Prelink && self.role.speaks_for.after
    }
}

/// One function in one module.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct FunctionCopy {
    pub function: Id,
    /// False for a body that ThinLTO imported.
    pub is_own: bool,
    pub instructions: Ends<u64>,
    pub optimizer: Time,
    pub backend: Time,
    pub samples: u64,
}

impl FunctionCopy {
    pub fn time(&self) -> Time {
        self.optimizer + self.backend
    }

    /// What it adds to its function, in a module that speaks for these ends.
    pub fn cost(&self, speaks_for: Ends<bool>) -> Cost {
        let (is_first, is_last) = (self.is_own && speaks_for.before, self.is_own && speaks_for.after);
        let Ends { before, after } = self.instructions;
        Cost {
            count: is_first.into(),
            optimizer: self.optimizer,
            backend: self.backend,
            samples: self.samples.into(),
            instructions: Ends {
                before: Sum::from(before) * Sum::from(is_first),
                after: Sum::from(after) * Sum::from(is_last),
            },
            ..Cost::default()
        }
    }
}

/// All runs of one pass on one function in one module.
#[derive(Clone, Serialize, Deserialize)]
pub struct Hotspot {
    pub function: Id,
    pub pass: Id,
    pub kind: PassKind,
    pub work: Work,
    /// The place of its weightiest run in the optimizer, and the function's size around that run.
    pub order: Option<u64>,
    pub instructions: Ends<u64>,
    pub opcodes: ByOpcode,
}
