//! Which steps of earlier runs still hold, and which of those are still a part of the build.

use std::collections::BTreeSet;
use std::fs;

use passtat::format::{File, GapCause, Places, Role, RunFile, Step, Text, modified_ns};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::image::path_of;
use crate::toolchain::cache;

type Paths = FxHashSet<Vec<u8>>;

/// A run of the base.
pub struct BaseRun<'a> {
    pub run: RunFile<'a>,
    /// By step, whether it was a part of the base's build. The others were spare.
    pub was_in_use: Vec<bool>,
}

/// What is left of one.
pub struct Left<'a> {
    pub in_use: RunFile<'a>,
    /// Set if more steps hold: all that do. A build tool may take their outputs up again, with no step.
    pub with_spares: Option<RunFile<'a>>,
}

/// The files that the recording has so far.
#[derive(Default)]
pub struct Newer {
    /// A step made it.
    pub written: Paths,
    /// A step added to what was there.
    updated: Paths,
    /// A compile, link, archive or build script took it.
    taken: Paths,
    /// One took it in a run of the base, whether or not that step still holds.
    once_taken: Paths,
    /// The new run used it in any way, as cargo does when it gives a program its name.
    read: Paths,
    /// What was done for an output that the base's build doesn't have.
    renamed: FxHashSet<Purpose>,
}

/// What a crate's compile or a link does, whatever its output is called. A build tool says nothing of an output
/// that it no longer makes, and leaves it on disk, as after a new name or version.
#[derive(PartialEq, Eq, Hash)]
enum Purpose {
    Crate { directory: Vec<u8>, root: Vec<u8>, kind: Vec<u8> },
    Link { inputs: BTreeSet<Vec<u8>>, bytes: Vec<Option<u64>> },
}

impl Purpose {
    fn of(step: &Step, run: &RunFile) -> Option<Self> {
        let owned = |text: &Text| text.as_bytes().to_vec();
        if let (Some(root), Some(kind), Some(_)) = (&step.crate_root, &step.crate_type, &step.package) {
            return Some(Self::Crate {
                directory: owned(&step.directory),
                root: owned(root),
                kind: owned(kind),
            });
        }
        let files = |list| run.places(list).into_iter().map(|file| &run.files[file]);
        (step.role == Some(Role::Link)).then(|| Self::Link {
            inputs: files(&step.reads)
                .filter(|file| file.own.is_some())
                .map(|file| owned(&file.path))
                .collect(),
            bytes: files(&step.writes).filter(|file| file.product.is_some()).map(|file| file.bytes).collect(),
        })
    }
}

pub fn paths<'a>(run: &'a RunFile, list: &Option<Places>) -> impl Iterator<Item = &'a [u8]> {
    run.places(list).into_iter().map(|file| run.files[file].path.as_bytes())
}

fn takes_its_inputs(step: &Step) -> bool {
    step.role.is_some() || step.package.is_some()
}

impl Newer {
    pub fn of(new: &RunFile, base: &[BaseRun]) -> Self {
        let (mut newer, mut known) = (Self::default(), FxHashSet::default());
        for step in new.steps.iter().filter(|step| step.cache.is_none()) {
            newer.add(step, new);
            newer.read.extend(paths(new, &step.reads).map(<[u8]>::to_vec));
        }
        for BaseRun { run, was_in_use } in base {
            for (step, &was_in_use) in run.steps.iter().zip(was_in_use) {
                if was_in_use {
                    known.extend(paths(run, &step.writes));
                } else if paths(run, &step.writes).any(|path| newer.read.contains(path)) {
                    newer.renamed.extend(Purpose::of(step, run));
                }
            }
        }
        for step in new.steps.iter().filter(|step| !paths(new, &step.writes).any(|path| known.contains(path)))
        {
            newer.renamed.extend(Purpose::of(step, new));
        }
        newer
    }

    fn add(&mut self, step: &Step, run: &RunFile) {
        for path in paths(run, &step.writes) {
            if self.written.insert(path.to_vec()) && paths(run, &step.reads).any(|read| read == path) {
                self.updated.insert(path.to_vec());
            }
        }
        if takes_its_inputs(step) {
            self.taken.extend(paths(run, &step.reads).map(<[u8]>::to_vec));
        }
    }

    /// Takes the base's runs one by one, the latest first.
    pub fn sift<'a>(&mut self, BaseRun { run, was_in_use }: BaseRun<'a>) -> Left<'a> {
        for step in run.steps.iter().filter(|step| takes_its_inputs(step)) {
            let writes = Vec::from_iter(paths(&run, &step.writes));
            self.once_taken
                .extend(paths(&run, &step.reads).filter(|path| !writes.contains(path)).map(<[u8]>::to_vec));
        }
        let is_unchanged: Vec<bool> = run.files.par_iter().map(is_as_recorded).collect();
        let is_in = |set: &Paths, file: usize| set.contains(run.files[file].path.as_bytes());
        // By file, whether a step that is in use took it.
        let mut is_needed = vec![false; run.files.len()];
        let (mut holds, mut is_in_use) = (vec![false; run.steps.len()], vec![false; run.steps.len()]);
        let mut order = Vec::from_iter(0..run.steps.len());
        order.sort_by_key(|&place| std::cmp::Reverse(run.steps[place].start));
        for place in order {
            let step = &run.steps[place];
            let (reads, writes) = (run.places(&step.reads), run.places(&step.writes));
            let wrote = |set: &Paths| writes.iter().any(|&file| is_in(set, file));
            let has_succeeded = step.status.is_none_or(|status| status == 0)
                && (step.coordinates.is_none() || step.package.is_some());
            holds[place] = has_succeeded
                && !writes.is_empty()
                && !wrote(&self.written)
                && reads.iter().chain(&writes).all(|&file| is_unchanged[file]);
            // An object that is still on disk has left the build once its program is linked without it.
            let is_an_end = match was_in_use[place] {
                true => {
                    !wrote(&self.once_taken)
                        && Purpose::of(step, &run).is_none_or(|it| !self.renamed.contains(&it))
                }
                false => !wrote(&self.once_taken) && wrote(&self.read) && step.role.is_some(),
            };
            is_in_use[place] = holds[place]
                && (is_an_end || wrote(&self.taken) || writes.iter().any(|&file| is_needed[file]));
            // An archive that was added to still has its old members.
            if takes_its_inputs(step) && (is_in_use[place] || wrote(&self.updated)) {
                reads.iter().filter(|file| !writes.contains(file)).for_each(|&file| is_needed[file] = true);
            }
        }
        let with_spares = (holds != is_in_use).then(|| with_only(run.clone(), &holds));
        let mut run = run;
        self.settle_products(&mut run, &is_in_use, &is_unchanged);
        let needed = run.files.iter().zip(is_needed).filter(|it| it.1);
        self.taken.extend(needed.map(|(file, _)| file.path.as_bytes().to_vec()));
        let in_use = with_only(run, &is_in_use);
        in_use.steps.iter().for_each(|step| self.add(step, &in_use));
        Left { in_use, with_spares }
    }

    /// Leaves only the products of the steps that are in use, and no object that a later step took.
    fn settle_products(&self, run: &mut RunFile, is_in_use: &[bool], is_unchanged: &[bool]) {
        let (mut lasting, mut made_by_cargo) = (FxHashSet::default(), FxHashSet::default());
        for (step, _) in run.steps.iter().zip(is_in_use).filter(|(_, is_in_use)| **is_in_use) {
            let is_linked =
                step.role == Some(Role::Link) || step.link_cpu_time_ns.is_some_and(|time| time > 0);
            let writes = run.places(&step.writes);
            lasting.extend(
                writes
                    .iter()
                    .copied()
                    .filter(|&file| is_linked || !self.taken.contains(run.files[file].path.as_bytes())),
            );
            if step.package.is_some() {
                made_by_cargo.extend(writes.iter().map(|&file| run.files[file].hash.clone()));
            }
        }
        for (place, file) in run.files.iter_mut().enumerate() {
            // cargo gives a program a second name, which no step of rustc's wrote.
            let is_a_link = is_unchanged[place] && made_by_cargo.contains(&file.hash);
            file.product.take_if(|_| !lasting.contains(&place) && !is_a_link);
        }
    }
}

fn with_only<'a>(mut run: RunFile<'a>, is_kept: &[bool]) -> RunFile<'a> {
    // By step, its new place, or that of the nearest step above it that is kept.
    let mut places: Vec<Option<u64>> = Vec::new();
    for (mut step, &is_kept) in std::mem::take(&mut run.steps).into_iter().zip(is_kept) {
        step.parent = step.parent.and_then(|parent| *places.get(parent as usize)?);
        places.push(if is_kept { Some(run.steps.len() as u64) } else { step.parent });
        if is_kept {
            run.steps.push(step);
        }
    }
    let cached = run.steps.iter().filter(|step| step.cache.is_some()).count() as u64;
    run.gaps.retain_mut(|gap| match gap.cause {
        GapCause::CompilerCache => {
            gap.compiles = gap.compiles.map(|_| cached);
            cached > 0
        }
        _ => gap.name.is_some() && run.steps.iter().any(|step| step.input == gap.name),
    });
    drop_unused_files(&mut run);
    (run.run.appends, run.run.status) = (true, Some(0));
    (run.run.time_ns, run.run.cpu_time_ns, run.run.fresh_cargo) = (None, None, None);
    run
}

/// The others speak of a time that is past: a source among them may be gone.
fn drop_unused_files(run: &mut RunFile) {
    let mut is_used = Vec::from_iter(run.files.iter().map(|file| file.product.is_some()));
    for list in run.steps.iter().flat_map(|step| [&step.reads, &step.writes]) {
        run.places(list).into_iter().for_each(|file| is_used[file] = true);
    }
    let (mut places, mut next) = (Vec::new(), 0);
    for &is_used in &is_used {
        places.push(next);
        next += u32::from(is_used);
    }
    for list in run
        .steps
        .iter_mut()
        .flat_map(|step| [&mut step.reads, &mut step.writes, &mut step.externs, &mut step.newer])
        .flatten()
    {
        *list = list.below(places.len()).map(|file| places[file]).collect();
    }
    let mut is_used = is_used.into_iter();
    run.files.retain(|_| is_used.next() == Some(true));
}

fn is_as_recorded(file: &File) -> bool {
    let path = path_of(file.path.as_bytes());
    let Ok(found) = fs::metadata(path) else { return file.bytes.is_none() };
    match &file.hash {
        _ if file.bytes != Some(found.len()) || !found.is_file() => false,
        Some(hash) => cache::digest_of_file(path).is_ok_and(|now| *hash == now.as_str()),
        None => file.own.is_none() && file.modified == Some(modified_ns(&found)),
    }
}
