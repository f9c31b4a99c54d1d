//! The kinds of line in a `.run` file.

use super::Text;
use super::field::{record, words};

words! {
    /// Why some work of a build left no log.
    GapCause {
        /// It could not be recorded, as where a compiler has no plugin.
        "unrecorded" => Unrecorded,
        /// ccache or sccache answered compiles, or may have.
        "compiler-cache" => CompilerCache,
        /// A link had ThinLTO's cache on, and it was not empty.
        "thinlto-cache" => ThinLtoCache,
        /// rustc compiled a crate incrementally, from the results of an earlier compile.
        "incremental" => Incremental,
        /// An object or a library was up to date, and the run's base lacks the step that made it.
        "not-in-base" => NotInBase,
    }
}

record! {
    /// One `passtat run`. It is written as the build starts, and again when that has ended.
    Run needs "id" {
        /// The format's version.
        "format" => format: u64,
        /// The `run` of its logs.
        "id" => id: Text<'a>,
        /// When it started, in nanoseconds since 1970.
        "start" => start: u64,
        /// The command's exit status, or 128 and the signal that ended it. `None` until it ends.
        "status" => status: Option<u64>,
        /// Whether it was told to add to the logs that were there.
        "appends" => appends: bool,
        /// Set if cargo compiled: whether no crate is missing, since it had no earlier results or the base had those.
        "fresh-cargo" => fresh_cargo: Option<bool>,
        /// The file's length.
        "#Lines" => lines: u64,
        /// The logs that it left.
        "#Logs" => logs: Option<u64>,
        /// Set if its `Step` lines are all of the build's steps, with exact figures. Otherwise they are
        /// those that had no plugin, by samples.
        "exact" => exact: Option<bool>,
        /// The processors that it could use.
        "#Processors" => processors: u64,
        /// The machine's memory.
        "#MemoryBytes" => memory_bytes: Option<u64>,
        /// The command's wall time.
        "Time[ns]" => time_ns: Option<u64>,
        /// The processor time of the command and of all that it started, as the kernel counts it.
        "CpuTime[ns]" => cpu_time_ns: Option<u64>,
    }
}

record! {
    /// Work that the logs lack, or may lack.
    Gap needs "cause" {
        /// Why.
        "cause" => cause: GapCause,
        /// The crate, for `incremental`, or the file, for `not-in-base`.
        "name" => name: Option<Text<'a>>,
        /// A sentence for people, with the cure.
        "text" => text: Text<'a>,
        /// How many compiles are known to be missing. `None` where there may be some.
        "#Compiles" => compiles: Option<u64>,
    }
}

record! {
    /// A file that a step read or wrote, as it was after the build.
    File needs "path" {
        /// Absolute, and through no symbolic link.
        "path" => path: Text<'a>,
        /// Set if it is neither the system's, the toolchain's nor one of cargo's downloads.
        "own" => own: Option<bool>,
        /// Set if it is a program or library that a step linked, or an archive or object that no step took.
        "product" => product: Option<bool>,
        /// Of the contents of an output or of the user's own file, unless someone changed it during the build.
        "hash" => hash: Option<Text<'a>>,
        /// Whether its contents are those from before it was last written. `None` unless an earlier run saw those.
        "same" => same: Option<bool>,
        /// When it was last written, in nanoseconds since 1970.
        "modified" => modified: Option<u64>,
        /// Its size. `None` if it is gone.
        "#Bytes" => bytes: Option<u64>,
    }
}

record! {
    /// A directory with compiled sources in it or below it, after the build. Only a run that is not
    /// `exact` has these.
    Listing needs "directory" {
        /// Its absolute path.
        "directory" => directory: Text<'a>,
        /// Its directories, and its files that may be sources.
        "names" => names: Vec<Text<'a>>,
    }
}

/// What a `File` line has as `modified`. A time before 1970 is 0.
pub fn modified_ns(file: &std::fs::Metadata) -> u64 {
    use std::os::unix::fs::MetadataExt;
    (file.mtime().max(0) as u64).saturating_mul(1_000_000_000).saturating_add(file.mtime_nsec() as u64)
}
