//! What a front end was doing, by the names of its own functions on a stack.

/// A kind of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Activity {
    Parsing,
    Macros,
    Resolution,
    Lowering,
    TypeChecking,
    WellFormedness,
    Coherence,
    DropCheck,
    Traits,
    Exhaustiveness,
    BorrowCheck,
    Constants,
    Mir,
    Coroutines,
    Layout,
    Monomorphization,
    Ir,
    DebugInformation,
    Incremental,
    Lints,
    Metadata,
    Linking,
    Modules,
    Lookup,
    Overloads,
    Constraints,
    Initializers,
    Warnings,
    Templates,
}

use Activity::*;

/// Each with the word that a recording has for it, and its words in a sentence.
const NAMES: [(Activity, &str, &str); 29] = [
    (Parsing, "parsing", "parsing and checking the source"),
    (Macros, "macros", "expanding macros"),
    (Resolution, "resolution", "resolving names"),
    (Lowering, "lowering", "lowering the syntax tree"),
    (TypeChecking, "type-checking", "type checking"),
    (WellFormedness, "well-formedness", "checking that items and impls are well-formed"),
    (Coherence, "coherence", "checking impls against each other for overlap"),
    (DropCheck, "drop-check", "the drop check of a type"),
    (Traits, "traits", "solving trait bounds"),
    (Exhaustiveness, "exhaustiveness", "checking that a match is exhaustive"),
    (BorrowCheck, "borrow-check", "the borrow check"),
    (Constants, "constants", "constant evaluation"),
    (Mir, "mir", "building and optimizing MIR"),
    (Coroutines, "coroutines", "turning an async fn into a state machine"),
    (Layout, "layout", "laying out types"),
    (Monomorphization, "monomorphization", "collecting and naming the instances of generics"),
    (Ir, "ir", "generating IR"),
    (DebugInformation, "debug-information", "generating debug information"),
    (Incremental, "incremental", "keeping the incremental cache"),
    (Lints, "lints", "lints"),
    (Metadata, "metadata", "writing the crate's metadata"),
    (Linking, "linking", "preparing the link"),
    (Modules, "modules", "setting LLVM up, and reading and writing its modules"),
    (Lookup, "lookup", "looking names up"),
    (Overloads, "overloads", "overload resolution"),
    (Constraints, "constraints", "checking and ordering constraints"),
    (Initializers, "initializers", "checking an initializer list"),
    (Warnings, "warnings", "the analyses behind warnings"),
    (Templates, "templates", "instantiating templates"),
];

impl Activity {
    pub fn all() -> impl Iterator<Item = Self> {
        NAMES.iter().map(|row| row.0)
    }

    pub fn of_word(word: &[u8]) -> Option<Self> {
        Self::all().find(|activity| activity.word().as_bytes() == word)
    }

    pub fn word(self) -> &'static str {
        NAMES[self as usize].1
    }

    pub fn phrase(self) -> &'static str {
        NAMES[self as usize].2
    }

    /// rustc's phase.
    pub fn phase(self) -> &'static str {
        match self {
            Parsing | Macros => "expansion",
            Resolution | Lowering | Lookup => "resolution",
            TypeChecking | WellFormedness | Coherence | Overloads | Initializers | Templates => {
                "type checking"
            }
            DropCheck | Traits | Constraints => "traits",
            BorrowCheck => "borrow check",
            Constants => "constants",
            Exhaustiveness | Mir | Coroutines => "MIR",
            Layout | Monomorphization => "monomorphization",
            Ir => "IR",
            DebugInformation => "debug information",
            Incremental => "incremental cache",
            Lints | Warnings => "lints",
            Metadata => "metadata",
            Linking => "linking",
            Modules => "LLVM's set-up",
        }
    }
}

/// What one frame tells.
#[derive(Clone, Copy, PartialEq)]
pub enum Clue {
    Work(Activity),
    /// The solver's own code, which runs in whatever phase has a bound to prove.
    Solver,
    /// One of LLVM's passes, whose time is known without stacks.
    Pass,
}

use Clue::{Pass, Solver, Work};

/// A frame gets the first row of which it has a word.
const CLUES: &[(Clue, &[&str])] = &[
    (Pass, &["llvm::PassManager::run", "PassManagerImpl::run"]),
    //
    (Work(DropCheck), &["dropck"]),
    (Work(Coherence), &["::coherence", "specialization_graph", "specialize::"]),
    (Work(Exhaustiveness), &["rustc_pattern_analysis::", "::check_match::"]),
    (Work(Coroutines), &["rustc_mir_transform::coroutine"]),
    (Work(Layout), &["rustc_ty_utils::layout", "rustc_ty_utils::abi", "rustc_abi::layout"]),
    (
        Work(Traits),
        &["rustc_traits::", "rustc_ty_utils::instance", "rustc_ty_utils::common_traits", "::needs_drop::"],
    ),
    (Solver, &["rustc_trait_selection::", "rustc_next_trait_solver::", "obligation_forest"]),
    (Work(BorrowCheck), &["rustc_borrowck::"]),
    (
        Work(Constants),
        &["rustc_const_eval::const_eval::eval_queries", "rustc_const_eval::const_eval::valtrees"],
    ),
    (Work(Mir), &["rustc_mir_build::", "rustc_mir_transform::"]),
    (Work(TypeChecking), &["rustc_hir_typeck::"]),
    (Work(WellFormedness), &["rustc_hir_analysis::"]),
    (Work(Lowering), &["rustc_ast_lowering::", "rustc_middle::hir::map::hir_crate_items"]),
    (
        Work(Macros),
        &["rustc_expand::", "rustc_builtin_macros::", "proc_macro::bridge", "rustc_resolve::macros::"],
    ),
    (
        Work(Resolution),
        &["rustc_resolve::late", "rustc_resolve::imports", "Resolver>::resolve_crate", "CStore>::"],
    ),
    (Work(Parsing), &["rustc_interface::passes::parse"]),
    (Work(Lints), &["rustc_lint::", "clippy_", "rustc_passes::", "rustc_privacy::", "rustc_ast_passes::"]),
    (Work(Monomorphization), &["rustc_monomorphize::", "rustc_symbol_mangling::", "::symbol_export::"]),
    (Work(DebugInformation), &["::debuginfo::", "DIBuilder", "CGDebugInfo"]),
    (
        Work(Incremental),
        &["rustc_incremental::", "on_disk_cache", "dep_graph::serialized", "try_mark_previous_green"],
    ),
    (Work(Metadata), &["rustc_metadata::rmeta::encoder", "rustc_metadata::fs"]),
    (Work(Linking), &["rustc_codegen_ssa::back::link", "rustc_codegen_ssa::back::archive", "Linker>::link"]),
    (Work(Modules), &["LLVMRustOptimize", "LLVMRustWriteOutputFile", "::back::write", "::back::lto"]),
    (Work(Ir), &["rustc_codegen_"]),
    //
    (
        Work(Constraints),
        &["Subsum", "subsume", "AtLeastAsConstrained", "NormalizedConstraint", "ConstraintSatisfaction"],
    ),
    (
        Work(Constants),
        &["Expr::Evaluate", "VarDecl::evaluate", "Expr::isCXX11ConstantExpr", "ConstantEmitter::"],
    ),
    (
        Work(Warnings),
        &["AnalysisBasedWarnings", "CheckImplicitConversion", "CheckUnsequenced", "CheckCompletedExpr"],
    ),
    (Work(Initializers), &["InitList", "DesignatedInit"]),
    (
        Work(Overloads),
        &["OverloadCandidate", "AddArgumentDependentLookupCandidates", "AddNonMemberOperatorCandidates"],
    ),
    (
        Work(Templates),
        &["Sema::Instantiate", "Sema::DeduceTemplateArguments", "Sema::Subst", "CheckTemplateIdType"],
    ),
    (Work(Lookup), &["Sema::Lookup", "Sema::CppLookupName", "CorrectTypo", "ArgumentDependentLookup"]),
    (Work(Macros), &["HandleMacroExpanded", "ExpandFunctionArguments", "TokenLexer::"]),
    (Work(Ir), &["CodeGen::"]),
    (Work(Parsing), &["clang::Parser::"]),
];

impl Clue {
    pub fn of(frame: &str) -> Option<Self> {
        CLUES.iter().find(|(_, words)| words.iter().any(|word| frame.contains(word))).map(|(clue, _)| *clue)
    }
}

/// What a stack was doing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Doing {
    /// The innermost work.
    pub activity: Activity,
    /// What it was a part of. A bound that the type checker proves in place is `Traits` within `TypeChecking`.
    pub within: Activity,
}

/// `clues` are of the frames from the innermost on. `None` if they don't tell, or are of a pass.
pub fn doing(clues: impl Iterator<Item = Clue>) -> Option<Doing> {
    let mut is_solving = false;
    for clue in clues {
        match clue {
            Pass => return None,
            Solver => is_solving = true,
            // These are little else than the solver's work, and say more.
            Work(within @ (Coherence | DropCheck)) => return Some(Doing { activity: within, within }),
            Work(within) => {
                return Some(Doing { activity: if is_solving { Traits } else { within }, within });
            }
        }
    }
    is_solving.then_some(Doing { activity: Traits, within: Traits })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_are_in_the_order_of_the_enum() {
        for (place, (activity, word, _)) in NAMES.iter().enumerate() {
            assert_eq!((*activity as usize, Activity::of_word(word.as_bytes())), (place, Some(*activity)));
        }
    }

    #[test]
    fn the_innermost_work_counts_and_not_who_asked_for_it() {
        let (solver, borrowck) =
            ("rustc_trait_selection::traits::select::poly_select", "rustc_borrowck::mir_borrowck");
        for (frames, expected) in [
            (&["memcmp", borrowck][..], Some((BorrowCheck, "borrow check"))),
            (&[solver, borrowck], Some((Traits, "borrow check"))),
            (&[solver, "rustc_traits::type_op::type_op_prove_predicate", borrowck], Some((Traits, "traits"))),
            (&["rustc_hir_typeck::typeck", solver, borrowck], Some((TypeChecking, "type checking"))),
            (
                &[solver, "rustc_trait_selection::traits::coherence::overlap"],
                Some((Coherence, "type checking")),
            ),
            (&["llvm::PassManager::run", "rustc_codegen_llvm::back::write::optimize"], None),
            (&["rustc_driver_impl::main"], None),
        ] {
            let found = doing(frames.iter().filter_map(|frame| Clue::of(frame)));
            assert_eq!(found.map(|it| (it.activity, it.within.phase())), expected, "{frames:?}");
        }
    }
}
