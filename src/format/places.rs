use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::field::Value;

/// A set of places, from 0, among a file's lines of one kind. It is written as in `0-41,57,60-62`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Places(Vec<RangeInclusive<u32>>);

impl Places {
    /// Those below `count`, the number of lines that there are, in rising order.
    pub fn below(&self, count: usize) -> impl Iterator<Item = usize> {
        self.0.iter().flat_map(move |range| *range.start() as usize..count.min(*range.end() as usize + 1))
    }
}

impl FromIterator<u32> for Places {
    fn from_iter<I: IntoIterator<Item = u32>>(places: I) -> Self {
        let mut places = Vec::from_iter(places);
        places.sort_unstable();
        places.dedup();
        let runs = places.chunk_by(|place, next| place + 1 == *next);
        Self(runs.map(|run| run[0]..=run[run.len() - 1]).collect())
    }
}

impl Value<'_> for Places {
    const EXPECTED: &'static str = "rising numbers and ranges, as in 0-41,57";

    fn write(&self, out: &mut Vec<u8>) {
        for (index, range) in self.0.iter().enumerate() {
            if index > 0 {
                out.push(b',');
            }
            u64::from(*range.start()).write(out);
            if range.end() > range.start() {
                out.push(b'-');
                u64::from(*range.end()).write(out);
            }
        }
    }

    fn read(bytes: &[u8]) -> Option<Self> {
        let number = |digits| u32::try_from(u64::read(digits)?).ok();
        let mut ranges: Vec<RangeInclusive<u32>> = Vec::new();
        for word in bytes.split(|&byte| byte == b',').filter(|word| !word.is_empty()) {
            let range = match word.iter().position(|&byte| byte == b'-') {
                Some(dash) => number(&word[..dash])?..=number(&word[dash + 1..])?,
                None => number(word)?..=number(word)?,
            };
            if range.is_empty() || ranges.last().is_some_and(|last| last.end() >= range.start()) {
                return None;
            }
            ranges.push(range);
        }
        Some(Self(ranges))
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
