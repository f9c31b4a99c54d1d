use std::fmt;

/// Why a file could not be read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The file holds nothing.
    Empty,
    /// The file was not written by passtat.
    Foreign,
    /// The file has this format version, which is newer than [`VERSION`](super::VERSION).
    Newer(u64),
    /// The file ends in the middle of a line.
    Cut,
    /// The log doesn't have the number of lines that it announces.
    Length {
        /// The log's `#Lines`.
        announced: u64,
        /// The lines that are there.
        found: u64,
    },
    /// A line can't be understood.
    Line {
        /// Its number, from 1.
        number: u64,
        /// What is wrong with it.
        problem: String,
    },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => write!(f, "the file is empty"),
            Self::Foreign => write!(f, "not a passtat log"),
            Self::Newer(version) => write!(
                f,
                "written in format {version}, and this passtat reads up to {}: upgrade passtat",
                super::VERSION
            ),
            Self::Cut => write!(f, "cut off in the middle of a line"),
            Self::Length { announced, found } if found < announced => {
                write!(f, "cut off after {found} of its {announced} lines")
            }
            Self::Length { announced, found } => {
                write!(f, "has {found} lines but announces {announced}: was it edited, or joined to another?")
            }
            Self::Line { number, problem } => write!(f, "line {number}: {problem}"),
        }
    }
}

impl std::error::Error for Error {}
