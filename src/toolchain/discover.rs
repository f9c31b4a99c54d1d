//! Works out which compiler a build command will use.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Result, anyhow};
use passtat::format::hosts::HostKind;

use super::compiler::{Compiler, kind_of};
use super::llvm::majors_on_path;

const COMPILER_VARIABLES: [&str; 4] = ["CC", "CXX", "CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER"];
const CACHES: [&str; 2] = ["ccache", "sccache"];

/// All that names a compiler for a command, the most telling first.
pub struct Clues {
    /// The command's words, with those inside `sh -c '...'`.
    words: Vec<String>,
    /// The values of `CC` and its like: from the command, a CMake cache, then the environment.
    settings: Vec<String>,
    /// The command's own, after any launcher.
    program: OsString,
}

impl Clues {
    pub fn of(command: &[OsString]) -> Self {
        let whole: Vec<String> = command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        let inner = whole
            .iter()
            .filter(|word| word.contains(' '))
            .flat_map(|word| shlex::split(word).unwrap_or_default());
        let words: Vec<String> = whole.iter().cloned().chain(inner).collect();
        let builds_with_cmake =
            words.iter().any(|word| ["cmake", "ninja", "make"].contains(&file_name(word)));
        let directories = words.iter().map(|word| word.strip_prefix("-C").unwrap_or(word)).chain(["."]);
        let cmake_cache = directories
            .filter(|_| builds_with_cmake)
            .find_map(|directory| fs::read_to_string(Path::new(directory).join("CMakeCache.txt")).ok());
        let cmake_cache = cmake_cache.unwrap_or_default();
        let assigned = words.iter().map(String::as_str).chain(cmake_cache.lines()).filter_map(|word| {
            let (name, value) = word.strip_prefix("-D").unwrap_or(word).split_once('=')?;
            COMPILER_VARIABLES.contains(&name.split(':').next()?).then(|| value.to_owned())
        });
        let inherited = ["CC", "CXX"].into_iter().filter_map(|name| env::var(name).ok());
        let settings = assigned.chain(inherited).filter(|value| !value.is_empty()).collect();
        let program =
            if command.is_empty() { OsString::new() } else { command[program_index(command)].clone() };
        Self { words, settings, program }
    }

    pub fn runs_cargo(&self) -> bool {
        self.words.iter().any(|word| file_name(word) == "cargo")
    }

    /// The C compiler that the command or its settings name: a clang, if any of them is called one.
    pub fn named_compiler(&self) -> Option<PathBuf> {
        let is_clang = |word: &&str| kind_of(word) == Some(HostKind::Driver);
        let is_a_c_driver = |word: &&str| {
            ["cc", "c++", "gcc", "g++"]
                .contains(&file_name(word).trim_end_matches(|c: char| c.is_ascii_digit() || c == '-'))
        };
        let words = self.words.iter().map(String::as_str).filter(|word| !word.contains('='));
        let in_command = words.clone().filter(is_clang).chain(words.take(1).filter(is_a_c_driver));
        let in_settings = self.settings.iter().filter_map(|setting| {
            let is_the_program =
                |word: &&str| !CACHES.contains(&file_name(word)) && !word.ends_with("distcc");
            let is_one_path = Path::new(setting).is_file();
            if is_one_path { Some(setting.as_str()) } else { setting.split_whitespace().find(is_the_program) }
        });
        let mut programs = in_command.chain(in_settings.clone().filter(is_clang)).chain(in_settings);
        programs.find_map(|program| which::which(program).ok())
    }

    /// The command's own program if that can load a plugin, else the C compiler that it names if that can.
    pub fn named_host(&self) -> Option<PathBuf> {
        let own = which::which(&self.program).ok().filter(|_| kind_of(&self.program).is_some());
        let is_a_host =
            |path: &PathBuf| kind_of(path).or_else(|| kind_of(fs::canonicalize(path).ok()?)).is_some();
        own.or_else(|| self.named_compiler().filter(is_a_host))
            .filter(|path| kind_of(path) != Some(HostKind::Linker))
    }

    /// The compiler that the command is likely to run: `chosen` by `--cc`, one that it names, or the clang on PATH.
    pub fn compiler(&self, chosen: Option<&OsStr>) -> Result<Compiler> {
        let own = Some(self.program.clone()).filter(|program| kind_of(program).is_some());
        let rustc = || self.runs_cargo().then(|| env::var_os("RUSTC").unwrap_or("rustc".into()));
        let named =
            own.or(chosen.map(Into::into)).or_else(rustc).or_else(|| Some(self.named_compiler()?.into()));
        match named {
            Some(named) => Compiler::identify(named),
            None => clang_on_path().ok_or_else(|| {
                anyhow!(
                    "found no clang on PATH: install one, or name a compiler with --cc (such as --cc rustc)"
                )
            }),
        }
    }
}

/// Where the compiler stands in `timeout 10 opt ...` and its like. Else 0.
pub fn program_index(command: &[OsString]) -> usize {
    let launchers = ["env", "nice", "nohup", "prlimit", "taskset", "time", "timeout", "ccache", "sccache"];
    let is_launched = launchers.contains(&file_name(&command[0].to_string_lossy()));
    command.iter().position(|word| kind_of(word).is_some()).filter(|_| is_launched).unwrap_or(0)
}

fn file_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// `clang`, else `cc` if it is one, else the newest `clang-N`.
fn clang_on_path() -> Option<Compiler> {
    let names = ["clang".to_owned(), "cc".to_owned()]
        .into_iter()
        .chain(majors_on_path(&["clang"]).into_iter().map(|major| format!("clang-{major}")));
    names
        .filter_map(|name| Compiler::identify(name).ok())
        .find(|compiler| compiler.host.kind == HostKind::Driver)
}

/// The compiler of `--cc`, else of `CC`, else from PATH.
pub fn chosen_or_default(chosen: Option<&OsStr>) -> Result<Compiler> {
    Clues::of(&[]).compiler(chosen)
}
