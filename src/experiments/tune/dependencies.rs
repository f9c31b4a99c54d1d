//! What a cargo workspace may do without: dependencies that none of its code names, features, and second versions.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;
use walkdir::WalkDir;

use crate::advice::settings::{DependencyEdit, DependencyKey, Edit, Setting};
use crate::experiments::runner::Runner;
use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::filter::Filter;
use crate::query::graph::dependencies::dependencies;
use crate::query::graph::jobs::Graph;
use crate::query::sizes::Sizes;
use crate::thresholds::tuning::IN_UNUSED_FEATURES;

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

/// A dependency that a member of the workspace declares, for all platforms.
struct Direct<'a> {
    declaration: DependencyKey,
    library: &'a Package,
    is_unused: bool,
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

    /// `build` has each package's time.
    pub fn settings(&self, root: &Path, build: &Build) -> Vec<Setting> {
        let (Some(graph), whole) = (Graph::of(build), Filter::default()) else { return Vec::new() };
        let (direct, mut settings, mut unused_ns) = (self.direct(root), Vec::new(), 0 as Sum);
        let is_a_member = |name: &str| self.members().any(|member| member.name == name);
        for (package, cost) in dependencies(&graph, &Sizes::of(build, &whole)) {
            let users = direct
                .iter()
                .filter(|it| it.library.name == package.name && it.library.version == package.version);
            if users.clone().any(|it| it.is_unused) {
                unused_ns += cost.exclusive_cpu_ns;
                continue;
            }
            // Another package would keep its features on, and its version in the build.
            let declarations = Vec::from_iter(users.map(|it| it.declaration.clone()));
            if declarations.is_empty() || !cost.asked_for_by.iter().all(|user| is_a_member(&user.name)) {
                continue;
            }
            let mut offer = |change: String, edit, gives_up, estimate| {
                let edit = Edit::Dependencies(declarations.clone(), edit);
                settings.push(Setting::safe(change, edit, gives_up, estimate).only_offered());
            };
            for &version in &cost.other_versions {
                let change = format!("{} {version} in place of {}", package.name, package.version);
                offer(
                    change,
                    DependencyEdit::Version(version.to_owned()),
                    "what differs between them",
                    cost.exclusive_cpu_ns,
                );
            }
            if cost.features.len() > 1 && !is_a_member(&package.name) {
                let (change, edit) = (
                    format!("only the needed features of {}", package.name),
                    DependencyEdit::Features(Vec::new()),
                );
                offer(
                    change,
                    edit,
                    "what the others do at run time",
                    IN_UNUSED_FEATURES.of(cost.exclusive_cpu_ns),
                );
            }
        }
        let unused = Vec::from_iter(direct.into_iter().filter(|it| it.is_unused).map(|it| it.declaration));
        let change = format!(
            "no unused dependencies: {}",
            Vec::from_iter(unused.iter().map(|it| &*it.key)).join(", ")
        );
        settings.push(Setting::safe(
            change,
            Edit::Dependencies(unused, DependencyEdit::Remove),
            "",
            unused_ns,
        ));
        settings
    }

    fn members(&self) -> impl Iterator<Item = &Package> {
        self.packages.iter().filter(|package| self.workspace_members.contains(&package.id))
    }

    /// Any mention counts as a use, so that code under another `cfg`, in a test or in the docs keeps its own.
    fn direct(&self, root: &Path) -> Vec<Direct<'_>> {
        let mut direct = Vec::new();
        for package in self.members() {
            let Some(node) = self.node(&package.id) else { continue };
            let Ok(manifest) = package.manifest_path.strip_prefix(root) else { continue };
            let text = text_of(package);
            let is_named = |name: &str| {
                text.split(|it: char| !it.is_alphanumeric() && it != '_').any(|word| word == name)
            };
            for declared in package.dependencies.iter().filter(|it| it.kind.is_none() && it.target.is_none())
            {
                let key = declared.rename.as_ref().unwrap_or(&declared.name);
                let resolved = Vec::from_iter(node.deps.iter().filter_map(|dep| {
                    let library =
                        self.packages.iter().find(|it| it.id == dep.pkg && it.name == declared.name)?;
                    Some((dep, library))
                }));
                let [(dep, library)] = resolved[..] else { continue };
                let is_a_feature =
                    package.features.values().flatten().any(|feature| {
                        feature.trim_start_matches("dep:").split(['/', '?']).next() == Some(key)
                    });
                direct.push(Direct {
                    declaration: DependencyKey { manifest: manifest.to_owned(), key: key.clone() },
                    library,
                    is_unused: library.links.is_none() && !is_named(&dep.name) && !is_a_feature,
                });
            }
        }
        direct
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
