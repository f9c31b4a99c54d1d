//! Says the chosen changes in CMake's language, and builds a copy of the project with them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::Session;
use super::copy::ProjectCopy;
use super::groups::{Group, Source};
use super::includes::without_lines;
use super::replays::{LINE_TABLES, Plan};
use crate::advice::settings::Edit;
use crate::model::build::Build;
use crate::toolchain::scratch;

pub struct CMakeProject {
    pub root: PathBuf,
    build_directory: PathBuf,
    /// Its cache: each name's type and value.
    settings: BTreeMap<String, (String, String)>,
}

/// For a quoted argument.
fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$")
}

impl CMakeProject {
    /// Of the build in which a compile ran in `directory`.
    pub fn of(directory: &str) -> Option<Self> {
        let cache =
            |above: &Path| Some((above.to_owned(), fs::read_to_string(above.join("CMakeCache.txt")).ok()?));
        let (build_directory, text) = Path::new(directory).ancestors().find_map(cache)?;
        let entry = |line: &str| {
            let (name, value) = line.split_once('=').filter(|_| !line.starts_with(['#', '/']))?;
            let (name, kind) = name.rsplit_once(':')?;
            Some((name.to_owned(), (kind.to_owned(), value.to_owned())))
        };
        let settings = BTreeMap::from_iter(text.lines().filter_map(entry));
        Some(Self {
            root: fs::canonicalize(&settings.get("CMAKE_HOME_DIRECTORY")?.1).ok()?,
            build_directory,
            settings,
        })
    }

    fn setting(&self, name: &str) -> &str {
        self.settings.get(name).map_or("", |setting| &setting.1)
    }

    /// From the root. `None` for a generated or fetched source, which may be elsewhere in another build.
    fn own(&self, path: &str) -> Option<PathBuf> {
        let path = fs::canonicalize(path).ok()?;
        let is_generated = self.build_directory != self.root && path.starts_with(&self.build_directory);
        path.strip_prefix(&self.root).ok().filter(|_| !is_generated).map(Path::to_owned)
    }

    /// A target has one precompiled header, which goes to its largest group. Each of its sources must have a name.
    pub fn can_say(&self, edit: &Edit, group: &Group, all: &[Group]) -> bool {
        let mut sources = group.siblings(all).chain([group]).flat_map(|it| &it.sources);
        let has_names = sources.all(|source| self.own(&source.path).is_some());
        match edit {
            Edit::LineTables => true,
            Edit::UnusedIncludes => has_names,
            Edit::WiderHeader | Edit::ExternTemplates
                if !group.own_headers.iter().all(|path| self.own(path).is_some()) =>
            {
                false
            }
            _ => has_names && group.siblings(all).all(|other| other.sources.len() < group.sources.len()),
        }
    }

    pub fn with_plans(&self, groups: &[Group], plans: &[Plan]) -> Result<ProjectCopy> {
        let lines =
            groups.iter().zip(plans).map(|(group, plan)| (&*group.target, self.lines(group, plan, groups)));
        let mut copy = self.patched(&Vec::from_iter(lines))?;
        for (group, plan) in groups.iter().zip(plans) {
            for source in plan.trimmed.iter().map(|&place| &group.sources[place]) {
                let Some(file) = self.own(&source.path) else { continue };
                copy.edit(&file, |text| Ok(without_lines(text, &source.unused_lines)))?;
            }
        }
        Ok(copy)
    }

    /// For the outputs' bytes.
    pub fn lines_of(&self, edit: &Edit, target: &str) -> Vec<String> {
        let condition = format!("$<AND:{},$<PLATFORM_ID:Linux>>", self.is_this_config());
        let line = |option: &String| {
            let kind =
                if option.starts_with("-Wl,") || option.starts_with("-fuse-ld") { "link" } else { "compile" };
            format!("target_{kind}_options({target} PRIVATE \"$<{condition}:{option}>\")")
        };
        if let Edit::Options(options) = edit {
            return options.iter().map(line).collect();
        }
        let property =
            format!("INTERPROCEDURAL_OPTIMIZATION_{}", self.setting("CMAKE_BUILD_TYPE").to_uppercase());
        vec![format!("set_target_properties({target} PROPERTIES {} ON)", property.trim_end_matches('_'))]
    }

    fn lines(&self, group: &Group, plan: &Plan, all: &[Group]) -> Vec<String> {
        let (target, language) = (&group.target, if group.is_cxx { "CXX" } else { "C" });
        let property = |sources: Vec<&Source>, property: String| {
            let paths = sources.iter().filter_map(|source| self.own(&source.path));
            let paths = paths.map(|path| {
                format!("\n    \"${{CMAKE_CURRENT_SOURCE_DIR}}/{}\"", escaped(&path.to_string_lossy()))
            });
            format!(
                "set_source_files_properties({}\n    TARGET_DIRECTORY {target} PROPERTIES {property})",
                String::from_iter(paths)
            )
        };
        let mut lines = Vec::new();
        if plan.line_tables {
            let condition = format!("$<AND:{},$<COMPILE_LANGUAGE:{language}>>", self.is_this_config());
            lines.push(format!("target_compile_options({target} PRIVATE \"$<{condition}:{LINE_TABLES}>\")"));
        }
        if !plan.headers.is_empty() {
            let mut headers = Vec::from_iter(plan.headers.iter().map(|name| format!("<{name}$<ANGLE-R>")));
            let own = Vec::from_iter(plan.own_headers.iter().filter_map(|path| self.own(path)));
            headers.extend(
                own.iter().map(|path| {
                    format!("${{CMAKE_CURRENT_SOURCE_DIR}}/{}", escaped(&path.to_string_lossy()))
                }),
            );
            if !plan.instances.is_empty() {
                let stem = format!("${{CMAKE_CURRENT_BINARY_DIR}}/{target}-instances");
                // With its own includes, the source compiles where precompiled headers are turned off.
                let mut includes =
                    String::from_iter(plan.headers.iter().map(|name| format!("#include <{name}>\n")));
                includes.extend(
                    own.iter()
                        .map(|path| format!("#include \"@CMAKE_CURRENT_SOURCE_DIR@/{}\"\n", path.display())),
                );
                for (ending, text) in [
                    ("hpp", plan.instantiations("extern template")),
                    ("cpp", includes + &plan.instantiations("template")),
                ] {
                    lines.push(format!(
                        "file(CONFIGURE OUTPUT \"{stem}.{ending}\" @ONLY CONTENT [=[\n{text}]=])"
                    ));
                }
                lines.push(format!("target_sources({target} PRIVATE \"{stem}.cpp\")"));
                headers.push(format!("{stem}.hpp"));
            }
            let headers = headers.iter().map(|name| format!("\n    \"$<$<COMPILE_LANGUAGE:CXX>:{name}>\""));
            lines.push(format!("target_precompile_headers({target} PRIVATE{})", String::from_iter(headers)));
            let mut apart = Vec::from_iter(group.sources.iter().filter(|source| !plan.is_for(source)));
            apart.extend(group.siblings(all).flat_map(|other| &other.sources));
            lines.extend(
                (!apart.is_empty()).then(|| property(apart, "SKIP_PRECOMPILE_HEADERS ON".to_owned())),
            );
        }
        if !plan.batches.is_empty() {
            lines.push(format!(
                "set_target_properties({target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)"
            ));
        }
        for (number, batch) in (1..).zip(&plan.batches) {
            lines.push(property(
                batch.iter().map(|&place| &group.sources[place]).collect(),
                format!("UNITY_GROUP {}_{number}", language.to_lowercase()),
            ));
        }
        lines
    }

    /// A condition that holds for the build type that was measured.
    fn is_this_config(&self) -> String {
        format!("$<CONFIG:{}>", self.setting("CMAKE_BUILD_TYPE"))
    }

    /// A copy, in which each of `targets` has its lines.
    pub fn patched(&self, targets: &[(&str, Vec<String>)]) -> Result<ProjectCopy> {
        let mut added = String::from("\n# As `passtat tune` measured them.\n");
        for (target, lines) in targets.iter().filter(|(_, lines)| !lines.is_empty()) {
            let lines = String::from_iter(lines.iter().map(|line| format!("  {line}\n")));
            added += &format!(
                "if(TARGET {target} AND CMAKE_VERSION VERSION_GREATER_EQUAL 3.18 AND NOT MSVC)\n{lines}endif()\n"
            );
        }
        let mut copy = ProjectCopy::of(&self.root)?;
        if targets.iter().any(|(_, lines)| !lines.is_empty()) {
            copy.edit("CMakeLists.txt".as_ref(), |text| {
                Ok(format!("{text}{}{added}", if text.ends_with('\n') { "" } else { "\n" }))
            })?;
        }
        // One of a build in the sources' own directory.
        let _ = fs::remove_file(copy.root.join("CMakeCache.txt"));
        Ok(copy)
    }

    pub fn build(&self, copy: &ProjectCopy, groups: &[Group], session: &Session) -> Result<Build> {
        let scratch = scratch::directory()?;
        let mut configure = Command::new(self.setting("CMAKE_COMMAND"));
        configure
            .arg("-S")
            .arg(&copy.root)
            .arg("-B")
            .arg(scratch.path())
            .args(["-G", self.setting("CMAKE_GENERATOR")]);
        // No setting may have the copy write among the user's files.
        let mut places = [(&*self.root, &*copy.root), (&*self.build_directory, scratch.path())];
        places.sort_by_key(|(theirs, _)| std::cmp::Reverse(theirs.components().count()));
        let moved = |item: &str| {
            let ours = places
                .iter()
                .find_map(|(theirs, ours)| Some(ours.join(Path::new(item).strip_prefix(theirs).ok()?)));
            // What the user's build holds and the copy lacks, such as a toolchain's file, is only read.
            ours.filter(|ours| ours.exists() || !Path::new(item).is_file())
                .map_or(item.to_owned(), |it| it.display().to_string())
        };
        for (name, (kind, value)) in
            self.settings.iter().filter(|it| !["INTERNAL", "STATIC"].contains(&&*it.1.0))
        {
            configure
                .arg(format!("-D{name}:{kind}={}", Vec::from_iter(value.split(';').map(moved)).join(";")));
        }
        session.runner()?.succeed(&mut configure)?;
        let mut build = Command::new(self.setting("CMAKE_COMMAND"));
        build
            .arg("--build")
            .arg(scratch.path())
            .arg(format!("-j{}", rayon::current_num_threads()))
            .arg("--target");
        build.current_dir(scratch.path()).args(BTreeSet::from_iter(groups.iter().map(|group| &group.target)));
        session.record(&build)
    }
}
