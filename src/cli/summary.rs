//! What `passtat run` says at its end. It goes to stderr.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use passtat::format::{GapCause, RunFile};
use rustc_hash::FxHashSet;

use super::input;
use super::output::{tell, terminal, warn};
use crate::model::detail::Detail;
use crate::model::filter::Filter;
use crate::model::token::token;
use crate::model::unfinished::Fate;
use crate::query::rankings::{Listing, Rankings};
use crate::record::outputs;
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
    let detail = Detail { hotspots: !quiet, ..Detail::default() };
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
            Some(process) if step.has_its_own_file => _ = compiles.insert(process),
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
            &Report::of(&rankings).document(&Section::for_a_screen(&rankings), Section::screenful),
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
    let text = std::fs::read(directory.join(format!("{run}.run")))?;
    Ok(outputs::note(&RunFile::parse(&text)?, directory)?)
}
