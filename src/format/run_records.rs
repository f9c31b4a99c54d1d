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
        /// Set if cargo compiled: whether it had no earlier results, so that no crate was up to date.
        "fresh-cargo" => fresh_cargo: Option<bool>,
        /// The file's length.
        "#Lines" => lines: u64,
        /// The logs that it left.
        "#Logs" => logs: Option<u64>,
        /// The processors that it could use.
        "#Processors" => processors: u64,
        /// The command's wall time.
        "Time[ns]" => time_ns: Option<u64>,
        /// The processor time of the command, and of all that it waited for.
        "CpuTime[ns]" => cpu_time_ns: Option<u64>,
    }
}

record! {
    /// Work that the logs lack, or may lack.
    Gap needs "cause" {
        /// Why.
        "cause" => cause: GapCause,
        /// The crate, for `incremental`.
        "name" => name: Option<Text<'a>>,
        /// A sentence for people, with the cure.
        "text" => text: Text<'a>,
        /// How many compiles are known to be missing. `None` where there may be some.
        "#Compiles" => compiles: Option<u64>,
    }
}

record! {
    /// A directory with compiled sources in it or below it, after the build. It tells a source that
    /// was deleted from one that was not rebuilt.
    Listing needs "directory" {
        /// Its absolute path.
        "directory" => directory: Text<'a>,
        /// Its directories, and its files that may be sources.
        "names" => names: Vec<Text<'a>>,
    }
}
