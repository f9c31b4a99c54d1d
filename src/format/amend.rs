//! Adds the back end to a log that is already written, a line at a time: a compiler is at its
//! largest just then.

use std::io::{self, BufRead, Write};

use super::field::{Record, first_word};
use super::files::encoded;
use super::{Function, Log, Module, VERSION};

/// The kinds that come before `Hotspot` lines.
const EARLY_KINDS: [&[u8]; 5] = [b"Module", b"Pass", b"Analysis", b"Histogram", b"Function"];

impl Log<'_> {
    /// Copies `old`, with this log's `Module` line and its passes and hotspots added. `complete`
    /// may change the function with some index, and says whether it did.
    pub(crate) fn amend(
        &self,
        mut old: impl BufRead,
        out: &mut impl Write,
        complete: impl Fn(usize, &mut Function) -> bool,
    ) -> io::Result<()> {
        let source = encoded(&self.source);
        let (mut passes, mut hotspots) = (self.passes.iter(), self.hotspots.iter());
        let (mut line, mut new, mut functions) = (Vec::new(), Vec::new(), 0..);
        loop {
            line.clear();
            new.clear();
            let has_ended = old.read_until(b'\n', &mut line)? == 0;
            let (kind, rest) = first_word(line.trim_ascii_end());
            let pairs = first_word(rest).1;
            if kind != b"Module" && kind != b"Pass" {
                passes.by_ref().for_each(|pass| pass.write(&source, &mut new));
            }
            if kind != b"Hotspot" && !EARLY_KINDS.contains(&kind) {
                hotspots.by_ref().for_each(|hotspot| hotspot.write(&source, &mut new));
            }
            let mut is_replaced = false;
            if kind == b"Module" {
                let lines = Module::read(pairs).map_err(io::Error::other)?.0.lines
                    + (self.passes.len() + self.hotspots.len()) as u64;
                Module { format: VERSION.into(), lines, ..self.module.clone() }.write(&source, &mut new);
                is_replaced = true;
            } else if kind == b"Function" {
                let mut function = Function::read(pairs).map_err(io::Error::other)?.0;
                is_replaced = complete(functions.next().unwrap_or_default(), &mut function);
                if is_replaced {
                    function.write(&source, &mut new);
                }
            }
            out.write_all(&new)?;
            out.write_all(if is_replaced { &[] } else { &line })?;
            if has_ended {
                return out.flush();
            }
        }
    }
}
