//! What `passtat run` says at its end. It goes to stderr.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use passtat::format::{Phase, RunFile};
use rustc_hash::FxHashSet;

use super::output::{progress_bar, tell, terminal, warn};
use crate::model::filter::Filter;
use crate::model::recording::Recording;
use crate::model::unfinished::Fate;
use crate::query::time::rankings::Rankings;
use crate::query::time::totals::Times;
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
    let mut recording = Recording::find(std::slice::from_ref(directory))?;
    if recording.unfinished.iter().any(|compile| compile.fate == Fate::Running) {
        // A compiler that was killed along with the command takes a moment to die.
        std::thread::sleep(Duration::from_millis(300));
        recording = Recording::find(std::slice::from_ref(directory))?;
    }
    let mut times = Times::new(&Filter::default(), false);
    let (mut compiles, mut links, mut others) = (FxHashSet::default(), 0usize, 0usize);
    let bar = progress_bar(recording.files(), "reading logs");
    recording.read(&|| bar.inc(1), |entry| {
        times.add(entry);
        let module = &entry.log.module;
        match module.phase {
            _ if module.run != Some(run.as_str().into()) => {}
            Phase::ThinLto | Phase::Lto => links += 1,
            // rustc makes many modules of a crate.
            _ => drop(compiles.insert(module.process.as_ref().map(ToString::to_string))),
        }
    });
    recording.read_steps(|entry| {
        times.add_step(entry);
        let step = &entry.log.step;
        match &step.process {
            _ if step.run != Some(run.as_str().into()) => {}
            Some(process) if entry.has_its_own_file => _ = compiles.insert(Some(process.to_string())),
            _ => others += usize::from(step.coordinates.is_none()),
        }
    });
    drop(bar);
    if let Err(error) = note_sizes(run, directory) {
        warn(&format!("the sizes of the outputs were not recorded: {error}"));
    }
    times.finish();
    let has_something = !quiet && compiles.len() + links + others + recording.unfinished.len() > 0;
    let warnings = recording.all_warnings(true);
    if has_something {
        let rankings = Rankings::of(&mut times);
        let report = Report { recording: &recording, times: &times, rankings: &rankings };
        let mut text = vec![b'\n'];
        render::write(
            &report.document(&Section::for_a_screen(&times, &rankings), Section::screenful),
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
