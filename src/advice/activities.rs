//! What a front end was doing, in plain words, by the names of its own functions.

use super::profile::Spot;
use crate::thresholds::investigation::HOT_FRAME_SHARE;

/// A part of the compiler comes before those that call it.
const ACTIVITIES: [(&[&str], &str); 23] = [
    (&["dropck"], "the drop check of a type"),
    (
        &["rustc_pattern_analysis", "check_match"],
        "checking that a match is exhaustive and its arms reachable",
    ),
    (
        &["coherence", "coherent_trait", "specialization_graph", "overlapping_impls"],
        "checking impls against each other for overlap",
    ),
    (
        &["const_validate", "validate_operand", "ValidityVisitor"],
        "validating the value of a constant or static",
    ),
    (&["rustc_const_eval"], "evaluating a constant or static"),
    (&["rustc_borrowck"], "the borrow check"),
    (&["rustc_expand"], "expanding macros"),
    (&["rustc_resolve"], "resolving names"),
    (&["rustc_mir_transform", "rustc_mir_dataflow"], "analysing and optimizing MIR"),
    (&["wfcheck"], "checking that items and impls are well-formed"),
    (&["rustc_trait_selection", "rustc_next_trait_solver"], "solving trait bounds"),
    (&["rustc_hir_typeck"], "type checking"),
    (&["rustc_monomorphize"], "collecting the instances of generics"),
    (&["rustc_codegen_"], "generating IR"),
    (
        &["Subsum", "subsume", "AtLeastAsConstrained", "NormalizedConstraint"],
        "ordering overloads by their constraints",
    ),
    (&["Expr::Evaluate", "evaluateValue", "APValue", "interp::"], "constant evaluation"),
    (&["InitList", "DesignatedInit", "InitializationSequence"], "checking an initializer list"),
    (&["ConstraintSatisfaction"], "checking constraints"),
    (&["AnalysisBasedWarnings"], "the analyses behind warnings"),
    (&["Instantiate", "DeduceTemplate"], "instantiating templates"),
    (&["Overload"], "overload resolution"),
    (&["HandleMacroExpanded", "ExpandFunctionArguments"], "expanding macros"),
    (&["CodeGen::"], "generating IR"),
];

/// `None` unless one of them is in a hot frame.
pub fn of(spot: &Spot) -> Option<&'static str> {
    let major = || spot.frames.iter().filter(|(_, share)| *share >= HOT_FRAME_SHARE);
    let is_seen = |words: &[&str]| major().any(|(name, _)| words.iter().any(|word| name.contains(word)));
    ACTIVITIES.iter().find(|(words, _)| is_seen(words)).map(|(_, activity)| *activity)
}
