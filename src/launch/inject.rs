//! Makes an unedited build load the plugin, through its environment.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use passtat::format::hosts::HostKind;
use tempfile::TempDir;

use super::compiler::{Compiler, kind_of};
use super::discover::{self, Clues};
use super::gaps::Omission;
use super::llvm::OLDEST;
use super::loading::{self, CLANG_EDITS, OWN_CLANG_EDITS};
use super::service::Service;
use super::toolchains::Fit;
use super::{cache, ccache, linker, probe, request, rustc, tools};

/// A socket's path has at most 107 bytes.
const LONGEST_TEMPORARY_DIRECTORY: usize = 80;

/// What a build needs in order to be recorded. It must outlive the build.
pub struct Injection {
    scratch: TempDir,
    service: Service,
    ccache_log: ccache::StatisticsLog,
    environment: BTreeMap<&'static str, OsString>,
    /// For a command that is itself opt, llc, flang or lld.
    options: Vec<OsString>,
    /// For a command that is itself rustc: the loader and the plugin.
    preload: Vec<OsString>,
    /// The compiler that is known before the build starts.
    named: Option<PathBuf>,
    /// Why the C compiler that the build names has no passes to record.
    pub no_clang: Option<String>,
}

impl Injection {
    /// Builds the plugin for the compiler that `command` names, or `chosen` by `--cc`. Any other
    /// gets its own when it first runs.
    pub fn prepare(command: &[OsString], chosen: Option<&OsStr>) -> Result<Self> {
        Self::prepare_in(Path::new("."), command, chosen)
    }

    /// For a command that is to run in another directory.
    pub fn prepare_in(directory: &Path, command: &[OsString], chosen: Option<&OsStr>) -> Result<Self> {
        let is_plain = |directory: &PathBuf| {
            let name = directory.to_string_lossy();
            directory.is_absolute()
                && name.len() <= LONGEST_TEMPORARY_DIRECTORY
                && !name.contains([' ', '\t', '\n', ':'])
        };
        let temporary = Some(env::temp_dir()).filter(is_plain).unwrap_or_else(|| "/tmp".into());
        let cannot_write = || format!("cannot write to {}", temporary.display());
        let scratch =
            tempfile::Builder::new().prefix("passtat-").tempdir_in(&temporary).with_context(cannot_write)?;
        let mut injection = Self {
            service: Service::start(scratch.path()).with_context(cannot_write)?,
            ccache_log: ccache::StatisticsLog::open(scratch.path()),
            environment: [(request::SCRATCH, scratch.path().into())].into(),
            scratch,
            options: Vec::new(),
            preload: Vec::new(),
            named: None,
            no_clang: None,
        };
        let chosen = chosen.map(Compiler::identify).transpose()?.map(|compiler| compiler.path);
        let (clues, program) = (Clues::of(command), &command[discover::program_index(command)]);
        match kind_of(program) {
            Some(HostKind::Tool | HostKind::Linker | HostKind::Fortran) => {
                injection.add_tool(program, command)?
            }
            Some(HostKind::Rust) => {
                let rustc =
                    which::which(program).with_context(|| format!("cannot find {}", program.display()))?;
                injection.preload = injection.service.answer(vec!["rustc".into(), rustc.clone().into()]);
                injection.service.knowledge().omissions.extend(rustc::Options::of(command).reuse());
                injection.named = Some(rustc);
            }
            kind => {
                let is_a_script = kind.is_none() && !clues.runs_cargo();
                if chosen.as_ref().is_some_and(tools::is_a_tool)
                    || is_a_script && tools::are_named(command, directory)
                {
                    injection.add_tools_of_scripts()?;
                }
                injection.add_cargo(command, &clues)?;
                injection.add_clang(chosen, &clues)?;
            }
        }
        injection.service.knowledge().omissions.extend(clues.compiler_cache().map(Omission::behind));
        Ok(injection)
    }

    fn add_tool(&mut self, program: &OsStr, command: &[OsString]) -> Result<()> {
        let tool = Compiler::identify(program)?;
        let fit = if tool.host.kind == HostKind::Linker {
            let words = Vec::from_iter(command.iter().map(|word| word.to_string_lossy().into_owned()));
            self.service.knowledge().omissions.extend(linker::thin_lto_cache(&words));
            Fit::of_linker(&tool.path, &[])
        } else {
            Fit::of_compiler(&tool.path)
        };
        self.options.extend(fit.plugin.map(|plugin| tool.load_option(&plugin)));
        self.service.knowledge().omissions.extend(fit.problem.map(Omission::unrecorded));
        self.named = Some(tool.path);
        Ok(())
    }

    fn add_tools_of_scripts(&mut self) -> Result<()> {
        let ours = cache::without_spaces(tools::stand_ins()?, self.scratch.path())?;
        let theirs = env::var_os("PATH").unwrap_or_default();
        self.environment.insert("PATH", OsString::from_iter([ours.as_ref(), ":".as_ref(), &*theirs]));
        Ok(())
    }

    fn add_clang(&mut self, chosen: Option<PathBuf>, clues: &Clues) -> Result<()> {
        let named = chosen.or_else(|| clues.named_compiler());
        // Here the user sees the progress, and not in the middle of the build's own output.
        let fit = named.as_deref().map(Fit::of_compiler).unwrap_or_default();
        self.named = named.clone().filter(|_| fit.major > 0).or(self.named.take());
        self.no_clang = fit.problem;
        let suits_old_clangs = (1..OLDEST).contains(&fit.major) || discover::has_old_clang();
        let theirs = env::var_os(OWN_CLANG_EDITS).or(env::var_os(CLANG_EDITS)).unwrap_or_default();
        let [loader, linkers] = [loading::loader()?, linker::stand_ins()?]
            .map(|path| cache::without_spaces(path, self.scratch.path()));
        let loader = loader?;
        self.environment.insert(loading::FLANG_EDITS, loading::flang_edits(&loader));
        let edits = loading::clang_edits(&theirs, &loader, &linkers?, suits_old_clangs);
        // A clang that can't even take the loader would fail its whole build.
        if named
            .is_some_and(|clang| fit.major > 0 && fit.plugin.is_none() && !probe::takes_edits(&clang, &edits))
        {
            return Ok(());
        }
        self.environment.insert(CLANG_EDITS, edits);
        self.environment.insert(OWN_CLANG_EDITS, theirs);
        self.environment.insert(ccache::SETTING, self.ccache_log.path.clone().into());
        Ok(())
    }

    /// Any build may run cargo.
    fn add_cargo(&mut self, command: &[OsString], clues: &Clues) -> Result<()> {
        let wrapper = self.scratch.path().join(rustc::WRAPPER_NAME);
        symlink(env::current_exe()?, &wrapper)?;
        let theirs =
            env::var_os("RUSTC_WRAPPER").filter(|theirs| !Path::new(theirs).ends_with(rustc::WRAPPER_NAME));
        self.environment.extend(theirs.map(|theirs| (rustc::INNER_WRAPPER, theirs)));
        self.environment.insert("RUSTC_WRAPPER", wrapper.into());
        if clues.runs_cargo() && !command.iter().any(|word| word.as_encoded_bytes().starts_with(b"+")) {
            self.named = which::which(env::var_os("RUSTC").unwrap_or("rustc".into())).ok();
        }
        Ok(())
    }

    /// The compiler that the command names, else the clang on PATH.
    pub fn compiler(&self) -> Result<Compiler> {
        match (&self.named, &self.no_clang) {
            (Some(named), _) => Compiler::identify(named),
            (None, Some(problem)) => bail!("{problem}"),
            (None, None) => discover::clang_on_path().context("name the compiler with --cc"),
        }
    }

    /// Before LLVM 19, a compiler knows what `opt` calls its passes only if it is to print one.
    pub fn ask_for_pass_names(&mut self, compiler: &Compiler) {
        const OPTION: &str = "-print-before=no-op-module";
        match (compiler.host.kind, self.environment.get_mut(CLANG_EDITS)) {
            _ if compiler.major >= 19 => {}
            (HostKind::Tool, _) if compiler.host.runs_optimizer => self.options.push(OPTION.into()),
            (HostKind::Driver, Some(edits)) => {
                loading::add_clang_options(edits, &["-mllvm", OPTION].map(OsStr::new), false)
            }
            _ => {}
        }
    }

    pub fn command(&self, words: &[OsString]) -> Command {
        let mut command = Command::new(&words[0]);
        let (launcher, arguments) = words[1..].split_at(discover::program_index(words));
        command.args(launcher).args(&self.options).args(arguments).envs(&self.environment);
        if let [loader, plugin] = &self.preload[..] {
            loading::preload(&mut command, loader.as_ref(), plugin.as_ref());
        }
        command
    }

    /// What has kept compiles out of the recording, or may have, once the build has ended.
    pub fn omissions(&self) -> BTreeSet<Omission> {
        let mut omissions = self.service.knowledge().omissions.clone();
        if let Some(hits) = self.ccache_log.hits() {
            omissions.remove(&Omission::behind("ccache"));
            omissions.extend((hits > 0).then(|| ccache::omission(hits)));
        }
        omissions
    }

    /// Why link-time optimization wasn't recorded, if it wasn't.
    pub fn linker_problem(&self) -> String {
        let problem = self.service.knowledge().linker_problems.first().cloned();
        problem.unwrap_or(
            "it is recorded when clang links with -fuse-ld=lld, as other linkers can't load the plugin"
                .into(),
        )
    }

    /// Whether cargo had no earlier results. `None` if it compiled nothing.
    pub fn had_fresh_cargo(&self) -> Option<bool> {
        self.service.knowledge().fresh_directories.values().copied().reduce(|all, one| all && one)
    }
}
