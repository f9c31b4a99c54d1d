//! The time in each file that the preprocessor reads, with and without what that includes.

use std::time::Duration;

use rustc_hash::FxHashMap;

use super::dominators::Dominators;
use crate::format::{Header, Include, UsedBy};

/// A system header that takes less is left out, unless the user's own code includes it.
const LEAST_TIME: Duration = Duration::from_micros(200);

/// An `#include` is left out if it saves less than that, or than this part of the front end's time.
const LEAST_PART: u32 = 1000;
/// To find who uses what costs a few milliseconds, and is worth it where a line saves this much.
const WORTH_A_SEARCH: Duration = Duration::from_millis(10);

/// A file that the preprocessor enters.
pub struct Entry<'a> {
    pub path: &'a [u8],
    /// The same under each of its names. 0 for clang's own definitions.
    pub identity: u32,
    pub is_system: bool,
    /// Of the `#include`.
    pub line: Option<u32>,
    pub size: usize,
}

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
    /// Of the instances that it asked for, and that clang put off until it was closed.
    later_time: Duration,
}

#[derive(Default)]
pub struct Includes {
    /// Each once. The source comes first, and clang's own definitions count as a part of it.
    files: Vec<File>,
    by_identity: FxHashMap<u32, usize>,
    /// Each `#include` but a file's first: the file that has it, and the header.
    repeats: Vec<(usize, usize)>,
    /// The file of each entry, in their order.
    entries: Vec<usize>,
    /// The files that are open, since when, and `bytes` then.
    stack: Vec<(usize, Duration, u64)>,
    /// All that has been read.
    pub bytes: u64,
    last_change: Duration,
}

impl Includes {
    pub fn enter(&mut self, Entry { path, identity, is_system, line, size }: Entry, now: Duration) {
        let includer = self.charge(now);
        let known = if identity == 0 && includer.is_some() {
            Some(0)
        } else {
            self.by_identity.get(&identity).copied()
        };
        self.repeats.extend(includer.zip(known));
        let index = known.unwrap_or_else(|| {
            self.by_identity.insert(identity, self.files.len());
            self.files.push(File { path: path.into(), is_system, includer, line, ..File::default() });
            self.files.len() - 1
        });
        self.files[index].includes += 1;
        self.files[index].open += 1;
        self.entries.push(index);
        self.stack.push((index, now, self.bytes));
        // clang's own definitions hold the command line.
        self.bytes += if identity == 0 && includer.is_some() { 0 } else { size as u64 };
    }

    pub fn skip(&mut self, identity: u32) {
        let includer = self.stack.last().map(|&(index, ..)| index);
        self.repeats.extend(includer.zip(self.by_identity.get(&identity).copied()));
    }

    /// Runs in a signal handler. `entry` asked for the outermost instance.
    pub fn add_instantiation(&mut self, entry: usize, time: Duration) {
        if let (Some(&index), ..=1) = (self.entries.get(entry), self.stack.len()) {
            self.files[index].later_time += time;
        }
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

    /// What each line of the user's own is worth. `uses` gives pairs of entries: a user, and a file that it needs.
    pub fn savings(&self, uses: impl FnOnce() -> Option<Vec<(usize, usize)>>) -> Vec<Include<'static>> {
        let includer = |index: usize| self.files[index].includer.unwrap_or(0);
        let tree = Dominators::of((0..self.files.len()).map(includer).collect(), &self.repeats);
        let mut savings = Vec::from_iter(self.files.iter().map(|file| file.self_time + file.later_time));
        for index in (1..savings.len()).rev() {
            let saving = savings[index];
            savings[tree.immediate[index]] += saving;
        }
        let least = self.files.first().map_or(LEAST_TIME, |source| LEAST_TIME.max(source.time / LEAST_PART));
        let is_own =
            |index: usize| self.files[index].line.is_some() && !self.files[includer(index)].is_system;
        let kept = Vec::from_iter(
            (1..savings.len()).filter(|&it| tree.has_one_way_in[it] && savings[it] >= least && is_own(it)),
        );

        let uses = if kept.iter().any(|&index| savings[index] >= WORTH_A_SEARCH) { uses() } else { None };
        let mut used_by = vec![uses.as_ref().map(|_| UsedBy::Nobody); savings.len()];
        for (user, provider) in uses.into_iter().flatten() {
            let (user, mut index) = (self.entries[user], self.entries[provider]);
            // From there on the user would go along with what it uses.
            let common = tree.common(user, index);
            while index != common {
                let who = if user == includer(index) { UsedBy::File } else { UsedBy::Others };
                used_by[index] = used_by[index].max(Some(who));
                index = tree.immediate[index];
            }
        }
        let record = |index: usize| Include {
            file: self.files[includer(index)].path.to_vec().into(),
            line: self.files[index].line.unwrap_or(0).into(),
            header: self.files[index].path.to_vec().into(),
            system: self.files[index].is_system,
            used_by: used_by[index],
            cpu_time_ns: savings[index].as_nanos() as u64,
        };
        kept.into_iter().map(record).collect()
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

    fn entry(path: &str, identity: u32, is_system: bool, line: Option<u32>) -> Entry<'_> {
        Entry { path: path.as_bytes(), identity, is_system, line, size: 10 }
    }

    #[test]
    fn a_line_saves_only_what_arrives_by_no_other() {
        let (mut includes, at) = (Includes::default(), Duration::from_millis);
        includes.enter(entry("a.c", 1, false, None), at(0));
        includes.enter(entry("api.h", 2, false, Some(1)), at(0));
        includes.enter(entry("regex", 3, true, Some(2)), at(1));
        includes.enter(entry("vector", 4, true, Some(9)), at(21));
        includes.leave(at(26));
        includes.leave(at(26));
        includes.skip(4);
        includes.leave(at(26));
        includes.add_instantiation(1, at(4));
        includes.leave_all(at(40));
        let shown =
            |it: &Include| format!("{}:{} {} {:?}", it.file, it.line, it.cpu_time_ns / 1_000_000, it.used_by);
        let rows = |uses: &[(usize, usize)]| {
            Vec::from_iter(includes.savings(|| Some(uses.to_vec())).iter().map(shown))
        };
        assert_eq!(rows(&[(1, 3), (0, 1)]), ["a.c:1 30 Some(File)", "api.h:2 20 Some(Nobody)"]);
        assert_eq!(rows(&[(0, 2)]), ["a.c:1 30 Some(File)", "api.h:2 20 Some(Others)"]);
    }

    #[test]
    fn a_header_has_its_time_with_and_without_what_it_includes() {
        let (mut includes, at) = (Includes::default(), Duration::from_micros);
        includes.enter(entry("a.c", 1, false, None), at(0));
        includes.enter(entry("own.h", 2, false, Some(3)), at(1_000));
        includes.enter(entry("system.h", 3, true, Some(7)), at(3_000));
        includes.enter(entry("tiny.h", 4, true, Some(1)), at(4_000));
        includes.leave(at(4_010));
        includes.enter(entry("own.h", 2, false, Some(2)), at(5_000));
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
