use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::field::Value;

/// A set of places, from 0, among a file's lines of one kind. It is written as in `0-41,57,60-62`.
///
/// A large build has tens of millions, so each range is kept as its distance from the last and its length, in
/// seven bits to a byte. A clone shares them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Places(Arc<[u8]>);

#[derive(Default)]
struct Packer {
    bytes: Vec<u8>,
    end: u64,
}

impl Packer {
    /// `None` unless it comes after the last.
    fn add(&mut self, first: u32, last: u32) -> Option<()> {
        for mut number in [u64::from(first).checked_sub(self.end)?, last.checked_sub(first)?.into()] {
            while number >= 0x80 {
                self.bytes.push(number as u8 | 0x80);
                number >>= 7;
            }
            self.bytes.push(number as u8);
        }
        self.end = u64::from(last) + 1;
        Some(())
    }
}

impl Places {
    /// Those below `count`, the number of lines that there are, in rising order.
    pub fn below(&self, count: usize) -> impl Iterator<Item = usize> {
        self.ranges().flat_map(move |range| range.start as usize..count.min(range.end as usize))
    }

    fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        let (mut bytes, mut end) = (self.0.iter(), 0);
        let mut next = move || {
            let (mut number, mut shift) = (0, 0);
            loop {
                let byte = *bytes.next()?;
                number |= u64::from(byte & 0x7f) << shift;
                if byte < 0x80 {
                    return Some(number);
                }
                shift += 7;
            }
        };
        std::iter::from_fn(move || {
            let start = end + next()?;
            end = start + next()? + 1;
            Some(start..end)
        })
    }
}

impl FromIterator<u32> for Places {
    fn from_iter<I: IntoIterator<Item = u32>>(places: I) -> Self {
        let (mut places, mut packer) = (Vec::from_iter(places), Packer::default());
        places.sort_unstable();
        places.dedup();
        for run in places.chunk_by(|place, next| place + 1 == *next) {
            packer.add(run[0], run[run.len() - 1]);
        }
        Self(packer.bytes.into())
    }
}

impl Value<'_> for Places {
    const EXPECTED: &'static str = "rising numbers and ranges, as in 0-41,57";

    fn write(&self, out: &mut Vec<u8>) {
        for (index, range) in self.ranges().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            range.start.write(out);
            if range.end - range.start > 1 {
                out.push(b'-');
                (range.end - 1).write(out);
            }
        }
    }

    fn read(bytes: &[u8]) -> Option<Self> {
        let number = |digits| u32::try_from(u64::read(digits)?).ok();
        let mut packer = Packer::default();
        for word in bytes.split(|&byte| byte == b',').filter(|word| !word.is_empty()) {
            let (first, last) = match word.iter().position(|&byte| byte == b'-') {
                Some(dash) => (number(&word[..dash])?, number(&word[dash + 1..])?),
                None => number(word).map(|only| (only, only))?,
            };
            packer.add(first, last)?;
        }
        Some(Self(packer.bytes.into()))
    }
}

impl From<Places> for String {
    fn from(places: Places) -> Self {
        let mut text = Vec::new();
        places.write(&mut text);
        String::from_utf8_lossy(&text).into_owned()
    }
}

impl TryFrom<String> for Places {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::read(text.as_bytes()).ok_or(Self::EXPECTED)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn neighbours_make_a_range_and_no_range_reaches_past_the_lines() {
        let (places, mut text) = (Places::from_iter([7, 1, 2, 2, 3, u32::MAX]), Vec::new());
        places.write(&mut text);
        assert_eq!(text, b"1-3,7,4294967295");
        assert_eq!(Places::read(&text), Some(places));
        assert_eq!(Vec::from_iter(Places::read(b"1,3-4000000000").unwrap().below(5)), [1, 3, 4]);
        for bad in ["3-1", "2,2", "1-", "x"] {
            assert_eq!(Places::read(bad.as_bytes()), None, "{bad}");
        }
    }
}
