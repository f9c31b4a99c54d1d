//! `passtat bench`.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};

use super::output::{progress_bar, tell, warn};
use crate::analysis::time::benchmark::logs_of;
use crate::experiments::suite::{Config, Project, Size, Suite};
use crate::launch::compiler::Compiler;
use crate::launch::inject::Injection;
use crate::launch::job::{self, Interrupted, Outcome};
use crate::launch::{llvm_tools, quoted};
use crate::logs::names::miss;
use crate::render::csv;
use crate::render::units::{bytes, counted, time};

const COLUMNS: [&str; 5] = ["index", "time", "memory", "iteration", "project"];
const LINES_OF_A_FAILURE: usize = 30;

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
  env = { CFLAGS = \"-O2\" }")]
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
    max_size: Option<Size>,
}

/// One project under one configuration.
struct Build<'a> {
    project: &'a Project,
    config: &'a Config,
    words: [OsString; 3],
    injection: Injection,
    /// Set when its warm-up fails.
    is_broken: bool,
}

/// A configuration's CSV file, which grows by whole lines.
struct Results {
    path: PathBuf,
    rows: usize,
}

pub fn execute(arguments: &Arguments) -> Result<ExitCode> {
    let suite = Suite::read(&arguments.suite)?;
    let projects = chosen_projects(&suite, arguments)?;
    let directory = std::path::absolute(&arguments.output)?;
    let mut results: Vec<Results> = suite
        .configs
        .iter()
        .map(|config| Results { path: directory.join(format!("{}.csv", config.name)), rows: 0 })
        .collect();
    if let Some(earlier) = results.iter().find(|results| results.path.exists()) {
        bail!("{} holds earlier results: choose another directory, or remove them", earlier.path.display());
    }
    let builds_of = |project| {
        suite.configs.iter().map(|config| Build::prepare(project, config)).collect::<Result<Vec<_>>>()
    };
    let mut builds: Vec<Vec<Build>> = projects.into_iter().map(builds_of).collect::<Result<_>>()?;
    fs::create_dir_all(&directory)
        .with_context(|| format!("cannot make the directory {}", directory.display()))?;

    let outcome = measure_all(&mut builds, &mut results, arguments.iterations, &directory);
    let notes: std::collections::BTreeSet<String> =
        builds.iter().flatten().flat_map(|build| build.injection.notes()).collect();
    notes.iter().for_each(|note| warn(note));
    let files = suite.configs.iter().zip(&results).filter(|(_, results)| results.rows > 0);
    let files: Vec<String> =
        files.map(|(config, _)| quoted(arguments.output.join(format!("{}.csv", config.name)))).collect();
    let next = if files.len() > 1 {
        format!("; next: passtat compare {}", files[..2].join(" "))
    } else {
        String::new()
    };
    tell(&format!(
        "saved {} in {}{next}",
        counted(results.iter().map(|results| results.rows).sum::<usize>(), "build"),
        arguments.output.display()
    ));
    let failures = outcome?;
    if failures > 0 {
        warn(&format!("{} failed, and no failed build is counted", counted(failures, "build")));
    }
    Ok(super::verdict(failures == 0))
}

fn chosen_projects<'a>(suite: &'a Suite, arguments: &Arguments) -> Result<Vec<&'a Project>> {
    let names = || suite.projects.iter().map(|project| project.name.clone());
    if let Some(unknown) = arguments.projects.iter().find(|wanted| !names().any(|name| name == **wanted)) {
        return Err(miss("project", unknown, names()));
    }
    let mut chosen = Vec::new();
    for project in suite
        .projects
        .iter()
        .filter(|project| arguments.projects.is_empty() || arguments.projects.contains(&project.name))
    {
        if project.enabled == Some(false) {
            tell(&format!("skipping {}: it is disabled", project.name));
        } else if arguments.max_size.is_some() && project.size > arguments.max_size {
            tell(&format!("skipping {}: it is larger than --max-size", project.name));
        } else if !project.dir.is_dir() {
            bail!("the project {} has no directory {}", project.name, project.dir.display());
        } else {
            chosen.push(project);
        }
    }
    if chosen.is_empty() {
        bail!("no project is left to build");
    }
    Ok(chosen)
}

/// Returns the number of builds that failed.
fn measure_all(
    builds: &mut [Vec<Build>],
    results: &mut [Results],
    iterations: u32,
    directory: &Path,
) -> Result<usize> {
    let bar = progress_bar((iterations as usize + 1) * builds.len() * results.len(), "building");
    let mut failures = 0;
    for round in 0..=iterations {
        let iteration = round.checked_sub(1);
        for project in builds.iter_mut() {
            // Each configuration goes first in its turn.
            for index in
                (0..results.len()).map(|place| (place + round as usize) % results.len()).collect::<Vec<_>>()
            {
                let build = &mut project[index];
                let stage = iteration
                    .map_or("warm-up".to_owned(), |iteration| format!("{} of {iterations}", iteration + 1));
                let title = format!("{} under {}, {stage}", build.project.name, build.config.name);
                bar.set_message(crate::render::visible(&title));
                let logs = tempfile::Builder::new().prefix(".building-").tempdir_in(directory)?;
                match (!build.is_broken).then(|| build.run(logs.path())) {
                    Some(Ok(outcome)) => {
                        iteration
                            .map(|iteration| {
                                results[index].add(build.project, iteration, &outcome, logs.path())
                            })
                            .transpose()?;
                        if bar.is_hidden() {
                            let (took, left) =
                                (time(outcome.wall_time.as_nanos() as u64), bar.eta().as_secs());
                            tell(&format!(
                                "{title}: {took}, {}; about {left} s left",
                                bytes(outcome.peak_bytes as f64)
                            ));
                        }
                    }
                    Some(Err(error)) if error.is::<Interrupted>() => return Err(error),
                    Some(Err(error)) => {
                        (failures, build.is_broken) = (failures + 1, iteration.is_none());
                        bar.suspend(|| format!("{title}: {error:#}").lines().for_each(tell));
                    }
                    None => {}
                }
                bar.inc(1);
            }
        }
    }
    Ok(failures)
}

impl<'a> Build<'a> {
    fn prepare(project: &'a Project, config: &'a Config) -> Result<Self> {
        let words = ["sh", "-c", &project.build].map(OsString::from);
        if let Some(cc) = config.cc.as_ref().filter(|cc| which::which(cc).is_err()) {
            bail!("cannot find {cc}, the compiler of the config {}", config.name);
        }
        // A compiler with no LLVM is measured all the same, with no pass times.
        let recorded = config.cc.as_deref().filter(|cc| Compiler::identify(cc).is_ok()).map(OsStr::new);
        Ok(Self {
            project,
            config,
            injection: Injection::prepare(&words, recorded)?,
            words,
            is_broken: false,
        })
    }

    fn run(&self, logs: &Path) -> Result<Outcome> {
        if let Some(prepare) = &self.project.prepare {
            self.step("preparing", Command::new("sh").args(["-c", prepare]))?;
        }
        let mut command = self.injection.command(&self.words);
        llvm_tools::record(&mut command, "passes,backend", logs);
        self.step("the build", &mut command)
    }

    fn step(&self, what: &str, command: &mut Command) -> Result<Outcome> {
        let cc =
            self.config.cc.as_ref().map(which::which).transpose()?.map(std::path::absolute).transpose()?;
        let cxx = self.config.cxx.as_ref().map(PathBuf::from).or_else(|| {
            let name = cc.as_ref()?.file_name()?.to_str()?;
            let names = [("clang", "clang++"), ("gcc", "g++"), ("cc", "c++")];
            let (c, cxx) = names.into_iter().find(|(c, _)| name.contains(c))?;
            let name = name.replacen(c, cxx, 1);
            [cc.as_ref()?.with_file_name(&name), name.into(), cc.as_ref()?.with_file_name(cxx)]
                .iter()
                .find_map(|path| which::which(path).ok())
        });
        command
            .current_dir(&self.project.dir)
            .envs(cc.iter().map(|cc| ("CC", cc)))
            .envs(cxx.iter().map(|cxx| ("CXX", cxx)));
        for (name, value) in &self.config.env {
            // Ours loads the plugin, and must stay.
            let ours = command
                .get_envs()
                .find(|(set, _)| *set == "CCC_OVERRIDE_OPTIONS" && set == &name.as_str())
                .and_then(|(_, ours)| ours);
            let value = ours.map_or(value.clone(), |ours| {
                format!("{} {}", ours.display(), value.trim_start_matches('#'))
            });
            command.env(name, value);
        }
        let outcome = job::run(command, |_| false)?;
        if !outcome.status.success() {
            let output = outcome.output();
            let lines: Vec<&str> = output.lines().collect();
            bail!(
                "{what} failed ({})\n{}",
                outcome.status,
                lines[lines.len().saturating_sub(LINES_OF_A_FAILURE)..].join("\n")
            );
        }
        Ok(outcome)
    }
}

impl Results {
    fn add(&mut self, project: &Project, iteration: u32, outcome: &Outcome, logs: &Path) -> Result<()> {
        let kept = logs_of(&self.path, &project.name, &iteration.to_string());
        let figures = [
            self.rows.to_string(),
            outcome.wall_time.as_secs_f64().to_string(),
            outcome.peak_bytes.to_string(),
            iteration.to_string(),
        ];
        let header = if self.rows == 0 { csv::line(COLUMNS)? } else { Vec::new() };
        let text =
            [header, csv::line(figures.iter().map(String::as_str).chain([project.name.as_str()]))?].concat();
        let save = || {
            if fs::read_dir(logs)?.next().is_some() {
                fs::create_dir_all(kept.parent().unwrap_or(&kept))?;
                fs::rename(logs, &kept)?;
            }
            File::options().create(true).append(true).open(&self.path)?.write_all(&text)
        };
        save().with_context(|| format!("cannot save {} and {}", self.path.display(), kept.display()))?;
        self.rows += 1;
        Ok(())
    }
}
