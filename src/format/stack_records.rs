//! The kinds of line in a `.stacks` file. It grows a line at a time, so a killed compiler leaves it too.

use super::field::{Record, record};
use super::files::Lines;
use super::{Error, Text, VERSION};

record! {
    /// The code of one program or shared library, where the compiler has it mapped. One comes first.
    Library needs "path" {
        /// The format's version.
        "format" => format: u64,
        /// Its file.
        "path" => path: Text<'a>,
        /// What was added to the addresses in the file.
        "bias" => bias: u64,
        /// The first address of its code.
        "start" => start: u64,
        /// The address after its code.
        "end" => end: u64,
        /// When its file was last written, in nanoseconds since 1970.
        "modified" => modified: Option<u64>,
        /// Set if nobody asked for the file, and it is there only for `passtat run` to sum up. It has no passes.
        "transient" => transient: Option<bool>,
    }
}

record! {
    /// One sample of a thread at work, or of one that waits in a procedural macro.
    Stack needs "frames" {
        /// The pass or phase that was running, if any.
        "name" => name: Option<Text<'a>>,
        /// The function that the pass ran on.
        "function" => function: Option<Text<'a>>,
        /// The pass's half of LLVM.
        "stage" => stage: Option<super::Stage>,
        /// Addresses in decimal, the innermost first, each followed by a comma.
        "frames" => frames: Text<'a>,
        /// The most memory that the compiler had held.
        "#PeakBytes" => peak_memory_bytes: u64,
        /// The processor time that it stands for.
        "CpuTime[ns]" => cpu_time_ns: u64,
        /// Set if the thread was asleep, for this long. Then `frames` may have addresses that are left over.
        "Wait[ns]" => wait_ns: Option<u64>,
    }
}

record! {
    /// The function at one address. `passtat run` adds these when the build ends, as a library may be rebuilt.
    Frame needs "address" {
        /// As in a `Stack`.
        "address" => address: u64,
        /// Without parameters and template arguments.
        "name" => name: Text<'a>,
    }
}

impl Frame<'_> {
    /// As [`Library::write`].
    #[doc(hidden)]
    pub fn write(&self, source: &[u8], out: &mut Vec<u8>) {
        Record::write(self, source, out);
    }
}

impl Library<'_> {
    /// Appends the line to `out`. `source` needs no encoding.
    #[doc(hidden)]
    pub fn write(&self, source: &[u8], out: &mut Vec<u8>) {
        Record::write(&Self { format: VERSION.into(), ..self.clone() }, source, out);
    }
}

impl Stack<'_> {
    /// As [`Library::write`]. Where `out` has room, nothing is allocated.
    #[doc(hidden)]
    pub fn write(&self, source: &[u8], out: &mut Vec<u8>) {
        Record::write(self, source, out);
    }

    /// The addresses of `frames`.
    pub fn addresses(&self) -> impl Iterator<Item = u64> {
        let words = self.frames.as_bytes().split(|&byte| byte == b',');
        words.filter_map(|word| str::from_utf8(word).ok()?.parse().ok())
    }
}

/// One `.stacks`. The second word of its lines is the `process` of the compiler's logs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StacksFile<'a> {
    /// The `Library` lines.
    pub libraries: Vec<Library<'a>>,
    /// The `Stack` lines, in their order in time.
    pub stacks: Vec<Stack<'a>>,
    /// The `Frame` lines.
    pub frames: Vec<Frame<'a>>,
}

impl<'a> StacksFile<'a> {
    /// Reads a whole file. A last line that was still being written is left out.
    pub fn parse(file: &'a [u8]) -> Result<Self, Error> {
        let (first, lines) = Lines::starting_with(Library::KIND, file)?;
        first.check_version()?;
        let mut all = Self { libraries: vec![first.record()?.0], ..Self::default() };
        for line in lines.filter(|line| !matches!(line, Err(Error::Cut))) {
            let line = line?;
            if line.kind == Library::KIND.as_bytes() {
                line.add_to(&mut all.libraries)?;
            } else if line.kind == Stack::KIND.as_bytes() {
                line.add_to(&mut all.stacks)?;
            } else if line.kind == Frame::KIND.as_bytes() {
                line.add_to(&mut all.frames)?;
            }
        }
        Ok(all)
    }
}
