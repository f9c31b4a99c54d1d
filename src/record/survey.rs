//! Decides, once a build has ended, which of the files that its steps touched belong to it, and which it produced.

use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use object::ReadCache;
use object::read::archive::ArchiveFile;
use passtat::format::names::FileKind;
use passtat::format::paths::Libraries;
use passtat::format::{File, Places, Role, Step, Text, command_line, modified_ns};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::files::{Edges, FileId, Files};
use super::image::path_of;
use crate::toolchain::cache;

/// A file's times come from a coarser clock than ours.
const CLOCK_TICK_NS: i128 = 20_000_000;
const OF_THE_SYSTEM: [&str; 9] =
    ["/usr", "/lib", "/lib32", "/lib64", "/bin", "/sbin", "/etc", "/opt", "/nix"];
/// Settings, locales and the like, which many tools read in passing.
const OF_NO_BUILD: [&str; 2] = ["/etc", "/usr/share"];

/// Where and when the build ran.
pub struct Setting<'a> {
    pub directory: &'a Path,
    pub recording: &'a Path,
    pub start_ns: u64,
}

/// Gives each step its `reads` and `writes`, and returns the `File` lines that those refer to.
pub fn records(
    files: &Files,
    steps: &mut [(&mut Step<'static>, Edges)],
    setting: &Setting,
) -> Vec<File<'static>> {
    let found = files.paths().par_iter().map(|path| fs::metadata(path).ok()).collect();
    let of_tools = steps.iter().filter(|(_, edges)| edges.is_of_a_tool);
    let roots = roots_of(of_tools.filter_map(|(_, edges)| edges.source).map(|id| files.path(id)), setting);
    let survey = Survey { files, found, roots };
    survey.settle_writes(steps, setting);
    survey.prune(steps, setting);
    let written = FxHashSet::from_iter(steps.iter().flat_map(|(_, edges)| edges.writes.iter().copied()));
    let products = survey.products(steps);

    // In the order of their first use, so that the headers that many compiles share make ranges.
    let (mut kept, mut places) = (Vec::new(), FxHashMap::default());
    let mut place_of = |&id: &FileId| {
        *places.entry(id).or_insert_with(|| {
            kept.push(id);
            kept.len() as u32 - 1
        })
    };
    for (step, edges) in steps.iter_mut() {
        let mut placed =
            |ids: &[FileId]| (!ids.is_empty()).then(|| Places::from_iter(ids.iter().map(&mut place_of)));
        (step.reads, step.writes) = (placed(&edges.reads), placed(&edges.writes));
        edges.externs.retain(|id| edges.reads.contains(id));
        step.externs = placed(&edges.externs);
        survey.name_files(step, edges);
    }
    let hashes = survey.hashes(&kept, &written, setting);
    kept.iter().map(|&id| survey.record(id, hashes.get(&id), products.contains(&id))).collect()
}

fn is_a_library(path: &Path) -> bool {
    Libraries::default().have(&path.to_string_lossy())
}

fn is_hidden(path: &Path) -> bool {
    path.iter().any(|part| part.as_bytes().starts_with(b"."))
}

/// The working directory, and that of the user's sources if the build runs beside them. Neither a home nor
/// anything above one is a project, unless the build runs in it.
fn roots_of<'a>(sources: impl Iterator<Item = &'a Path>, setting: &Setting) -> Vec<PathBuf> {
    let home = std::env::home_dir().unwrap_or("/".into());
    let is_too_wide = |root: &Path| {
        home.starts_with(root) || setting.directory.starts_with(root) && root.iter().count() < 3
    };
    let mut roots = vec![setting.directory];
    for directory in sources.filter(|source| !is_a_library(source)).filter_map(Path::parent) {
        if is_too_wide(directory) || roots.iter().any(|root| directory.starts_with(root)) {
            continue;
        }
        let shared = |root: &&'_ Path| {
            directory.ancestors().find(|above| root.starts_with(above) && !is_too_wide(above))
        };
        roots.push(roots[1..].iter().find_map(shared).unwrap_or(directory));
    }
    roots.into_iter().filter(|root| root.parent().is_some()).map(Path::to_owned).collect()
}

/// The files as they are after the build.
struct Survey<'a> {
    files: &'a Files,
    found: Vec<Option<fs::Metadata>>,
    roots: Vec<PathBuf>,
}

impl Survey<'_> {
    fn exists(&self, id: FileId) -> bool {
        self.found[id as usize].as_ref().is_some_and(fs::Metadata::is_file)
    }

    fn within_the_project(&self, id: FileId) -> Option<&Path> {
        let path = self.files.path(id);
        self.roots.iter().find_map(|root| path.strip_prefix(root).ok()).filter(|_| !is_a_library(path))
    }

    fn is_own(&self, id: FileId) -> bool {
        let path = self.files.path(id);
        let is_installed = is_library_or_system(path) || is_hidden(path);
        self.within_the_project(id).is_some() || !is_installed
    }

    /// Leaves each step the writes that happened and are its own, and no read of what it made itself.
    fn settle_writes(&self, steps: &mut [(&mut Step<'static>, Edges)], setting: &Setting) {
        // A shell opens the file that it leads a program's output into, and a driver those of its jobs.
        let mut of_children = FxHashSet::default();
        for (step, edges) in steps.iter() {
            for above in
                std::iter::successors(step.parent, |&above| steps[above as usize].0.parent).take(steps.len())
            {
                of_children
                    .extend([edges.stdout, edges.output].into_iter().flatten().map(|output| (above, output)));
            }
        }
        // SQLite opens for writing what it only reads, and `rustc --emit=obj` doesn't make the program.
        let is_untouched = |id: FileId| {
            let changed_ns =
                |found: &fs::Metadata| found.ctime() as i128 * 1_000_000_000 + found.ctime_nsec() as i128;
            self.found[id as usize]
                .as_ref()
                .is_some_and(|found| changed_ns(found) + CLOCK_TICK_NS < setting.start_ns.into())
        };
        let mut first_writers = FxHashMap::default();
        for (place, (step, edges)) in steps.iter_mut().enumerate() {
            edges.writes.retain(|&id| !of_children.contains(&(place as u64, id)));
            edges.output.take_if(|&mut id| is_untouched(id));
            if step.failed.is_none() {
                edges.writes.extend(edges.output);
            }
            edges.writes.extend(edges.stdout);
            edges.writes.retain(|&id| !is_untouched(id));
            for &id in &edges.writes {
                let first = first_writers.entry(id).or_insert((step.start, place));
                *first = (step.start, place).min(*first);
            }
        }
        let updated = self.updated_archives(steps);
        for (place, (step, edges)) in steps.iter_mut().enumerate() {
            // ranlib and strip change what another step wrote, so that is their input too.
            let may_change_in_place = matches!(step.role, None | Some(Role::Archive));
            let writes = FxHashSet::from_iter(edges.writes.iter().copied());
            let was_there =
                |id: &FileId| updated.contains(id) || may_change_in_place && first_writers[id].1 != place;
            edges.reads.retain(|id| !writes.contains(id) || was_there(id));
        }
    }

    /// Leaves each step the files that are the build's: those that another step has too, and a tool's code. A
    /// generator or a macro may open anything, such as `~/key` or `.env`, and keeps only what is in plain view.
    fn prune(&self, steps: &mut [(&mut Step<'static>, Edges)], setting: &Setting) {
        let written = FxHashSet::from_iter(steps.iter().flat_map(|(_, edges)| edges.writes.iter().copied()));
        let read = FxHashSet::from_iter(steps.iter().flat_map(|(_, edges)| edges.reads.iter().copied()));
        for (step, edges) in steps.iter_mut() {
            let cache = incremental_cache(step);
            let is_noise = |id: FileId| {
                let path = self.files.path(id);
                is_ours(path, setting.recording)
                    || self.found[id as usize].as_ref().is_some_and(|found| !found.is_file())
                    || cache.as_ref().is_some_and(|cache| path.starts_with(cache))
                    || OF_NO_BUILD.iter().any(|start| path.starts_with(start))
            };
            let is_in_view =
                |id| self.exists(id) && self.within_the_project(id).is_some_and(|rest| !is_hidden(rest));
            let is_of_a_tool = edges.is_of_a_tool;
            let mut seen = FxHashSet::default();
            edges.writes.retain(|&id| {
                seen.insert(id)
                    && !is_noise(id)
                    && (read.contains(&id) || is_in_view(id) || is_of_a_tool && self.exists(id))
            });
            // What `grep -r` looks at went into nothing.
            let has_an_effect =
                !edges.writes.is_empty() || edges.is_piped || step.coordinates.is_some() || is_of_a_tool;
            let is_code = |id| {
                is_of_a_tool
                    && self.exists(id)
                    && (step.crate_type.is_none() || is_rustcs(self.files.path(id)))
            };
            let source = edges.source.filter(|&id| is_of_a_tool || is_in_view(id));
            seen.clear();
            edges.reads.retain(|&id| {
                let belongs = written.contains(&id)
                    || source == Some(id)
                    || is_code(id)
                    || has_an_effect && is_in_view(id);
                seen.insert(id) && !is_noise(id) && belongs
            });
        }
    }

    /// A word of a command stays a step's input or output only if it is a file's name.
    fn name_files(&self, step: &mut Step, edges: &Edges) {
        if step.crate_type.is_some() {
            return;
        }
        let has_read_its_source = edges.source.is_some_and(|source| edges.reads.contains(&source));
        let is_a_source =
            |word: &Text| edges.is_of_a_tool && (*word == "-" || command_line::is_a_source(word.as_bytes()));
        step.input.take_if(|word| !has_read_its_source && !is_a_source(word));
        let is_an_object = |word: &Text| edges.is_of_a_tool && word.as_bytes().ends_with(b".o");
        step.output.take_if(|word| edges.output.is_none() && !is_an_object(word));
        if step.output.is_none() && edges.output.is_none() && step.coordinates.is_none() && !edges.configures
        {
            let mut writes = edges.stdout.iter().filter(|id| edges.writes.contains(id)).chain(&edges.writes);
            let output = writes.find(|&&id| self.exists(id) || !edges.is_of_a_tool);
            step.output = output.map(|&id| self.files.path(id).as_os_str().as_bytes().to_vec().into());
        }
    }

    /// Those that hold more than this run put into them, and so were inputs too.
    fn updated_archives(&self, steps: &[(&mut Step<'static>, Edges)]) -> FxHashSet<FileId> {
        let mut given: FxHashMap<FileId, FxHashSet<FileId>> = FxHashMap::default();
        for (_, edges) in steps.iter().filter(|(step, _)| step.role == Some(Role::Archive)) {
            let Some(archive) = edges.output else { continue };
            given
                .entry(archive)
                .or_default()
                .extend(edges.reads.iter().filter(|&&id| id != archive && self.is_own(id)));
        }
        let members = |archive: FileId| {
            let file = ReadCache::new(fs::File::open(self.files.path(archive)).ok()?);
            Some(ArchiveFile::parse(&file).ok()?.members().map_while(Result::ok).count())
        };
        given.retain(|&archive, objects| members(archive).is_some_and(|count| count > objects.len()));
        given.into_keys().collect()
    }

    /// What a step linked, and the archives and objects that no tool took.
    fn products(&self, steps: &[(&mut Step<'static>, Edges)]) -> FxHashSet<FileId> {
        let takers = steps.iter().filter(|(_, edges)| edges.is_of_a_tool);
        let taken = takers.flat_map(|(_, edges)| edges.reads.iter().filter(|id| !edges.writes.contains(id)));
        let taken = FxHashSet::from_iter(taken.copied());
        let mut products = FxHashSet::default();
        for (step, edges) in steps {
            let is_for_the_build = edges.is_under_a_build_script
                || step.crate_type == Some("proc-macro".into())
                || step.crate_type.is_some() && step.input.as_ref().is_some_and(is_a_build_script);
            if !edges.is_of_a_tool || is_for_the_build || step.role == Some(Role::Probe) {
                continue;
            }
            // rustc names its files itself.
            let outputs = if step.crate_type.is_some() { &edges.writes[..] } else { edges.output.as_slice() };
            for &output in outputs {
                let names = self.files.names_of(output);
                // cargo gives a second name to what was asked for, and leaves its dependencies where they are.
                let is_wanted = step.package.is_none() || names.len() > 1;
                let is_final = edges.links && !step.options.iter().any(|option| *option == "-r");
                if is_final || is_wanted && !names.iter().any(|name| taken.contains(name)) {
                    let existing = names.into_iter().filter(|&name| self.exists(name));
                    let nearest = existing.min_by_key(|&name| self.files.path(name).iter().count());
                    products.extend(nearest.filter(|&name| holds_code(self.files.path(name))));
                }
            }
        }
        products
    }

    /// Of what was written, and of the user's own files. cargo gives its outputs several names, and each is read once.
    fn hashes(
        &self,
        kept: &[FileId],
        written: &FxHashSet<FileId>,
        setting: &Setting,
    ) -> FxHashMap<FileId, String> {
        let (mut names, meanwhile) =
            (FxHashMap::<_, Vec<FileId>>::default(), setting.start_ns..super::now_ns());
        for &id in kept {
            let Some(found) = &self.found[id as usize] else { continue };
            // A step may have read what was there before an edit.
            if written.contains(&id) || self.is_own(id) && !meanwhile.contains(&modified_ns(found)) {
                names
                    .entry((found.dev(), found.ino(), found.len(), modified_ns(found)))
                    .or_default()
                    .push(id);
            }
        }
        let hashed = names
            .par_iter()
            .filter_map(|(_, ids)| Some((ids, cache::digest_of_file(self.files.path(ids[0])).ok()?)));
        hashed.flat_map_iter(|(ids, hash)| ids.iter().map(move |&id| (id, hash.clone()))).collect()
    }

    fn record(&self, id: FileId, hash: Option<&String>, is_a_product: bool) -> File<'static> {
        let (found, mut record) = (self.found[id as usize].as_ref(), File::default());
        record.path = self.files.path(id).as_os_str().as_bytes().to_vec().into();
        (record.own, record.product) = (self.is_own(id).then_some(true), is_a_product.then_some(true));
        (record.bytes, record.modified) = found.map(|found| (found.len(), modified_ns(found))).unzip();
        record.hash = hash.map(|hash| hash.clone().into_bytes().into());
        record
    }
}

/// As opposed to what a procedural macro opens.
fn is_rustcs(path: &Path) -> bool {
    let endings = ["rs", "rlib", "rmeta", "so", "a", "o"];
    is_a_library(path) || path.extension().is_some_and(|ending| endings.iter().any(|it| ending == *it))
}

fn is_library_or_system(path: &Path) -> bool {
    is_a_library(path) || OF_THE_SYSTEM.iter().any(|start| path.starts_with(start))
}

fn is_a_build_script(crate_name: &Text) -> bool {
    crate_name.as_bytes().starts_with(b"build_script_")
}

fn is_ours(path: &Path, recording: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().as_bytes();
    name.starts_with(b".passtat-") || path.parent() == Some(recording) && FileKind::of(name).is_some()
}

/// Where rustc keeps hundreds of files for itself.
fn incremental_cache(step: &Step) -> Option<PathBuf> {
    let given = step.options.iter().find_map(|option| option.as_bytes().strip_prefix(b"-Cincremental="))?;
    fs::canonicalize(path_of(step.directory.as_bytes()).join(path_of(given))).ok()
}

/// As opposed to a depfile, assembly, a precompiled header or debug information of its own.
fn holds_code(path: &Path) -> bool {
    const BEGINNINGS: [&[u8]; 9] = [
        b"\x7fELF",
        b"!<arch>",
        b"!<thin>",
        b"\0asm",
        b"MZ",
        b"\xcf\xfa\xed\xfe",
        b"\x64\x86",
        b"\x64\xaa",
        b"\x4c\x01",
    ];
    let mut start = [0; 7];
    let is_read =
        fs::File::open(path).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start)).is_ok();
    let is_debug_information = path.extension().is_some_and(|ending| ending == "dwo" || ending == "dwp");
    is_read && !is_debug_information && BEGINNINGS.iter().any(|beginning| start.starts_with(beginning))
}
