//! The compiles of a C or C++ build, run again with a change.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};
use rayon::prelude::*;
use tempfile::TempDir;

use super::Session;
use super::groups::{Group, Source};
use super::includes::{sets_one_of, without_lines};
use crate::advice::measure::End;
use crate::advice::settings::Edit;
use crate::experiments::runner::Ran;
use crate::model::costs::Sum;
use crate::thresholds::tuning::UNITY_BATCH;
use crate::toolchain::scratch;

const OUTPUT: &str = "output";
pub const LINE_TABLES: &str = "-g1";

/// What was done to a group, with its sources by their places.
#[derive(Clone, Default)]
pub struct Plan {
    pub batches: Vec<Vec<usize>>,
    /// The precompiled header has these three.
    pub headers: Vec<String>,
    pub own_headers: Vec<String>,
    pub instances: Vec<String>,
    /// Those that lose their unused includes.
    pub trimmed: Vec<usize>,
    pub line_tables: bool,
    pub saving_ns: Sum,
    /// In the rebuilds after one edit to each of the most edited files.
    pub edit_saving_ns: Sum,
}

/// One group's compiles, under one set of changes.
pub struct Replay<'a> {
    group: &'a Group,
    session: &'a Session<'a>,
    scratch: TempDir,
    plan: Plan,
}

/// Some sources that were compiled as one, and the time that it took.
type Compile = (Vec<usize>, Sum);

impl<'a> Replay<'a> {
    pub fn of(group: &'a Group, session: &'a Session<'a>) -> Result<Self> {
        Ok(Self { group, session, scratch: scratch::directory()?, plan: Plan::default() })
    }

    /// A library's header that came earlier would not see such a macro. Only the compiler knows if it is set here.
    pub fn configures_a_library(&self, source: &Source) -> Result<bool> {
        let ran = self.run(&["-E".into(), "-dD".into(), "-w".into()], source.path.as_ref(), None)?;
        let text = fs::read(ran.scratch.path().join(OUTPUT))?;
        Ok(sets_one_of(&source.switches, &String::from_utf8_lossy(&text)))
    }

    fn run(&self, more: &[OsString], input: &Path, output: Option<&Path>) -> Result<Ran> {
        let Group { words, directory, .. } = self.group;
        let (runner, mut command) = (self.session.runner()?, Command::new(&words[0]));
        command.args(&words[1..]).args(more).arg("-c").arg(input).arg("-o");
        command.arg(output.map_or(runner.scratch.path().join(OUTPUT), Path::to_owned));
        let ran = runner.run(command.current_dir(directory).env("CCACHE_DISABLE", "1"))?;
        if ran.measure.end == End::TimeLimit {
            bail!("stopped at the time limit");
        }
        Ok(ran)
    }

    pub fn time(&self, more: &[OsString], input: &Path, output: Option<&Path>) -> Result<Sum> {
        let ran = self.run(more, input, output)?;
        ran.check()?;
        Ok(ran.measure.cpu_time_ns.into())
    }

    fn file(&self, name: &str, text: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.scratch.path().join(name);
        fs::write(&path, text)?;
        Ok(path)
    }

    /// Runs only the sources in `tried`. `drift` is what a compile takes now, over what it took in the build.
    /// `known` has the batches of an earlier trial.
    pub fn try_out(
        mut self,
        edits: &[Edit],
        tried: &[usize],
        known: Option<&Plan>,
        drift: f64,
    ) -> Result<Plan> {
        let (group, sources) = (self.group, &self.group.sources);
        if tried.is_empty() {
            return Ok(self.plan);
        }
        self.plan.line_tables = edits.contains(&Edit::LineTables) && group.has_full_debug_info;
        let plain = Vec::from_iter(self.plan.line_tables.then(|| OsString::from(LINE_TABLES)));
        let (shared, header_ns) = self.precompile(edits, &plain)?;
        let sharing = |places: &[usize]| {
            Vec::from_iter(places.iter().copied().filter(|&it| self.plan.is_for(&sources[it])))
        };
        let batches = match known {
            _ if !edits.contains(&Edit::Unity) => Vec::new(),
            Some(known) => {
                known.batches.iter().map(|batch| sharing(batch)).filter(|batch| !batch.is_empty()).collect()
            }
            None => sharing(tried).chunks(UNITY_BATCH).map(<[usize]>::to_vec).collect(),
        };
        let merged: Result<Vec<_>> =
            batches.into_par_iter().map(|batch| self.merge(batch, &shared)).collect();
        let mut compiles = Vec::from_iter(merged?.into_iter().flatten());
        self.plan.batches = compiles.iter().map(|(batch, _)| batch.clone()).collect();

        let rest = tried.par_iter().filter(|place| self.plan.batches.iter().all(|it| !it.contains(place)));
        let alone = rest.map(|&place| {
            let (source, options) =
                (&sources[place], if self.plan.is_for(&sources[place]) { &shared } else { &plain });
            if edits.contains(&Edit::UnusedIncludes)
                && let Some(time_ns) = self.trim(place, options)?
            {
                return Ok(Some((place, time_ns, true)));
            }
            let time = || Ok((place, self.time(options, source.path.as_ref(), None)?, false));
            (!options.is_empty()).then(time).transpose()
        });
        for (place, time_ns, is_trimmed) in alone.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            compiles.push((vec![place], time_ns));
            self.plan.trimmed.extend(is_trimmed.then_some(place));
        }
        let as_then = |time_ns: Sum| (time_ns as f64 / drift) as Sum;
        self.add_up(
            compiles.into_iter().map(|(places, time_ns)| (places, as_then(time_ns))),
            as_then(header_ns),
        );
        self.plan.saving_ns -= as_then(header_ns) * tried.len() as Sum / sources.len() as Sum;
        Ok(self.plan)
    }

    fn add_up(&mut self, compiles: impl Iterator<Item = Compile>, header_ns: Sum) {
        let (plan, times) = (&mut self.plan, |edits: u32| Sum::from(edits.count_ones()));
        // The header may have any file that all of its users read, and an edit to one compiles it again.
        if !plan.own_headers.is_empty() {
            let users = self.group.sources.iter().filter(|source| plan.is_for(source));
            let in_the_header = users.fold(u32::MAX, |edits, source| edits & source.edits);
            plan.edit_saving_ns -= header_ns * times(in_the_header);
        }
        for (places, time_ns) in compiles {
            let mut edits = 0;
            for source in places.iter().map(|&place| &self.group.sources[place]) {
                plan.saving_ns += source.cpu_ns;
                plan.edit_saving_ns += source.cpu_ns * times(source.edits);
                edits |= source.edits;
            }
            plan.saving_ns -= time_ns;
            plan.edit_saving_ns -= time_ns * times(edits);
        }
    }

    /// Returns the options of the compiles that share the header, and the time of all that it adds to the build.
    fn precompile(&mut self, edits: &[Edit], plain: &[OsString]) -> Result<(Vec<OsString>, Sum)> {
        let group = self.group;
        let has_one = [Edit::PrecompiledHeader, Edit::WiderHeader, Edit::ExternTemplates]
            .iter()
            .any(|it| edits.contains(it));
        if has_one && group.is_cxx && !group.has_a_prefix {
            self.plan.headers = group.common_headers();
        }
        if self.plan.headers.is_empty() {
            return Ok((plain.to_vec(), 0));
        }
        let mut text = String::from_iter(self.plan.headers.iter().map(|name| format!("#include <{name}>\n")));
        // An instance may be of the project's own template, or have its types.
        if edits.contains(&Edit::WiderHeader) || edits.contains(&Edit::ExternTemplates) {
            self.plan.own_headers = group.own_headers.clone();
            text.extend(self.plan.own_headers.iter().map(|path| format!("#include \"{path}\"\n")));
        }
        for declaration in group.instances.iter().filter(|_| edits.contains(&Edit::ExternTemplates)) {
            // It may need a type that the header lacks.
            let probe = self.file("probe.cpp", format!("{text}template {declaration};\n"))?;
            if self.run(&["-fsyntax-only".into(), "-w".into()], &probe, None)?.status.success() {
                self.plan.instances.push(declaration.clone());
            }
        }
        let header = self.file("common.hpp", text + &self.plan.instantiations("extern template"))?;
        // As CMake builds one. Both compilers then look for a `.gch` beside a forced header.
        let is_clang = self.run(&["--version".into()], &header, None)?.tail().contains("clang");
        let mut options = [plain, &["-x".into(), "c++-header".into()]].concat();
        options.extend(is_clang.then(|| "-fpch-instantiate-templates".into()));
        let mut time_ns = self.time(&options, &header, Some(&header.with_extension("hpp.gch")))?;
        let shared = [plain, &["-include".into(), header.into()]].concat();
        if !self.plan.instances.is_empty() {
            time_ns +=
                self.time(&shared, &self.file("instances.cpp", self.plan.instantiations("template"))?, None)?;
        }
        Ok((shared, time_ns))
    }

    /// The time of a source without its unused includes. `None` if it has none, or doesn't compile without them.
    fn trim(&self, place: usize, options: &[OsString]) -> Result<Option<Sum>> {
        let Source { path, unused_lines, .. } = &self.group.sources[place];
        let Some(text) = fs::read_to_string(path).ok().filter(|_| !unused_lines.is_empty()) else {
            return Ok(None);
        };
        let copy = self.file(&format!("{place}.{}", self.ending()), without_lines(&text, unused_lines))?;
        let beside = [options, &["-iquote".into(), Path::new(path).with_file_name("").into()]].concat();
        let ran = self.run(&beside, &copy, None)?;
        Ok(ran.status.success().then_some(ran.measure.cpu_time_ns.into()))
    }

    fn ending(&self) -> &'static str {
        if self.group.is_cxx { "cpp" } else { "c" }
    }

    /// Compiles sources as one, without those that the errors name.
    fn merge(&self, mut batch: Vec<usize>, options: &[OsString]) -> Result<Option<Compile>> {
        let (name, sources) = (format!("unity-{}.{}", batch[0], self.ending()), &self.group.sources);
        while batch.len() > 1 {
            let text =
                String::from_iter(batch.iter().map(|&it| format!("#include \"{}\"\n", sources[it].path)));
            let ran = self.run(options, &self.file(&name, text)?, None)?;
            if ran.status.success() {
                return Ok(Some((batch, ran.measure.cpu_time_ns.into())));
            }
            let errors = Vec::from_iter(ran.lines().filter(|line| line.contains("error")));
            let count = batch.len();
            batch.retain(|&place| errors.iter().all(|line| !line.starts_with(&sources[place].path)));
            // An error in a header names no source.
            if batch.len() == count {
                batch.truncate(count / 2);
            }
        }
        Ok(None)
    }
}

impl Plan {
    pub fn changes_nothing(&self) -> bool {
        self.batches.is_empty() && self.headers.is_empty() && self.trimmed.is_empty() && !self.line_tables
    }

    /// Whether a source gets the header, and may be in a batch.
    pub fn is_for(&self, source: &Source) -> bool {
        source.can_share && source.leading.starts_with(&self.own_headers)
    }

    /// A line for each instance. `keywords` is `template`, or `extern template`.
    pub fn instantiations(&self, keywords: &str) -> String {
        self.instances.iter().map(|declaration| format!("{keywords} {declaration};\n")).collect()
    }
}
