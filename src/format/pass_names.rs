//! The names that a pass answers to.

/// LLVM's names in `-passes` that are not its class's with other punctuation.
const IRREGULAR: [(&str, &str); 40] = [
    ("aa", "AAManager"),
    ("always-inline", "AlwaysInliner"),
    ("argpromotion", "ArgumentPromotion"),
    ("assumptions", "AssumptionAnalysis"),
    ("block-freq", "BlockFrequencyAnalysis"),
    ("branch-prob", "BranchProbabilityAnalysis"),
    ("chr", "ControlHeightReduction"),
    ("constmerge", "ConstantMerge"),
    ("correlated-propagation", "CorrelatedValuePropagation"),
    ("deadargelim", "DeadArgumentElimination"),
    ("domtree", "DominatorTreeAnalysis"),
    ("ee-instrument", "EntryExitInstrumenter"),
    ("elim-avail-extern", "EliminateAvailableExternally"),
    ("forceattrs", "ForceFunctionAttrs"),
    ("function-attrs", "PostOrderFunctionAttrs"),
    ("indvars", "IndVarSimplify"),
    ("infer-attrs", "InferFunctionAttrs"),
    ("inferattrs", "InferFunctionAttrs"),
    ("inject-tli-mappings", "InjectTLIMappings"),
    ("inline", "Inliner"),
    ("instnamer", "InstructionNamer"),
    ("lazy-value-info", "LazyValueAnalysis"),
    ("loop-idiom", "LoopIdiomRecognize"),
    ("loop-load-elim", "LoopLoadElimination"),
    ("loop-reduce", "LoopStrengthReduce"),
    ("loop-unroll-full", "LoopFullUnroll"),
    ("loops", "LoopAnalysis"),
    ("lower-expect", "LowerExpectIntrinsic"),
    ("mem2reg", "Promote"),
    ("memdep", "MemoryDependenceAnalysis"),
    ("memoryssa", "MemorySSAAnalysis"),
    ("mergefunc", "MergeFunctions"),
    ("mldst-motion", "MergedLoadStoreMotion"),
    ("postdomtree", "PostDominatorTreeAnalysis"),
    ("reg2mem", "RegToMem"),
    ("rpo-function-attrs", "ReversePostOrderFunctionAttrs"),
    ("scalar-evolution", "ScalarEvolutionAnalysis"),
    ("sink", "Sinking"),
    ("transform-warning", "WarnMissedTransformations"),
    ("verify", "Verifier"),
];

/// Whether `wanted` is the pass's name, whatever its case and hyphens, with or without `Pass` and its
/// namespace, or LLVM's name for it in `-passes`.
pub fn is_called(name: &str, wanted: &str) -> bool {
    let plain = |name: &str| {
        let lower = name.to_lowercase().replace(['-', '_'], "");
        lower.strip_suffix("pass").unwrap_or(&lower).trim_end().to_owned()
    };
    let name = plain(name);
    let is_spelt = |wanted: &str| {
        name.strip_suffix(&plain(wanted)).is_some_and(|scope| scope.is_empty() || scope.ends_with("::"))
    };
    let bare = without_parameters(wanted);
    is_spelt(wanted)
        || !bare.starts_with(char::is_uppercase) && is_spelt(bare)
        || IRREGULAR.iter().any(|&(short, class)| short == bare && is_spelt(class))
}

/// `licm` of `licm<allowspeculation>`, and a class without its template arguments.
pub fn without_parameters(text: &str) -> &str {
    text.split('<').next().unwrap_or(text)
}

/// LLVM's own classes that change nothing but through passes that we hear of. Polly's adaptor is none: it runs its
/// passes unannounced. To take a manager for a pass only costs time.
const MANAGERS: [&str; 14] = [
    "PassManager",
    "ModuleToFunctionPassAdaptor",
    "ModuleToPostOrderCGSCCPassAdaptor",
    "CGSCCToFunctionPassAdaptor",
    "FunctionToLoopPassAdaptor",
    "FunctionToMachineFunctionPassAdaptor",
    "DevirtSCCRepeatedPass",
    "RepeatedPass",
    "ModuleInlinerWrapperPass",
    "CoroConditionalWrapper",
    "ExtraVectorPassManager",
    "ExtraSimpleLoopUnswitchPassManager",
    "ExtraFunctionPassManager",
    "ExtraLoopPassManager",
];

/// Whether a class only runs other passes.
pub fn is_a_manager(name: &str) -> bool {
    MANAGERS.contains(&without_parameters(name).trim_start_matches("llvm::"))
}

/// `a` and `no-b` of `licm<a;no-b>`. A class's template arguments are none.
pub fn parameters(text: &str) -> impl Iterator<Item = &str> {
    let inside = text.split_once('<').filter(|_| !text.starts_with(char::is_uppercase)).map(|(_, rest)| rest);
    inside.and_then(|rest| rest.strip_suffix('>')).into_iter().flat_map(|list| list.split(';'))
}

#[cfg(test)]
mod tests {
    use super::is_called;

    #[test]
    fn a_pass_answers_to_its_names_and_not_to_anothers() {
        for (name, wanted) in [
            ("(anonymous namespace)::MySRPass", "my-sr<4>"),
            ("LoopRotatePass", "loop-rotate"),
            ("PromotePass", "mem2reg"),
            ("Greedy Register Allocator", "greedy register allocator"),
        ] {
            assert!(is_called(name, wanted), "{wanted}");
        }
        assert!(!is_called("AlwaysInlinerPass", "inline") && !is_called("LoopFullUnrollPass", "loop-unroll"));
    }
}
