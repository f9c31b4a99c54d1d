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

    let (mut commands, mut crates) = (Commands::default(), Vec::new());
    for step in run.steps.iter_mut().filter(|step| step.role != Some(Role::Probe)) {
        let writes = step.writes.iter().flat_map(|writes| writes.below(run.files.len()));
        let outputs = Vec::from_iter(
            writes.map(|file| run.files[file].path.as_bytes()).filter(|it| now.contains_key(*it)),
        );
        // A step that failed may have left nothing.
        let due = step.failed.and_then(|_| named_output(step));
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

    let Before { mut earlier, modified, .. } = before;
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

    fn note_files(&self, step: &mut Step, outputs: &[&[u8]], files: &[File], start_ns: u64) {
        let seen = || outputs.iter().filter_map(|&output| self.modified.get(output).copied());
        step.missing = seen().any(|modified| modified.is_none()).then_some(true);
        // We may have looked only after the step had begun to write.
        let Some(made_ns) = seen().flatten().filter(|&modified| modified < start_ns).max() else { return };
        let is_newer =
            |file: &File| file.modified > Some(made_ns) && !outputs.contains(&file.path.as_bytes());
        let reads = step.reads.iter().flat_map(|reads| reads.below(files.len()));
        let newer = Places::from_iter(reads.filter(|&file| is_newer(&files[file])).map(|file| file as u32));
        step.newer = Some(newer).filter(|newer| *newer != Places::default());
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
