//! A hash of each function and global after optimization.

mod canonical;
mod tokens;

use super::collector::{Collector, FunctionId, Labels, Needs};
use crate::format::stream::Stream;
use crate::format::{At, Fingerprint};
use crate::plugin::llvm::{Function, Module, sha256};

#[derive(Default)]
pub struct FingerprintCollector(Vec<Fingerprint<'static>>);

impl Collector for FingerprintCollector {
    fn needs(&self) -> Needs {
        Needs { final_module: true, ..Needs::default() }
    }

    fn survey<'a>(&mut self, at: At, ir: Module<'a>, _: &[(FunctionId, Function<'a>)]) {
        if at == At::After {
            self.0 = ir.bare_text().map(|text| canonical::fingerprints(&text, sha256)).unwrap_or_default();
        }
    }

    fn lines(&self, _: &dyn Labels) -> usize {
        self.0.len()
    }

    fn write(&self, _: &dyn Labels, stream: &mut Stream) {
        self.0.iter().for_each(|fingerprint| stream.add(fingerprint));
    }
}
