//! The programs that load the plugin, one row each. A row decides what is recorded and what is said
//! of it. It never decides what memory may be touched: any program can have any name.

/// How a host takes its input, and so how it is given the plugin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostKind {
    /// A compiler driver, which a build calls by many routes.
    Driver,
    /// A driver with a front end that is not clang's.
    Fortran,
    /// It reads IR, and is called by hand.
    Tool,
    /// It optimizes at link time.
    Linker,
    /// It makes many modules of one crate.
    Rust,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Host {
    /// As in a log's `host`.
    pub name: &'static str,
    pub kind: HostKind,
    /// Its file names, less any version. A driver's may follow a target, as in `arm-none-eabi-clang`.
    pub programs: &'static [&'static str],
    /// What comes just before the version of its LLVM, where it prints that.
    pub version_marker: &'static str,
    /// What comes just before the plugin's path.
    pub load_option: &'static str,
    /// Whether it has a pipeline of the new pass manager, through which a plugin gets in.
    pub runs_optimizer: bool,
    /// Whether a back end follows its optimizer, on the same thread.
    pub runs_backend: bool,
    /// The passes with which it stores IR. No back end follows them.
    pub storing_passes: &'static [&'static str],
    /// Whether asking LLVM to tell us of a crash would displace the host's own handlers.
    pub handles_crashes: bool,
    /// What it does outside LLVM's passes, and what to try about that.
    pub other_work: &'static str,
    pub other_work_advice: &'static str,
}

pub static HOSTS: [Host; 6] = [
    Host {
        name: "clang",
        kind: HostKind::Driver,
        programs: &["clang", "clang++", "clang-cl"],
        version_marker: "clang version ",
        load_option: "-fpass-plugin=",
        runs_optimizer: true,
        runs_backend: true,
        storing_passes: &["BitcodeWriterPass", "ThinLTOBitcodeWriterPass", "PrintModulePass"],
        handles_crashes: false,
        other_work: "the front end: headers, templates and constant evaluation",
        other_work_advice: "Record with `passtat run`, which sees into the front end unless PASSTAT_COLLECT leaves out `frontend`.",
    },
    Host {
        name: "lld",
        kind: HostKind::Linker,
        programs: &["ld.lld", "lld"],
        version_marker: "LLD ",
        load_option: "--load-pass-plugin=",
        runs_optimizer: true,
        runs_backend: true,
        storing_passes: &[],
        handles_crashes: false,
        other_work: "the linker's own work",
        other_work_advice: "Less debug information, or -gsplit-dwarf, leaves it less to copy.",
    },
    Host {
        name: "rustc",
        kind: HostKind::Rust,
        programs: &["rustc", "clippy-driver"],
        version_marker: "LLVM version: ",
        load_option: "-Zllvm-plugins=",
        runs_optimizer: true,
        runs_backend: true,
        storing_passes: &[],
        handles_crashes: true,
        other_work: "rustc's own work, such as type checking and macros, and in linking",
        other_work_advice: "Record with `passtat run`, which divides that by phase unless PASSTAT_COLLECT leaves out `frontend`.",
    },
    Host {
        name: "opt",
        kind: HostKind::Tool,
        programs: &["opt"],
        version_marker: "LLVM version ",
        load_option: "-load-pass-plugin=",
        runs_optimizer: true,
        runs_backend: false,
        storing_passes: &[],
        handles_crashes: false,
        other_work: "reading and writing the IR",
        other_work_advice: "Try -disable-output, and bitcode for text.",
    },
    Host {
        name: "llc",
        kind: HostKind::Tool,
        programs: &["llc"],
        version_marker: "LLVM version ",
        load_option: "-load=",
        runs_optimizer: false,
        runs_backend: true,
        storing_passes: &[],
        handles_crashes: false,
        other_work: "reading the IR",
        other_work_advice: "Try bitcode for text.",
    },
    Host {
        name: "flang",
        kind: HostKind::Fortran,
        programs: &["flang", "flang-new"],
        version_marker: " version ",
        load_option: "-fpass-plugin=",
        runs_optimizer: true,
        runs_backend: true,
        storing_passes: &["BitcodeWriterPass", "ThinLTOBitcodeWriterPass", "PrintModulePass"],
        handles_crashes: false,
        other_work: "flang's front end and its MLIR passes",
        other_work_advice: "`-mmlir -mlir-timing` times those passes.",
    },
];

impl Host {
    /// By a log's `host`.
    pub fn named(name: &[u8]) -> Option<&'static Self> {
        HOSTS.iter().find(|host| host.name.as_bytes() == name)
    }

    /// By a file name alone: `clang++-19`, but neither `clang-tidy` nor `wasm-opt`.
    pub fn of_program(file_name: &str) -> Option<&'static Self> {
        let name = file_name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
        let is_called = |host: &Self, program: &str| match name.strip_suffix(program) {
            Some(target) => target.is_empty() || host.kind == HostKind::Driver && target.ends_with('-'),
            None => false,
        };
        HOSTS.iter().find(|host| host.programs.iter().any(|program| is_called(host, program)))
    }

    /// By what a program prints for `--version`, and where that is not enough, by its name.
    pub fn of_banner(banner: &str, file_name: &str) -> Option<&'static Self> {
        let prints_it = |host: &&Self| {
            banner.contains(host.version_marker)
                && (host.kind != HostKind::Fortran || banner.contains("flang"))
        };
        Self::resembling(file_name).filter(prints_it).or_else(|| HOSTS.iter().find(prints_it))
    }

    /// The host whose name is a word of this one, as in `clang.real` or `my-opt`.
    pub fn resembling(file_name: &str) -> Option<&'static Self> {
        let words = || file_name.split(|c: char| !c.is_ascii_alphabetic());
        HOSTS.iter().find(|host| words().any(|word| word == host.name))
    }
}

impl super::Module<'_> {
    /// `None` for a program that has no row.
    #[doc(hidden)]
    pub fn host_kind(&self) -> Option<HostKind> {
        Host::named(self.host.as_bytes()).map(|host| host.kind)
    }
}

#[cfg(test)]
mod tests {
    use super::Host;

    #[test]
    fn clang_is_known_under_its_many_names() {
        for name in ["clang", "clang++-19", "x86_64-linux-gnu-clang-22.1"] {
            assert_eq!(Host::of_program(name).unwrap().name, "clang");
        }
        for name in ["clang-tidy-19", "clang.c", "wasm-opt", "myclang", "gcc"] {
            assert_eq!(Host::of_program(name), None, "{name}");
        }
    }
}
