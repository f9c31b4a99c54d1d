//! The file that says what `passtat bench` builds, and how.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use serde::Deserialize;

use crate::text::small_file;

const MOST_MIB: u64 = 1;

#[derive(Clone, Copy, PartialEq, PartialOrd, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ProjectSize {
    Tiny,
    Small,
    Big,
    Huge,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Project {
    pub name: String,
    #[serde(default)]
    pub dir: PathBuf,
    pub prepare: Option<String>,
    /// It has either this or `files`.
    pub build: Option<String>,
    /// A pattern, below `dir`.
    pub files: Option<String>,
    /// For compiling `files`.
    #[serde(default)]
    pub flags: Vec<String>,
    pub size: Option<ProjectSize>,
    pub enabled: Option<bool>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub name: String,
    pub cc: Option<String>,
    pub cxx: Option<String>,
    /// These three are for a project's `files`.
    pub passes: Option<String>,
    #[serde(default)]
    pub plugins: Vec<PathBuf>,
    #[serde(default)]
    pub flags: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    #[serde(default, rename = "project")]
    pub projects: Vec<Project>,
    #[serde(default, rename = "config")]
    pub configs: Vec<Config>,
}

impl Suite {
    pub fn read(path: &Path) -> Result<Self> {
        let shown = path.display();
        let bytes = small_file::read(path, MOST_MIB)?;
        let line_at = |offset: usize| bytes[..offset].iter().filter(|&&byte| byte == b'\n').count() + 1;
        let text = str::from_utf8(&bytes).map_err(|error| {
            anyhow!(
                "{shown}, line {}: not UTF-8, as TOML must be: save it as UTF-8",
                line_at(error.valid_up_to())
            )
        })?;
        let mut suite: Self = toml::from_str(text).map_err(|error| {
            anyhow!(
                "{shown}, line {}: {}",
                line_at(error.span().map_or(0, |span| span.start)),
                error.message()
            )
        })?;
        let directory = std::path::absolute(path)?.with_file_name("");
        suite.projects.iter_mut().for_each(|project| project.dir = directory.join(&project.dir));
        for plugin in suite.configs.iter_mut().flat_map(|config| &mut config.plugins) {
            *plugin = directory.join(&plugin);
        }
        let projects = suite.projects.iter().map(|project| project.name.as_str());
        let configs = suite.configs.iter().map(|config| config.name.as_str());
        check_names("project", projects.collect())
            .and_then(|()| check_names("config", configs.collect()))
            .and_then(|()| suite.check_keys())
            .with_context(|| shown.to_string())?;
        Ok(suite)
    }

    /// A key that had no effect would make two configurations seem alike.
    fn check_keys(&self) -> Result<()> {
        let is_for_files =
            |it: &&Config| it.passes.is_some() || !it.plugins.is_empty() || !it.flags.is_empty();
        for project @ Project { name, .. } in &self.projects {
            match (&project.build, &project.files, self.configs.iter().find(is_for_files)) {
                (Some(_), Some(_), _) | (None, None, _) => {
                    bail!("the project {name} needs either `build` or `files`")
                }
                (Some(_), ..) if !project.flags.is_empty() => {
                    bail!("the project {name} has `flags`, which go with `files`")
                }
                (Some(_), _, Some(config)) => bail!(
                    "`passes`, `plugins` and `flags` in the config {} can't reach the `build` of {name}: use `env`, or `files`",
                    config.name
                ),
                _ => {}
            }
        }
        match self.configs.iter().flat_map(|config| &config.plugins).find(|plugin| !plugin.is_file()) {
            Some(plugin) => bail!("there is no plugin {}", plugin.display()),
            None => Ok(()),
        }
    }
}

/// They become the names of files.
fn check_names(kind: &str, names: Vec<&str>) -> Result<()> {
    if names.is_empty() {
        bail!("there is no [[{kind}]]");
    }
    for (index, name) in names.iter().enumerate() {
        if name.is_empty()
            || name.starts_with('.')
            || name.contains('/')
            || name.contains(char::is_control)
            || name.trim() != *name
        {
            bail!(
                "the {kind} name \"{name}\" can't be a file's: it may not be empty, start with a dot, hold a slash, or end in a space"
            );
        } else if names[..index].contains(name) {
            bail!("two of the {kind}s are named \"{name}\"");
        }
    }
    Ok(())
}
