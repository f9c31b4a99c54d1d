//! Finds, among the recorded steps, the command that makes one compile happen again.

use std::ops::Range;

use passtat::format::hosts::{Host, HostKind};

use super::options::Options;
use crate::logs::paths;
use crate::logs::steps::StepLog;

/// The options that load a plugin, as one word with `=` or as two.
const LOADING: [&str; 7] = [
    "-fpass-plugin",
    "-fplugin",
    "-load",
    "-load-pass-plugin",
    "--load-pass-plugin",
    "-Zllvm-plugins",
    "llvm-plugins",
];

struct Invocation {
    /// `None` for cargo.
    host: Option<HostKind>,
    file: Option<String>,
    process: Option<Vec<u8>>,
    pid: u64,
    directory: String,
    /// Joined by NULs, as a large build has millions.
    words: String,
    span: Range<u64>,
    cpu_ns: u64,
    crate_root: Option<String>,
}

impl Invocation {
    fn words(&self) -> Vec<String> {
        self.words.split('\0').map(str::to_owned).collect()
    }

    fn is_cc1(&self) -> bool {
        self.words.split('\0').nth(1) == Some("-cc1")
    }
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
    /// Cargo ran it, and cargo's own command was not seen.
    UnderCargo,
    /// The linker optimized it, from files that may be gone.
    AtLinkTime,
    Unknown,
}

#[derive(Default)]
pub struct Commands(Vec<Invocation>);

impl Commands {
    pub fn add(&mut self, entry: &StepLog) {
        let step = &entry.log.step;
        let host = Host::named(step.tool.as_bytes()).map(|host| host.kind);
        let words: Result<Vec<&str>, _> =
            step.command.iter().map(|word| str::from_utf8(word.as_bytes())).collect();
        // What can't be shown as it is can't be pasted.
        let can_be_shown = |words: &Vec<&str>| {
            !words.is_empty() && !words.iter().any(|word| word.contains(char::is_control))
        };
        let Some(words) = words.ok().filter(can_be_shown) else { return };
        if host.is_some() || step.tool == "cargo" {
            self.0.push(Invocation {
                host,
                file: entry.file.clone(),
                process: step.process.as_ref().map(|token| token.as_bytes().to_vec()),
                pid: step.pid,
                directory: step.directory.to_string(),
                words: words.join("\0"),
                span: step.start..step.start.saturating_add(step.time_ns),
                cpu_ns: step.cpu_time_ns,
                crate_root: paths::crate_root(step),
            });
        }
    }

    fn find(&self, compile: Compile) -> Option<&Invocation> {
        let is_it = |step: &Invocation| {
            compile.process.is_some() && step.process.as_deref() == compile.process
                || step.process.is_none() && compile.pid == Some(step.pid)
        };
        let of_the_file = |step: &&Invocation| step.file.as_deref() == Some(compile.file);
        let compilers = self.0.iter().filter(|step| step.host.is_some());
        let steps = compilers.filter(|step| is_it(step) || of_the_file(step));
        steps.max_by_key(|step| (is_it(step), step.cpu_ns))
    }

    pub fn host(&self, compile: Compile) -> Option<HostKind> {
        self.find(compile)?.host
    }

    pub fn options(&self, compile: Compile) -> Options {
        match self.find(compile).map(|step| (step, step.host)) {
            Some((step, Some(HostKind::Driver))) => Options::of(&step.words(), false),
            Some((step, Some(HostKind::Rust))) => Options::of(&step.words(), true),
            _ => Options::default(),
        }
    }

    pub fn rerun(&self, compile: Compile) -> Rerun {
        let Some(step) = self.find(compile) else { return Rerun::Unknown };
        let words = step.words();
        let command = |step: &Invocation, words| Command {
            directory: step.directory.clone(),
            words: without_our_plugin(words),
        };
        // The innermost that was running all the while. Both ends of a watched step are estimates.
        let middle = step.span.start.midpoint(step.span.end);
        let above = |is_wanted: &dyn Fn(&Invocation) -> bool| {
            let running = self.0.iter().filter(|other| other.span.contains(&middle) && is_wanted(other));
            running.max_by_key(|other| other.span.start)
        };
        let has = |start: &str| words.iter().any(|word| word.trim_start_matches("-C").starts_with(start));
        match step.host {
            Some(HostKind::Linker) => Rerun::AtLinkTime,
            Some(HostKind::Rust) if has("--error-format=json") && has("metadata=") => {
                let Some(cargo) = above(&|other| other.host.is_none()) else { return Rerun::UnderCargo };
                let is_own =
                    |root: &String| !root.contains("/registry/src/") && !root.contains("/git/checkouts/");
                Rerun::Cargo {
                    command: command(cargo, cargo.words()),
                    stale: step.crate_root.clone().filter(is_own),
                    is_incremental: has("incremental="),
                }
            }
            // Its input was a pipe.
            _ if compile.file.ends_with("/-") || compile.file.ends_with("/<stdin>") => Rerun::Unknown,
            Some(HostKind::Driver) if step.is_cc1() => {
                let is_its_driver = |other: &Invocation| {
                    other.host == step.host
                        && !other.is_cc1()
                        && other.words().iter().any(|word| names(other, word, compile.file))
                };
                Rerun::Compiler(match above(&is_its_driver) {
                    Some(driver) => command(driver, for_one_source(driver, compile.file)),
                    None => command(step, words),
                })
            }
            _ => Rerun::Compiler(command(step, words)),
        }
    }
}

fn names(step: &Invocation, word: &str, file: &str) -> bool {
    paths::absolute(&step.directory.as_str().into(), &word.into()) == file
}

/// A driver's command, less its other sources and its link.
fn for_one_source(driver: &Invocation, file: &str) -> Vec<String> {
    let all = driver.words();
    let links = !all.iter().any(|word| ["-c", "/c", "-S", "-fsyntax-only"].contains(&&**word));
    let mut words: Vec<String> = Vec::new();
    for (index, word) in all.iter().enumerate() {
        let previous = index.checked_sub(1).map_or("", |index| &all[index]);
        let is_another_source = paths::is_a_source(word.as_bytes())
            && !word.starts_with('-')
            && !["-include", "-D", "-o"].contains(&previous)
            && !names(driver, word, file);
        if !(is_another_source || links && (word == "-o" || previous == "-o")) {
            words.push(word.clone());
        }
    }
    if links {
        // With -Werror, the linker's options would now fail it.
        words.splice(1..1, ["-c", "-Qunused-arguments"].map(str::to_owned));
    }
    words
}

fn without_our_plugin(words: Vec<String>) -> Vec<String> {
    let is_ours = |path: &str| {
        let name = paths::last_part(path);
        name.ends_with(".so")
            && (name.contains("passtat") || name.starts_with("loader-") && path.contains("passtat"))
    };
    let mut kept: Vec<String> = Vec::new();
    for word in words {
        let option_at =
            |back: usize| kept.len().checked_sub(back).is_some_and(|at| LOADING.contains(&&*kept[at]));
        let earlier_words = match word.split_once('=') {
            Some((option, path)) if LOADING.contains(&option) && is_ours(path) => 0,
            _ if is_ours(&word) && option_at(1) => 1,
            _ if is_ours(&word) && option_at(2) && kept.last().is_some_and(|last| last == "-Xclang") => 2,
            _ => {
                kept.push(word);
                continue;
            }
        };
        kept.truncate(kept.len() - earlier_words);
        kept.pop_if(|last| last == "-Xclang" || last == "-Z");
    }
    kept
}
