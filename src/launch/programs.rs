//! What a program that has no plugin is doing, by its command line.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use passtat::format::command_line::CommandLine;
use passtat::format::hosts::{Host, HostKind};
use passtat::format::{Step, Text};

use super::processes::{self, Pid};

/// What gcc runs to compile one file.
const PARTS_OF_GCC: [&str; 8] = ["cc1", "cc1plus", "cc1obj", "cc1objplus", "f951", "d21", "gnat1", "as"];
/// The crate name with which cargo asks rustc about its target. Nothing is compiled.
const CARGOS_QUERY: &[u8] = b"___";
const SOURCES: [&str; 16] =
    ["c", "cc", "cpp", "cxx", "c++", "C", "m", "mm", "cu", "s", "S", "f", "f90", "F90", "py", "pl"];

/// How a process belongs to the step of another.
#[derive(Clone, Copy)]
pub enum Part {
    Compile,
    Link,
}

impl Part {
    pub fn of(child: &Step, parent: &Step) -> Option<Self> {
        let is_called =
            |name: &&str| child.tool == *name || child.tool.to_string().ends_with(&format!("-{name}"));
        if parent.crate_type.is_some() {
            // A wrapper has rustc's arguments too.
            child.crate_type.is_none().then_some(Self::Link)
        } else {
            (PARTS_OF_GCC.iter().any(is_called) && parent.input.is_some()).then_some(Self::Compile)
        }
    }

    pub fn add(self, cpu: Duration, peak_memory_bytes: Option<u64>, whole: &mut Step) {
        *match self {
            Self::Compile => &mut whole.cpu_time_ns,
            Self::Link => whole.link_cpu_time_ns.get_or_insert(0),
        } += cpu.as_nanos() as u64;
        whole.peak_memory_bytes = whole.peak_memory_bytes.max(peak_memory_bytes);
    }
}

/// All of a step but its figures.
pub fn describe(pid: Pid) -> Option<Step<'static>> {
    let mut step = of_words(processes::arguments(pid))?;
    (step.pid, step.directory) = (pid.into(), processes::directory(pid)?.into());
    Some(step)
}

fn of_words(words: Vec<Vec<u8>>) -> Option<Step<'static>> {
    let path = |word| Path::new(OsStr::from_bytes(word));
    let program = path(words.first()?).file_name()?.to_string_lossy().into_owned();
    let host = Host::of_program(&program);
    let ends_in = |word, endings: &[&str]| {
        path(word).extension().is_some_and(|ending| endings.iter().any(|known| ending == *known))
    };
    let first_with = |endings: &[&str]| {
        words[1..]
            .iter()
            .find(|word| !word.starts_with(b"-") && !word.contains(&b' ') && ends_in(word, endings))
            .cloned()
    };
    let is_archiver = ["ar", "ranlib"].iter().any(|name| program.split('-').any(|part| part == *name));
    // Their `-o` sets an option.
    let is_a_shell = ["sh", "bash", "dash", "zsh", "make", "gmake"].contains(&&*program);
    let (source, archive) = (first_with(&SOURCES), first_with(&["a"]).filter(|_| is_archiver));
    let object = (source.as_ref().filter(|_| words.iter().any(|word| word == b"-c")))
        .and_then(|source| Some(path(source).with_extension("o").file_name()?.as_bytes().to_vec()));
    let line = CommandLine::of(words.clone(), host.is_some_and(|host| host.kind == HostKind::Rust));
    let mut step = Step::default();
    step.tool = host.map_or(program, |host| host.name.to_owned()).into_bytes().into();
    if line.crate_name.as_deref() != Some(CARGOS_QUERY) {
        step.input = line.crate_name.or(source).map(Text::from);
        step.output = line.output.filter(|_| !is_a_shell).or(archive).or(object).map(Text::from);
        step.crate_type = line.crate_type.map(Text::from);
    }
    step.command = line.words.into_iter().map(Text::from).collect();
    Some(step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_line_tells_the_tool_the_input_and_the_output() {
        for (command, expected) in [
            ("/usr/bin/g++ -Ia.c -c src/a.cc -o o/a.o", "g++ src/a.cc o/a.o"),
            ("gcc -c src/a.c", "gcc src/a.c a.o"),
            ("llvm-ar-19 qc libx.a a.o", "llvm-ar-19  libx.a"),
            ("ld.lld -o app a.o libx.a", "lld  app"),
            ("bash -o pipefail x.sh", "bash  "),
            ("python3 table.py", "python3 table.py "),
            ("rustc --crate-name app src/main.rs --out-dir d -C extra-filename=-1", "rustc app d/app-1"),
            ("rustc - --crate-name ___ --print=file-names --crate-type proc-macro", "rustc  "),
        ] {
            let step = of_words(command.split(' ').map(Into::into).collect()).unwrap();
            let (input, output) = (step.input.unwrap_or_default(), step.output.unwrap_or_default());
            assert_eq!(format!("{} {input} {output}", step.tool), expected);
        }
    }
}
