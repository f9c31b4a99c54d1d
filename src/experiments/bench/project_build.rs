//! Builds one project under one configuration.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

use super::suite::{Config, Project};
use crate::experiments::job::{self, Outcome};
use crate::experiments::llvm_tools;
use crate::record::recorder::{Recorder, Settings};

const LINES_OF_A_FAILURE: usize = 30;

pub struct ProjectBuild {
    pub project: Project,
    pub config: Config,
    pub recorder: Recorder,
    /// Set when its warm-up fails.
    pub is_broken: bool,
}

impl ProjectBuild {
    pub fn prepare(project: &Project, config: &Config) -> Result<Self> {
        if let Some(cc) = config.cc.as_ref().filter(|cc| which::which(cc).is_err()) {
            bail!("cannot find {cc}, the compiler of the config {}", config.name);
        }
        Ok(Self {
            project: project.clone(),
            config: config.clone(),
            recorder: Recorder::start(Settings::default())?,
            is_broken: false,
        })
    }

    pub fn run(&self, logs: &Path) -> Result<Outcome> {
        if let Some(prepare) = &self.project.prepare {
            succeed("preparing", &mut self.command(prepare)?)?;
        }
        let mut command = self.command(&self.project.build)?;
        llvm_tools::record(&mut command, "passes,backend,frontend", logs);
        self.recorder.apply(&mut command);
        succeed("the build", &mut command)
    }

    fn command(&self, script: &str) -> Result<Command> {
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
        let mut command = Command::new("sh");
        command
            .args(["-c", script])
            .current_dir(&self.project.dir)
            .envs(cc.iter().map(|cc| ("CC", cc)))
            .envs(cxx.iter().map(|cxx| ("CXX", cxx)));
        command.envs(&self.config.env);
        Ok(command)
    }
}

fn succeed(what: &str, command: &mut Command) -> Result<Outcome> {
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
