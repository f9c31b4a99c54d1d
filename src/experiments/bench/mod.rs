//! Builds a suite's projects again and again, with the configurations interleaved.

mod corpus;
mod project_build;
pub mod results;
pub mod suite;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail};
use passtat::format::{Collect, Statistic, names};

use crate::advice::measure::Measure;
use crate::experiments::job::Interrupted;
use crate::model::names::miss;
use project_build::ProjectBuild;
use results::ResultsFile;
use suite::{Project, ProjectSize, Suite};

pub struct BenchSettings<'a> {
    pub suite: &'a Path,
    pub output: &'a Path,
    pub iterations: u32,
    /// All, if empty.
    pub projects: &'a [String],
    pub max_size: Option<ProjectSize>,
}

pub enum SkipReason {
    Disabled,
    TooLarge,
}

/// One build of the schedule.
pub struct BuildId<'a> {
    pub project: &'a str,
    pub config: &'a str,
    /// From 0. `None` is the warm-up.
    pub iteration: Option<u32>,
}

/// Each build starts, and then has one of the other events.
pub enum BuildEvent<'a> {
    Started,
    Measured(&'a Measure),
    Failed(&'a anyhow::Error),
    /// Its warm-up had failed.
    Skipped,
}

pub struct Bench {
    directory: PathBuf,
    iterations: u32,
    collect: String,
    /// By project, then by configuration.
    builds: Vec<Vec<ProjectBuild>>,
    /// By configuration.
    pub results: Vec<ResultsFile>,
}

impl Bench {
    /// Finds the mistakes that it can before anything is built.
    pub fn prepare(settings: &BenchSettings, on_skip: impl FnMut(&str, SkipReason)) -> Result<Self> {
        let suite = Suite::read(settings.suite)?;
        let projects = chosen_projects(&suite, settings, on_skip)?;
        let directory = std::path::absolute(settings.output)?;
        let results: Vec<_> =
            suite.configs.iter().map(|config| ResultsFile::of(&config.name, &directory)).collect();
        if let Some(earlier) = results.iter().find(|results| results.path.exists()) {
            bail!(
                "{} holds earlier results: choose another directory, or remove them",
                earlier.path.display()
            );
        }
        let builds_of =
            |project| suite.configs.iter().map(|config| ProjectBuild::prepare(project, config)).collect();
        let builds = projects.into_iter().map(builds_of).collect::<Result<_>>()?;
        fs::create_dir_all(&directory)
            .with_context(|| format!("cannot make the directory {}", directory.display()))?;
        Ok(Self { directory, iterations: settings.iterations, collect: collect_setting(), builds, results })
    }

    /// With the warm-ups.
    pub fn planned_builds(&self) -> usize {
        (self.iterations as usize + 1) * self.builds.len() * self.results.len()
    }

    /// Returns the number of builds that failed. After an error, `results` has those that were saved.
    pub fn run(&mut self, mut report: impl FnMut(&BuildId, BuildEvent)) -> Result<usize> {
        let (mut failures, configs) = (0, self.results.len());
        for round in 0..=self.iterations {
            let iteration = round.checked_sub(1);
            for project in &mut self.builds {
                // Each configuration goes first in its turn.
                for index in (0..configs).map(|place| (place + round as usize) % configs) {
                    let build = &mut project[index];
                    let id = BuildId { project: &build.project.name, config: &build.config.name, iteration };
                    report(&id, BuildEvent::Started);
                    let logs = tempfile::Builder::new().prefix(".building-").tempdir_in(&self.directory)?;
                    match (!build.is_broken).then(|| build.run(logs.path(), &self.collect)) {
                        Some(Ok(measure)) => {
                            if let Some(iteration) = iteration {
                                self.results[index].add(id.project, iteration, &measure, logs.path())?;
                            }
                            report(&id, BuildEvent::Measured(&measure));
                        }
                        Some(Err(error)) if error.is::<Interrupted>() => return Err(error),
                        Some(Err(error)) => {
                            (failures, build.is_broken) = (failures + 1, iteration.is_none());
                            report(&id, BuildEvent::Failed(&error));
                        }
                        None => report(&id, BuildEvent::Skipped),
                    }
                }
            }
        }
        Ok(failures)
    }

    /// What may have kept something out of the logs.
    pub fn notes(&self) -> BTreeSet<String> {
        let (collect, complaint) = Collect::from_setting(&self.collect);
        let unweighed = "machine instructions were not recorded: only `passtat run` notes a build's outputs";
        let problems = self.builds.iter().flatten().flat_map(|build| build.recorder.problems());
        problems
            .chain(complaint)
            .chain(collect.has(Statistic::Machine).then(|| unweighed.to_owned()))
            .collect()
    }
}

/// What `compare` needs, and what the user adds.
fn collect_setting() -> String {
    format!(
        "passes,backend,frontend,{},+passes,+backend,+frontend",
        env::var(names::COLLECT).unwrap_or_default()
    )
}

fn chosen_projects<'a>(
    suite: &'a Suite,
    settings: &BenchSettings,
    mut on_skip: impl FnMut(&str, SkipReason),
) -> Result<Vec<&'a Project>> {
    let names = || suite.projects.iter().map(|project| project.name.clone());
    if let Some(unknown) = settings.projects.iter().find(|wanted| !names().any(|name| name == **wanted)) {
        return Err(miss("project", unknown, names()));
    }
    let mut chosen = Vec::new();
    for project in suite
        .projects
        .iter()
        .filter(|project| settings.projects.is_empty() || settings.projects.contains(&project.name))
    {
        if project.enabled == Some(false) {
            on_skip(&project.name, SkipReason::Disabled);
        } else if settings.max_size.is_some() && project.size > settings.max_size {
            on_skip(&project.name, SkipReason::TooLarge);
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
