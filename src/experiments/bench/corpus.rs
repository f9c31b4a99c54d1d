//! Turns a project's `files` into a script that gives each to a configuration's compiler.

use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use passtat::format::hosts::HostKind;
use passtat::format::names;

use super::results::OF_FILES;
use super::suite::{Config, Project};
use crate::experiments::llvm_tools::{LlvmTools, UNOPTIMIZED_IR, is_ir};
use crate::experiments::opt_options::OptOptions;
use crate::experiments::runner::{Limits, Runner};
use crate::toolchain::compiler::Compiler;
use crate::toolchain::{discover, quoted};

/// Returns the command that runs the script. That, and all that the compilers write, lies in `scratch`.
pub fn command(pattern: &str, project: &Project, config: &Config, scratch: &Path) -> Result<String> {
    let compiler = discover::chosen_or_default(config.cc.as_deref().map(AsRef::as_ref))?;
    let pipeline = match &config.passes {
        Some(passes) => Some((passes, LlvmTools::of(&compiler)?)),
        None if compiler.host.kind == HostKind::Driver => None,
        None => bail!("it has no `passes`, so its `cc` must be a clang"),
    };
    let corpus = Corpus { project, config, compiler, scratch };
    let mut script = String::new();
    for (index, file) in files(pattern, &project.dir)?.iter().enumerate() {
        let words = match &pipeline {
            Some((passes, tools)) => corpus.opt(file, index, passes, tools)?,
            None => corpus.clang(file),
        };
        // IR names the source that it came from, and many files of it may name the same.
        let name = file.strip_prefix(&project.dir).unwrap_or(file).components();
        let logs = Path::new(OF_FILES)
            .join(PathBuf::from_iter(name.filter(|it| matches!(it, Component::Normal(_)))));
        let words = Vec::from_iter(words.iter().map(quoted)).join(" ");
        script += &format!(
            "{0}=\"${0}\"/{1} {words} || {{ echo on {2}; exit 1; }}\n",
            names::DIR,
            quoted(logs),
            quoted(file)
        );
    }
    let path = scratch.join("corpus.sh");
    fs::write(&path, script)?;
    Ok(format!(". {}", quoted(path)))
}

fn files(pattern: &str, directory: &Path) -> Result<Vec<PathBuf>> {
    let whole = Path::new(&glob::Pattern::escape(&directory.to_string_lossy())).join(pattern);
    let matches = glob::glob(&whole.to_string_lossy()).with_context(|| format!("{pattern} is no pattern"))?;
    let mut files: Vec<PathBuf> = matches.collect::<Result<_, _>>()?;
    files.retain(|path| path.is_file());
    if files.is_empty() {
        bail!("no file in {} matches {pattern}", directory.display());
    }
    Ok(files)
}

struct Corpus<'a> {
    project: &'a Project,
    config: &'a Config,
    compiler: Compiler,
    scratch: &'a Path,
}

impl Corpus<'_> {
    fn clang(&self, file: &Path) -> Vec<OsString> {
        let mut words = vec![self.compiler.path.clone().into()];
        words.extend(self.config.plugins.iter().map(|plugin| self.compiler.load_option(plugin)));
        words.extend(self.project.flags.iter().chain(&self.config.flags).map(OsString::from));
        words.extend(["-c".into(), file.into(), "-o".into(), self.scratch.join("out.o").into()]);
        words
    }

    /// A source is turned into IR now, so that only the pipeline is measured.
    fn opt(&self, file: &Path, index: usize, passes: &str, tools: &LlvmTools) -> Result<Vec<OsString>> {
        let mut input = file.to_owned();
        if !is_ir(file) {
            input = self.scratch.join(format!("{index}.bc"));
            let mut clang = Command::new(tools.clang_for(&self.compiler)?);
            clang.args(UNOPTIMIZED_IR).args(&self.project.flags).arg(file).arg("-o").arg(&input);
            Runner::new(Limits::NONE)?
                .succeed(clang.current_dir(&self.project.dir).envs(&self.config.env))?;
        }
        let plugins = Vec::from_iter(self.config.plugins.iter().map(|it| it.to_string_lossy().into_owned()));
        let options = OptOptions { plugins, others: self.config.flags.clone(), ..OptOptions::default() };
        let mut words = vec![tools.tool("opt")?.into()];
        words.extend(options.words(tools.major).into_iter().map(OsString::from));
        words.extend(tools.options_for(&input).iter().map(OsString::from));
        words.extend([format!("-passes={passes}").into(), "-disable-output".into(), input.into()]);
        Ok(words)
    }
}
