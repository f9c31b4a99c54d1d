//! Builds one project under one configuration.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use tempfile::TempDir;

use super::corpus;
use super::suite::{Config, Project};
use crate::advice::measure::Measure;
use crate::experiments::runner::{Limits, Runner};
use crate::record::recorder::{Recorder, Settings};
use crate::toolchain::scratch;

const LINES_OF_A_FAILURE: usize = 30;

pub struct ProjectBuild {
    pub project: Project,
    pub config: Config,
    pub recorder: Recorder,
    /// Set when its warm-up fails.
    pub is_broken: bool,
    /// For sh.
    script: String,
    scratch: TempDir,
}

impl ProjectBuild {
    pub fn prepare(project: &Project, config: &Config) -> Result<Self> {
        if let Some(cc) = config.cc.as_ref().filter(|cc| which::which(cc).is_err()) {
            bail!("cannot find {cc}, the compiler of the config {}", config.name);
        }
        let mut build = Self {
            project: project.clone(),
            config: config.clone(),
            recorder: Recorder::start(Settings::default())?,
            is_broken: false,
            script: project.build.clone().unwrap_or_default(),
            scratch: scratch::directory()?,
        };
        if let Some(pattern) = &project.files {
            // That may make the files.
            let script = build
                .run_prepare()
                .and_then(|()| corpus::command(pattern, project, config, build.scratch.path()));
            build.script =
                script.with_context(|| format!("{} under the config {}", project.name, config.name))?;
        }
        Ok(build)
    }

    fn run_prepare(&self) -> Result<()> {
        if let Some(prepare) = &self.project.prepare {
            self.run_script("preparing", prepare, Runner::new(Limits::NONE)?)?;
        }
        Ok(())
    }

    pub fn run(&self, logs: &Path, collect: &str) -> Result<Measure> {
        self.run_prepare()?;
        // A corpus is for what each pass does, and a build for its time, to which counting would add.
        let counts = if self.project.files.is_some() { "opcodes" } else { "" };
        let (collect, recorder) = (&*format!("{counts},{collect}"), Some(&self.recorder));
        let runner = Runner { collect, recorder, logs: logs.to_owned(), ..Runner::new(Limits::NONE)? };
        self.run_script("the build", &self.script, runner)
    }

    fn run_script(&self, what: &str, script: &str, runner: Runner) -> Result<Measure> {
        let ran = runner.run(&mut self.command(script)?)?;
        if !ran.status.success() {
            let tail = ran.tail();
            let lines = Vec::from_iter(tail.lines());
            let last = lines[lines.len().saturating_sub(LINES_OF_A_FAILURE)..].join("\n");
            bail!("{what} failed ({})\n{last}", ran.status);
        }
        Ok(ran.measure)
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
