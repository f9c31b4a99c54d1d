//! What the arguments of a compiler, linker or archiver mean. Nothing else parses them.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Text;
use super::hosts::{Host, HostKind};

/// Which grammar a program's arguments have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Program {
    /// gcc, clang, flang and their like.
    Driver,
    /// What a driver runs to compile one source: `cc1plus`, `clang -cc1`.
    Job,
    Assembler,
    Linker,
    Archiver,
    Rustc,
    /// opt or llc.
    Tool,
    /// Its arguments mean nothing to us.
    Other,
}

const DRIVERS: [&str; 9] = ["cc", "c++", "gcc", "g++", "gfortran", "gdc", "icx", "icpx", "clang-cpp"];
const JOBS: [&str; 7] = ["cc1", "cc1plus", "cc1obj", "cc1objplus", "f951", "d21", "gnat1"];
const LINKERS: [&str; 7] = ["ld", "ld64", "lld", "lld-link", "mold", "wild", "collect2"];
const SOURCE_ENDINGS: [&str; 35] = [
    "c", "cc", "cp", "cpp", "cxx", "c++", "C", "cppm", "ixx", "m", "mm", "cu", "hip", "cl", "i", "ii", "s",
    "S", "sx", "f", "F", "for", "f77", "f90", "F90", "f95", "F95", "f03", "F03", "f08", "F08", "cuf", "ll",
    "bc", "rs",
];
const HEADER_ENDINGS: [&str; 5] = ["h", "hh", "hpp", "hxx", "H"];

/// The value of each of these is the next word, or else the rest of this one.
const JOINABLE_IN_C: &str = "-isystem -iquote -idirafter -isysroot -imacros -MF -MT -MQ -MJ -Fo /Fo -Wl, -Wp, -D -U -I \
    -L -B -l -x -o";
/// The value of each of these is the next word, or follows `=`.
const SEPARATE_IN_C: &str = "-include -include-pch -iprefix -imultiarch -imultilib -internal-isystem \
    -internal-externc-isystem -Xclang -Xlinker -Xassembler -Xpreprocessor -mllvm -mmlir -target -triple -arch -T -u -z \
    -e -F -J -module-dir -framework --param --sysroot -dumpbase -dumpbase-ext -dumpdir -auxbase -auxbase-strip \
    -main-file-name -dependency-file -serialize-diagnostics --serialize-diagnostics -split-dwarf-file \
    -split-dwarf-output -resource-dir -load -fcuda-include-gpubinary";
const SEPARATE_IN_LINKERS: &str = "--output -m -z -e -u -T -h -soname --soname -rpath --rpath -rpath-link -plugin \
    -dynamic-linker --dynamic-linker -flavor -mllvm --version-script -Map --thinlto-cache-dir --defsym --wrap";
const SEPARATE_IN_RUSTC: &str = "--crate-name --crate-type --edition --emit --print --out-dir --target --cfg \
    --check-cfg --extern --sysroot --error-format --json --color --cap-lints --remap-path-prefix --diagnostic-width \
    --codegen --allow --warn --force-warn --deny --forbid --explain";
const SEPARATE_IN_TOOLS: &str = "-o -p -passes -load -load-pass-plugin -mtriple -mcpu -march -filetype";

/// Options whose values are words of the compiler's or names of files, and so no secret.
const STORED_WITH_VALUE: &str = "-x -std -flto -fuse-ld -fvisibility -fsanitize -march -mcpu -target --target -triple \
    -debug-info-kind -funwind-tables -gz --compress-debug-sections -gsplit-dwarf -fextend-variable-liveness -isystem \
    -include -include-pch -fthinlto-index --icf --edition --crate-type -Copt-level -Cdebuginfo -Csplit-debuginfo \
    -Cpanic -Cstrip -Clto -Ccodegen-units -Cincremental -Cdebug-assertions -Coverflow-checks -Ctarget-cpu";
/// They name a step's files, or follow from its other options.
const OF_FILES: &str =
    "-o -MF -MT -MQ --extern --out-dir -Cmetadata -Cextra-filename --diagnostic-width --json --color";
const STORED_FLAGS: &str = "-cc1 -c -S -s -r -shared -static --test --gc-sections --strip-all --strip-debug";

fn is_among(list: &str, name: &str) -> bool {
    list.split(' ').any(|known| known == name)
}

fn has_ending(path: &[u8], endings: &[&str]) -> bool {
    let Some(dot) = path.iter().rposition(|&byte| byte == b'.') else { return false };
    endings.iter().any(|ending| ending.as_bytes() == &path[dot + 1..])
}

/// Whether a file is named as one that is compiled, and not as a header.
pub fn is_a_source(path: &[u8]) -> bool {
    has_ending(path, &SOURCE_ENDINGS)
}

/// The part after the last `/`.
pub fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)
}

fn stem(path: &[u8]) -> &[u8] {
    let name = file_name(path);
    &name[..name.iter().rposition(|&byte| byte == b'.').unwrap_or(name.len())]
}

impl Program {
    /// By its file's name, whatever target precedes that and whatever version follows: `arm-none-eabi-gcc-12`.
    pub fn named(path: &[u8]) -> Self {
        let name = String::from_utf8_lossy(file_name(path));
        match Host::of_program(&name).map(|host| host.kind) {
            Some(HostKind::Driver | HostKind::Fortran) => return Self::Driver,
            Some(HostKind::Tool) => return Self::Tool,
            Some(HostKind::Linker) => return Self::Linker,
            Some(HostKind::Rust) => return Self::Rustc,
            None if JOBS.contains(&&*name) => return Self::Job,
            None => {}
        }
        // What follows a dot is a variant, as in `ld.gold` and `clang.real`.
        let name = name.split('.').next().unwrap_or_default();
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-');
        let is = |known: &&str| {
            let target = name.strip_suffix(known).or(unversioned.strip_suffix(known));
            target.is_some_and(|target| target.is_empty() || target.ends_with('-'))
        };
        if DRIVERS.iter().chain(&["clang", "clang++"]).any(is) {
            Self::Driver
        } else if LINKERS.iter().any(is) {
            Self::Linker
        } else if ["ar", "ranlib"].iter().any(is) {
            Self::Archiver
        } else if is(&"as") && !name.starts_with("llvm-") {
            Self::Assembler
        } else {
            Self::Other
        }
    }

    /// The options whose value may be joined to them, and the others that take the next word.
    fn options_with_values(self) -> (&'static str, &'static str) {
        match self {
            Self::Driver | Self::Job | Self::Assembler => (JOINABLE_IN_C, SEPARATE_IN_C),
            Self::Linker => ("-L -l -o", SEPARATE_IN_LINKERS),
            Self::Rustc => ("-C -Z -L -l -o -A -W -D -F", SEPARATE_IN_RUSTC),
            Self::Tool => ("", SEPARATE_IN_TOOLS),
            Self::Archiver | Self::Other => ("", "--plugin"),
        }
    }
}

/// An option with its value, however it was spelt, or an operand.
#[derive(Clone, Debug, PartialEq)]
pub struct Argument {
    /// Empty for an operand. rustc's `-C opt-level=3` has the name `-Copt-level`.
    pub name: String,
    pub value: Option<Vec<u8>>,
    /// Its places among the command's words.
    pub words: Range<usize>,
}

impl Argument {
    fn split(word: &[u8], words: Range<usize>) -> Self {
        let equals = word.iter().position(|&byte| byte == b'=');
        let name = String::from_utf8_lossy(&word[..equals.unwrap_or(word.len())]).into_owned();
        Self { name, value: equals.map(|equals| word[equals + 1..].to_vec()), words }
    }

    pub fn bytes(&self) -> &[u8] {
        self.value.as_deref().unwrap_or_default()
    }

    fn as_one_word(&self) -> Text<'static> {
        match &self.value {
            Some(value) => [self.name.as_bytes(), b"=", value].concat().into(),
            None => self.name.clone().into_bytes().into(),
        }
    }

    /// Without a value that may be a secret. `None` where the name itself may hold one, as in `-pSECRET`.
    fn public_name(&self) -> Option<Text<'static>> {
        if self.is_stored() {
            return Some(self.as_one_word());
        }
        let macro_name =
            if self.name == "-D" { self.bytes().split(|&byte| byte == b'=').next()? } else { b"" };
        let name = [self.name.split(',').next()?.as_bytes(), macro_name].concat();
        let is_known = is_among(JOINABLE_IN_C, &self.name)
            || is_among(SEPARATE_IN_C, &self.name)
            || ["-W", "-m", "-f", "-C", "-Z", "--"].iter().any(|start| self.name.starts_with(start));
        let is_a_word =
            name.len() < 64 && name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-+_".contains(byte));
        (is_known && is_a_word).then(|| name.into())
    }

    /// Whether a recording may hold it: a word of the compiler's, a file's name, or a crate's feature.
    fn is_stored(&self) -> bool {
        let name = &*self.name;
        if self.value.is_some() {
            return is_among(STORED_WITH_VALUE, name)
                || name == "--cfg" && self.bytes().starts_with(b"feature=");
        }
        let is_a_word = name.len() < 48
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-+/".contains(&byte));
        let is_of_a_family = ["-O", "/O", "-g", "-f", "-Clto"].iter().any(|start| name.starts_with(start));
        is_among(STORED_FLAGS, name) || is_a_word && is_of_a_family
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct CommandLine {
    pub program: Program,
    /// The program first. Empty for one that was read from a recording.
    pub words: Vec<Vec<u8>>,
    pub arguments: Vec<Argument>,
}

impl CommandLine {
    /// Going by the name in its first word.
    pub fn of(words: Vec<Vec<u8>>) -> Self {
        Self::of_program(Program::named(words.first().map_or(&[], Vec::as_slice)), words)
    }

    pub fn of_program(program: Program, words: Vec<Vec<u8>>) -> Self {
        let program = match words.get(1).map(Vec::as_slice) {
            Some(b"-cc1" | b"-fc1") => Program::Job,
            Some(b"-cc1as") => Program::Assembler,
            _ => program,
        };
        let (mut arguments, mut next) = (Vec::new(), 1);
        while next < words.len() && program != Program::Other {
            let argument = read_argument(program, &words, next);
            next = argument.words.end;
            arguments.push(argument);
        }
        Self { program, words, arguments }
    }

    /// From what [`Self::stored`] gave.
    pub fn of_stored(program: Program, options: &[Text]) -> Self {
        let arguments = options.iter().map(|option| Argument::split(option.as_bytes(), 0..0));
        Self { program, words: Vec::new(), arguments: arguments.collect() }
    }

    /// The options that passtat understands, each as one word. No other may enter a recording.
    pub fn stored(&self) -> Vec<Text<'static>> {
        self.arguments.iter().filter(|argument| argument.is_stored()).map(Argument::as_one_word).collect()
    }

    /// The options that only one of two commands has, as far as a recording may tell of them.
    pub fn difference(&self, earlier: &Self) -> Vec<Text<'static>> {
        let only_in = |one: &Self, other: &Self| {
            let options =
                one.arguments.iter().filter(|it| !it.name.is_empty() && !is_among(OF_FILES, &it.name));
            let shared = BTreeSet::from_iter(other.arguments.iter().map(|it| (&it.name, &it.value)));
            Vec::from_iter(options.filter(|it| !shared.contains(&(&it.name, &it.value))).cloned())
        };
        let (added, mut removed) = (only_in(self, earlier), only_in(earlier, self));
        // -O2 says all there is to say of the -O0 that it replaced.
        let family =
            |it: &Argument| if it.name.starts_with("-O") { "-O".to_owned() } else { it.name.clone() };
        removed.retain(|old| old.name == "-D" || added.iter().all(|new| family(new) != family(old)));
        let mut names = Vec::from_iter(added.iter().filter_map(Argument::public_name));
        for name in removed.iter().filter_map(Argument::public_name) {
            if !names.contains(&name) {
                names.push([b"no ", name.as_bytes()].concat().into());
            }
        }
        names.dedup();
        names
    }

    pub fn has(&self, name: &str) -> bool {
        self.arguments.iter().any(|argument| argument.name == name)
    }

    /// `names` are separated by spaces.
    pub fn has_any(&self, names: &str) -> bool {
        self.arguments.iter().any(|argument| is_among(names, &argument.name))
    }

    pub fn values<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        let named = self.arguments.iter().filter(move |argument| argument.name == name);
        named.filter_map(|argument| argument.value.as_deref())
    }

    /// The last one counts.
    pub fn value(&self, name: &str) -> Option<&[u8]> {
        self.values(name).last()
    }

    pub fn operands(&self) -> impl Iterator<Item = &[u8]> {
        self.values("")
    }

    /// The operands that it compiles.
    pub fn sources(&self) -> Vec<&Argument> {
        let (mut sources, mut has_a_language) = (Vec::new(), false);
        for argument in &self.arguments {
            let path = argument.bytes();
            if argument.name == "-x" {
                has_a_language = path != b"none";
            }
            let is_compiled = match self.program {
                Program::Driver | Program::Job => {
                    has_a_language || is_a_source(path) || has_ending(path, &HEADER_ENDINGS)
                }
                Program::Rustc | Program::Tool | Program::Assembler => true,
                Program::Linker | Program::Archiver | Program::Other => false,
            };
            if argument.name.is_empty() && is_compiled {
                sources.push(argument);
            }
        }
        // A driver takes several. Any other has options that we don't know, whose values look like operands.
        if self.program != Program::Driver {
            let named = sources.iter().rev().find(|source| is_a_source(source.bytes()));
            return Vec::from_iter(named.or(sources.last()).copied());
        }
        sources
    }

    /// Whether it only preprocesses, or prints what it is asked.
    fn is_a_query(&self) -> bool {
        let asks = |argument: &Argument| {
            ["-print-", "--print-", "--help"].iter().any(|start| argument.name.starts_with(start))
        };
        match self.program {
            Program::Driver => {
                self.has_any("-E /E /EP /P -M -MM -### --version") || self.arguments.iter().any(asks)
            }
            Program::Job => self.has_any("-E -Eonly"),
            Program::Rustc => {
                let prints =
                    self.values("--print").any(|what| !matches!(what, b"native-static-libs" | b"link-args"));
                prints || self.has_any("-V -vV --version --explain --help")
            }
            _ => self.has_any("-version --version -help --help"),
        }
    }

    pub fn compiles(&self) -> bool {
        !self.is_a_query() && (self.program == Program::Tool || !self.sources().is_empty())
    }

    /// Whether it makes a program or a library. rustc's own libraries are neither.
    pub fn links(&self) -> bool {
        if self.is_a_query() {
            return false;
        }
        match self.program {
            Program::Driver => {
                let precompiles = self.value("-x").is_some_and(|language| language.ends_with(b"-header"))
                    || self.operands().all(|operand| has_ending(operand, &HEADER_ENDINGS));
                !precompiles && !self.has_any("-c /c -S -fsyntax-only --precompile --analyze")
            }
            Program::Linker => self.operands().next().is_some(),
            Program::Rustc => {
                let emits =
                    |kinds: &[u8]| kinds.split(|&byte| byte == b',').any(|kind| kind.starts_with(b"link"));
                let is_for_rustc = |kind: &[u8]| matches!(kind, b"lib" | b"rlib");
                self.compiles()
                    && (!self.has("--emit") || self.values("--emit").any(emits))
                    && (!self.has("--crate-type") || !self.values("--crate-type").all(is_for_rustc))
            }
            _ => false,
        }
    }

    /// As it was given, or as the program names it by default. For rustc, what the names of its files share.
    pub fn output(&self) -> Option<Vec<u8>> {
        if let Some(given) = ["-o", "--output", "-Fo", "/Fo"].iter().find_map(|name| self.value(name)) {
            return Some(given.to_vec());
        }
        match self.program {
            Program::Rustc => {
                let ending = self.value("-Cextra-filename").unwrap_or_default();
                Some([self.value("--out-dir").unwrap_or(b"."), b"/", &self.crate_name()?, ending].concat())
            }
            Program::Archiver => self.archive().map(<[u8]>::to_vec),
            Program::Driver | Program::Linker if self.links() => Some(b"a.out".to_vec()),
            Program::Driver if self.has("-c") && self.compiles() => match self.sources()[..] {
                [source] => Some([stem(source.bytes()), b".o"].concat()),
                _ => None,
            },
            _ => None,
        }
    }

    /// The one that an archiver changes. `ar t` and `ar x` only read theirs.
    fn archive(&self) -> Option<&[u8]> {
        let mut operands = self.operands();
        if String::from_utf8_lossy(file_name(self.words.first()?)).contains("ranlib") {
            return operands.next();
        }
        let first = self.arguments.iter().find(|argument| !argument.name.starts_with("--"))?;
        let letters = if first.name.is_empty() { operands.next()? } else { first.name.as_bytes() };
        if letters.iter().any(|letter| b"txp".contains(letter)) { None } else { operands.next() }
    }

    /// Where it lists the headers that it read.
    pub fn depfile(&self) -> Option<Vec<u8>> {
        for passed_on in self.values("-Wp,") {
            if let Some(path) = passed_on.strip_prefix(b"-MD,").or(passed_on.strip_prefix(b"-MMD,")) {
                return Some(path.to_vec());
            }
        }
        if let Some(given) = self.value("-MF") {
            return Some(given.to_vec());
        }
        let output = self.output().filter(|_| self.has_any("-MD -MMD"))?;
        let directory = &output[..output.len() - file_name(&output).len()];
        Some([directory, stem(&output), b".d"].concat())
    }

    pub fn crate_name(&self) -> Option<Vec<u8>> {
        if self.program != Program::Rustc {
            return None;
        }
        let name = self.value("--crate-name").or_else(|| Some(stem(self.sources().first()?.bytes())))?;
        Some(name.iter().map(|&byte| if byte == b'-' { b'_' } else { byte }).collect())
    }

    /// `test` for a test harness.
    pub fn crate_type(&self) -> Option<&[u8]> {
        match self.program {
            Program::Rustc if self.has("--test") => Some(b"test"),
            Program::Rustc => Some(self.value("--crate-type").unwrap_or(b"bin")),
            _ => None,
        }
    }

    /// The options that choose the optimizer's passes, as one text.
    pub fn pipeline(&self) -> Vec<u8> {
        if let Some(passes) =
            self.value("-passes").or(self.value("-p")).filter(|_| self.program == Program::Tool)
        {
            return passes.to_vec();
        }
        let mut text = format!("-O{}", self.level()).into_bytes();
        for sanitizers in self.values("-fsanitize").chain(self.values("-Zsanitizer")) {
            text.extend([b" ", sanitizers].concat());
        }
        text
    }

    /// `0` to `3`, `s` or `z`.
    pub fn level(&self) -> char {
        let mut level = '0';
        for argument in &self.arguments {
            level = match &*argument.name {
                "-Copt-level" => argument.bytes().first().map_or(level, |&digit| digit.into()),
                "-O" if self.program == Program::Rustc => '3',
                "-O0" | "/Od" | "-Od" => '0',
                "-O" | "-O1" | "-Og" => '1',
                "-O2" | "/O2" | "/Ox" => '2',
                "-O3" | "-O4" | "-Ofast" => '3',
                "-Os" | "/O1" => 's',
                "-Oz" => 'z',
                _ => level,
            };
        }
        level
    }

    /// Whether variables are described, and not only lines.
    pub fn has_full_debug_info(&self) -> bool {
        let mut is_full = false;
        for argument in &self.arguments {
            is_full = match &*argument.name {
                "-Cdebuginfo" => matches!(argument.bytes(), b"2" | b"full"),
                "-debug-info-kind" => !argument.bytes().starts_with(b"line-"),
                "-g0"
                | "-g1"
                | "-ggdb0"
                | "-ggdb1"
                | "-gmlt"
                | "-gline-tables-only"
                | "-gline-directives-only" => false,
                "-g" | "-g2" | "-g3" | "-ggdb" | "-ggdb2" | "-ggdb3" | "-glldb" | "-gsce" | "-gdbx"
                | "-gfull" | "-gdwarf" | "-gdwarf-2" | "-gdwarf-3" | "-gdwarf-4" | "-gdwarf-5"
                | "-gmodules" => true,
                _ => is_full,
            };
        }
        is_full
    }

    /// The words without those of some arguments.
    pub fn words_without(&self, is_dropped: impl Fn(&Argument) -> bool) -> Vec<Vec<u8>> {
        let mut words = Vec::from_iter(self.words.first().cloned());
        for argument in self.arguments.iter().filter(|argument| !is_dropped(argument)) {
            words.extend_from_slice(&self.words[argument.words.clone()]);
        }
        words
    }
}

fn read_argument(program: Program, words: &[Vec<u8>], at: usize) -> Argument {
    let word = &words[at][..];
    let is_for_msvc = program == Program::Driver && is_an_option_of_msvc(word);
    if word == b"-" || !word.starts_with(b"-") && !is_for_msvc {
        return Argument { name: String::new(), value: Some(word.to_vec()), words: at..at + 1 };
    }
    // LLVM's tools take one dash or two.
    let word = if program == Program::Tool && word.starts_with(b"--") { &word[1..] } else { word };
    let (joinable, separate) = program.options_with_values();
    let name = String::from_utf8_lossy(word);
    // gcc's driver gives its compiler the depfile this way.
    let names_a_depfile = program == Program::Job && matches!(word, b"-MD" | b"-MMD");
    let takes_next = is_among(joinable, &name) || is_among(separate, &name) || names_a_depfile;
    let (name, value, words) = match words.get(at + 1) {
        Some(value) if takes_next => (&*name, &value[..], at..at + 2),
        _ => {
            let is_joined =
                |start: &&str| !start.is_empty() && name.starts_with(start) && !is_no_output(&name);
            match joinable.split(' ').find(is_joined) {
                Some(start) => (start, &word[start.len()..], at..at + 1),
                None => return Argument::split(word, at..at + 1),
            }
        }
    };
    if program == Program::Rustc && matches!(name, "-C" | "--codegen" | "-Z") {
        let start = if name == "-Z" { b"-Z" } else { b"-C" };
        let mut argument = Argument::split(&[start, value].concat(), words);
        argument.name = argument.name.replace('_', "-");
        return argument;
    }
    Argument { name: name.to_owned(), value: Some(value.to_vec()), words }
}

/// Options that only begin as `-o` does.
fn is_no_output(word: &str) -> bool {
    ["-object-file-name", "-opt-record", "-objc", "-opaque-pointers", "-oformat"]
        .iter()
        .any(|it| word.starts_with(it))
}

/// Those of clang-cl's that bear on its work. Any other passes for an operand that is no source.
fn is_an_option_of_msvc(word: &[u8]) -> bool {
    word.starts_with(b"/Fo") || is_among("/c /E /EP /P /Od /O1 /O2 /Ox", &String::from_utf8_lossy(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(command: &str) -> CommandLine {
        CommandLine::of(command.split(' ').map(Into::into).collect())
    }

    #[test]
    fn programs_are_known_under_their_many_names() {
        for (names, program) in [
            (
                "cc /usr/bin/x86_64-linux-gnu-g++-12 clang++-19 clang.real gfortran flang-new-19",
                Program::Driver,
            ),
            ("ld ld.gold x86_64-linux-gnu-ld.bfd ld.lld-19 rust-lld wasm-ld mold ld64.lld", Program::Linker),
            ("ar llvm-ar-19 x86_64-linux-gnu-gcc-ar-12 gcc-ranlib", Program::Archiver),
            ("cc1 cc1plus f951", Program::Job),
            ("as aarch64-linux-gnu-as", Program::Assembler),
            ("rustc clippy-driver", Program::Rustc),
            ("tar build clang-tidy-19 llvm-as wasm-opt sccache make", Program::Other),
        ] {
            for name in names.split(' ') {
                assert_eq!(Program::named(name.as_bytes()), program, "{name}");
            }
        }
    }

    #[test]
    fn a_command_tells_its_work_its_sources_and_its_output() {
        for (command, expected) in [
            ("g++ -I a.c -include b.c -c src/a.cc -o o/a.o", "compiles src/a.cc > o/a.o"),
            ("gcc -MD -MT x.c -c src/a.c", "compiles src/a.c > a.o"),
            ("clang a.c b.c c.o -oapp", "compiles links a.c b.c > app"),
            ("clang a.o -lm", "links > a.out"),
            ("clang -x c - -S -o -", "compiles - > -"),
            ("clang++ -x c++-header all.h -o all.pch", "compiles all.h > all.pch"),
            ("clang-cl /WX /O2 /c a.c /Foa.obj", "compiles a.c > a.obj"),
            ("clang -E a.c", "a.c > "),
            ("clang -print-prog-name=ld", "> "),
            ("clang -cc1 -main-file-name a.c -object-file-name=x -o a.o -x c s/a.c", "compiles s/a.c > a.o"),
            ("cc1 -quiet -MD a.d a.c -dumpbase b.c -o a.s", "compiles a.c > a.s"),
            ("ld.lld -m elf_x86_64 -o app a.o", "links > app"),
            ("llvm-ar-19 qc libx.a a.o", "> libx.a"),
            ("ar -rcs libx.a a.o", "> libx.a"),
            ("ar t libx.a", "> "),
            ("ranlib -D libx.a", "> libx.a"),
            ("opt --passes dce a.ll -o b.ll", "compiles a.ll > b.ll"),
            (
                "rustc --crate-name a src/lib.rs --crate-type lib --out-dir d -C extra-filename=-1",
                "compiles src/lib.rs > d/a-1",
            ),
            ("rustc my-app.rs", "compiles links my-app.rs > ./my_app"),
            ("rustc - --crate-name ___ --print=file-names", "- > ./___"),
            ("curl -o Proxy=me:SECRET a.c", "> "),
        ] {
            let line = line(command);
            let mut found = String::new();
            for (word, is_so) in [("compiles ", line.compiles()), ("links ", line.links())] {
                found += if is_so { word } else { "" };
            }
            for source in line.sources() {
                found += &format!("{} ", Text::from(source.bytes()));
            }
            assert_eq!(format!("{found}> {}", Text::from(line.output().unwrap_or_default())), expected);
        }
    }

    #[test]
    fn only_the_compilers_own_words_and_names_of_files_are_stored() {
        let stored = |command| Vec::from_iter(line(command).stored().iter().map(Text::to_string)).join(" ");
        assert_eq!(
            stored(
                "clang -DK=SECRET -D -fSECRET -O2 -fplugin-arg-k=SECRET -isystem inc -Wl,SECRET -fno-rtti -c a.c"
            ),
            "-O2 -isystem=inc -fno-rtti -c"
        );
        assert_eq!(
            stored("rustc a.rs -C opt_level=3 -Clink-arg=SECRET --cfg key=\"SECRET\" --cfg feature=\"std\""),
            "-Copt-level=3 --cfg=feature=\"std\""
        );
    }

    #[test]
    fn a_difference_names_options_and_no_secret() {
        let (old, new) = (
            "cc -O0 -g -DKEY=SECRET -DGONE -c a.c -o a.o",
            "cc -O2 -DKEY=OTHER -Wall -pSECRET= -Wa,SECRET=1 -Ix -c b.c -o b.o",
        );
        let names = Vec::from_iter(line(new).difference(&line(old)).iter().map(Text::to_string));
        assert_eq!(names, ["-O2", "-DKEY", "-Wall", "-Wa", "-I", "no -g", "no -DGONE"]);
    }

    #[test]
    fn the_last_level_and_the_last_word_on_debug_information_count() {
        for (command, level, is_full) in [
            ("clang -O3 -Os -gdwarf-4", 's', true),
            ("clang -g -gline-tables-only -gz", '0', false),
            ("clang -cc1 -O1 -debug-info-kind=constructor", '1', true),
            ("rustc -O -Cdebuginfo=1", '3', false),
        ] {
            let stored = CommandLine::of_stored(line(command).program, &line(command).stored());
            assert_eq!((stored.level(), stored.has_full_debug_info()), (level, is_full), "{command}");
        }
    }

    #[test]
    fn a_depfile_is_named_or_lies_beside_the_object() {
        for (command, depfile) in [
            ("cc -MMD -c a.c -o o/a.o", "o/a.d"),
            ("cc -MD -MFx.d -c a.c", "x.d"),
            ("cc -Wp,-MD,y.d -c a.c", "y.d"),
        ] {
            assert_eq!(line(command).depfile().unwrap(), depfile.as_bytes());
        }
        assert_eq!(line("cc -c a.c").depfile(), None);
    }
}
