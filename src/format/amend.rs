//! Adds the back end to a log that is already written, a block at a time: a compiler is at its
//! largest just then.

use std::io::{self, Read, Write};

use super::field::{Record, first_word};
use super::files::encoded;
use super::{Function, Log, Module, VERSION};

const BLOCK_BYTES: u64 = super::stream::BUFFER_BYTES as u64;
/// The kinds that come before `Hotspot` lines.
const EARLY_KINDS: [&[u8]; 5] = [b"Module", b"Pass", b"Analysis", b"Histogram", b"Function"];

impl Log<'_> {
    /// Copies `old`, with this log's `Module` line and its passes and hotspots added. `completion`
    /// has what changes the function with some index.
    pub(crate) fn amend<C: Fn(&mut Function)>(
        &self,
        mut old: impl Read,
        out: &mut dyn Write,
        completion: impl Fn(usize) -> Option<C>,
    ) -> io::Result<()> {
        let source = encoded(&self.source);
        let (mut passes, mut hotspots) = (self.passes.iter(), self.hotspots.iter());
        let room = || Vec::with_capacity(2 * BLOCK_BYTES as usize);
        let (mut block, mut new, mut functions) = (room(), room(), 0..);
        while old.by_ref().take(BLOCK_BYTES).read_to_end(&mut block)? > 0 {
            out.write_all(&new)?;
            new.clear();
            let mut start = 0;
            for end in memchr::memchr_iter(b'\n', &block) {
                let line = &block[std::mem::replace(&mut start, end + 1)..=end];
                let (kind, rest) = first_word(line);
                let pairs = || first_word(rest.trim_ascii_end()).1;
                if kind != b"Module" && kind != b"Pass" {
                    passes.by_ref().for_each(|pass| pass.write(&source, &mut new));
                }
                if kind != b"Hotspot" && !EARLY_KINDS.contains(&kind) {
                    hotspots.by_ref().for_each(|hotspot| hotspot.write(&source, &mut new));
                }
                if kind == b"Module" {
                    let lines = Module::read(pairs()).map_err(io::Error::other)?.0.lines
                        + (self.passes.len() + self.hotspots.len()) as u64;
                    Module { format: VERSION.into(), lines, ..self.module.clone() }.write(&source, &mut new);
                } else if kind == b"Function"
                    && let Some(complete) = functions.next().and_then(&completion)
                {
                    let mut function = Function::read(pairs()).map_err(io::Error::other)?.0;
                    complete(&mut function);
                    function.write(&source, &mut new);
                } else {
                    new.extend_from_slice(line);
                }
            }
            block.drain(..start);
        }
        if !block.is_empty() {
            return Err(io::Error::other(super::Error::Cut));
        }
        passes.for_each(|pass| pass.write(&source, &mut new));
        hotspots.for_each(|hotspot| hotspot.write(&source, &mut new));
        out.write_all(&new)
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Fingerprint, Hotspot, Pass};
    use super::*;

    #[test]
    fn lines_stay_whole_across_blocks_and_the_additions_join_their_kinds() {
        let names =
            Vec::from_iter([1, 5_000, 3 * BLOCK_BYTES as usize, 9_000, 2].map(|length| "f".repeat(length)));
        for fingerprints in [vec![], vec![Fingerprint::default()]] {
            let functions =
                names.iter().map(|name| Function { function: name.as_str().into(), ..Function::default() });
            let mut log =
                Log { source: "a.c".into(), functions: functions.collect(), fingerprints, ..Log::default() };
            let (mut old, mut amended, mut expected) = (Vec::new(), Vec::new(), Vec::new());
            log.write(&mut old);
            (log.passes, log.hotspots) = (vec![Pass::default()], vec![Hotspot::default()]);
            let complete = |function: &mut Function| function.samples = Some(7);
            log.amend(&old[..], &mut amended, |index| (index == 2).then_some(complete)).unwrap();
            complete(&mut log.functions[2]);
            log.write(&mut expected);
            assert!(amended == expected);
        }
    }
}
