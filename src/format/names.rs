//! The names of settings and files.

/// The variable that names the output directory.
pub const DIR: &str = "PASSTAT_DIR";
/// The output directory where [`DIR`] is not set.
pub const DEFAULT_DIR: &str = "passtat-out";
/// The variable that lists the statistics demanded.
pub const COLLECT: &str = "PASSTAT_COLLECT";
/// The variable that holds the first part of file names.
pub const MODULE: &str = "PASSTAT_MODULE";
/// The variable that holds the second part of file names.
pub const UNIQUE: &str = "PASSTAT_UNIQUE";
/// The variable whose value is stored as each log's `run`.
pub const RUN: &str = "PASSTAT_RUN";

/// The variable that leads a build's programs to the `passtat run` that records them. Not a setting.
#[doc(hidden)]
pub const SOCKET: &str = "PASSTAT_SOCKET";

/// The name of the `Pass` line that takes what pass managers and adaptors do themselves.
pub const PASS_MANAGER: &str = "(pass-manager)";

/// The name of the `Pass` line that takes changes to the IR whose author is not known.
pub const UNATTRIBUTED: &str = "(unattributed)";

/// The name of the back end's `Pass` line that takes its time outside the pass manager's run:
/// building the passes, and writing the object and its debug information.
pub const EMISSION: &str = "(set-up and emission)";
/// The name of the back end's `Pass` line that takes the time for which there are no samples.
pub const UNDIVIDED: &str = "(undivided)";
/// The name of a `Stack` that was taken in clang's front end.
pub const FRONT_END: &str = "(front end)";
/// The symbol of the `Fingerprint` of what belongs to no function or variable.
pub const MODULE_SYMBOL: &str = "(module)";

/// The library beside the plugin that sees into clang's front end.
#[doc(hidden)]
pub const CLANG_LIBRARY: &str = "libpasstat-clang.so";

/// How `passtat reproduce` and `investigate` talk to the plugin of their own release. Not for other programs.
#[doc(hidden)]
pub mod capture {
    pub const DIR: &str = "PASSTAT_CAPTURE_DIR";
    pub const PASS: &str = "PASSTAT_CAPTURE_PASS";
    /// Empty for any function.
    pub const SYMBOL: &str = "PASSTAT_CAPTURE_SYMBOL";
    /// Unset to save the IR, or one of the next two.
    pub const MODE: &str = "PASSTAT_CAPTURE_MODE";
    /// Save what is odd about the IR, in its place.
    pub const SHAPES: &str = "shapes";
    /// The file with what is odd about clang's source, which that mode leaves too.
    pub const SOURCE_SHAPE: &str = "source.shape";
    /// Save nothing, and keep the pass from running on the function.
    pub const SKIP: &str = "skip";
}

/// How `passtat cost` does.
#[doc(hidden)]
pub mod repeat {
    pub const PASS: &str = "passtat-repeat";
    pub const TIMES: &str = "PASSTAT_REPEAT_TIMES";
    pub const PIPELINE: &str = "PASSTAT_REPEAT_PIPELINE";
}

/// The files of a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FileKind {
    /// `[<module>-][<unique>-]statistics[-<n>].log`: a [`Log`](super::Log).
    Log,
    /// `[<module>-][<unique>-]histogram-<n>.log`: a [`Snapshot`](super::Snapshot).
    Snapshot,
    /// `[<module>-][<unique>-]<id>.progress`: a [`Progress`](super::Progress).
    Progress,
    /// `<id>.run`: a [`RunFile`](super::RunFile).
    Run,
    /// `[<module>-][<unique>-]<process>.step`: a [`StepFile`](super::StepFile).
    Step,
    /// `<process>.stacks`: a [`StacksFile`](super::StacksFile).
    Stacks,
    /// `<id>.size`: a [`SizeFile`](super::SizeFile).
    Size,
}

impl FileKind {
    /// What a file is, by its name. `None` for a name that passtat never gives.
    pub fn of(file_name: &[u8]) -> Option<Self> {
        if file_name.ends_with(b".progress") {
            return Some(Self::Progress);
        }
        // A CAD file may end in `.step`, and an installer in `.run`.
        let follows_an_id = |ending: &[u8]| {
            let id = file_name.strip_suffix(ending).and_then(<[u8]>::last_chunk::<16>);
            id.is_some_and(|id| id.iter().all(u8::is_ascii_hexdigit))
        };
        if follows_an_id(b".run") {
            return Some(Self::Run);
        } else if follows_an_id(b".step") {
            return Some(Self::Step);
        } else if follows_an_id(b".stacks") {
            return Some(Self::Stacks);
        } else if follows_an_id(b".size") {
            return Some(Self::Size);
        }
        let mut parts = file_name.strip_suffix(b".log")?.rsplit(|&byte| byte == b'-');
        let last = parts.next()?;
        let counted = !last.is_empty() && last.iter().all(u8::is_ascii_digit);
        match if counted { parts.next()? } else { last } {
            b"statistics" => Some(Self::Log),
            b"histogram" if counted => Some(Self::Snapshot),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::FileKind;

    #[test]
    fn files_are_known_by_their_endings() {
        for (name, kind) in [
            ("statistics.log", Some(FileKind::Log)),
            ("histogram-x-statistics-12.log", Some(FileKind::Log)),
            ("a-x-histogram-0.log", Some(FileKind::Snapshot)),
            ("a-x-9f2c.progress", Some(FileKind::Progress)),
            ("histogram.log", None),
            ("mystatistics.log", None),
            ("config.log", None),
        ] {
            assert_eq!(FileKind::of(name.as_bytes()), kind, "{name}");
        }
    }
}
