//! Works out a module's LTO phase, which no host states on every version.

use crate::format::Phase;
use crate::format::hosts::HostKind;
use crate::plugin::llvm::Hint;

#[derive(Clone, Copy, Default)]
pub struct Hints(u32);

impl Hints {
    pub fn add(&mut self, hint: Hint) {
        self.0 |= 1 << hint as u32;
    }

    /// Whether the builder runs a back end, and has built no pipeline of the optimizer's.
    pub fn is_of_a_back_end(self) -> bool {
        self.0 == 1 << Hint::CodeGeneration as u32
    }

    fn has(self, hint: Hint) -> bool {
        self.0 & 1 << hint as u32 != 0
    }

    pub fn phase(self, host: Option<HostKind>, source: &[u8], ran: impl Fn(&str) -> bool) -> Phase {
        let is_linker = host == Some(HostKind::Linker);
        let unnamed_phase = self.has(Hint::EarlySimplification);
        if self.has(Hint::FullLto) || (is_linker && source == b"ld-temp.o") {
            Phase::Lto
        } else if self.has(Hint::ThinLto) || is_linker || (unnamed_phase && !self.has(Hint::PipelineStart)) {
            Phase::ThinLto
        } else if self.has(Hint::Prelink)
            || (unnamed_phase && host != Some(HostKind::Rust) && ran("NameAnonGlobalPass"))
        {
            Phase::Prelink
        } else {
            Phase::Compile
        }
    }
}
