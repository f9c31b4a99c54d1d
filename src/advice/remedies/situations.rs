//! From what a recording shows to the facts by which remedies are selected.

use passtat::format::command_line::CommandLine;

use super::edit::CompilerKind;
use super::row::{BuildTool, Fact, Remedy};
use super::select;
use crate::advice::suspect::{Cause, Suspect};
use crate::model::symbols;
use crate::thresholds::investigation::LEAST_TO_SPLIT;

pub fn owner(is_own: bool) -> Fact<'static> {
    if is_own { Fact::Own } else { Fact::Foreign }
}

/// Whether the user can edit the function: the compiler, a derive or the standard library didn't write it.
fn is_editable(symbol: &str) -> bool {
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

/// For a function that `grower` made large. The records found that pass: its name only picks the switch.
pub fn for_growth(
    grower: &str,
    symbol: &str,
    compiler: CompilerKind,
    command: Option<&CommandLine>,
) -> Vec<&'static Remedy> {
    // opt's input is IR, with no source to edit and no driver's options.
    if compiler == CompilerKind::Tool {
        return Vec::new();
    }
    let problem = if grower.contains("AlwaysInliner") { Fact::ForcedInlining } else { Fact::Pass(grower) };
    let mut facts = vec![problem, owner(is_editable(symbol))];
    if command.is_none_or(|command| command.level() != '0') {
        facts.push(Fact::Optimized);
    }
    select(&facts, compiler, command.as_slice())
}

pub fn for_function(
    suspect: &Suspect,
    cause: &Cause,
    compiler: CompilerKind,
    command: Option<&CommandLine>,
) -> Vec<&'static Remedy> {
    if compiler == CompilerKind::Tool || cause.is_ordinary() {
        return Vec::new();
    }
    let mut remedies = Vec::new();
    // Debug records are in no count of instructions, and passes pay for them all the same.
    if command.is_some() && matches!(cause, Cause::SlowPass { speed, .. } if speed.is_beyond_growth()) {
        remedies = select(&[Fact::DebugInformation], compiler, command.as_slice());
    }
    if let Some(grower) = cause.grower() {
        let specific = for_growth(&suspect.build.pass(grower.pass), &suspect.symbol, compiler, command);
        if specific.iter().any(|remedy| remedy.words(compiler).is_some()) {
            return [remedies, specific].concat();
        }
    }
    let mut facts = vec![Fact::SlowFunction, owner(is_editable(&suspect.symbol))];
    // A back end alone, as at -O0, leaves no doubt where the command is not known.
    if command.map_or(suspect.history.instructions.before != suspect.history.instructions.after, |command| {
        command.level() != '0'
    }) {
        facts.push(Fact::Optimized);
    }
    if suspect.history.instructions.before >= LEAST_TO_SPLIT.into() {
        facts.push(Fact::ManyStatements);
    }
    [remedies, select(&facts, compiler, command.as_slice())].concat()
}

/// For a generic or template whose instances are slow together. These fit any compiler.
pub fn for_generic(name: &str) -> Vec<&'static Remedy> {
    select(&[Fact::Instances, owner(is_editable(name))], CompilerKind::Other, &[])
}

/// For a build that ran one step at a time, by the `tool` of all its steps. These fit any compiler.
pub fn for_serial(tools: &[&str]) -> Vec<&'static Remedy> {
    let has = |names: &[&str]| tools.iter().any(|tool| names.contains(tool));
    // A makefile may only call cargo, and a build script may call make.
    let tool = if has(&["cargo", "ninja", "ninja-build", "samu"]) {
        BuildTool::Parallel
    } else if has(&["make", "gmake"]) {
        BuildTool::Make
    } else {
        BuildTool::Other
    };
    select(&[Fact::Serial(tool)], CompilerKind::Other, &[])
}
