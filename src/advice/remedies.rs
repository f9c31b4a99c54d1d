//! What is worth trying about a slow function, among the things that can apply to it.

use passtat::format::hosts::HostKind;

use super::options::Options;
use super::suspect::{Cause, Suspect};
use crate::model::symbols;
use crate::thresholds::investigation::LEAST_TO_SPLIT;

#[derive(Clone, Copy, PartialEq)]
pub enum Remedy {
    LessUnrollingInTheSource,
    NoUnrolling,
    NoForcedInlining,
    LessInliningInTheSource,
    NoInlining,
    FewerLoopConditions,
    NoUnswitching,
    NoVectorizing,
    LessDebugInfo,
    Split,
    /// For the one function.
    NoOptimizing,
    /// For the file or crate.
    LowerLevel,
}

/// Whether the user can edit the function: the compiler, a derive or the standard library didn't write it.
pub fn is_editable(symbol: &str) -> bool {
    let name = symbols::demangled(symbol);
    let of_a_library = ["std::", "core::", "alloc::", "__gnu_cxx::"];
    let of_the_compiler =
        ["__cxx_global_", "_GLOBAL__", "__clang_", "__tls_init", "asan.", "global constructors"];
    // `<alloc::Vec<T> as app::Trait>::f` is the user's.
    let owner = name.split_once(" as ").filter(|_| name.starts_with('<')).map(|(_, of_trait)| of_trait);
    let is_a_library =
        |name: &str| of_a_library.iter().any(|start| name.trim_start_matches('<').starts_with(start));
    !(is_a_library(&name) && owner.is_none_or(is_a_library)
        || of_the_compiler.iter().any(|start| name.starts_with(start))
        // Derives put their code in `const _`.
        || name.contains("::_::"))
}

/// The records found the pass. Its name only picks the switch that governs it.
pub fn for_growth(grower: &str, symbol: &str, host: Option<HostKind>, options: Options) -> Vec<Remedy> {
    let (is_editable, is_rust) = (is_editable(symbol), host == Some(HostKind::Rust));
    let optimizes = options.level != Some('0');
    let choices = match grower {
        _ if host == Some(HostKind::Tool) => vec![],
        _ if grower.contains("Unroll") => {
            vec![(Remedy::LessUnrollingInTheSource, is_editable), (Remedy::NoUnrolling, true)]
        }
        _ if grower.contains("AlwaysInliner") => vec![(Remedy::NoForcedInlining, true)],
        _ if grower.contains("Inliner") => {
            vec![(Remedy::LessInliningInTheSource, is_editable), (Remedy::NoInlining, optimizes && !is_rust)]
        }
        _ if grower.contains("Unswitch") => vec![
            (Remedy::FewerLoopConditions, is_editable),
            (Remedy::NoUnswitching, options.level.is_none_or(|level| level == '3')),
        ],
        _ if grower.contains("Vectorize") => vec![(Remedy::NoVectorizing, true)],
        _ => vec![],
    };
    that_apply(choices)
}

/// The least invasive first.
pub fn for_function(suspect: &Suspect, cause: &Cause, options: Options) -> Vec<Remedy> {
    if suspect.host == Some(HostKind::Tool)
        || matches!(cause, Cause::Size | Cause::Slight | Cause::Refuted { .. })
    {
        return Vec::new();
    }
    // Debug records are in no count of instructions, and passes pay for them all the same.
    let has_hidden_work = matches!(cause, Cause::SlowPass { speed, .. } if speed.is_beyond_growth());
    let mut remedies =
        that_apply(vec![(Remedy::LessDebugInfo, has_hidden_work && options.has_full_debug_info)]);
    let specific =
        cause.grower().map(|grower| for_growth(&grower.name, &suspect.symbol, suspect.host, options));
    match specific.filter(|specific| !specific.is_empty()) {
        Some(specific) => remedies.extend(specific),
        None => {
            let is_editable = is_editable(&suspect.symbol);
            // A back end alone, as at -O0, leaves no doubt where the command is not known.
            let optimizes = options.level.map_or(suspect.initial != suspect.last, |level| level != '0');
            let has_attribute = is_editable && !suspect.is_rust;
            remedies.extend(that_apply(vec![
                (Remedy::Split, is_editable && suspect.initial >= LEAST_TO_SPLIT.into()),
                (Remedy::NoOptimizing, optimizes && has_attribute),
                (Remedy::LowerLevel, optimizes && !has_attribute),
            ]));
        }
    }
    remedies
}

fn that_apply(choices: Vec<(Remedy, bool)>) -> Vec<Remedy> {
    choices.into_iter().filter_map(|(remedy, applies)| applies.then_some(remedy)).collect()
}
