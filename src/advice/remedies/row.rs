//! One remedy: when it applies, its edit for each compiler, and what it gives up.

use passtat::format::command_line::CommandLine;

use super::edit::{Action, CompilerKind, Edit, SourceEdit, is_in_force};
use crate::model::activities::Activity;
use crate::model::products::uses::Use;

#[derive(Clone, Copy, PartialEq)]
pub enum BuildTool {
    Make,
    /// ninja or cargo, which use all processors unless they are kept from it.
    Parallel,
    Other,
}

/// Something that is known of a finding. Where one holds a name, a row has only a part of that name.
#[derive(Clone, Copy, PartialEq)]
pub enum Fact<'a> {
    // What is wrong.
    /// This pass of the optimizer is slow, or grew the function.
    Pass(&'a str),
    BackendPass(&'a str),
    /// Much of a front end's time goes to it.
    Doing(Activity),
    /// The code has far more of this feature of a shape than is usual.
    Odd(&'a str),
    /// Any slow compile, which one of the user's own options may account for.
    SlowCompile,
    /// A pass that is slow on no one function.
    SlowEverywhere,
    /// The code that derives generate takes long.
    Derives,
    ProceduralMacro,
    /// A procedural macro sleeps.
    Waiting,
    /// clang's front end spends its time under this function of its own.
    Frame(&'a str),
    /// No remedy for one pass is known to help it.
    SlowFunction,
    /// A function that is slow, and that passes made larger.
    GrownFunction,
    ForcedInlining,
    DebugInformation,
    Instances,
    Headers,
    Templates,
    Declaration,
    /// A step holds up the build, or a crate's front end has most of its time.
    SlowStep,
    Lto,
    /// It is half of a rebuild.
    Linking,
    /// A generator wrote a file again with the same contents.
    Rewritten,
    /// One step ran at a time.
    Serial(BuildTool),
    Bytes(Use),
    /// Functions were compiled, and then dropped by the linker.
    Dropped,

    // The circumstances.
    /// The user can edit the code.
    Own,
    /// A library, a derive or the compiler wrote it.
    Foreign,
    Optimized,
    /// The compiler's LLVM is of this release or a later one.
    Since(u32),
    ManyStatements,
    NoLoopPragma,
    /// The LTO is not ThinLTO.
    FullLto,
    SlowLinker,
    ManyLinks,
    /// Some of the code is C++.
    Cxx,
}

impl Fact<'_> {
    fn is_among(self, facts: &[Fact]) -> bool {
        facts.iter().any(|&fact| match (self, fact) {
            (Fact::Pass(word), Fact::Pass(name))
            | (Fact::BackendPass(word), Fact::BackendPass(name))
            | (Fact::Frame(word), Fact::Frame(name)) => name.contains(word),
            (Fact::Since(first), Fact::Since(major)) => major >= first,
            _ => self == fact,
        })
    }
}

pub struct Remedy {
    /// It applies to any of these.
    problems: &'static [Fact<'static>],
    /// All of these must hold too.
    needs: &'static [Fact<'static>],
    clang: Option<Edit>,
    gcc: Option<Edit>,
    rustc: Option<Edit>,
    other: Option<Edit>,
    /// Whether a command has no use for it, though it lacks these very options.
    is_moot: fn(&CommandLine) -> bool,
    /// It follows "may give up".
    pub gives_up: Option<&'static str>,
}

impl Remedy {
    pub fn applies(&self, facts: &[Fact]) -> bool {
        self.problems.iter().any(|it| it.is_among(facts)) && self.needs.iter().all(|it| it.is_among(facts))
    }

    /// Whether the compiler has it, and at least half of the commands would change by it.
    pub(super) fn is_open(&self, compiler: CompilerKind, commands: &[&CommandLine]) -> bool {
        let Some(edit) = self.edit(compiler) else { return false };
        let wanted = edit.command_line(compiler);
        let taken =
            commands.iter().filter(|command| (self.is_moot)(command) || is_in_force(&wanted, command));
        2 * taken.count() <= commands.len()
    }

    fn edit(&self, compiler: CompilerKind) -> Option<Edit> {
        match compiler {
            CompilerKind::Clang => self.clang,
            CompilerKind::Gcc => self.gcc,
            CompilerKind::Rustc => self.rustc,
            CompilerKind::Tool | CompilerKind::Other => self.other,
        }
    }

    /// `None` for one that is only for a trial.
    pub fn words(&self, compiler: CompilerKind) -> Option<&'static str> {
        self.edit(compiler)?.words
    }

    /// To add to the compiler's command. Empty if it is no matter of options.
    pub fn options(&self, compiler: CompilerKind) -> Vec<String> {
        self.edit(compiler).map_or(Vec::new(), |edit| edit.options(compiler))
    }

    /// The names of the options to take away.
    pub fn removed_options(&self, compiler: CompilerKind) -> Option<&'static str> {
        if let Action::Without(names) = self.edit(compiler)?.action { Some(names) } else { None }
    }

    /// Whether it takes a person, so that no trial can tell.
    pub fn is_only_advice(&self, compiler: CompilerKind) -> bool {
        self.edit(compiler).is_some_and(|edit| matches!(edit.action, Action::None))
    }

    pub fn source_edit(&self, compiler: CompilerKind) -> Option<SourceEdit> {
        if let Action::Source(edit) = self.edit(compiler)?.action { Some(edit) } else { None }
    }
}

// The words in which the table is written.

pub(super) const fn when(problems: &'static [Fact<'static>]) -> Remedy {
    Remedy {
        problems,
        needs: &[],
        clang: None,
        gcc: None,
        rustc: None,
        other: None,
        is_moot: |_| false,
        gives_up: None,
    }
}

pub(super) const fn advice(words: &'static str) -> Edit {
    Edit { action: Action::None, words: Some(words) }
}

pub(super) const fn options(options: &'static str) -> Edit {
    Edit { action: Action::Options(options), words: None }
}

/// Options that need no more words to be advice.
pub(super) const fn advised(words: &'static str) -> Edit {
    options(words).saying(words)
}

pub(super) const fn without(names: &'static str) -> Edit {
    Edit { action: Action::Without(names), words: None }
}

pub(super) const fn source(edit: SourceEdit) -> Edit {
    Edit { action: Action::Source(edit), words: None }
}

impl Remedy {
    pub(super) const fn needs(self, needs: &'static [Fact<'static>]) -> Self {
        Self { needs, ..self }
    }

    pub(super) const fn unless(self, is_moot: fn(&CommandLine) -> bool) -> Self {
        Self { is_moot, ..self }
    }

    pub(super) const fn gives_up(self, what: &'static str) -> Self {
        Self { gives_up: Some(what), ..self }
    }

    pub(super) const fn clang(self, edit: Edit) -> Self {
        Self { clang: Some(edit), ..self }
    }

    pub(super) const fn gcc(self, edit: Edit) -> Self {
        Self { gcc: Some(edit), ..self }
    }

    pub(super) const fn rustc(self, edit: Edit) -> Self {
        Self { rustc: Some(edit), ..self }
    }

    /// For clang and gcc alike.
    pub(super) const fn c(self, edit: Edit) -> Self {
        self.clang(edit).gcc(edit)
    }

    /// For every compiler, but those that the row goes on to name.
    pub(super) const fn any(self, edit: Edit) -> Self {
        Self { other: Some(edit), ..self.c(edit).rustc(edit) }
    }

    /// For every compiler that has LLVM.
    pub(super) const fn llvm(self, option: &'static str) -> Self {
        Self { gcc: None, ..self.any(Edit { action: Action::Llvm(option), words: None }) }
    }
}
