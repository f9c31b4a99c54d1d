//! The time in each file that the preprocessor reads, with and without what that includes.

use std::time::Duration;

use rustc_hash::FxHashMap;

use crate::format::Header;

/// A system header that takes less is left out, unless the user's own code includes it.
const LEAST_TIME: Duration = Duration::from_micros(200);

#[derive(Default)]
struct File {
    path: Box<[u8]>,
    is_system: bool,
    /// Of its first `#include`.
    includer: Option<usize>,
    line: Option<u32>,
    includes: u64,
    bytes: u64,
    /// How often it is open now. A header can include itself, and that time counts once.
    open: u32,
    time: Duration,
    self_time: Duration,
}

#[derive(Default)]
pub struct Includes {
    /// Each once. The source comes first, and clang's own definitions count as a part of it.
    files: Vec<File>,
    by_path: FxHashMap<Box<[u8]>, usize>,
    /// The file of each entry, in their order.
    entries: Vec<usize>,
    /// The files that are open, since when, and `bytes` then.
    stack: Vec<(usize, Duration, u64)>,
    /// All that has been read.
    pub bytes: u64,
    last_change: Duration,
}

impl Includes {
    pub fn enter(&mut self, path: &[u8], is_system: bool, line: Option<u32>, size: usize, now: Duration) {
        let includer = self.charge(now);
        let known =
            if path.is_empty() && includer.is_some() { Some(0) } else { self.by_path.get(path).copied() };
        let index = known.unwrap_or_else(|| {
            self.by_path.insert(path.into(), self.files.len());
            self.files.push(File { path: path.into(), is_system, includer, line, ..File::default() });
            self.files.len() - 1
        });
        self.files[index].includes += 1;
        self.files[index].open += 1;
        self.entries.push(index);
        self.stack.push((index, now, self.bytes));
        // clang's own definitions hold the command line.
        self.bytes += if path.is_empty() && includer.is_some() { 0 } else { size as u64 };
    }

    pub fn leave(&mut self, now: Duration) {
        self.charge(now);
        if let Some((index, since, bytes)) = self.stack.pop() {
            let file = &mut self.files[index];
            file.open -= 1;
            if file.open == 0 {
                file.time += now.saturating_sub(since);
                file.bytes += self.bytes - bytes;
            }
        }
    }

    pub fn leave_all(&mut self, now: Duration) {
        while !self.stack.is_empty() {
            self.leave(now);
        }
    }

    /// Returns the file that is being read.
    fn charge(&mut self, now: Duration) -> Option<usize> {
        let time = now.saturating_sub(std::mem::replace(&mut self.last_change, now));
        self.stack.last().map(|&(index, ..)| index).inspect(|&index| self.files[index].self_time += time)
    }

    pub fn path_of(&self, entry: usize) -> &[u8] {
        self.entries.get(entry).map_or(&[], |&index| &self.files[index].path)
    }

    /// The `#include` in the user's own code that led to a system header.
    pub fn included_at(&self, entry: usize) -> Option<(&[u8], u32)> {
        let mut chain = std::iter::successors(Some(&self.files[*self.entries.get(entry)?]), |file| {
            Some(&self.files[file.includer?])
        });
        chain.find_map(|file| {
            let includer = &self.files[file.includer?];
            Some((&*includer.path, file.line?)).filter(|_| !includer.is_system)
        })
    }

    pub fn records(&self) -> Vec<Header<'static>> {
        let mut headers: Vec<Header> = Vec::new();
        // For each file, the line that has its time. An includer comes before what it includes.
        let mut places: Vec<Option<usize>> = vec![None];
        for file in self.files.iter().skip(1) {
            let includer = file.includer.and_then(|index| places[index]);
            let is_inside_system = file.includer.is_some_and(|index| self.files[index].is_system);
            if let Some(place) =
                includer.filter(|_| file.is_system && is_inside_system && file.time < LEAST_TIME)
            {
                headers[place].self_cpu_time_ns += file.self_time.as_nanos() as u64;
                places.push(includer);
                continue;
            }
            places.push(Some(headers.len()));
            headers.push(Header {
                file: file.path.to_vec().into(),
                system: file.is_system,
                includer: includer.map(|place| place as u64),
                line: file.line.map(Into::into),
                includes: file.includes,
                bytes: Some(file.bytes),
                self_cpu_time_ns: file.self_time.as_nanos() as u64,
                cpu_time_ns: file.time.as_nanos() as u64,
            });
        }
        headers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_has_its_time_with_and_without_what_it_includes() {
        let (mut includes, at) = (Includes::default(), Duration::from_micros);
        includes.enter(b"a.c", false, None, 10, at(0));
        includes.enter(b"own.h", false, Some(3), 10, at(1_000));
        includes.enter(b"system.h", true, Some(7), 10, at(3_000));
        includes.enter(b"tiny.h", true, Some(1), 10, at(4_000));
        includes.leave(at(4_010));
        includes.enter(b"own.h", false, Some(2), 10, at(5_000));
        includes.leave(at(6_000));
        includes.leave(at(7_000));
        includes.leave_all(at(9_000));
        let shown = |header: &Header| {
            let (own, all) = (header.self_cpu_time_ns / 1000, header.cpu_time_ns / 1000);
            format!(
                "{} {:?} x{} {own} {all} {:?}",
                header.file, header.includer, header.includes, header.bytes
            )
        };
        let rows: Vec<_> = includes.records().iter().map(shown).collect();
        assert_eq!(rows, ["own.h None x2 5000 8000 Some(40)", "system.h Some(0) x1 3000 4000 Some(30)"]);
        assert_eq!(includes.included_at(3), Some((&b"own.h"[..], 7)));
    }
}
