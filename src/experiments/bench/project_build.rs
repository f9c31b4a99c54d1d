//! Builds one project under one configuration.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

use super::suite::{Config, Project};
use crate::launch::compiler::Compiler;
use crate::launch::inject::Injection;
use crate::launch::job::{self, Outcome};
use crate::launch::llvm_tools;

const LINES_OF_A_FAILURE: usize = 30;

pub struct ProjectBuild {
    pub project: Project,
    pub config: Config,
    words: [OsString; 3],
    pub injection: Injection,
    /// Set when its warm-up fails.
    pub is_broken: bool,
}

impl ProjectBuild {
    pub fn prepare(project: &Project, config: &Config) -> Result<Self> {
        let words = ["sh", "-c", &project.build].map(OsString::from);
        if let Some(cc) = config.cc.as_ref().filter(|cc| which::which(cc).is_err()) {
            bail!("cannot find {cc}, the compiler of the config {}", config.name);
        }
        // A compiler with no LLVM is measured all the same, with no pass times.
        let recorded = config.cc.as_deref().filter(|cc| Compiler::identify(cc).is_ok()).map(OsStr::new);
        Ok(Self {
            project: project.clone(),
            config: config.clone(),
            injection: Injection::prepare_in(&project.dir, &words, recorded)?,
            words,
            is_broken: false,
        })
    }

    pub fn run(&self, logs: &Path) -> Result<Outcome> {
        if let Some(prepare) = &self.project.prepare {
            self.step("preparing", Command::new("sh").args(["-c", prepare]))?;
        }
        let mut command = self.injection.command(&self.words);
        llvm_tools::record(&mut command, "passes,backend,frontend", logs);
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
