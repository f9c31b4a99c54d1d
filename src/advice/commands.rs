//! Finds, among the recorded steps, the command that makes one compile happen again.

use passtat::format::Text;
use passtat::format::command_line::{Argument, CommandLine, Program};
use passtat::format::hosts::{Host, HostKind};

use crate::model::paths;
use crate::model::steps::StepLog;

/// The options that load a plugin.
const LOADING: [&str; 6] =
    ["-fpass-plugin", "-fplugin", "-load", "-load-pass-plugin", "--load-pass-plugin", "-Zllvm-plugins"];

/// Gives the words of a command, by its run and its hash. A recording doesn't hold them.
pub type LookUp = fn(run: &[u8], hash: &[u8]) -> Option<Vec<Vec<u8>>>;

struct CompileStep {
    host: HostKind,
    file: Option<String>,
    /// Those of its compiler's logs and its linker's.
    processes: [Option<Text<'static>>; 2],
    pid: u64,
    cpu_ns: u64,
    line: CommandLine,
    is_incremental: bool,
    crate_root: Option<String>,
    run: Text<'static>,
    /// The hash and the directory of its command, or of cargo's.
    command: Option<(Text<'static>, String)>,
    is_under_cargo: bool,
}

/// Which compile is meant. A file can have several.
#[derive(Clone, Copy)]
pub struct Compile<'a> {
    pub file: &'a str,
    pub process: Option<&'a [u8]>,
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
    /// rustc needs cargo's environment, and cargo compiles only what is out of date.
    Cargo {
        command: Command,
        /// The source to touch. `None` for a download, whose times cargo ignores.
        stale: Option<String>,
        is_incremental: bool,
    },
    /// Cargo ran it, and cargo's own command is not known.
    UnderCargo,
    /// The linker optimized it, from files that may be gone.
    AtLinkTime,
    Unknown,
}

pub struct Commands {
    steps: Vec<CompileStep>,
    look_up: LookUp,
}

impl Commands {
    pub fn new(look_up: LookUp) -> Self {
        Self { steps: Vec::new(), look_up }
    }

    pub fn add(&mut self, entry: &StepLog) {
        let (step, line) = (&entry.log.step, entry.command_line());
        let Some(host) = Host::named(step.tool.as_bytes()) else { return };
        let owned = |text: &Option<Text>| text.clone().map(Text::into_owned);
        let own_command = || Some((owned(&step.command_hash)?, step.directory.to_string()));
        self.steps.push(CompileStep {
            host: host.kind,
            file: entry.file.clone(),
            processes: [&step.process, &step.linker].map(owned),
            pid: step.pid,
            cpu_ns: step.cpu_time_ns,
            is_incremental: line.has("-Cincremental"),
            crate_root: entry.crate_root(),
            run: owned(&step.run).unwrap_or_default(),
            command: if step.package.is_some() { entry.cargo.clone() } else { own_command() },
            is_under_cargo: step.package.is_some(),
            line,
        });
    }

    fn find(&self, compile: Compile) -> Option<&CompileStep> {
        let is_it = |step: &CompileStep| match compile.process {
            Some(process) => step.processes.iter().flatten().any(|known| known.as_bytes() == process),
            None => compile.pid == Some(step.pid),
        };
        let steps =
            self.steps.iter().filter(|step| is_it(step) || step.file.as_deref() == Some(compile.file));
        steps.max_by_key(|step| (is_it(step), step.cpu_ns))
    }

    pub fn host(&self, compile: Compile) -> Option<HostKind> {
        let step = self.find(compile)?;
        Some(if is_of_its_linker(step, compile) { HostKind::Linker } else { step.host })
    }

    /// `None` unless it is a driver's or rustc's.
    pub fn command_line(&self, compile: Compile) -> Option<&CommandLine> {
        let step = self.find(compile)?;
        matches!(step.host, HostKind::Driver | HostKind::Rust).then_some(&step.line)
    }

    /// Whether the user can edit it: cargo didn't download it.
    pub fn is_own(&self, compile: Compile) -> bool {
        let root = self.find(compile).and_then(|step| step.crate_root.as_ref());
        root.is_none_or(|root| !root.contains("/registry/src/") && !root.contains("/git/checkouts/"))
    }

    pub fn rerun(&self, compile: Compile) -> Rerun {
        let Some(step) = self.find(compile) else { return Rerun::Unknown };
        if self.host(compile) == Some(HostKind::Linker) {
            return Rerun::AtLinkTime;
        }
        let command = step.command.as_ref().and_then(|(hash, directory)| {
            let line = CommandLine::of((self.look_up)(step.run.as_bytes(), hash.as_bytes())?);
            let words = match line.program {
                Program::Other => line.words,
                _ => for_one_source(&line, directory, compile.file),
            };
            // What can't be shown as it is can't be pasted.
            let text = |word| String::from_utf8(word).ok().filter(|word| !word.contains(char::is_control));
            Some(Command {
                directory: directory.clone(),
                words: words.into_iter().map(text).collect::<Option<_>>()?,
            })
        });
        match command {
            Some(command) if step.is_under_cargo => Rerun::Cargo {
                command,
                stale: if self.is_own(compile) { step.crate_root.clone() } else { None },
                is_incremental: step.is_incremental,
            },
            None if step.is_under_cargo => Rerun::UnderCargo,
            // Its input was a pipe.
            _ if compile.file.ends_with("/-") || compile.file.ends_with("/<stdin>") => Rerun::Unknown,
            Some(command) => Rerun::Compiler(command),
            None => Rerun::Unknown,
        }
    }
}

fn is_of_its_linker(step: &CompileStep, compile: Compile) -> bool {
    compile.process.is_some() && step.processes[1].as_ref().map(Text::as_bytes) == compile.process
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
