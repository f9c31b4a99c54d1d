//! Whether a log agrees with itself. Unknown kinds of line are skipped, so a mangled one leaves no other trace.

use passtat::format::{At, Histogram, Log, Statistic, SymbolKind};
use rustc_hash::FxHashMap;

/// What doesn't add up, if anything.
pub fn contradiction(log: &Log) -> Option<&'static str> {
    // The first counts nothing, and the second has a warning of its own.
    if log.module.only.is_some() || log.unknown_lines > 0 {
        return None;
    }
    let has = |statistic| log.module.collect.has(statistic);
    if has(Statistic::Passes) && log.passes.is_empty() {
        return Some("its passes are missing");
    }
    let of_kind = |kind| log.fingerprints.iter().filter(|fingerprint| fingerprint.kind == kind).count();
    let bodies = log.functions.iter().filter(|function| function.instructions_after > 0).count();
    if has(Statistic::Fingerprints)
        && (of_kind(SymbolKind::Module) == 0 || of_kind(SymbolKind::Function) < bodies)
    {
        return Some("fingerprints are missing");
    }
    contradiction_at(log, At::Before).or_else(|| contradiction_at(log, At::After))
}

fn contradiction_at(log: &Log, at: At) -> Option<&'static str> {
    let has = |statistic| log.module.collect.has(statistic);
    let of_end = |before: u64, after: u64| i128::from(if at == At::Before { before } else { after });
    let instructions = of_end(log.module.instructions_before, log.module.instructions_after);
    let in_functions =
        log.functions.iter().map(|row| of_end(row.instructions_before, row.instructions_after));
    if has(Statistic::Functions) && in_functions.sum::<i128>() != instructions {
        return Some("its functions don't add up to its instructions");
    }
    if !has(Statistic::Opcodes) {
        return None;
    }
    let (modules, functions): (Vec<&Histogram>, Vec<_>) =
        log.histograms.iter().filter(|line| line.at == at).partition(|line| line.function.is_none());
    let [module] = modules[..] else { return Some("a histogram is missing, or there twice") };
    if module.opcodes.iter().map(|(_, count)| i128::from(count)).sum::<i128>() != instructions {
        return Some("a histogram doesn't add up to its instructions");
    }
    // A size of 0 is left out, but a return always has one.
    if has(Statistic::Sizes)
        && module.opcodes.get("ret") > 0
        && module.sizes.iter().count() + module.uncosted.iter().count() == 0
    {
        return Some("its sizes are missing");
    }
    let mut rest: FxHashMap<_, i128> =
        module.opcodes.iter().map(|(name, count)| (name, count.into())).collect();
    for (opcode, count) in functions.iter().flat_map(|line| line.opcodes.iter()) {
        *rest.entry(opcode).or_default() -= i128::from(count);
    }
    let size = |line: &Histogram| line.sizes.iter().map(|(_, size)| i128::from(size)).sum::<i128>();
    let adds_up =
        rest.values().all(|&rest| rest == 0) && size(module) == functions.into_iter().map(size).sum();
    (has(Statistic::Functions) && !adds_up)
        .then_some("its functions' histograms don't add up to the module's")
}
