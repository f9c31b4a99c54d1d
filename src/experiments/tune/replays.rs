//! The compiles of a C or C++ build, run again with a change.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use crate::toolchain::scratch;
use anyhow::{Result, bail};
use passtat::format::Role;
use passtat::format::command_line::CommandLine;
use rayon::prelude::*;
use std::os::unix::ffi::OsStringExt;
use std::process::Command;

use super::includes::{Directives, sets_one_of};
use super::{Session, most_edited};
use crate::advice::measure::End;
use crate::experiments::runner::Ran;
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::query::graph::jobs::Graph;
use crate::record::commands;
use crate::thresholds::tuning::{COMMON_HEADER, UNITY_BATCH};

const OUTPUT: &str = "output";
pub const LINE_TABLES: &str = "-g1";
/// These name a compile's outputs, or make it write beside them.
const OF_OUTPUTS: &str = "-o -MF -MJ -MD -MMD -MP -MT -MQ -save-temps --save-temps -ftime-trace -serialize-diagnostics --serialize-diagnostics";

pub struct Source {
    pub path: String,
    pub cpu_ns: Sum,
    /// The system's headers that it and its own headers include.
    includes: BTreeSet<String>,
    /// False if a macro of its own could change those, or another source.
    pub can_share: bool,
    /// Those that its own files may define, and that a library's header tests.
    switches: BTreeSet<String>,
    /// A bit for each of the most edited files that it reads.
    edits: u32,
}

/// The compiles of one target and language that have the same options.
pub struct Group {
    pub target: String,
    pub directory: String,
    words: Vec<OsString>,
    pub is_cxx: bool,
    pub has_full_debug_info: bool,
    /// Whether the build already gives it a precompiled or forced header.
    has_a_prefix: bool,
    pub sources: Vec<Source>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Changes {
    pub unity: bool,
    pub precompiled: bool,
    pub line_tables: bool,
}

/// What was done to a group, with its sources by their places.
#[derive(Clone, Default)]
pub struct Plan {
    pub batches: Vec<Vec<usize>>,
    pub headers: Vec<String>,
    pub line_tables: bool,
    pub saving_ns: Sum,
    /// In the rebuilds after one edit to each of the most edited files.
    pub edit_saving_ns: Sum,
}

/// Also returns the most edited files.
pub fn groups(build: &Build) -> (Vec<Group>, Vec<String>) {
    let Some(graph) = Graph::of(build) else { return Default::default() };
    let compiles =
        graph.jobs.iter().flat_map(|job| &job.members).filter(|it| it.step.role == Some(Role::Compile));
    let read = BTreeSet::from_iter(compiles.flat_map(|&member| graph.placed(member, &member.edges.reads)));
    let own = read.into_iter().filter(|&file| graph.is_edited_by_hand(file));
    let edited = most_edited(own.map(|file| graph.files[file].path.to_string()));
    let (mut groups, mut scanned) = (BTreeMap::new(), BTreeMap::new());
    for &member in graph.jobs.iter().flat_map(|job| &job.members) {
        let step = member.step;
        let (Some(Role::Compile), Some(path), Some(key)) =
            (step.role, step.unit.as_ref().and_then(|unit| unit.as_source()), &step.command_key)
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
        let words = line
            .words_without(|it| sources.contains(&it) || OF_OUTPUTS.split(' ').any(|name| name == it.name));
        let reads = Vec::from_iter(graph.placed(member, &member.edges.reads));
        let (own, others): (Vec<usize>, Vec<usize>) =
            reads.iter().partition(|&&file| graph.is_edited_by_hand(file));
        let mut source = Source {
            path: path.to_owned(),
            cpu_ns: step.time.cpu,
            includes: BTreeSet::new(),
            can_share: true,
            switches: BTreeSet::new(),
            edits: 0,
        };
        for file in own.iter().map(|&file| &*graph.files[file].path).chain([path]) {
            let directives = scanned.entry(file).or_insert_with(|| Directives::of(file));
            source.can_share &= file != path || directives.defines.is_empty();
            source.switches.extend(directives.defines.iter().cloned());
            source.edits |= edited.iter().position(|it| it == file).map_or(0, |place| 1 << place);
            source.includes.extend(directives.includes.iter().cloned());
        }
        let libraries = Vec::from_iter(others.iter().map(|&file| &*graph.files[file].path));
        for &file in libraries.iter().filter(|_| !source.switches.is_empty()) {
            scanned.entry(file).or_insert_with(|| Directives::of(file));
        }
        source.switches.retain(|name| libraries.iter().any(|file| scanned[file].tests.contains(name)));
        let is_in = |files: &[usize], name: &str| {
            files.iter().any(|&file| Path::new(&*graph.files[file].path).ends_with(name))
        };
        // `assert` is defined anew each time.
        source.includes.retain(|name| is_in(&others, name) && !is_in(&own, name) && !name.contains("assert"));
        let group =
            groups.entry((&step.target, &key.directory, is_cxx, words.clone())).or_insert_with(|| Group {
                target: step.target.clone(),
                directory: key.directory.clone(),
                words: words.into_iter().map(OsString::from_vec).collect(),
                is_cxx,
                has_full_debug_info: line.has_full_debug_info(),
                has_a_prefix: line.has_any("-include -include-pch"),
                sources: Vec::new(),
            });
        group.sources.push(source);
    }
    let mut groups = Vec::from_iter(groups.into_values());
    groups.iter_mut().for_each(|group| group.sources.sort_by(|a, b| a.path.cmp(&b.path)));
    (groups, edited)
}

impl Group {
    /// Of the rebuilds after one edit to each of the most edited files.
    pub fn edits_ns(&self) -> Sum {
        self.sources.iter().map(|source| source.cpu_ns * Sum::from(source.edits.count_ones())).sum()
    }

    /// A library's header that came earlier would not see such a macro. Only the compiler knows if it is set here.
    pub fn set_apart_what_configures_a_library(&mut self, session: &Session) {
        let sets_none = |source: &Source| -> Result<bool> {
            let ran =
                self.run(&["-E".into(), "-dD".into(), "-w".into()], source.path.as_ref(), None, session)?;
            let text = fs::read(ran.scratch.path().join(OUTPUT))?;
            Ok(!sets_one_of(&source.switches, &String::from_utf8_lossy(&text)))
        };
        let verdicts = self
            .sources
            .par_iter()
            .map(|it| it.can_share && (it.switches.is_empty() || sets_none(it).unwrap_or(false)));
        let verdicts: Vec<bool> = verdicts.collect();
        self.sources.iter_mut().zip(verdicts).for_each(|(source, can_share)| source.can_share = can_share);
    }

    pub fn sharing(&self) -> Vec<usize> {
        (0..self.sources.len()).filter(|&place| self.sources[place].can_share).collect()
    }

    /// Those that enough of the sources include.
    fn common_headers(&self) -> Vec<String> {
        let (sharing, mut counts) = (self.sharing(), BTreeMap::<&String, Sum>::new());
        for name in sharing.iter().flat_map(|&place| &self.sources[place].includes) {
            *counts.entry(name).or_default() += 1;
        }
        let least = COMMON_HEADER.of(sharing.len() as Sum).max(2);
        counts.into_iter().filter(|&(_, count)| count >= least).map(|(name, _)| name.clone()).collect()
    }

    fn run(&self, more: &[OsString], input: &Path, output: Option<&Path>, session: &Session) -> Result<Ran> {
        let (runner, mut command) = (session.runner()?, Command::new(&self.words[0]));
        command.args(&self.words[1..]).args(more).arg("-c").arg(input).arg("-o");
        command.arg(output.map_or(runner.scratch.path().join(OUTPUT), Path::to_owned));
        let ran = runner.run(command.current_dir(&self.directory).env("CCACHE_DISABLE", "1"))?;
        if ran.measure.end == End::TimeLimit {
            bail!("stopped at the time limit");
        }
        Ok(ran)
    }

    fn time(&self, more: &[OsString], input: &Path, output: Option<&Path>, session: &Session) -> Result<Sum> {
        let ran = self.run(more, input, output, session)?;
        ran.check()?;
        Ok(ran.measure.cpu_time_ns.into())
    }

    /// What one source takes now, as it is.
    pub fn time_as_it_is(&self, source: &Source, session: &Session) -> Result<Sum> {
        self.time(&[], source.path.as_ref(), None, session)
    }

    /// `may_merge` is false for a group that the build tool can't treat apart. `drift` is what a compile takes now,
    /// over what it took in the build. `known` has the batches of an earlier trial.
    pub fn try_out(
        &self,
        changes: Changes,
        may_merge: bool,
        known: Option<&Plan>,
        drift: f64,
        session: &Session,
    ) -> Result<Plan> {
        let scratch = scratch::directory()?;
        let mut plan =
            Plan { line_tables: changes.line_tables && self.has_full_debug_info, ..Plan::default() };
        let plain = Vec::from_iter(plan.line_tables.then(|| OsString::from(LINE_TABLES)));
        let (mut shared, mut header_ns) = (plain.clone(), 0);
        if changes.precompiled && may_merge && self.is_cxx && !self.has_a_prefix {
            plan.headers = self.common_headers();
        }
        if !plan.headers.is_empty() {
            let header = scratch.path().join("common.hpp");
            fs::write(
                &header,
                String::from_iter(plan.headers.iter().map(|name| format!("#include <{name}>\n"))),
            )?;
            // As CMake builds one. Both compilers then look for a `.gch` beside a forced header.
            let is_clang = self.run(&["--version".into()], &header, None, session)?.tail().contains("clang");
            let mut options = [&plain[..], &["-x".into(), "c++-header".into()]].concat();
            options.extend(is_clang.then(|| "-fpch-instantiate-templates".into()));
            header_ns = self.time(&options, &header, Some(&header.with_extension("hpp.gch")), session)?;
            shared.extend(["-include".into(), header.into()]);
        }
        let batches = match known {
            Some(known) if changes.unity => known.batches.clone(),
            _ if changes.unity && may_merge => {
                self.sharing().chunks(UNITY_BATCH).map(<[usize]>::to_vec).collect()
            }
            _ => Vec::new(),
        };
        let merged = batches.into_par_iter().map(|batch| self.merge(batch, &shared, scratch.path(), session));
        let mut compiles = Vec::from_iter(merged.collect::<Result<Vec<_>>>()?.into_iter().flatten());
        plan.batches = compiles.iter().map(|(batch, _)| batch.clone()).collect();
        let options = |place: usize| if self.sources[place].can_share { &shared } else { &plain };
        let is_alone = |place: &usize| plan.batches.iter().all(|batch| !batch.contains(place));
        let changed =
            (0..self.sources.len()).into_par_iter().filter(|it| is_alone(it) && !options(*it).is_empty());
        let alone = changed
            .map(|it| Ok((vec![it], self.time(options(it), self.sources[it].path.as_ref(), None, session)?)));
        compiles.extend(alone.collect::<Result<Vec<_>>>()?);

        let as_then = |time_ns: Sum| (time_ns as f64 / drift) as Sum;
        plan.saving_ns = -as_then(header_ns);
        for (places, time_ns) in compiles {
            let mut edits = 0;
            for source in places.iter().map(|&place| &self.sources[place]) {
                plan.saving_ns += source.cpu_ns;
                plan.edit_saving_ns += source.cpu_ns * Sum::from(source.edits.count_ones());
                edits |= source.edits;
            }
            plan.saving_ns -= as_then(time_ns);
            plan.edit_saving_ns -= as_then(time_ns) * Sum::from(edits.count_ones());
        }
        Ok(plan)
    }

    /// Compiles sources as one, without those that the errors name. Returns those that are left, and their time.
    fn merge(
        &self,
        mut batch: Vec<usize>,
        options: &[OsString],
        scratch: &Path,
        session: &Session,
    ) -> Result<Option<(Vec<usize>, Sum)>> {
        let file: PathBuf =
            scratch.join(format!("unity-{}.{}", batch[0], if self.is_cxx { "cpp" } else { "c" }));
        while batch.len() > 1 {
            fs::write(
                &file,
                String::from_iter(
                    batch.iter().map(|&it| format!("#include \"{}\"\n", self.sources[it].path)),
                ),
            )?;
            let ran = self.run(options, &file, None, session)?;
            if ran.status.success() {
                return Ok(Some((batch, ran.measure.cpu_time_ns.into())));
            }
            let errors = Vec::from_iter(ran.lines().filter(|line| line.contains("error")));
            let count = batch.len();
            batch.retain(|&place| errors.iter().all(|line| !line.starts_with(&self.sources[place].path)));
            // An error in a header names no source.
            if batch.len() == count {
                batch.truncate(count / 2);
            }
        }
        Ok(None)
    }
}
