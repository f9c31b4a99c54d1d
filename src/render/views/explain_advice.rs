//! `passtat explain`'s advice, none of which was tried, and the command that tries it.

use crate::advice::commands::{Command, Rerun};
use crate::advice::remedies::Remedy;
use crate::render::document::{Block, Document};

/// `has_origins` says whether `histogram --inlined` has anything to show.
pub fn untried(remedies: &[Remedy], is_rust: bool, has_origins: bool) -> Option<String> {
    let choices: Vec<&str> = remedies.iter().map(|&remedy| words(remedy)[usize::from(is_rust)]).collect();
    let is_about_callees = remedies
        .iter()
        .any(|remedy| matches!(remedy, Remedy::NoForcedInlining | Remedy::LessInliningInTheSource));
    let callees = if is_about_callees && has_origins {
        " `passtat histogram --inlined` ranks the callees."
    } else {
        ""
    };
    (!choices.is_empty()).then(|| format!("Untried: {}.{callees}", choices.join("; or ")))
}

/// For C and its kin, and for Rust.
fn words(remedy: Remedy) -> [&'static str; 2] {
    match remedy {
        Remedy::LessUnrollingInTheSource => [
            "if the loop has an unroll pragma, remove it or give it a small count",
            "hide the loop's bounds with std::hint::black_box",
        ],
        Remedy::NoUnrolling => [
            "build the file with -fno-unroll-loops, which a pragma overrides",
            "build the crate with opt-level=z",
        ],
        Remedy::NoForcedInlining => [
            "take always_inline off the largest of its callees that are your own",
            "take #[inline(always)] off the largest of its callees that are your own",
        ],
        Remedy::LessInliningInTheSource => [
            "move what it repeats into a noinline function of your own",
            "move what it repeats into an #[inline(never)] function of your own",
        ],
        Remedy::NoInlining => ["build the file with -fno-inline", "build the crate with opt-level=z"],
        Remedy::FewerLoopConditions => ["test fewer unchanging conditions inside the loop"; 2],
        Remedy::NoUnswitching => [
            "build the file with -O2, which copies no loops for a condition",
            "build the crate with opt-level=2",
        ],
        Remedy::NoVectorizing => [
            "build the file with -fno-vectorize -fno-slp-vectorize",
            "build the crate with -Cno-vectorize-loops -Cno-vectorize-slp",
        ],
        Remedy::LessDebugInfo => [
            "build the file with -gline-tables-only, since debug records cost time and are in no count",
            "build the crate with debuginfo=line-tables-only, since debug records cost time and are in no count",
        ],
        Remedy::Split => ["if it has many statements, split the function"; 2],
        Remedy::NoOptimizing => ["put __attribute__((optnone)) on the function"; 2],
        Remedy::LowerLevel => ["build the file at a lower -O level", "build the crate at a lower opt-level"],
    }
}

pub fn for_a_generic(is_editable: bool) -> &'static str {
    match is_editable {
        true => "Untried: move the part that doesn't depend on its parameters into an ordinary function.",
        false => "Untried: use it with fewer different types.",
    }
}

pub struct NextStep<'a> {
    /// Makes one word for the shell.
    pub quoted: fn(&str) -> String,
    /// The directory in which a line will be pasted.
    pub here: &'a str,
    /// A page gets passed around, and a command line can hold a secret.
    pub is_for_a_page: bool,
}

impl NextStep<'_> {
    pub fn add(&self, rerun: &Rerun, file: &str, document: &mut Document) {
        const AIM: &str = "To find the line and try remedies";
        let by_hand =
            |reason: &str, what: &str| format!("{reason} {AIM}, run {what} under `passtat investigate`.");
        let (lead, line) = match rerun {
            Rerun::Unknown => (
                by_hand(&format!("No command that can be run again was recorded for {file}."), "its compile"),
                None,
            ),
            Rerun::AtLinkTime => {
                (by_hand(&format!("{file} was optimized at link time."), "a clean build"), None)
            }
            Rerun::UnderCargo => (
                by_hand(
                    &format!(
                        "rustc needs cargo's environment for {file}, and cargo's command was not recorded."
                    ),
                    "`cargo clean -p` on its package, and then your cargo command",
                ),
                None,
            ),
            _ if self.is_for_a_page => (
                format!(
                    "{AIM}, `passtat explain` prints a command. It can hold secrets, so this page leaves it out."
                ),
                None,
            ),
            Rerun::Compiler(command) => (format!("{AIM}:"), Some(self.line("", command))),
            Rerun::Cargo { command, stale, is_incremental } => {
                let touch =
                    stale.as_ref().map_or(String::new(), |root| format!("touch {} && ", (self.quoted)(root)));
                let setting = if *is_incremental { "CARGO_INCREMENTAL=0 " } else { "" };
                let lead = match stale {
                    Some(_) => format!("{AIM}:"),
                    None => format!(
                        "{AIM}, run `cargo clean -p` on the package of {file}, with this build's profile, and then:"
                    ),
                };
                (lead, Some(self.line(&(touch + setting), command)))
            }
        };
        document.say(lead);
        document.blocks.extend(line.map(Block::Command));
    }

    fn line(&self, before: &str, command: &Command) -> String {
        let words: Vec<String> = command.words.iter().map(|word| (self.quoted)(word)).collect();
        let line = format!("{before}passtat investigate -- {}", words.join(" "));
        match command.directory == self.here {
            true => line,
            false => format!("(cd {} && {line})", (self.quoted)(&command.directory)),
        }
    }
}
