//! The dependencies of a cargo workspace that none of its code names.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;
use walkdir::WalkDir;

use crate::experiments::runner::Runner;

#[derive(Deserialize)]
pub struct Metadata {
    packages: Vec<Package>,
    workspace_members: Vec<String>,
    resolve: Resolve,
}

#[derive(Deserialize)]
struct Package {
    id: String,
    name: String,
    version: String,
    manifest_path: PathBuf,
    links: Option<String>,
    dependencies: Vec<Declared>,
    features: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
struct Declared {
    name: String,
    rename: Option<String>,
    kind: Option<String>,
    target: Option<String>,
}

#[derive(Deserialize)]
struct Resolve {
    nodes: Vec<Node>,
}

#[derive(Deserialize)]
struct Node {
    id: String,
    deps: Vec<Resolved>,
    features: Vec<String>,
}

#[derive(Deserialize)]
struct Resolved {
    /// As code spells it.
    name: String,
    pkg: String,
}

#[derive(Clone)]
pub struct Unused {
    /// From the root.
    pub manifest: PathBuf,
    /// Its key in `[dependencies]`.
    pub key: String,
}

impl Metadata {
    pub fn of(root: &Path, runner: Runner) -> Result<Self> {
        let file = runner.scratch.path().join("metadata.json");
        let script = r#"cargo metadata --format-version 1 --filter-platform "$(rustc -vV | sed -n 's/^host: //p')" >"$0""#;
        let _scratch =
            runner.succeed(Command::new("sh").args(["-c", script]).arg(&file).current_dir(root))?;
        Ok(serde_json::from_slice(&fs::read(file)?)?)
    }

    /// A dependency may be there only to turn on a feature of another.
    pub fn has_the_features_of(&self, earlier: &Self) -> bool {
        let all = earlier.features();
        self.features().iter().all(|package| all.contains(package))
    }

    /// By name and version, since a package's id has the path of its copy.
    fn features(&self) -> Vec<(&str, &str, &[String])> {
        let packages = self.packages.iter().filter_map(|it| Some((it, self.node(&it.id)?)));
        packages.map(|(package, node)| (&*package.name, &*package.version, &node.features[..])).collect()
    }

    fn node(&self, id: &str) -> Option<&Node> {
        self.resolve.nodes.iter().find(|node| node.id == id)
    }

    /// Any mention counts as a use, so that code under another `cfg`, in a test or in the docs keeps its own.
    pub fn unused(&self, root: &Path) -> Vec<Unused> {
        let mut unused = Vec::new();
        for package in self.packages.iter().filter(|package| self.workspace_members.contains(&package.id)) {
            let Some(node) = self.node(&package.id) else { continue };
            let Ok(manifest) = package.manifest_path.strip_prefix(root) else { continue };
            let text = text_of(package);
            let is_named = |name: &str| {
                text.split(|it: char| !it.is_alphanumeric() && it != '_').any(|word| word == name)
            };
            for declared in package.dependencies.iter().filter(|it| it.kind.is_none() && it.target.is_none())
            {
                let key = declared.rename.as_ref().unwrap_or(&declared.name);
                let mut resolved = node.deps.iter().filter_map(|dep| {
                    let library =
                        self.packages.iter().find(|it| it.id == dep.pkg && it.name == declared.name)?;
                    Some((dep, library))
                });
                let is_a_feature =
                    package.features.values().flatten().any(|feature| {
                        feature.trim_start_matches("dep:").split(['/', '?']).next() == Some(key)
                    });
                let is_idle =
                    |(dep, library): (&Resolved, &Package)| library.links.is_none() && !is_named(&dep.name);
                if resolved.clone().next().is_some() && resolved.all(is_idle) && !is_a_feature {
                    unused.push(Unused { manifest: manifest.to_owned(), key: key.clone() });
                }
            }
        }
        unused
    }
}

/// Its code and docs, without those of the packages inside it.
fn text_of(package: &Package) -> String {
    let files = WalkDir::new(package.manifest_path.with_file_name("")).into_iter();
    let files = files.filter_entry(|it| it.depth() == 0 || !it.path().join("Cargo.toml").exists()).flatten();
    let is_text = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "rs" || ending == "md");
    let texts = files.map(|entry| entry.into_path()).filter(is_text).filter_map(|path| fs::read(path).ok());
    texts.map(|text| String::from_utf8_lossy(&text).into_owned() + "\n").collect()
}
