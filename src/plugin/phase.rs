//! Works out a module's LTO phase, which no host states on every version.

use crate::format::Phase;

/// What the pipeline's builder reveals. The same as `Hint` in shim.h.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code, reason = "the shim makes these")]
pub enum Hint {
    PipelineStart,
    /// Given only by LLVMs that don't name the phase.
    EarlySimplification,
    Prelink,
    ThinLto,
    FullLto,
}

#[derive(Clone, Copy, Default)]
pub struct Hints(u32);

impl Hints {
    pub fn add(&mut self, hint: Hint) {
        self.0 |= 1 << hint as u32;
    }

    fn has(self, hint: Hint) -> bool {
        self.0 & 1 << hint as u32 != 0
    }

    pub fn phase(self, host: &str, source: &[u8], ran: impl Fn(&str) -> bool) -> Phase {
        let unnamed_phase = self.has(Hint::EarlySimplification);
        if self.has(Hint::FullLto) || (host == "lld" && source == b"ld-temp.o") {
            Phase::Lto
        } else if self.has(Hint::ThinLto)
            || host == "lld"
            || (unnamed_phase && !self.has(Hint::PipelineStart))
        {
            Phase::ThinLto
        } else if self.has(Hint::Prelink) || (unnamed_phase && host != "rustc" && ran("NameAnonGlobalPass")) {
            Phase::Prelink
        } else {
            Phase::Compile
        }
    }
}
