//! Writes a log a line at a time, so that the compiler never holds it whole.

use std::io::{self, Write};

use super::field::{Record, Value};
use super::files::encoded;
use super::{Module, Text, VERSION};

/// A fresh page of memory costs about as much as a system call.
pub(super) const BUFFER_BYTES: usize = 16 << 10;

/// ` #op.add:`, ready to be copied in one move.
pub(crate) struct OpcodeKey {
    padded: [u8; 32],
    length: u8,
}

impl OpcodeKey {
    /// `None` if the name is far longer than any opcode's.
    pub fn new(opcode: &str) -> Option<Self> {
        let key = [b" #op.", opcode.as_bytes(), b":"].concat();
        let mut padded = [0; 32];
        padded.get_mut(..key.len())?.copy_from_slice(&key);
        Some(Self { padded, length: key.len() as u8 })
    }
}

/// Takes records in the order of [`Log`](super::Log)'s fields.
pub(crate) struct Stream<'a> {
    out: &'a mut dyn Write,
    buffer: Vec<u8>,
    source: Vec<u8>,
    lines_owed: u64,
    outcome: io::Result<()>,
}

impl<'a> Stream<'a> {
    /// `records` is how many are to follow the `Module` line.
    pub fn start(out: &'a mut dyn Write, source: &Text, module: &Module, records: usize) -> Self {
        let lines = records as u64 + 1;
        let buffer = Vec::with_capacity(2 * BUFFER_BYTES);
        let mut stream = Self { out, buffer, source: encoded(source), lines_owed: lines, outcome: Ok(()) };
        stream.add(&Module { format: VERSION.into(), lines, ..module.clone() });
        stream
    }

    pub fn add<'r>(&mut self, record: &impl Record<'r>) {
        record.write(&self.source, &mut self.buffer);
        self.end_line();
    }

    /// Adds a record with these as its `#op.` keys.
    #[inline]
    pub fn add_with<'r, 'k>(
        &mut self,
        record: &impl Record<'r>,
        mut opcodes: impl Iterator<Item = (&'k OpcodeKey, i64)>,
    ) {
        record.write_with(&self.source, &mut self.buffer, |out| {
            for (key, figure) in &mut opcodes {
                let end = out.len() + usize::from(key.length);
                out.extend_from_slice(&key.padded);
                out.truncate(end);
                figure.write(out);
            }
        });
        self.end_line();
    }

    pub fn finish(mut self) -> io::Result<()> {
        assert_eq!(self.lines_owed, 0, "a log has the length that it announces");
        self.flush();
        self.outcome
    }

    #[inline]
    fn end_line(&mut self) {
        self.lines_owed = self.lines_owed.wrapping_sub(1);
        if self.buffer.len() >= BUFFER_BYTES {
            self.flush();
        }
    }

    fn flush(&mut self) {
        if self.outcome.is_ok() {
            self.outcome = self.out.write_all(&self.buffer);
        }
        self.buffer.clear();
    }
}
