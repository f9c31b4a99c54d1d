//! `passtat-snapshot<label>`: the histograms at one point of a pipeline.

use std::collections::BTreeMap;

use super::sizes::Sizes;
use crate::format::{At, Collect, Snapshot, Statistic};
use crate::plugin::llvm::{Address, Counts, Ir, Module, OPCODE_NAMES, Unit};

/// A snapshot inside a function or CGSCC pipeline sees the functions one by one, and waits for
/// the rest.
struct Pending {
    instance: usize,
    label: Vec<u8>,
    /// By symbol, and by address too where there is none.
    functions: BTreeMap<(Vec<u8>, Option<Address>), (Counts, Sizes)>,
}

#[derive(Default)]
pub struct Snapshots(Vec<Pending>);

impl Snapshots {
    /// `instance` tells apart the snapshots of one pipeline, whose labels may be the same.
    pub fn take<'a>(
        &mut self,
        instance: usize,
        label: &[u8],
        unit: Unit<Module<'a>>,
        ir: Module<'a>,
        collect: Collect,
    ) {
        let index = self.0.iter().position(|pending| pending.instance == instance).unwrap_or_else(|| {
            self.0.push(Pending { instance, label: label.to_vec(), functions: BTreeMap::new() });
            self.0.len() - 1
        });
        for function in ir.functions_of(unit) {
            let name = ir.name(function).to_vec();
            let address = name.is_empty().then_some(function.address());
            let sizes = collect.has(Statistic::Sizes).then(|| Sizes::of(function, ir));
            let mut counts = Counts::ZERO;
            ir.count(function, 0, &mut counts);
            self.0[index].functions.insert((name, address), (counts, sizes.unwrap_or_default()));
        }
    }

    /// Hands the text of each snapshot that is waiting to `save`.
    pub fn write(&mut self, source: &[u8], collect: Collect, save: impl Fn(&[u8])) {
        for pending in self.0.drain(..) {
            let histogram = |function, (counts, sizes): &(Counts, Sizes)| {
                let mut histogram = counts.histogram(At::Snapshot, function);
                histogram.opcodes = OPCODE_NAMES.named(&counts.opcodes);
                histogram.label = Some(pending.label.as_slice().into());
                sizes.write(&mut histogram);
                histogram
            };
            let mut total = (Counts::ZERO, Sizes::default());
            for (counts, sizes) in pending.functions.values() {
                total.0.add(counts);
                total.1.add(sizes);
            }
            let mut snapshot = Snapshot { source: source.into(), ..Snapshot::default() };
            snapshot.histograms.push(histogram(None, &total));
            if collect.has(Statistic::Functions) {
                for ((name, _), counts) in &pending.functions {
                    let name: &[u8] = if name.is_empty() { b"(unnamed)" } else { name };
                    snapshot.histograms.push(histogram(Some(name), counts));
                }
            }
            let mut text = Vec::new();
            snapshot.write(&mut text);
            save(&text);
        }
    }
}
