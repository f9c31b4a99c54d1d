//! What all files share: lines, a source on each, and tolerance for a trip through Windows.

use super::field::{Record, Value, first_word};
use super::{Error, Text, VERSION};

/// The longest line that is read: 16 MiB, far above the longest real symbol.
pub const MAX_LINE_BYTES: usize = 16 << 20;

pub(super) struct Line<'a> {
    pub number: u64,
    pub kind: &'a [u8],
    source: &'a [u8],
    pairs: &'a [u8],
}

impl<'a> Line<'a> {
    /// Also says whether every word was known.
    pub fn record<R: Record<'a>>(&self) -> Result<(R, bool), Error> {
        R::read(self.pairs).map_err(|problem| self.error(problem))
    }

    /// Adds the record to `list`, unless it has an unknown word. Returns how many lines that cost.
    pub fn add_to<R: Record<'a>>(&self, list: &mut Vec<R>) -> Result<u64, Error> {
        let (record, is_known) = self.record()?;
        list.extend(is_known.then_some(record));
        Ok(u64::from(!is_known))
    }

    pub fn source(&self) -> Result<Text<'a>, Error> {
        Text::decode(self.source).ok_or_else(|| self.error("the source is not percent-encoded".into()))
    }

    /// Comes before all else, as a newer format may mean anything by the rest of the line.
    pub fn check_version(&self) -> Result<(), Error> {
        let mut words = self.pairs.split(|&byte| byte == b' ');
        match words.find_map(|word| u64::read(word.strip_prefix(b"format:")?)) {
            None | Some(0) => Err(Error::Foreign),
            Some(version) if version > VERSION.into() => Err(Error::Newer(version)),
            Some(_) => Ok(()),
        }
    }

    pub fn error(&self, problem: String) -> Error {
        Error::Line { number: self.number, problem }
    }
}

/// The lines of a file, less blank ones.
pub(super) struct Lines<'a> {
    rest: &'a [u8],
    number: u64,
}

impl<'a> Lines<'a> {
    /// Returns the first line, which must be of this kind, and the others.
    pub fn starting_with(kind: &str, file: &'a [u8]) -> Result<(Line<'a>, Self), Error> {
        let rest = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file);
        let mut lines = Self { rest, number: 0 };
        let is_ours = first_word(rest.trim_ascii_start()).0 == kind.as_bytes();
        match lines.next() {
            None => Err(Error::Empty),
            Some(_) if !is_ours => Err(Error::Foreign),
            Some(first) => Ok((first?, lines)),
        }
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = Result<Line<'a>, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while !self.rest.is_empty() {
            self.number += 1;
            let window = &self.rest[..self.rest.len().min(MAX_LINE_BYTES + 1)];
            let Some(end) = memchr::memchr(b'\n', window) else {
                self.rest = &[];
                if window.len() > MAX_LINE_BYTES {
                    let problem = format!("longer than the limit of {} MiB", MAX_LINE_BYTES >> 20);
                    return Some(Err(Error::Line { number: self.number, problem }));
                }
                // With no line feed, the last number may have lost digits.
                return (!window.trim_ascii().is_empty()).then_some(Err(Error::Cut));
            };
            let line = self.rest[..end].trim_ascii();
            self.rest = &self.rest[end + 1..];
            if !line.is_empty() {
                let (kind, after_kind) = first_word(line);
                let (source, pairs) = first_word(after_kind);
                return Some(Ok(Line { number: self.number, kind, source, pairs }));
            }
        }
        None
    }
}

pub(super) fn encoded(source: &Text) -> Vec<u8> {
    let mut bytes = Vec::new();
    source.encode(&mut bytes);
    bytes
}
