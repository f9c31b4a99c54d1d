//! What a remedy changes for one compiler.

use passtat::format::command_line::{Argument, CommandLine, Program};
use passtat::format::hosts::{Host, HostKind};

/// Whose options a command takes.
#[derive(Clone, Copy, PartialEq)]
pub enum CompilerKind {
    Clang,
    /// And any driver that isn't known to be clang, as clang takes most of gcc's options too.
    Gcc,
    Rustc,
    /// opt or llc.
    Tool,
    /// flang, or a program that is no compiler.
    Other,
}

impl CompilerKind {
    pub fn of_host(host: HostKind) -> Self {
        match host {
            // What lld optimizes is nearly always clang's.
            HostKind::Driver | HostKind::Linker => Self::Clang,
            HostKind::Rust => Self::Rustc,
            HostKind::Tool => Self::Tool,
            HostKind::Fortran => Self::Other,
        }
    }

    /// By a step's `tool`.
    pub fn of_tool(tool: &str) -> Self {
        match (Host::of_program(tool), Program::named(tool.as_bytes())) {
            (Some(host), _) => Self::of_host(host.kind),
            (None, Program::Driver | Program::Job) => Self::Gcc,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Action {
    /// It takes a person.
    None,
    /// Separated by spaces.
    Options(&'static str),
    /// One of LLVM's own options, which each compiler passes on in its own way.
    Llvm(&'static str),
    /// Takes the user's own options of these names away. They are separated by spaces.
    Without(&'static str),
    Source(SourceEdit),
}

#[derive(Clone, Copy)]
pub(super) struct Edit {
    pub action: Action,
    /// The advice. Without it the edit is only for a trial, as it is too obscure to advise untried.
    pub words: Option<&'static str>,
}

impl Edit {
    pub const fn saying(self, words: &'static str) -> Self {
        Self { words: Some(words), ..self }
    }

    pub fn options(&self, compiler: CompilerKind) -> Vec<String> {
        match (self.action, compiler) {
            (Action::Options(options), _) => options.split(' ').map(str::to_owned).collect(),
            (Action::Llvm(option), CompilerKind::Rustc) => vec![format!("-Cllvm-args={option}")],
            (Action::Llvm(option), CompilerKind::Tool) => vec![option.to_owned()],
            (Action::Llvm(option), _) => vec!["-mllvm".to_owned(), option.to_owned()],
            (Action::None | Action::Without(_) | Action::Source(_), _) => Vec::new(),
        }
    }

    /// Its options, as the compiler reads them.
    pub fn command_line(&self, compiler: CompilerKind) -> CommandLine {
        let program = match compiler {
            CompilerKind::Rustc => Program::Rustc,
            CompilerKind::Tool => Program::Tool,
            _ => Program::Driver,
        };
        let mut words = vec![Vec::new()];
        words.extend(self.options(compiler).into_iter().map(String::into_bytes));
        CommandLine::of_program(program, words)
    }
}

/// Whether adding the options of `wanted` to `command` would change nothing.
pub(super) fn is_in_force(wanted: &CommandLine, command: &CommandLine) -> bool {
    let has = |option: &Argument| match &*option.name {
        "-O0" | "-O1" | "-O2" | "-Os" | "-Copt-level" => command.level() == wanted.level(),
        // These add up. Of any other, the last one counts, and `-fx` undoes `-fno-x`.
        "-mllvm" | "-Cllvm-args" | "-Wl," | "-Clink-arg" => {
            command.values(&option.name).any(|it| it == option.bytes())
        }
        name => {
            let opposite = name.replacen("no-", "", 1);
            let last = command.arguments.iter().rfind(|it| it.name == name || it.name == opposite);
            last.is_some_and(|last| last.name == name && last.value == option.value)
        }
    };
    !wanted.arguments.is_empty() && wanted.arguments.iter().all(has)
}

/// A change of C or C++ that passtat can make itself, given the line.
#[derive(Clone, Copy, PartialEq)]
pub enum SourceEdit {
    RemovePragma,
    /// Puts a line before the loop.
    BeforeLoop(&'static str),
    /// Puts words at the function's start.
    OnFunction(&'static str),
}

impl SourceEdit {
    /// `None` where there is nothing to change.
    pub fn apply(self, text: &str, line: u64) -> Option<String> {
        let mut lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
        let index = (line as usize).checked_sub(1)?;
        match self {
            Self::RemovePragma => {
                // A loop starts at its pragma, or just after.
                let mut near = lines.iter_mut().take(index + 1).rev().take(3);
                *near.find(|line| line.trim_start().starts_with("#pragma"))? = "\n".to_owned();
            }
            Self::BeforeLoop(new) => lines.get_mut(index)?.insert_str(0, &format!("{new}\n")),
            Self::OnFunction(words) => lines.get_mut(index)?.insert_str(0, &format!("{words} ")),
        }
        Some(lines.concat()).filter(|new| new != text)
    }
}

#[cfg(test)]
mod tests {
    use super::SourceEdit::*;

    #[test]
    fn an_edit_changes_just_what_it_names() {
        let text = "consteval int my_consteval();\r\n  #pragma unroll\r\nfor (;;);";
        assert_eq!(RemovePragma.apply(text, 3).unwrap(), "consteval int my_consteval();\r\n\nfor (;;);");
        for (edit, line) in [(RemovePragma, 1), (OnFunction("x"), 9)] {
            assert_eq!(edit.apply(text, line), None);
        }
    }
}
