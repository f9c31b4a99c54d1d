//! Notes what had changed for each step since its outputs were last made.

use passtat::format::command_line::CommandLine;
use passtat::format::{File, Places, Role, RunFile, Step, Text};
use rustc_hash::{FxHashMap, FxHashSet};

use super::before::{Before, named_output};
use super::earlier::Known;
use super::image::path_of;
use super::{cargo, commands};

/// By run and `command-hash`.
type Commands = FxHashMap<Vec<u8>, FxHashMap<Vec<u8>, Vec<u8>>>;

/// Also keeps what the next run will need. Without that it only knows less.
pub(super) fn note(run: &mut RunFile<'static>, before: Before) {
    let written = FxHashSet::from_iter(run.steps.iter().flat_map(|step| run.places(&step.writes)));
    let mut now: FxHashMap<Vec<u8>, Known> = FxHashMap::default();
    for (place, file) in run.files.iter_mut().enumerate() {
        let Some((hash, modified)) = file.hash.as_ref().zip(file.modified) else { continue };
        let path = file.path.as_bytes();
        let known =
            if written.contains(&place) { before.unchanged(path) } else { before.earlier.files.get(path) };
        // An edit stays the last one until the file is written again.
        file.same = known
            .and_then(|it| if it.modified == modified { it.same } else { Some(it.hash == hash.as_bytes()) });
        now.insert(
            path.to_vec(),
            Known { modified, hash: hash.as_bytes().to_vec(), same: file.same, ..Known::default() },
        );
    }

    let (mut commands, mut crates, mut failed) = (Commands::default(), Vec::new(), FxHashSet::default());
    for step in run.steps.iter_mut().filter(|step| step.role != Some(Role::Probe)) {
        let writes = step.writes.iter().flat_map(|writes| writes.below(run.files.len()));
        let outputs = Vec::from_iter(
            writes.map(|file| run.files[file].path.as_bytes()).filter(|it| now.contains_key(*it)),
        );
        // A step that failed may have left nothing.
        let due = step.failed.and_then(|_| named_output(step));
        failed.extend(due.iter().map(|path| path.as_os_str().as_encoded_bytes().to_vec()));
        let due =
            Vec::from_iter(due.iter().map(|path| path.as_os_str().as_encoded_bytes()).chain(outputs.clone()));
        before.note_files(step, &due, &run.files, run.run.start);
        before.note_variables(step, &outputs, &mut now);
        // ranlib's command is not the one that made the archive.
        let made = Vec::from_iter(outputs.iter().copied().filter(|it| now[*it].command.is_none()));
        let (Some(&first), Some(hash)) = (made.first(), step.command_hash.clone()) else { continue };
        let command = (run.run.id.as_bytes().to_vec(), hash.as_bytes().to_vec());
        let under_another_name =
            || before.earlier.crates.get(&crate_of(step)?).filter(|_| step.missing.is_some());
        let last = if before.earlier.files.contains_key(first) {
            Some(first)
        } else {
            under_another_name().map(Vec::as_slice)
        };
        if let Some(old) =
            last.and_then(|it| before.unchanged(it)?.command.as_ref()).filter(|old| old.1 != command.1)
        {
            let [new, old] = [&command, old].map(|it| command_line(it, &mut commands));
            step.changed_options = Some(new.zip(old).map_or(Vec::new(), |(new, old)| new.difference(&old)));
        }
        for output in made {
            now.entry(output.to_vec()).and_modify(|known| known.command = Some(command.clone()));
        }
        crates.extend(crate_of(step).map(|key| (key, first.to_vec())));
    }

    before.note_build_files(run);

    let Before { mut earlier, modified, .. } = before;
    earlier.failed = failed;
    earlier.files.retain(|path, _| modified.get(path) != Some(&None));
    for (path, known) in now {
        // One that was only read keeps the command that made it.
        if earlier.files.get(&path).is_none_or(|old| old.modified != known.modified) {
            earlier.files.insert(path, known);
        }
    }
    earlier.crates.extend(crates);
    earlier.crates.retain(|_, output| earlier.files.contains_key(output));
    let _ = earlier.save(path_of(run.source.as_bytes()));
}

fn crate_of(step: &Step) -> Option<Vec<u8>> {
    let parts = [&step.directory, step.crate_root.as_ref()?, step.crate_type.as_ref()?];
    Some(parts.map(Text::as_bytes).join(&0))
}

fn command_line((run, hash): &(Vec<u8>, Vec<u8>), all: &mut Commands) -> Option<CommandLine> {
    let of_the_run = all.entry(run.clone()).or_insert_with(|| commands::of_run(run).collect());
    commands::words(of_the_run.get(hash)?).map(CommandLine::of)
}

impl Before {
    /// What an earlier run knows of a file, unless something else has written it since.
    fn unchanged(&self, path: &[u8]) -> Option<&Known> {
        self.earlier.files.get(path).filter(|known| self.modified.get(path) == Some(&Some(known.modified)))
    }

    /// Whether an earlier run saw the file as it is. `None` if none saw it at all.
    fn has_seen(&self, file: &File) -> Option<bool> {
        self.earlier.files.get(file.path.as_bytes()).map(|known| Some(known.modified) == file.modified)
    }

    fn note_files(&self, step: &mut Step, outputs: &[&[u8]], files: &[File], start_ns: u64) {
        let seen = || outputs.iter().filter_map(|&output| self.modified.get(output).copied());
        step.missing = seen().any(|modified| modified.is_none()).then_some(true);
        // We may have looked only after the step had begun to write.
        let made_ns = seen().flatten().filter(|&modified| modified < start_ns).max();
        // A step that failed, or that writes into a pipe, has no output's time to go by.
        let goes_by_the_last_run =
            outputs.is_empty() || outputs.iter().any(|&output| self.earlier.failed.contains(output));
        let is_newer = |file: &File| {
            if goes_by_the_last_run {
                self.has_seen(file) == Some(false)
            } else {
                made_ns.is_some() && file.modified > made_ns
            }
        };
        let reads = step.reads.iter().flat_map(|reads| reads.below(files.len()));
        let mut newer = Vec::from_iter(
            reads.filter(|&file| is_newer(&files[file]) && !outputs.contains(&files[file].path.as_bytes())),
        );
        // The build tool may have passed over an older change, as Meson does over a library with the same symbols.
        let is_fresh = |&file: &usize| self.has_seen(&files[file]) != Some(true);
        if newer.iter().any(is_fresh) {
            newer.retain(is_fresh);
        }
        step.newer = (!newer.is_empty()).then(|| newer.into_iter().map(|file| file as u32).collect());
    }

    /// A tool that has no other reason ran for an edit to what its build tool read, such as `Cargo.toml`.
    fn note_build_files(&self, run: &mut RunFile) {
        let written = FxHashSet::from_iter(run.steps.iter().flat_map(|step| run.places(&step.writes)));
        let is_edited = |&place: &usize| {
            let file = &run.files[place];
            !written.contains(&place) && file.same == Some(false) && self.has_seen(file) == Some(false)
        };
        let build_tools = run.steps.iter().filter(|step| step.coordinates.is_some());
        let edited = build_tools.flat_map(|step| run.places(&step.reads)).filter(is_edited);
        let edited = Places::from_iter(edited.map(|file| file as u32));
        for step in run.steps.iter_mut().filter(|step| step.role.is_some_and(|role| role != Role::Probe)) {
            let is_explained = step.newer.is_some()
                || step.changed_variables.is_some()
                || step.changed_options.as_ref().map_or(step.missing.is_some(), |names| !names.is_empty());
            if !is_explained && edited != Places::default() {
                step.newer = Some(edited.clone());
            }
        }
    }

    fn note_variables(
        &self,
        step: &mut Step<'static>,
        outputs: &[&[u8]],
        now: &mut FxHashMap<Vec<u8>, Known>,
    ) {
        let (mut changed, mut unknown) = (Vec::new(), Vec::new());
        for &output in outputs {
            changed.extend(self.changed_variables.get(output).into_iter().flatten().cloned());
            let (Some(environment), Some(known)) = (self.environments.get(output), now.get_mut(output))
            else {
                continue;
            };
            let mut names = cargo::instructions(path_of(output), "rerun-if-env-changed");
            names.sort();
            names.dedup();
            for name in names {
                let value = environment.get(&name).copied();
                match self.unchanged(output).and_then(|old| old.variables.iter().find(|it| it.0 == name)) {
                    Some((_, old)) if *old == value => {}
                    Some(_) => changed.push(Text::from(name.clone())),
                    None => unknown.push(Text::from(name.clone())),
                }
                known.variables.push((name, value));
            }
        }
        step.changed_variables = Some(changed).filter(|names| !names.is_empty());
        step.watches = Some(unknown).filter(|names| !names.is_empty() && step.missing.is_none());
    }
}
