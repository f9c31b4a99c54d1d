//! Puts what `passtat run` knows of a build into its `.run` file, so that a later check knows it too.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{fs, io};

use passtat::format::hosts::HostKind;
use passtat::format::names::FileKind;
use passtat::format::{GapCause, Log, Phase, RunFile, Text};

use super::base::Base;
use super::gaps::{self, Logs, Omission};
use super::image::path_of;
use super::reasons;
use super::recorder::Observed;
use super::steps::{self, Gathered};
use super::store::first_line;
use super::survey::{self, Setting};

/// Adds the build's steps, files and gaps. `expects_logs` is false if the user has asked for none. Returns how
/// many compiles were taken from `base`.
pub fn complete(
    file: &mut RunFile<'static>,
    observed: Observed,
    directory: &Path,
    base: Option<&Base>,
    expects_logs: bool,
) -> anyhow::Result<usize> {
    let Observed { tree, before, mut omissions, linker_problems, fresh_directories, cpu_ns } = observed;
    let (mut gathered, files) = steps::gather(tree);
    let logs = logs_in(directory, &file.run.id)?;
    if expects_logs {
        omissions.extend(gaps::of_steps(&gathered, &logs));
    }
    if !omissions.iter().any(|omission| omission.cause == GapCause::ThinLtoCache) {
        omissions.extend(gaps::of_lto(&gathered, &logs, &linker_problems));
    }
    (file.run.logs, file.run.cpu_time_ns, file.run.exact) = (Some(logs.count), Some(cpu_ns), Some(true));
    file.run.fresh_cargo = fresh_directories.into_values().reduce(|all, one| all && one);

    // Any program that has LLVM was given a token, which means something only if the plugin used it.
    for Gathered { step, had_plugin, .. } in &mut gathered {
        let is_unused = |token: &mut Text| !logs.processes.contains(token.as_bytes());
        step.process.take_if(|token| !*had_plugin && is_unused(token));
        step.linker.take_if(is_unused);
    }
    let recording = fs::canonicalize(directory)?;
    let setting = Setting {
        directory: path_of(file.source.as_bytes()),
        recording: &recording,
        start_ns: file.run.start,
    };
    let mut with_edges =
        Vec::from_iter(gathered.iter_mut().map(|it| (&mut it.step, std::mem::take(&mut it.edges))));
    file.files = survey::records(&files, &mut with_edges, &setting);
    file.steps = gathered.into_iter().map(|gathered| gathered.step).collect();
    reasons::note(file, before);
    let carried = base.map_or(Ok(0), |base| base.carry(file, directory))?;
    omissions.extend(gaps::of_caches(&file.steps));
    file.gaps.extend(omissions.iter().map(Omission::record));
    Ok(carried)
}

/// Reads only each file's first line.
fn logs_in(directory: &Path, run: &Text) -> io::Result<Logs> {
    let mut logs = Logs::default();
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.file_name().and_then(|name| FileKind::of(name.as_bytes())) != Some(FileKind::Log) {
            continue;
        }
        let line = first_line(&path);
        let Ok((_, module)) = Log::parse_first_line(&line) else { continue };
        if module.run.as_ref() == Some(run) {
            logs.count += 1;
            logs.processes.extend(module.process.as_ref().map(|process| process.as_bytes().to_vec()));
            let is_rust = module.host_kind() == Some(HostKind::Rust);
            logs.have_a_link |= matches!(module.phase, Phase::ThinLto | Phase::Lto) && !is_rust;
            if module.phase == Phase::Prelink && module.host_kind() == Some(HostKind::Driver) {
                logs.awaiting_a_link
                    .extend(module.process.as_ref().map(|process| process.as_bytes().to_vec()));
            }
        }
    }
    Ok(logs)
}
