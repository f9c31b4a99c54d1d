//! `passtat bench`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::PossibleValue;

use super::output::{progress_bar, tell, warn};
use crate::experiments::bench::suite::ProjectSize;
use crate::experiments::bench::{Bench, BenchSettings, BuildEvent, SkipReason};
use crate::render::units::{bytes, counted, time};
use crate::render::visible;
use crate::toolchain::quoted;

/// Build projects again and again under several configurations, and measure each build
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  passtat bench suite.toml -i 10 -o results
  passtat compare results/O2.csv results/O3.csv

suite.toml:
  [[project]]
  name = \"lua\"
  dir = \"lua\"
  prepare = \"make clean\"
  build = \"make\"

  [[config]]
  name = \"O2\"
  cc = \"clang-22\"
  env = { CFLAGS = \"-O2\" }

For pipelines over a corpus, a project has files = \"corpus/*.ll\" in place of build, and each
config has passes = \"sroa,gvn\".")]
pub struct Arguments {
    #[arg(value_name = "SUITE.toml")]
    suite: PathBuf,
    /// Where the results go
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Measured builds of each project under each configuration
    #[arg(short, long, value_name = "N", default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    iterations: u32,
    /// Only these projects
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    projects: Vec<String>,
    /// Leave out larger projects
    #[arg(long, value_enum)]
    max_size: Option<ProjectSize>,
}

impl clap::ValueEnum for ProjectSize {
    fn value_variants<'a>() -> &'a [Self] {
        &[Self::Tiny, Self::Small, Self::Big, Self::Huge]
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(match self {
            Self::Tiny => "tiny",
            Self::Small => "small",
            Self::Big => "big",
            Self::Huge => "huge",
        }))
    }
}

pub fn execute(arguments: &Arguments) -> Result<ExitCode> {
    let Arguments { suite, output, iterations, projects, max_size } = arguments;
    let settings = BenchSettings { suite, output, iterations: *iterations, projects, max_size: *max_size };
    let mut bench = Bench::prepare(&settings, |project, reason| {
        let reason = match reason {
            SkipReason::Disabled => "disabled",
            SkipReason::TooLarge => "larger than --max-size",
        };
        tell(&format!("skipping {project}: it is {reason}"));
    })?;
    let outcome = run_with_progress(&mut bench, *iterations);

    bench.notes().iter().for_each(|note| warn(note));
    let saved = bench.results.iter().filter(|results| results.rows > 0);
    let files: Vec<String> =
        saved.filter_map(|results| Some(quoted(output.join(results.path.file_name()?)))).collect();
    let next =
        if files.len() > 1 { format!("; next: passtat compare {}", files.join(" ")) } else { String::new() };
    let builds: usize = bench.results.iter().map(|results| results.rows).sum();
    tell(&format!("saved {} in {}{next}", counted(builds, "build"), output.display()));
    let failures = outcome?;
    if failures > 0 {
        warn(&format!("{} failed, and no failed build is counted", counted(failures, "build")));
    }
    Ok(super::verdict(failures == 0))
}

fn run_with_progress(bench: &mut Bench, iterations: u32) -> Result<usize> {
    let bar = progress_bar(bench.planned_builds(), "building");
    bench.run(|build, event| {
        let stage = build
            .iteration
            .map_or("warm-up".to_owned(), |iteration| format!("{} of {iterations}", iteration + 1));
        let title = format!("{} under {}, {stage}", build.project, build.config);
        match event {
            BuildEvent::Started => return bar.set_message(visible(&title)),
            BuildEvent::Measured(measure) if bar.is_hidden() => {
                let (done, all) = (bar.position() + 1, bar.length().unwrap_or(0));
                let left = bar.elapsed().as_millis() as u64 * all.saturating_sub(done) / done / 1000;
                let took = time(measure.wall_time_ns);
                tell(&format!("{title}: {took}, {}; about {left} s left", bytes(measure.peak_bytes as f64)));
            }
            BuildEvent::Failed(error) => bar.suspend(|| format!("{title}: {error:#}").lines().for_each(tell)),
            BuildEvent::Measured(_) | BuildEvent::Skipped => {}
        }
        bar.inc(1);
    })
}
