//! What `passtat run` says at its end. It goes to stderr.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::Result;
use passtat::format::names::{self, FileKind};
use passtat::format::{Collect, GapCause, RunFile, Statistic, StepFile};
use rustc_hash::{FxHashMap, FxHashSet};

use super::output::{tell, terminal, warn};
use super::{explain, input};
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::model::front_end::crates;
use crate::model::read::frames::Symbolizer;
use crate::model::read::stacks;
use crate::model::read::steps::token_in;
use crate::model::token::token;
use crate::model::unfinished::Fate;
use crate::query::rankings::{Listing, Rankings};
use crate::record::{outputs, store};
use crate::render::units::counted;
use crate::render::views::report::Report;
use crate::render::views::sections::Section;
use crate::render::{self, Format};
use crate::toolchain::quoted;

#[derive(clap::Args)]
pub struct Arguments {
    run: String,
    directory: PathBuf,
    #[arg(long)]
    quiet: bool,
}

pub fn execute(Arguments { run, directory, quiet }: &Arguments) -> Result<()> {
    if let Err(error) = note_stacks(run, directory) {
        warn(&format!("rustc's phases were not recorded: {error}"));
    }
    let detail =
        if *quiet { Detail::default() } else { Detail { hotspots: true, ..explain::for_findings() } };
    let load = || input::load(std::slice::from_ref(directory), &Filter::default(), detail);
    let mut build = load()?;
    if build.recording.unfinished.iter().any(|compile| compile.fate == Fate::Running) {
        // A compiler that was killed along with the command takes a moment to die.
        std::thread::sleep(Duration::from_millis(300));
        build = load()?;
    }
    let (this_run, mut compiles, mut links, mut others) =
        (Some(token(run.as_bytes())), FxHashSet::default(), 0usize, 0usize);
    for module in build.modules.iter().filter(|module| module.run == this_run) {
        // rustc makes many modules of a crate.
        if module.is_of_a_link() { links += 1 } else { _ = compiles.insert(module.process) }
    }
    for step in build.steps.iter().filter(|step| step.run == this_run) {
        match step.process {
            Some(process) if !step.was_watched => _ = compiles.insert(process),
            _ => others += usize::from(!step.coordinates),
        }
    }
    if let Err(error) = note_sizes(run, directory) {
        warn(&format!("the sizes of the outputs were not recorded: {error}"));
    }
    let has_something = !quiet && compiles.len() + links + others + build.recording.unfinished.len() > 0;
    let warnings = build.recording.warnings_with(|gap| gap.cause != GapCause::Incremental);
    if has_something {
        let rankings = Rankings::of(&mut build, Listing::default());
        let mut text = vec![b'\n'];
        render::write(
            &Report::of(&rankings).document(
                &Section::for_a_screen(&rankings),
                Section::screenful,
                |document| explain::add_briefly(&rankings, document),
            ),
            Format::Text(terminal(io::stderr())),
            &mut text,
        )?;
        text.push(b'\n');
        // With stderr gone there is no one left to tell.
        let _ = io::stderr().write_all(&text);
    }
    warnings.iter().for_each(|warning| warn(warning));
    if has_something {
        let links =
            if links > 0 { format!(" and {} at link time", counted(links, "module")) } else { String::new() };
        let others =
            if others > 0 { format!(", and {}", counted(others, "other step")) } else { String::new() };
        tell(&format!(
            "recorded {}{links}{others}; what was up to date is not among them. For more: passtat report {}",
            counted(compiles.len(), "compile"),
            quoted(directory)
        ));
    }
    Ok(())
}

fn note_sizes(run: &str, directory: &Path) -> Result<()> {
    let text = fs::read(directory.join(format!("{run}.run")))?;
    let collect = Collect::from_setting(&env::var(names::COLLECT).unwrap_or_default()).0;
    let disassembler = collect.has(Statistic::Machine).then(outputs::machine::disassembler).transpose();
    let disassembler = disassembler.unwrap_or_else(|error| {
        warn(&format!("machine instructions were not recorded: {error}"));
        None
    });
    for problem in outputs::note(&RunFile::parse(&text)?, directory, disassembler.as_deref())? {
        warn(&problem);
    }
    Ok(())
}

/// Names the frames of all stacks while their libraries are still the same, and sums each rustc's up in its `.step`
/// file. One that was killed has none, and its stacks stay.
fn note_stacks(run: &str, directory: &Path) -> Result<()> {
    let (mut stack_files, mut step_files) = (Vec::new(), FxHashMap::default());
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        match path.file_name().and_then(|name| FileKind::of(name.as_encoded_bytes())) {
            Some(FileKind::Stacks) => stack_files.push(path),
            Some(FileKind::Step) => _ = step_files.insert(token_in(&path).to_vec(), path),
            _ => {}
        }
    }
    let mut symbolizer = Symbolizer::default();
    for stacks_path in stack_files {
        let mut note = || {
            if let Some(named) = stacks::with_names(&stacks_path, &mut symbolizer)? {
                store::whole(&stacks_path, &named)?;
            }
            let Some(step_path) = step_files.get(token_in(&stacks_path)) else { return Ok(()) };
            note_phases(run, &stacks_path, step_path, &mut symbolizer)
        };
        if let Err(error) = note() {
            warn(&format!("cannot sum up {}: {error}", stacks_path.display()));
        }
    }
    Ok(())
}

fn note_phases(run: &str, stacks_path: &Path, step_path: &Path, symbolizer: &mut Symbolizer) -> Result<()> {
    let (text, mut amended) = (fs::read(step_path)?, Vec::new());
    let mut file = StepFile::parse(&text)?;
    if file.step.crate_type.is_none() || file.step.run != Some(run.into()) {
        return Ok(());
    }
    let stacks = stacks::read(stacks_path, symbolizer)?;
    crates::add_samples(&stacks.samples, &mut file);
    file.write(&mut amended);
    store::whole(step_path, &amended)?;
    if stacks.is_transient {
        fs::remove_file(stacks_path)?;
    }
    Ok(())
}
