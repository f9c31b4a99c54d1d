//! The compiles of a C or C++ build, in groups that could share a header or a batch.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use passtat::format::Role;
use passtat::format::command_line::CommandLine;

use super::includes::{Directives, mentioned};
use super::most_edited;
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::query::graph::jobs::{Graph, Member};
use crate::query::rollup;
use crate::record::commands;
use crate::thresholds::HALF;
use crate::thresholds::findings::MOST_OF_A_KIND;
use crate::thresholds::tuning::COMMON_HEADER;

/// These name a compile's outputs, or make it write beside them.
const OF_OUTPUTS: &str = "-o -MF -MJ -MD -MMD -MP -MT -MQ -save-temps --save-temps -ftime-trace -serialize-diagnostics --serialize-diagnostics";

#[derive(Default)]
pub struct Source {
    pub path: String,
    pub cpu_ns: Sum,
    /// The system's headers that it and its own headers include.
    includes: BTreeSet<String>,
    /// Itself, and the project's headers that it reads.
    own_files: BTreeSet<String>,
    /// Those of the project's headers that it starts with, in its order.
    pub leading: Vec<String>,
    /// False if a macro of its own could change a header, or another source.
    pub can_share: bool,
    /// Those that its own files may define, and that a library's header tests.
    pub switches: BTreeSet<String>,
    /// A bit for each of the most edited files that it reads.
    pub edits: u32,
    /// The lines of the includes that it has no use for.
    pub unused_lines: Vec<u64>,
}

/// The compiles of one target and language that have the same options.
#[derive(Default)]
pub struct Group {
    pub target: String,
    pub directory: String,
    pub words: Vec<OsString>,
    pub is_cxx: bool,
    pub has_full_debug_info: bool,
    /// Whether the build already gives it a precompiled or forced header.
    pub has_a_prefix: bool,
    pub sources: Vec<Source>,
    /// All that they read.
    files: BTreeSet<String>,
    /// The project's headers that most of its sources start with. To precompile those changes no order.
    pub own_headers: Vec<String>,
    /// What follows `extern template`, for the instances that several compiles make.
    pub instances: Vec<String>,
}

/// Reads each file once.
#[derive(Default)]
struct Scanner(BTreeMap<String, Directives>);

impl Scanner {
    fn of(&mut self, path: &str) -> &Directives {
        self.0.entry(path.to_owned()).or_insert_with(|| Directives::of(path))
    }
}

pub fn most_edited_files(graph: &Graph) -> Vec<String> {
    let read = BTreeSet::from_iter(compiles(graph).flat_map(|it| graph.placed(it, &it.edges.reads)));
    let own = read.into_iter().filter(|&file| graph.is_edited_by_hand(file));
    most_edited(own.map(|file| graph.files[file].path.to_string()))
}

fn compiles<'a>(graph: &Graph<'a>) -> impl Iterator<Item = Member<'a>> {
    graph.jobs.iter().flat_map(|job| &job.members).copied().filter(|it| it.step.role == Some(Role::Compile))
}

pub fn groups(build: &Build, graph: &Graph, edited: &[String]) -> Vec<Group> {
    let (mut groups, mut scanner) = (BTreeMap::new(), Scanner::default());
    let (unused, instances) =
        (build.front_ends.savings.unused_in_sources(), build.front_ends.instances.repeated());
    let times_compiled = rollup(compiles(graph).map(|member| (&member.step.unit, 1usize)));
    for member in compiles(graph) {
        let step = member.step;
        let (Some(path), Some(key)) =
            (step.unit.as_ref().and_then(|unit| unit.as_source()), &step.command_key)
        else {
            continue;
        };
        let is_cxx = match Path::new(path).extension().and_then(|ending| ending.to_str()) {
            Some("c") => false,
            Some("cc" | "cpp" | "cxx" | "c++" | "C") => true,
            _ => continue,
        };
        let Some(line) = commands::look_up(key.run.as_bytes(), key.hash.as_bytes()).map(CommandLine::of)
        else {
            continue;
        };
        if line.has_any("-x -fmodules -fmodule-output -fmodule-file -fmodules-ts") {
            continue;
        }
        let sources = line.sources();
        let words = line.words_without(|it| {
            sources.contains(&it)
                || OF_OUTPUTS.split(' ').any(|name| name == it.name)
                || it.name == "-Wp," && it.bytes().starts_with(b"-M")
        });
        let mut source = Source::of(path, member, graph, &mut scanner);
        source.edits =
            (0..).zip(edited).filter(|(_, it)| source.own_files.contains(*it)).map(|(bit, _)| 1 << bit).sum();
        // Code under another #if may need what this build doesn't.
        let is_plain = source.own_files.iter().all(|file| scanner.of(file).tests.is_empty());
        // Another compile of the source may need it too.
        if times_compiled[&step.unit] == 1 && scanner.of(path).tests.is_empty() {
            let own = unused.iter().filter(|row| row.included_at.file == path);
            let safe = own.filter(|row| is_plain || row.saving.is_system);
            source.unused_lines = safe.filter_map(|row| row.included_at.line).collect();
        }
        let group =
            groups.entry((&step.target, &key.directory, is_cxx, words.clone())).or_insert_with(|| Group {
                target: step.target.clone(),
                directory: key.directory.clone(),
                words: words.into_iter().map(OsString::from_vec).collect(),
                is_cxx,
                has_full_debug_info: line.has_full_debug_info(),
                has_a_prefix: line.has_any("-include -include-pch"),
                ..Group::default()
            });
        group
            .files
            .extend(graph.placed(member, &member.edges.reads).map(|file| graph.files[file].path.to_string()));
        group.sources.push(source);
    }
    let mut groups = Vec::from_iter(groups.into_values());
    mark_what_can_share(&mut groups, &mut scanner);
    for group in &mut groups {
        group.sources.sort_by(|a, b| a.path.cmp(&b.path));
        group.own_headers = group.common_start();
        let is_here = |file: &String| group.sources.iter().any(|source| source.own_files.contains(file));
        let here = instances.iter().filter(|row| row.lines.iter().any(|(at, _)| is_here(&at.file)));
        group.instances = here.filter_map(|row| row.declaration.clone()).take(MOST_OF_A_KIND).collect();
    }
    groups
}

/// A source's macro is harmless if no other file of its group has that name.
fn mark_what_can_share(groups: &mut [Group], scanner: &mut Scanner) {
    let sources = groups.iter().flat_map(|group| &group.sources);
    let macros = BTreeSet::from_iter(sources.flat_map(|source| scanner.of(&source.path).defines.clone()));
    let mut mentions = BTreeMap::new();
    for Group { sources, files, .. } in groups {
        for source in sources {
            let own = &scanner.of(&source.path).defines;
            source.can_share = own.is_empty()
                || files.iter().filter(|file| **file != source.path).all(|file| {
                    let there = mentions.entry(file.clone()).or_insert_with(|| mentioned(file, &macros));
                    !own.iter().any(|name| there.contains(name))
                });
        }
    }
}

impl Source {
    fn of(path: &str, member: Member, graph: &Graph, scanner: &mut Scanner) -> Self {
        let mut source = Self { path: path.to_owned(), cpu_ns: member.step.time.cpu, ..Self::default() };
        let mut libraries = Vec::new();
        for file in graph.placed(member, &member.edges.reads) {
            match graph.is_edited_by_hand(file) {
                true => _ = source.own_files.insert(graph.files[file].path.to_string()),
                false => libraries.push(&*graph.files[file].path),
            }
        }
        source.own_files.insert(path.to_owned());
        for file in &source.own_files {
            source.switches.extend(scanner.of(file).defines.iter().cloned());
            source.includes.extend(scanner.of(file).includes.iter().cloned());
        }
        for name in scanner.of(path).leading.clone() {
            let own = Vec::from_iter(source.own_files.iter().filter(|file| Path::new(file).ends_with(&name)));
            match own[..] {
                [file] if scanner.of(file).has_a_guard => source.leading.push(file.clone()),
                [] if libraries.iter().any(|file| Path::new(file).ends_with(&name)) => {}
                _ => break,
            }
        }
        source.switches.retain(|name| libraries.iter().any(|file| scanner.of(file).tests.contains(name)));
        // `assert` is defined anew each time.
        source.includes.retain(|name| {
            let is_it = |file: &str| Path::new(file).ends_with(name);
            libraries.iter().any(|file| is_it(file))
                && !source.own_files.iter().any(|file| is_it(file))
                && !name.contains("assert")
        });
        source
    }
}

impl Group {
    /// Of the rebuilds after one edit to each of the most edited files.
    pub fn edits_ns(&self) -> Sum {
        self.sources.iter().map(|source| source.cpu_ns * Sum::from(source.edits.count_ones())).sum()
    }

    /// Those of its target and language that have other options.
    pub fn siblings<'a>(&'a self, all: &'a [Group]) -> impl Iterator<Item = &'a Group> + Clone {
        all.iter().filter(move |it| {
            (&it.target, it.is_cxx) == (&self.target, self.is_cxx) && !std::ptr::eq(*it, self)
        })
    }

    pub fn sharing(&self) -> Vec<usize> {
        (0..self.sources.len()).filter(|&place| self.sources[place].can_share).collect()
    }

    /// The libraries' headers that enough of the sources include.
    pub fn common_headers(&self) -> Vec<String> {
        let (sharing, mut counts) = (self.sharing(), BTreeMap::<&String, Sum>::new());
        for name in sharing.iter().flat_map(|&place| &self.sources[place].includes) {
            *counts.entry(name).or_default() += 1;
        }
        let least = COMMON_HEADER.of(sharing.len() as Sum).max(2);
        counts.into_iter().filter(|&(_, count)| count >= least).map(|(name, _)| name.clone()).collect()
    }

    /// The longest that half of the sources have.
    fn common_start(&self) -> Vec<String> {
        let (mut counts, sharing) = (BTreeMap::<&[String], Sum>::new(), self.sharing());
        for leading in sharing.iter().map(|&place| &self.sources[place].leading) {
            (1..=leading.len()).for_each(|length| *counts.entry(&leading[..length]).or_default() += 1);
        }
        counts.retain(|_, count| *count >= HALF.of(sharing.len() as Sum).max(2));
        counts.into_keys().max_by_key(|start| start.len()).unwrap_or_default().to_vec()
    }
}
