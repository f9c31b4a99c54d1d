//! The kinds of line in a `.step` file. Their `CpuTime`s are processor time.

use super::field::{record, words};
use super::{Places, Text};

words! {
    /// What a step does.
    Role {
        /// It compiles a source or a crate, and may link that too.
        "compile" => Compile,
        /// It links what others compiled.
        "link" => Link,
        /// It makes or changes an archive.
        "archive" => Archive,
        /// A build system runs it to learn about the compiler.
        "probe" => Probe,
    }
}

words! {
    /// Who uses something that only one `#include` brings in.
    UsedBy {
        /// None of the user's own files in that compile.
        "nobody" => Nobody,
        /// Not the file that has the line, but others that rely on it.
        "others" => Others,
        /// The file that has the line.
        "file" => File,
    }
}

record! {
    /// One job of a build: a program, or a driver with all that it runs. A `.run` file has one for each.
    /// It is also the first line of a `.step` file, in which a compiler tells of itself alone.
    Step needs "tool" {
        /// The format's version, in a `.step` file.
        "format" => format: u64,
        /// The `process` of its logs, if it had the plugin.
        "process" => process: Option<Text<'a>>,
        /// The `process` of its linker's logs, if that had the plugin.
        "linker" => linker: Option<Text<'a>>,
        /// The place, from 0, of the `Step` line of the step that started it.
        "parent" => parent: Option<u64>,
        /// `PASSTAT_RUN`, which `passtat run` sets.
        "run" => run: Option<Text<'a>>,
        /// Its process id.
        "pid" => pid: u64,
        /// Its working directory.
        "directory" => directory: Text<'a>,
        /// A log's `host`, or the name of another program.
        "tool" => tool: Text<'a>,
        /// `None` for a generator, a script or a build tool.
        "role" => role: Option<Role>,
        /// The source file that it compiled, or rustc's crate.
        "input" => input: Option<Text<'a>>,
        /// What it wrote, as far as that can be told.
        "output" => output: Option<Text<'a>>,
        /// What rustc made of its crate, such as `lib`, `bin` or `test`.
        "crate-type" => crate_type: Option<Text<'a>>,
        /// A crate's main source.
        "crate-root" => crate_root: Option<Text<'a>>,
        /// The package that cargo ran it for.
        "package" => package: Option<Text<'a>>,
        /// That package's version.
        "version" => version: Option<Text<'a>>,
        /// Set if cargo was asked for that package, and doesn't only need it for another.
        "primary" => primary: Option<bool>,
        /// Those of its options that passtat understands, each as one word.
        "options" => options: Vec<Text<'a>>,
        /// It changes when any word of its command does.
        "command-hash" => command_hash: Option<Text<'a>>,
        /// Its command line, in a step that has no `options`. That may hold secrets, and is no longer written.
        "command" => command: Vec<Text<'a>>,
        /// The places of the `File` lines of what it read or was given.
        "reads" => reads: Option<Places>,
        /// Those of what it wrote.
        "writes" => writes: Option<Places>,
        /// Those among `reads` that rustc was given with `--extern`.
        "externs" => externs: Option<Places>,
        /// Set if some of its programs could not tell of their files, so that it may have had more.
        "unseen" => unseen: Option<bool>,
        /// Set if an output was not there before it ran.
        "missing" => missing: Option<bool>,
        /// Those among `reads` that were newer than its outputs.
        "newer" => newer: Option<Places>,
        /// Set if its command is not that of its last recorded run: the options that differ, as far as they may be stored.
        "changed-options" => changed_options: Option<Vec<Text<'a>>>,
        /// The names of the variables that it watches, and that differ from its last run.
        "changed-variables" => changed_variables: Option<Vec<Text<'a>>>,
        /// The names of those whose earlier values are not known.
        "watches" => watches: Option<Vec<Text<'a>>>,
        /// The program that ran no compiler of the build's for it, such as `ccache`.
        "cache" => cache: Option<Text<'a>>,
        /// Its exit status, or 128 and the signal that ended it.
        "status" => status: Option<u64>,
        /// Set if it is a compile or a link that failed.
        "failed" => failed: Option<bool>,
        /// Set if it mostly waited for programs that it had started, as make does, or only keeps such a tool's books.
        "coordinates" => coordinates: Option<bool>,
        /// When it started, in nanoseconds since 1970.
        "start" => start: u64,
        /// The length of a `.step` file.
        "#Lines" => lines: u64,
        /// The most memory that one of its processes held.
        "#PeakBytes" => peak_memory_bytes: Option<u64>,
        /// What clang's preprocessor read: the source, and each header as often as it was entered.
        "#SourceBytes" => source_bytes: Option<u64>,
        /// Its wall time.
        "Time[ns]" => time_ns: u64,
        /// The processor time of all its processes and threads.
        "CpuTime[ns]" => cpu_time_ns: u64,
        /// That of the linker that a compile ran, which is not in `cpu_time_ns`.
        "LinkCpuTime[ns]" => link_cpu_time_ns: Option<u64>,
        /// clang's time before it read the source, or rustc's before its `main`.
        "StartUpCpuTime[ns]" => start_up_cpu_time_ns: Option<u64>,
        /// Preprocessing, parsing, checking and constant evaluation.
        "ParsingCpuTime[ns]" => parsing_cpu_time_ns: Option<u64>,
        /// Instantiating templates.
        "InstantiationCpuTime[ns]" => instantiation_cpu_time_ns: Option<u64>,
        /// Generating IR, or writing a precompiled header or module.
        "GenerationCpuTime[ns]" => generation_cpu_time_ns: Option<u64>,
    }
}

record! {
    /// An `#include` in the user's own code without which a compile would have read less.
    Include needs "file" {
        /// The file that has it.
        "file" => file: Text<'a>,
        /// The line in `file`.
        "line" => line: u64,
        /// What it includes, as clang found it.
        "header" => header: Text<'a>,
        /// Whether that is a system header.
        "system" => system: bool,
        /// `None` if that was not looked into.
        "used-by" => used_by: Option<UsedBy>,
        /// Of the headers that arrive by no other way, and of the instances that those ask for.
        "CpuTime[ns]" => cpu_time_ns: u64,
    }
}

record! {
    /// One file that the source included. A system header that took next to no time is left out,
    /// and counts as a part of what included it.
    Header needs "file" {
        /// Its path, as clang found it.
        "file" => file: Text<'a>,
        /// Whether it is a system header.
        "system" => system: bool,
        /// The place, from 0, of the `Header` line of what first included it. `None` for the source.
        "includer" => includer: Option<u64>,
        /// The line of that `#include`. `None` for `-include`.
        "line" => line: Option<u64>,
        /// How often it was read.
        "#Includes" => includes: u64,
        /// What the preprocessor read of it and of what it includes.
        "#Bytes" => bytes: Option<u64>,
        /// Without what it includes.
        "SelfCpuTime[ns]" => self_cpu_time_ns: u64,
        /// With what it includes.
        "CpuTime[ns]" => cpu_time_ns: u64,
    }
}

record! {
    /// All instances of one template that one line asked for, by samples.
    Template needs "name" {
        /// With its scope, and `<>` for each list of arguments.
        "name" => name: Text<'a>,
        /// The nearest place in the user's own code that asked for it.
        "file" => file: Option<Text<'a>>,
        /// The line in `file`.
        "line" => line: Option<u64>,
        /// The samples that `cpu_time_ns` rests on.
        "#Samples" => samples: u64,
        /// Without what it instantiates.
        "SelfCpuTime[ns]" => self_cpu_time_ns: u64,
        /// The part of `cpu_time_ns` in which no other instantiation was waiting for it.
        "OutermostCpuTime[ns]" => outermost_cpu_time_ns: u64,
        /// With what it instantiates.
        "CpuTime[ns]" => cpu_time_ns: u64,
    }
}

record! {
    /// How many instances of one template the compile made, whether or not a sample saw one.
    TemplateCount needs "name" {
        /// As in a `Template` line.
        "name" => name: Text<'a>,
        /// Each is a class, a function or a variable.
        "#Instances" => instances: u64,
    }
}

record! {
    /// One instance that one line of the user's own code asked for itself, by samples.
    Instance needs "name" {
        /// With its scope and its arguments.
        "name" => name: Text<'a>,
        /// The file that asked for it.
        "file" => file: Text<'a>,
        /// The line in `file`.
        "line" => line: u64,
        /// What follows `extern template` to keep a compile from making it, where that would.
        "declaration" => declaration: Option<Text<'a>>,
        /// The samples that `cpu_time_ns` rests on.
        "#Samples" => samples: u64,
        /// With what it instantiates.
        "CpuTime[ns]" => cpu_time_ns: u64,
    }
}

record! {
    /// One kind of rustc's own work in one of its phases, by samples.
    Activity needs "name" {
        /// The innermost work, such as `traits` where the type checker has a bound proved.
        "name" => name: Text<'a>,
        /// As `report --by phase` has it.
        "phase" => phase: Text<'a>,
        /// The samples that `cpu_time_ns` rests on.
        "#Samples" => samples: u64,
        /// No other line of this kind has any of it.
        "CpuTime[ns]" => cpu_time_ns: u64,
    }
}

record! {
    /// All uses of one procedural macro in a crate, by samples.
    Macro needs "name" {
        /// Its crate, and its function where that was seen.
        "name" => name: Text<'a>,
        /// The samples that `cpu_time_ns` rests on.
        "#Samples" => samples: u64,
        /// With what it asked of rustc. It is a part of the phase `expansion`.
        "CpuTime[ns]" => cpu_time_ns: u64,
        /// The time for which it slept, as on a program or the network.
        "Wait[ns]" => wait_ns: Option<u64>,
    }
}

record! {
    /// A declaration or function that was slow to parse, check or evaluate, by samples.
    Declaration needs "name" {
        /// With its scope.
        "name" => name: Text<'a>,
        /// Where it is.
        "file" => file: Text<'a>,
        /// The line in `file`.
        "line" => line: u64,
        /// Another line of it that has most of its time.
        "statement" => statement: Option<u64>,
        /// The samples that `cpu_time_ns` rests on.
        "#Samples" => samples: u64,
        /// Without the templates that it instantiated.
        "CpuTime[ns]" => cpu_time_ns: u64,
    }
}
