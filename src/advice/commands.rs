//! Finds, among the recorded steps, the command that makes one compile happen again.

use passtat::format::command_line::{Argument, CommandLine, Program};
use passtat::format::hosts::{Host, HostKind};

use crate::model::build::Build;
use crate::model::paths;
use crate::model::steps::{CommandKey, Step};
use crate::model::token::Token;
use crate::model::units::Unit;

/// The options that load a plugin.
const LOADING: [&str; 6] =
    ["-fpass-plugin", "-fplugin", "-load", "-load-pass-plugin", "--load-pass-plugin", "-Zllvm-plugins"];

/// Gives the words of a command, by its run and its hash. A recording doesn't hold them.
pub type LookUp = fn(run: &[u8], hash: &[u8]) -> Option<Vec<Vec<u8>>>;

/// Which compile is meant. A file can have several.
#[derive(Clone, Copy)]
pub struct Compile<'a> {
    pub file: &'a str,
    pub process: Option<Token>,
    pub pid: Option<u64>,
}

#[derive(Clone, PartialEq)]
pub struct Command {
    pub directory: String,
    pub words: Vec<String>,
}

#[derive(Clone, PartialEq)]
pub enum Rerun {
    Compiler(Command),
    /// rustc needs cargo's environment. With the crate's name.
    Cargo(Command, String),
    /// Cargo ran it, and cargo's own command is not known.
    UnderCargo,
    /// The linker optimized it, from files that may be gone.
    AtLinkTime,
    Unknown,
}

impl<'a> Compile<'a> {
    pub fn of(unit: &'a Unit) -> Self {
        Self { file: unit.name(), process: None, pid: None }
    }

    pub fn step(self, build: &Build) -> Option<&Step> {
        let is_it = |step: &Step| match self.process {
            Some(_) => step.process == self.process || step.linker == self.process,
            None => self.pid == Some(step.pid),
        };
        let of_hosts = build.steps.iter().filter(|step| Host::named(step.tool.as_bytes()).is_some());
        let steps = of_hosts.filter(|step| is_it(step) || step.file() == Some(self.file));
        steps.max_by_key(|step| (is_it(step), step.time.cpu))
    }

    pub fn rerun(self, build: &Build, look_up: LookUp) -> Rerun {
        let Some(step) = self.step(build) else { return Rerun::Unknown };
        let is_a_linker = Host::named(step.tool.as_bytes()).is_some_and(|host| host.kind == HostKind::Linker);
        if is_a_linker || self.process.is_some() && step.linker == self.process {
            return Rerun::AtLinkTime;
        }
        match step.command_key.as_ref().and_then(|key| self.command(key, look_up)) {
            Some(command) if step.is_under_cargo => {
                Rerun::Cargo(command, step.file().unwrap_or(self.file).to_owned())
            }
            None if step.is_under_cargo => Rerun::UnderCargo,
            // Its input was a pipe.
            _ if self.file.ends_with("/-") || self.file.ends_with("/<stdin>") => Rerun::Unknown,
            Some(command) => Rerun::Compiler(command),
            None => Rerun::Unknown,
        }
    }

    fn command(self, CommandKey { run, hash, directory }: &CommandKey, look_up: LookUp) -> Option<Command> {
        let line = CommandLine::of(look_up(run.as_bytes(), hash.as_bytes())?);
        let words = if line.program == Program::Other {
            line.words
        } else {
            for_one_source(&line, directory, self.file)
        };
        // What can't be shown as it is can't be pasted.
        let text = |word| String::from_utf8(word).ok().filter(|word| !word.contains(char::is_control));
        Some(Command {
            directory: directory.clone(),
            words: words.into_iter().map(text).collect::<Option<_>>()?,
        })
    }
}

/// A command, less our plugin, a driver's other sources and its link.
fn for_one_source(line: &CommandLine, directory: &str, file: &str) -> Vec<Vec<u8>> {
    let (sources, links) = (line.sources(), line.program == Program::Driver && line.links());
    let is_another_source = |argument: &Argument| {
        sources.len() > 1
            && sources.contains(&argument)
            && paths::absolute(&directory.into(), &argument.bytes().into()) != file
    };
    let mut words = line.words_without(|argument| {
        is_another_source(argument) || loads_our_plugin(argument, line) || links && argument.name == "-o"
    });
    if links {
        // With -Werror, the linker's options would now fail it.
        words.splice(1..1, ["-c", "-Qunused-arguments"].map(Vec::from));
    }
    words
}

fn loads_our_plugin(argument: &Argument, line: &CommandLine) -> bool {
    let is_ours = |argument: &Argument| {
        let path = String::from_utf8_lossy(argument.bytes());
        paths::last_part(&path).starts_with("libpasstat") && path.ends_with(".so")
    };
    if argument.name == "-Xclang" && argument.bytes() == b"-load" {
        return line.arguments.iter().any(|next| next.words.start == argument.words.end && is_ours(next));
    }
    (argument.name == "-Xclang" || LOADING.contains(&&*argument.name)) && is_ours(argument)
}
