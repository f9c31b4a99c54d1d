//! What a program is about, by how it was started.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use passtat::format::command_line::{CommandLine, Program, file_name};
use passtat::format::hosts::Host;
use passtat::format::{Role, Step, Text, names};

use super::message::Description;
use crate::toolchain::{cache, response_files};

/// They take a compiler's command, and may have its result without running it.
const CACHES: [&str; 5] = ["ccache", "sccache", "buildcache", "distcc", "icecc"];
/// Their work is to run another program.
const LAUNCHERS: [&str; 12] =
    ["sh", "bash", "dash", "zsh", "busybox", "env", "nice", "nohup", "prlimit", "taskset", "time", "timeout"];
const SCRIPT_ENDINGS: [&str; 2] = [".py", ".pl"];

/// One program in one process, from an `exec` to the next.
pub struct Image {
    /// All of its step that its command tells. No word is in it that could be a secret.
    pub step: Step<'static>,
    pub program: Program,
    /// Set if it can load the plugin, by its name.
    pub host: Option<&'static Host>,
    /// The file to ask what it is.
    pub path: PathBuf,
    /// Kept only while it runs.
    pub line: Option<CommandLine>,
    pub links: bool,
    pub is_a_launcher: bool,
    /// Whether the compiles below it only try the compiler out.
    pub configures: bool,
    pub is_a_build_script: bool,
    /// Whether it was started with the environment that loads the stub.
    pub has_our_environment: bool,
    /// Whether a tool such as valgrind runs it on a simulated processor.
    pub is_simulated: bool,
    /// The files that it was given: its own, and those among its arguments. Not all need exist.
    pub given: Vec<PathBuf>,
    /// Those of them that are crates.
    pub externs: Vec<PathBuf>,
    /// Where its package's build script puts what it generates.
    pub out_dir: Option<PathBuf>,
    pub stdin: Option<PathBuf>,
    pub stdout: Option<PathBuf>,
}

pub fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

fn name_of(path: &[u8]) -> String {
    String::from_utf8_lossy(file_name(path)).into_owned()
}

impl Image {
    pub fn of(description: &Description) -> Self {
        let Description { executable, called, ref arguments, .. } = *description;
        let directory = path_of(description.directory);
        // A script may have any name, as a wrapper has its compiler's.
        let is_a_script = arguments.iter().skip(1).take(2).any(|word| *word == called);
        let names = match executable {
            b"" => vec![name_of(called)],
            _ if is_a_script => vec![name_of(executable)],
            _ => vec![name_of(executable), name_of(called)],
        };
        let cache = names.iter().find(|name| CACHES.contains(&name.as_str())).cloned();
        let (name, line) = command_of(&names, cache.is_some(), arguments, directory);
        let host = name.as_deref().and_then(Host::of_program).or_else(|| match line.program {
            Program::Job | Program::Driver => Host::resembling(&names[0]),
            _ => None,
        });

        let mut step = described(&line);
        // gcc is known by what the build calls it, and not as x86_64-linux-gnu-gcc-12.
        let shown = if cache.is_some() { name.unwrap_or(name_of(called)) } else { name_of(called) };
        step.tool = host.map_or(shown, |host| host.name.to_owned()).into_bytes().into();
        step.directory = description.directory.to_vec().into();
        step.cache = cache.filter(|_| line.program != Program::Other).map(|name| name.into_bytes().into());
        step.coordinates = keeps_the_books(&name_of(called), arguments).then_some(true);
        let is_a_build_script = name_of(called).replace('_', "-").starts_with("build-script-");
        if line.program == Program::Rustc || is_a_build_script {
            let variable = |name| description.variable(name).map(|value| Text::from(value.to_vec()));
            (step.package, step.version) = (variable("CARGO_PKG_NAME"), variable("CARGO_PKG_VERSION"));
            step.primary = variable("CARGO_PRIMARY_PACKAGE").map(|_| true);
        }
        let script = arguments.iter().skip(1).find(|word| !word.starts_with(b"-"));
        let is_named_as_one =
            |word: &&&[u8]| SCRIPT_ENDINGS.iter().any(|ending| word.ends_with(ending.as_bytes()));
        if let (Program::Other, Some(script)) = (line.program, script.filter(is_named_as_one)) {
            // It stays only if the program turns out to read that file.
            step.input = Some(script.to_vec().into());
        }

        let externs = line.values("--extern").filter_map(|pair| pair.splitn(2, |&byte| byte == b'=').nth(1));
        let externs = Vec::from_iter(externs.map(|path| directory.join(path_of(path))));
        let own = [executable, called].into_iter().filter(|path| path.contains(&b'/'));
        let given = line
            .operands()
            .chain(own)
            .map(|path| directory.join(path_of(path)))
            .chain(externs.clone())
            .collect();
        let stream = |path: &[u8]| (!path.is_empty()).then(|| path_of(path).to_owned());
        // lld is one program under many names, and only its name says which linker it is to be.
        let is_known_by_name = executable.is_empty() || names[0] == "lld";
        Self {
            program: line.program,
            host: host.filter(|_| step.cache.is_none()),
            path: directory.join(path_of(if is_known_by_name { called } else { executable })),
            links: line.links(),
            is_a_launcher: names.iter().any(|name| LAUNCHERS.contains(&name.as_str())),
            configures: configures(&name_of(called), arguments),
            is_a_build_script,
            has_our_environment: description.variable(names::SOCKET).is_some()
                && description.variable("LD_PRELOAD").is_some(),
            is_simulated: description.variable("VALGRIND_LAUNCHER").is_some()
                || description.variable("LD_PRELOAD").is_some_and(|it| name_of(it).contains("vgpreload")),
            given,
            externs,
            out_dir: description.variable("OUT_DIR").filter(|_| step.package.is_some()).and_then(stream),
            stdin: stream(description.stdin),
            stdout: stream(description.stdout),
            line: Some(line),
            step,
        }
    }

    pub fn directory(&self) -> &Path {
        path_of(self.step.directory.as_bytes())
    }

    /// For one that only stood in for the tool of its name, as rustup does for rustc.
    pub fn demote(&mut self) {
        let Step { tool, directory, .. } = std::mem::take(&mut self.step);
        (self.step.tool, self.step.directory) = (tool, directory);
        (self.program, self.host, self.links, self.given) = (Program::Other, None, false, Vec::new());
        (self.externs, self.out_dir) = (Vec::new(), None);
    }

    pub fn compiles(&self) -> bool {
        self.step.role == Some(Role::Compile)
    }
}

/// The name that tells what kind of program it is, and its command. Behind a cache, those are the compiler's.
fn command_of(
    names: &[String],
    is_a_cache: bool,
    arguments: &[&[u8]],
    directory: &Path,
) -> (Option<String>, CommandLine) {
    let is_known = |name: &String| Program::named(name.as_bytes()) != Program::Other;
    let mut name = names.iter().find(|name| is_known(name)).cloned();
    let mut words = Vec::from_iter(arguments.iter().map(|word| word.to_vec()));
    if is_a_cache && name.is_none() {
        // Before the compiler there may be settings, as in `ccache debug=true cc`.
        let compiler = words.iter().skip(1).position(|word| !word.contains(&b'=')).map(|place| place + 1);
        name = compiler.map(|place| name_of(&words[place])).filter(is_known);
        words.drain(..compiler.filter(|_| name.is_some()).unwrap_or(0));
    }
    let mut program = name.as_ref().map_or(Program::Other, |name| Program::named(name.as_bytes()));
    if names[0] == "zig" && matches!(words.get(1).map(Vec::as_slice), Some(b"cc" | b"c++")) {
        program = Program::Driver;
    }
    if program != Program::Other {
        words = response_files::expanded(words, program, directory);
    }
    (name, CommandLine::of_program(program, words))
}

fn described(line: &CommandLine) -> Step<'static> {
    let mut step = Step::default();
    step.command_hash = Some(cache::digest(line.words.iter().map(Vec::as_slice)).into_bytes().into());
    step.role = match line.program {
        Program::Other if line.words.first().is_some_and(|first| file_name(first) == b"cargo") => {
            return step;
        }
        Program::Other => {
            // Enough to show a change, and too little to confirm a guess at the password in `mysql -pSECRET`.
            step.command_hash = step.command_hash.map(|hash| hash.as_bytes()[..4].to_vec().into());
            return step;
        }
        Program::Archiver => line.output().map(|_| Role::Archive),
        _ if line.compiles() => Some(Role::Compile),
        _ if line.links() => Some(Role::Link),
        Program::Rustc => Some(Role::Probe),
        _ => None,
    };
    let source = match line.sources()[..] {
        [source] if line.compiles() => Some(Text::from(source.bytes().to_vec())),
        _ => None,
    };
    (step.input, step.crate_root) = match line.crate_name() {
        Some(name) => (Some(name.into()), source),
        None => (source, None),
    };
    step.output = line.output().map(Text::from);
    step.crate_type = line.crate_type().map(|kind| kind.to_vec().into());
    step.options = line.stored();
    step
}

/// CMake's Makefiles call it for their own sake, several times for each target.
fn keeps_the_books(name: &str, arguments: &[&[u8]]) -> bool {
    let commands = ["cmake_echo_color", "cmake_progress_start", "cmake_depends", "--check-build-system"];
    name == "cmake" && commands.iter().any(|command| arguments.contains(&command.as_bytes()))
}

fn configures(name: &str, arguments: &[&[u8]]) -> bool {
    let has = |word: &str| arguments.contains(&word.as_bytes());
    // Meson is a script, so its own name may be an argument.
    let of_meson = arguments.iter().position(|word| matches!(file_name(word), b"meson" | b"meson.py"));
    match (name, of_meson.map(|place| &arguments[place + 1..])) {
        ("cmake", _) => !["--build", "--install", "--workflow", "-E", "-P"].into_iter().any(has),
        ("configure", _) => true,
        ("sh" | "bash" | "dash", _)
            if arguments.get(1).is_some_and(|script| file_name(script) == b"configure") =>
        {
            true
        }
        (_, Some([b"setup" | b"configure", ..] | [b"--internal", b"regenerate", ..])) => true,
        _ => false,
    }
}
