//! The command with which `passtat explain`'s advice can be tried.

use crate::advice::commands::{Command, Rerun};
use crate::render::document::{Block, Document};

pub struct NextStep<'a> {
    /// Makes one word for the shell.
    pub quoted: fn(&str) -> String,
    /// The directory in which a line will be pasted.
    pub here: &'a str,
    /// A page gets passed around, and a command line can hold a secret.
    pub is_for_a_page: bool,
}

impl NextStep<'_> {
    /// `crashed_in` is the pass in which the compile crashed, if it did.
    pub fn add(&self, rerun: &Rerun, file: &str, crashed_in: Option<&str>, document: &mut Document) {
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
                    "your cargo command, with `--file` and that name,",
                ),
                None,
            ),
            _ if self.is_for_a_page => (
                format!(
                    "{AIM}, `passtat explain` prints a command. It can hold secrets, so this page leaves it out."
                ),
                None,
            ),
            Rerun::Compiler(command) => match crashed_in.map(self.quoted) {
                Some(pass) => (
                    "To save the IR and the command for a bug report:".to_owned(),
                    Some(self.line(&format!("reproduce --pass {pass} -o repro"), command)),
                ),
                None => (format!("{AIM}:"), Some(self.line("investigate", command))),
            },
            Rerun::Cargo(command, file) => (
                format!("{AIM}:"),
                Some(self.line(&format!("investigate --file {}", (self.quoted)(file)), command)),
            ),
        };
        document.say(lead);
        document.blocks.extend(line.map(Block::Command));
    }

    fn line(&self, start: &str, command: &Command) -> String {
        let words: Vec<String> = command.words.iter().map(|word| (self.quoted)(word)).collect();
        let line = format!("passtat {start} -- {}", words.join(" "));
        match command.directory == self.here {
            true => line,
            false => format!("(cd {} && {line})", (self.quoted)(&command.directory)),
        }
    }
}
