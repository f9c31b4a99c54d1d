//! Whole files: a log, a run, a step, an output's sizes, a snapshot and a progress file.

use serde::{Deserialize, Serialize};

use super::cells::Cells;
use super::field::Record;
use super::files::{Lines, encoded};
use super::records::*;
use super::run_records::*;
use super::size_records::*;
use super::step_records::*;
use super::{Error, Text, VERSION};

/// Declares a file from its first line, and the kinds of line that follow, in the order that they are
/// written. The first line has the keys `format` and `#Lines`.
macro_rules! file {
    ($(#[$doc:meta])* $name:ident { $head:ident: $first:ident; $($list:ident: $kind:ident,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(default)]
        #[non_exhaustive]
        pub struct $name<'a> {
            /// The second word of every line.
            pub source: Text<'a>,
            #[doc = concat!("The `", stringify!($first), "` line.")]
            pub $head: $first<'a>,
            $(#[doc = concat!("The `", stringify!($kind), "` lines.")] pub $list: Vec<$kind<'a>>,)*
            /// How many lines had a word that this release doesn't know, such as a new `stage`. They
            /// are left out, except that the first line stays, with a default for that word.
            #[serde(skip)]
            pub unknown_lines: u64,
        }

        impl<'a> $name<'a> {
            /// Reads a whole file, skipping kinds and keys that it doesn't know. A byte order
            /// mark, CRLF and blank lines make no difference.
            pub fn parse(file: &'a [u8]) -> Result<Self, Error> {
                let (first, lines) = Lines::starting_with($first::KIND, file)?;
                first.check_version()?;
                let ($head, is_known) = first.record()?;
                let unknown_lines = u64::from(!is_known);
                let mut all = Self { source: first.source()?, $head, unknown_lines, ..Self::default() };
                let mut found = 1;
                for line in lines {
                    let line = line?;
                    found += 1;
                    $(if line.kind == $kind::KIND.as_bytes() {
                        all.unknown_lines += line.add_to(&mut all.$list)?;
                    })*
                }
                match all.$head.lines {
                    announced if announced == found => Ok(all),
                    announced => Err(Error::Length { announced, found }),
                }
            }

            /// Reads the source and the first line alone.
            #[doc(hidden)]
            pub fn parse_first_line(file: &'a [u8]) -> Result<(Text<'a>, $first<'a>), Error> {
                let (first, _) = Lines::starting_with($first::KIND, file)?;
                first.check_version()?;
                Ok((first.source()?, first.record()?.0))
            }

            /// Appends the file's text to `out`.
            pub fn write(&self, out: &mut Vec<u8>) {
                let source = encoded(&self.source);
                let lines = 1 $(+ self.$list.len() as u64)*;
                $first { format: VERSION.into(), lines, ..self.$head.clone() }.write(&source, out);
                $(self.$list.iter().for_each(|record| record.write(&source, out));)*
            }

            /// Calls `visit` with each record after the first line.
            #[doc(hidden)]
            pub fn each_record(&self, visit: &mut dyn FnMut(&dyn Cells)) {
                $(self.$list.iter().for_each(|record| visit(record));)*
            }

            /// A file with one blank record of each kind.
            #[doc(hidden)]
            pub fn of_each_kind() -> Self {
                Self { $($list: vec![$kind::default()],)* ..Self::default() }
            }
        }
    };
}

file! {
    /// One `statistics.log`. Its `source` is the module's source file, as the compiler was given it.
    Log {
        module: Module;
        passes: Pass,
        analyses: Analysis,
        histograms: Histogram,
        functions: Function,
        hotspots: Hotspot,
        origins: Origin,
        sites: Site,
        hoists: Hoist,
        fingerprints: Fingerprint,
        spans: Span,
        memory: Memory,
        positions: Position,
        requests: Request,
        types: Typed,
    }
}

file! {
    /// One `<id>.run`: what `passtat run` knows of a whole build. Its `source` is the working directory.
    RunFile {
        run: Run;
        gaps: Gap,
        listings: Listing,
        files: File,
        steps: Step,
    }
}

file! {
    /// One `.step`: what belongs to a compiler's process and not to a module. Its `source` is the step's input.
    StepFile {
        step: Step;
        includes: Include,
        headers: Header,
        templates: Template,
        declarations: Declaration,
        template_counts: TemplateCount,
        instances: Instance,
        activities: Activity,
        macros: Macro,
    }
}

file! {
    /// One `<id>.size`: the bytes of one output of a build. Its `source` is the output's name.
    SizeFile {
        output: Output;
        sections: Section,
        symbols: Symbol,
        source_lines: SourceLine,
        mnemonics: Mnemonic,
    }
}

/// One `histogram-<n>.log`, which `passtat-snapshot<label>` writes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Snapshot<'a> {
    /// The module's source file, as the compiler was given it.
    pub source: Text<'a>,
    /// The module's histogram, then each function's.
    pub histograms: Vec<Histogram<'a>>,
}

impl<'a> Snapshot<'a> {
    /// Reads a whole snapshot, as [`Log::parse`] reads a log.
    pub fn parse(file: &'a [u8]) -> Result<Self, Error> {
        let (first, lines) = Lines::starting_with(Histogram::KIND, file)?;
        let mut snapshot = Self { source: first.source()?, histograms: vec![first.record()?.0] };
        for line in lines {
            let line = line?;
            if line.kind == Histogram::KIND.as_bytes() {
                line.add_to(&mut snapshot.histograms)?;
            }
        }
        Ok(snapshot)
    }

    /// Appends the snapshot's text to `out`.
    pub fn write(&self, out: &mut Vec<u8>) {
        let source = encoded(&self.source);
        self.histograms.iter().for_each(|histogram| histogram.write(&source, out));
    }
}

impl<'a> Progress<'a> {
    /// Reads a progress file into its source and its record. The line is rewritten in place, so
    /// whatever follows it is left over from a longer one.
    pub fn parse(file: &'a [u8]) -> Result<(Text<'a>, Self), Error> {
        let (first, _) = Lines::starting_with(Self::KIND, file)?;
        first.check_version()?;
        Ok((first.source()?, first.record()?.0))
    }

    /// Appends the line to `out`. Where `out` has room and no text is owned, nothing is allocated.
    pub fn write(&self, source: &Text, out: &mut Vec<u8>) {
        let start = out.len();
        Record::write(&Self { format: VERSION.into(), ..self.clone() }, b"", out);
        // Put the source in its place by a rotation, which needs no second buffer.
        let line_end = out.len();
        source.encode(out);
        let source_length = out.len() - line_end;
        out[start + Self::KIND.len() + 1..].rotate_right(source_length);
    }
}

impl<'a> StepFile<'a> {
    /// Reads the start of a file, as far as its `Include` lines go.
    #[doc(hidden)]
    pub fn parse_includes(start: &'a [u8]) -> Result<Self, Error> {
        let (first, lines) = Lines::starting_with(Step::KIND, start)?;
        first.check_version()?;
        let mut file = Self { source: first.source()?, step: first.record()?.0, ..Self::default() };
        for line in lines {
            file.unknown_lines += line?.add_to(&mut file.includes)?;
        }
        Ok(file)
    }
}

impl RunFile<'_> {
    /// A step's `reads` or `writes`, as indices into `files`.
    pub fn places(&self, places: &Option<super::Places>) -> Vec<usize> {
        places.iter().flat_map(|places| places.below(self.files.len())).collect()
    }
}
