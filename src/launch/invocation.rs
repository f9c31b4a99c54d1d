//! One compile of one source, made to run again with its outputs in a scratch place.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use passtat::format::hosts::HostKind;

use super::compiler::kind_of;
use super::discover::program_index;
use super::processes::{self, Pid};

const SOURCES: [&str; 19] = [
    "f", "F", "f90", "F90", "c", "cc", "cpp", "cxx", "c++", "C", "m", "mm", "cu", "i", "ii", "cppm", "ll",
    "bc", "rs",
];
/// Options whose value is the next word, and may look like a source.
const WITH_A_VALUE: [&str; 9] =
    ["-include", "-imacros", "-Xclang", "-mllvm", "-MT", "-MQ", "-D", "-I", "-main-file-name"];
/// Options that name something to write.
const OUTPUTS: [&str; 7] =
    ["-o", "-MF", "-MJ", "--serialize-diagnostics", "--out-dir", "--emit", "-dependency-file"];

#[derive(Clone)]
pub struct Invocation {
    pub kind: HostKind,
    /// The program first. None of them names an output.
    pub words: Vec<OsString>,
    /// As it is in `words`.
    pub source: PathBuf,
    pub directory: PathBuf,
    /// What it has that ours lacks. It is never stored.
    environment: Vec<(OsString, OsString)>,
}

impl Invocation {
    /// One for each source, if the command is a compiler's own.
    pub fn of_command(command: &[OsString]) -> Vec<Self> {
        let (launcher, words) = command.split_at(program_index(command));
        let environment = launcher.iter().filter_map(|word| variable(word.as_bytes())).collect();
        Self::split(words, env::current_dir().unwrap_or_default(), environment)
    }

    /// What a running compiler is at work on. `parent` is its driver, if it has one.
    pub fn of_process(pid: Pid, parent: Pid) -> Option<Self> {
        let words = |pid| Vec::from_iter(processes::arguments(pid).into_iter().map(OsString::from_vec));
        let own = words(pid);
        kind_of(own.first()?)?;
        let is_a_job = own.get(1).is_some_and(|word| word == "-cc1" || word == "-fc1");
        let wanted = own.windows(2).find(|pair| pair[0] == "-main-file-name").map(|pair| &pair[1]);
        let wanted = wanted.or(own.last().filter(|_| is_a_job && own[1] == "-fc1"));
        // The build's job server is gone by the time that this runs again.
        let lasts = |(name, _): &(OsString, OsString)| !name.as_bytes().ends_with(b"MAKEFLAGS");
        let environment = processes::environment(pid).into_iter().filter_map(|entry| variable(&entry));
        let directory = OsString::from_vec(processes::directory(pid)?).into();
        let words = if is_a_job { words(parent) } else { own.clone() };
        let mut all = Self::split(&words, directory, environment.filter(lasts).collect()).into_iter();
        all.find(|one| wanted.is_none_or(|name| one.source.ends_with(name)))
    }

    fn split(words: &[OsString], directory: PathBuf, environment: Vec<(OsString, OsString)>) -> Vec<Self> {
        let Some(kind) = words.first().and_then(kind_of).filter(|&kind| kind != HostKind::Linker) else {
            return Vec::new();
        };
        let words = without_outputs(expanded(words, kind, &directory), kind);
        let is_a_source = |index: &usize| {
            let word = Path::new(&words[*index]);
            !words[*index].as_bytes().starts_with(b"-")
                && !WITH_A_VALUE.iter().any(|option| words[index - 1] == *option)
                && word.extension().is_some_and(|ending| SOURCES.iter().any(|known| ending == *known))
        };
        let sources: Vec<usize> = (1..words.len()).filter(is_a_source).collect();
        let with_only = |kept: usize| {
            let indexes = (0..words.len()).filter(|index| *index == kept || !sources.contains(index));
            let (words, source) =
                (indexes.map(|index| words[index].clone()).collect(), (&words[kept]).into());
            Self { kind, words, source, directory: directory.clone(), environment: environment.clone() }
        };
        sources.iter().copied().map(with_only).map(Self::through_the_driver).collect()
    }

    /// Only the driver takes our options, and loads the plugin.
    fn through_the_driver(mut self) -> Self {
        if self.words.get(1).is_some_and(|word| word == "-cc1") {
            let options = self.words.split_off(1).into_iter().skip(1).filter(|word| *word != self.source);
            self.words.extend(options.flat_map(|word| ["-Xclang".into(), word]));
            self.words.push(self.source.clone().into());
        }
        self
    }

    /// The words that compile it, with `more` options, and link nothing.
    pub fn words_with(&self, more: &[OsString], scratch: &Path) -> Vec<OsString> {
        let output = scratch.join("output");
        let ending: &[&OsStr] = match self.kind {
            HostKind::Rust => &["--emit=obj,metadata".as_ref(), "--out-dir".as_ref(), scratch.as_ref()],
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
        self.words.iter().chain(more).cloned().chain(ending.iter().map(Into::into)).collect()
    }

    /// Has the command run where this did, and with what it saw, unless the command sets that itself.
    pub fn place(&self, command: &mut Command) {
        let set: Vec<OsString> = command.get_envs().map(|(name, _)| name.to_owned()).collect();
        command.envs(self.environment.iter().filter(|(name, _)| !set.contains(name)).cloned());
        command.current_dir(&self.directory).env("CCACHE_DISABLE", "1");
    }
}

fn variable(entry: &[u8]) -> Option<(OsString, OsString)> {
    let equals = entry.iter().position(|&byte| byte == b'=').filter(|_| !entry.starts_with(b"-"))?;
    Some((OsStr::from_bytes(&entry[..equals]).into(), OsStr::from_bytes(&entry[equals + 1..]).into()))
}

/// With the words of its response files, which a build may delete.
fn expanded(words: &[OsString], kind: HostKind, directory: &Path) -> Vec<OsString> {
    let inside = |word: &OsString| {
        let text = fs::read_to_string(directory.join(word.to_str()?.strip_prefix('@')?)).ok()?;
        if kind == HostKind::Rust {
            Some(text.lines().map(str::to_owned).collect())
        } else {
            shlex::split(&text)
        }
    };
    let expand = |word: &OsString| {
        inside(word).map_or(vec![word.clone()], |all| all.into_iter().map(Into::into).collect())
    };
    words.iter().flat_map(expand).collect()
}

fn without_outputs(words: Vec<OsString>, kind: HostKind) -> Vec<OsString> {
    let joined: &[&str] = match kind {
        HostKind::Rust => &["--out-dir=", "--emit=", "-Cincremental=", "--json=", "--error-format="],
        HostKind::Tool => &["-o=", "--o="],
        _ => &[
            "-MF",
            "-MJ",
            "-MD",
            "-MMD",
            "-MP",
            "-Wp,-M",
            "-save-temps",
            "-ftime-trace",
            "-fmodule-output",
            "-Werror",
        ],
    };
    let (mut kept, mut words) = (Vec::new(), words.into_iter().peekable());
    while let Some(word) = words.next() {
        let is_incremental =
            word == "-C" && words.peek().is_some_and(|next| next.as_bytes().starts_with(b"incremental="));
        if is_incremental || OUTPUTS.iter().chain(&["-MT", "-MQ"]).any(|option| word == *option) {
            words.next();
        } else if !joined.iter().any(|start| word.as_bytes().starts_with(start.as_bytes())) {
            kept.push(word);
        }
    }
    kept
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
