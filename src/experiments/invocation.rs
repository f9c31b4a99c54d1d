//! One compile of one source, made to run again with its outputs in a scratch place.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use passtat::format::command_line::{Argument, CommandLine, Program};
use passtat::format::hosts::HostKind;

use crate::record::processes::Running;
use crate::toolchain::compiler::kind_of;
use crate::toolchain::discover::program_index;
use crate::toolchain::response_files;

/// Options that only add to what a compile writes or prints, or make it fail. They would blur its time.
const NOT_FOR_A_TRIAL: &str = "-o --out-dir --emit -Cincremental --json --error-format -MF -MJ -MD -MMD -MP -MT -MQ \
    -dependency-file -save-temps --save-temps -ftime-trace -fmodule-output -serialize-diagnostics \
    --serialize-diagnostics -Werror";

#[derive(Clone)]
pub struct Invocation {
    pub kind: HostKind,
    /// The program first. None of them names its output.
    pub words: Vec<OsString>,
    /// As it is in `words`.
    pub source: PathBuf,
    pub directory: PathBuf,
    /// What it has that ours lacks. It is never stored.
    environment: Vec<(OsString, OsString)>,
    /// Whether it makes no code, as under `cargo check`.
    only_checks: bool,
}

impl Invocation {
    /// One for each source, if the command is a compiler's own.
    pub fn of_command(command: &[OsString]) -> Vec<Self> {
        let (launcher, words) = command.split_at(program_index(command));
        let environment = launcher.iter().filter_map(|word| variable(word.as_bytes())).collect();
        let words = words.iter().map(|word| word.as_bytes().to_vec()).collect();
        Self::split(words, env::current_dir().unwrap_or_default(), environment)
    }

    /// What a running compiler is at work on.
    pub fn of_process(process: &Running) -> Option<Self> {
        let own = CommandLine::of(process.arguments());
        kind_of(OsStr::from_bytes(own.words.first()?))?;
        let (words, source) = match own.program {
            Program::Job => {
                (Running::of(process.parent)?.arguments(), own.sources().pop().map(Argument::bytes))
            }
            _ => (own.words.clone(), None),
        };
        // The build's job server is gone by the time that this runs again.
        let mut environment = process.environment();
        environment.retain(|(name, _)| !name.as_bytes().ends_with(b"MAKEFLAGS"));
        let mut all = Self::split(words, process.directory()?, environment).into_iter();
        all.find(|one| source.is_none_or(|source| one.source.as_os_str().as_bytes() == source))
    }

    fn split(words: Vec<Vec<u8>>, directory: PathBuf, environment: Vec<(OsString, OsString)>) -> Vec<Self> {
        let Some((kind, program)) =
            words.first().and_then(|first| Some((kind_of(OsStr::from_bytes(first))?, Program::named(first))))
        else {
            return Vec::new();
        };
        let line = CommandLine::of(response_files::expanded(words, program, &directory));
        let sources = line.sources();
        let mut emitted = line.values("--emit").flat_map(|kinds| kinds.split(|&byte| byte == b','));
        let only_checks = line.has("--emit")
            && emitted.all(|it| it.starts_with(b"metadata") || it.starts_with(b"dep-info"));
        let with_only = |kept: &Argument| {
            let is_another_source = |argument: &Argument| argument != kept && sources.contains(&argument);
            let words =
                line.words_without(|argument| is_another_source(argument) || is_not_for_a_trial(argument));
            let words = Vec::from_iter(words.into_iter().map(OsString::from_vec));
            let source = PathBuf::from(OsStr::from_bytes(kept.bytes()));
            let (directory, environment) = (directory.clone(), environment.clone());
            Self { kind, words, source, directory, environment, only_checks }
        };
        let files = sources.iter().filter(|source| source.bytes() != b"-");
        files.map(|source| with_only(source).through_the_driver()).collect()
    }

    /// Only the driver takes our options.
    fn through_the_driver(mut self) -> Self {
        if self.words.get(1).is_some_and(|word| word == "-cc1") {
            let options = self.words.split_off(1).into_iter().skip(1).filter(|word| *word != self.source);
            self.words.extend(options.flat_map(|word| ["-Xclang".into(), word]));
            self.words.push(self.source.clone().into());
        }
        self
    }

    /// Compiles it where it ran and with what it saw, into `scratch`, and links nothing.
    pub fn command(&self, scratch: &Path) -> Command {
        let output = scratch.join("output");
        let emit = if self.only_checks { "--emit=dep-info,metadata" } else { "--emit=dep-info,metadata,obj" };
        let ending: &[&OsStr] = match self.kind {
            HostKind::Rust => &[emit.as_ref(), "--out-dir".as_ref(), scratch.as_ref()],
            HostKind::Tool => &["-o".as_ref(), output.as_ref()],
            HostKind::Fortran => &["-c".as_ref(), "-o".as_ref(), output.as_ref()],
            _ => &[
                "-Qunused-arguments".as_ref(),
                "-Wno-error".as_ref(),
                "-fno-crash-diagnostics".as_ref(),
                "-c".as_ref(),
                "-o".as_ref(),
                output.as_ref(),
            ],
        };
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).args(ending).current_dir(&self.directory);
        command.envs(self.environment.iter().cloned()).env("CCACHE_DISABLE", "1");
        command
    }

    pub fn variable(&self, name: &str) -> Option<&OsStr> {
        self.environment.iter().rfind(|(known, _)| known == name).map(|(_, value)| &**value)
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.environment.push((name.into(), value.into()));
    }

    /// `names` are separated by spaces.
    pub fn remove_options(&mut self, names: &str) {
        let kept = self.command_line().words_without(|it| names.split(' ').any(|name| name == it.name));
        self.words = kept.into_iter().map(OsString::from_vec).collect();
    }

    /// All of its arguments' values, any of which may name a place where it writes.
    pub fn named_paths(&self) -> Vec<PathBuf> {
        let line = self.command_line();
        let mut paths = Vec::new();
        for word in
            line.arguments.iter().map(Argument::bytes).chain(line.words[1..].iter().map(Vec::as_slice))
        {
            // An option that we don't know may have its path joined to it, as in `-J/tmp/modules`.
            let start = if word.starts_with(b"-") {
                word.iter().position(|byte| b"/.".contains(byte))
            } else {
                Some(0)
            };
            paths.extend(start.map(|start| OsStr::from_bytes(&word[start..]).into()));
        }
        paths
    }

    pub fn command_line(&self) -> CommandLine {
        CommandLine::of(self.words.iter().map(|word| word.as_bytes().to_vec()).collect())
    }
}

fn variable(entry: &[u8]) -> Option<(OsString, OsString)> {
    let equals = entry.iter().position(|&byte| byte == b'=').filter(|_| !entry.starts_with(b"-"))?;
    Some((OsStr::from_bytes(&entry[..equals]).into(), OsStr::from_bytes(&entry[equals + 1..]).into()))
}

fn is_not_for_a_trial(argument: &Argument) -> bool {
    let asks_for_a_depfile = argument.name == "-Wp," && argument.bytes().starts_with(b"-M");
    asks_for_a_depfile || NOT_FOR_A_TRIAL.split(' ').any(|name| name == argument.name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn each(command: &str) -> Vec<String> {
        let all = Invocation::of_command(&Vec::from_iter(command.split(' ').map(OsString::from)));
        all.iter().map(|one| one.words.join(OsStr::new(" ")).into_string().unwrap()).collect()
    }

    #[test]
    fn each_source_is_a_compile_that_writes_nothing_of_the_builds() {
        assert_eq!(
            each("timeout 9 clang -MD -MT x.c -MF a.d -include i.c a.c b.cpp -o app"),
            ["clang -include i.c a.c", "clang -include i.c b.cpp"]
        );
        assert_eq!(
            each("rustc a.rs -C incremental=i --emit=link,dep-info --out-dir d -O"),
            ["rustc a.rs -O"]
        );
        assert!(each("make a.c").is_empty());
    }
}
