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
    pub build: String,
    pub size: Option<ProjectSize>,
    pub enabled: Option<bool>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub name: String,
    pub cc: Option<String>,
    pub cxx: Option<String>,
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
        let projects = suite.projects.iter().map(|project| project.name.as_str());
        let configs = suite.configs.iter().map(|config| config.name.as_str());
        check_names("project", projects.collect())
            .and_then(|()| check_names("config", configs.collect()))
            .with_context(|| shown.to_string())?;
        Ok(suite)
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
