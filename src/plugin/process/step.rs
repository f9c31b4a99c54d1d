//! The `.step` file, which is written as the process ends.

use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering;
use std::time::SystemTime;

use super::identity::Process;
use super::module_files::prefix;
use super::stacks;
use crate::format::hosts::HostKind;
use crate::format::{Step, StepFile, Text};
use crate::plugin::sys::usage;

pub fn write(process: &Process) {
    stacks::note_libraries();
    let mut front_end = std::mem::take(&mut *process.front_end.lock());
    if process.host_kind() == Some(HostKind::Rust) {
        front_end.step.start_up_cpu_time_ns = Some(process.clock.processor_time_at_load().as_nanos() as u64);
    }
    let (line, settings) = (&process.command_line, &process.settings);
    let is_a_driver = matches!(process.host_kind(), Some(HostKind::Driver | HostKind::Fortran));
    if is_a_driver && front_end.step.input.is_none() && !process.has_seen_a_source.load(Ordering::Relaxed) {
        return;
    }
    let given = line.sources().first().map(|source| Text::from(source.bytes()));
    let text = |bytes: &Option<Vec<u8>>| bytes.clone().map(Text::from);
    let time = process.clock.wall_time().unwrap_or_default();
    let link_time = usage::time_of_children().saturating_sub(process.earlier_time_of_children);
    let fortran_source = given.clone().filter(|_| process.host_kind() == Some(HostKind::Fortran));
    let step = Step {
        process: Some(process.token.as_str().into()),
        run: text(&settings.run),
        pid: std::process::id().into(),
        directory: settings.working_dir.as_os_str().as_bytes().into(),
        tool: process.name().into(),
        input: front_end.step.input.clone().or(text(&process.crate_name)).or(fortran_source),
        output: front_end.step.output.clone().or(text(&process.output_file)),
        crate_type: line.crate_type().map(Text::from),
        crate_root: given.filter(|_| line.crate_type().is_some()),
        options: line.stored(),
        start: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(time).as_nanos() as u64,
        peak_memory_bytes: Some(usage::peak_memory_bytes()),
        time_ns: time.as_nanos() as u64,
        cpu_time_ns: process.clock.processor_time().as_nanos() as u64,
        link_cpu_time_ns: line.crate_type().map(|_| link_time.as_nanos() as u64),
        ..front_end.step.clone()
    };
    let source = step.input.clone().unwrap_or(step.tool.clone());
    let (name, mut bytes) = (prefix(settings, source.as_bytes()), Vec::new());
    StepFile { source, step, ..front_end }.write(&mut bytes);
    let ending = |count| format!("{}{}.step", "0".repeat(count as usize), process.token);
    process.output.write(&name, ending, |out| out.write_all(&bytes));
}
