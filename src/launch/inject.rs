//! Makes an unedited build load the plugin, through its environment.

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use passtat::format::hosts::HostKind;
use tempfile::TempDir;

use super::compiler::{Compiler, kind_of};
use super::discover::{self, Clues};
use super::rustc::{self, Loading};
use super::{cache, notes, probe, quoted};

const CCACHE_LOG: &str = "ccache";

/// What a build needs in order to be recorded. It must outlive the build.
pub struct Injection {
    scratch: TempDir,
    environment: Vec<(&'static str, OsString)>,
    /// For a command that is itself opt or lld.
    options: Vec<OsString>,
    /// For a command that is itself rustc.
    loading: Option<Loading>,
    /// The one that is known before the build starts.
    pub compiler: Option<Compiler>,
    /// Why C and C++ won't be recorded.
    pub no_clang: Option<String>,
    pub names_a_c_compiler: bool,
    /// The clang that was taken from PATH, since nothing named one.
    pub guessed: Option<PathBuf>,
    /// Why link-time optimization won't be recorded.
    pub no_lld: Option<String>,
}

impl Injection {
    /// Builds the plugins that `command` will need. `chosen` is the compiler of `--cc`.
    pub fn prepare(command: &[OsString], chosen: Option<&OsStr>) -> Result<Self> {
        let has_plain_name = |directory: &PathBuf| !directory.to_string_lossy().contains(char::is_whitespace);
        let temporary = Some(env::temp_dir()).filter(has_plain_name).unwrap_or_else(|| "/tmp".into());
        let scratch = tempfile::Builder::new().prefix("passtat-").tempdir_in(&temporary);
        let scratch = scratch.with_context(|| format!("cannot write to {}", temporary.display()))?;
        let environment = vec![(notes::SCRATCH, scratch.path().into())];
        let mut injection = Self {
            scratch,
            environment,
            options: Vec::new(),
            loading: None,
            compiler: None,
            no_clang: None,
            names_a_c_compiler: false,
            guessed: None,
            no_lld: None,
        };

        let chosen = chosen.map(Compiler::identify).transpose()?;
        let clues = Clues::of(command);
        let program = &command[discover::program_index(command)];
        match kind_of(program) {
            Some(HostKind::Tool | HostKind::Linker) => {
                let tool = Compiler::identify(program)?;
                if let Some(problem) =
                    probe::lld_problem(&tool, &tool).filter(|_| tool.host.kind == HostKind::Linker)
                {
                    anyhow::bail!(problem);
                }
                injection.options.push(tool.load_option(&cache::plugin_for(&tool)?));
                injection.compiler = Some(tool);
            }
            Some(HostKind::Rust) => {
                injection.loading = Some(Loading::shared(program, injection.scratch.path())?);
                injection.compiler = Some(Compiler::identify(program)?);
            }
            _ => {
                let is_rust = clues.runs_cargo()
                    || chosen.as_ref().is_some_and(|compiler| compiler.host.kind == HostKind::Rust);
                injection.add_cargo(command, &clues)?;
                match chosen
                    .filter(|compiler| compiler.host.kind == HostKind::Driver)
                    .map(Ok)
                    .or_else(|| clues.named_clang())
                {
                    Some(Ok(clang)) => injection.add_clang(&clang)?,
                    Some(Err(error)) => {
                        (injection.no_clang, injection.names_a_c_compiler) =
                            (Some(format!("{error:#}")), true)
                    }
                    None if is_rust => {}
                    None => injection.guess_clang(),
                }
            }
        }
        if let Some(cache) = clues.compiler_cache() {
            notes::leave(injection.scratch.path(), &notes::cache_note(cache));
        }
        Ok(injection)
    }

    /// The build may use no clang at all, so a failure here doesn't stop it.
    fn guess_clang(&mut self) {
        let clang = discover::clang_on_path().context("found no clang on PATH");
        match clang.and_then(|clang| self.add_clang(&clang).map(|()| clang)) {
            Ok(clang) => self.guessed = Some(clang.path),
            Err(error) => self.no_clang = Some(format!("{error:#}")),
        }
    }

    fn add_clang(&mut self, clang: &Compiler) -> Result<()> {
        let plugin = cache::plugin_for(clang)?;
        probe::compile_with(clang, &plugin)?;
        // `#` keeps clang quiet about the edit, and `^` puts the option before any `--`. The
        // user's edits come first, so that they see the command that they were written for.
        let theirs = env::var_os("CCC_OVERRIDE_OPTIONS").unwrap_or_default();
        let mut edits = OsString::from(if theirs.as_encoded_bytes().starts_with(b"#") { "" } else { "#" });
        let option = clang.load_option(&cache::without_spaces(plugin.clone(), self.scratch.path())?);
        // Older clangs warn that assembling doesn't use the option, which -Werror makes fatal.
        edits.extend([
            theirs,
            " ^--end-no-unused-arguments ^".into(),
            option,
            " ^--start-no-unused-arguments".into(),
        ]);
        self.compiler = Some(clang.clone());
        self.environment.push(("CCC_OVERRIDE_OPTIONS", edits));
        if env::var_os("CCACHE_STATSLOG").is_none() {
            self.environment.push(("CCACHE_STATSLOG", self.scratch.path().join(CCACHE_LOG).into()));
        }
        match clang.lld().map(|lld| (probe::lld_problem(&lld, clang), lld)) {
            Some((None, lld)) => self.add_lld(&lld, &plugin)?,
            Some((problem, _)) => self.no_lld = problem,
            None => self.no_lld = Some(format!("found no lld: install lld-{}", clang.major)),
        }
        Ok(())
    }

    /// clang doesn't forward the plugin to the link, and GNU ld would refuse lld's option. So
    /// clang is led to a script named `ld.lld`. `COMPILER_PATH` does that and, unlike `-B`, yields
    /// to the build's own choice. The script stays in the cache, as CMake may store its path.
    fn add_lld(&mut self, lld: &Compiler, plugin: &Path) -> Result<()> {
        let (real, option, scratch, file) =
            (quoted(&lld.path), quoted(lld.load_option(plugin)), notes::SCRATCH, notes::FILE);
        let script = format!(
            "#!/bin/sh\n\
             # gcc reads COMPILER_PATH too, and gets the linker that it would have had.\n\
             [ -z \"$COLLECT_GCC\" ] || exec \"${{0##*/}}\" \"$@\"\n\
             [ -d \"${scratch}\" ] || exec {real} \"$@\"\n\
             case \"$*\" in *-cache-dir*) echo \"ThinLTO's cache is on, and skips unchanged modules\" >>\"${scratch}/{file}\" ;; esac\n\
             exec {real} \"$@\" {option}\n"
        );
        let directory = cache::directory()?.join(format!("lld-{}", cache::digest([script.as_bytes()])));
        for name in ["ld.lld".to_owned(), format!("ld.lld-{}", lld.major)] {
            if !directory.join(&name).exists() {
                cache::install(script.as_bytes(), &directory.join(name))?;
            }
        }
        let theirs = env::var_os("COMPILER_PATH").filter(|paths| !paths.is_empty());
        let paths = [directory].into_iter().chain(theirs.iter().flat_map(env::split_paths));
        self.environment.push(("COMPILER_PATH", env::join_paths(paths)?));
        Ok(())
    }

    /// Any build may run cargo. The wrapper builds its plugin on first use.
    fn add_cargo(&mut self, command: &[OsString], clues: &Clues) -> Result<()> {
        let wrapper = self.scratch.path().join(rustc::WRAPPER_NAME);
        symlink(env::current_exe()?, &wrapper)?;
        self.environment.push((rustc::INNER_WRAPPER, rustc::users_wrapper(command)?.unwrap_or_default()));
        self.environment.push(("RUSTC_WRAPPER", wrapper.into()));
        // Here the user sees the progress, and hears of missing headers before the build and not after.
        let picks_a_toolchain = command.iter().any(|word| word.as_encoded_bytes().starts_with(b"+"));
        if clues.runs_cargo() && !picks_a_toolchain {
            let rustc = Compiler::identify(env::var_os("RUSTC").unwrap_or("rustc".into()))?;
            cache::plugin_for(&rustc)?;
            self.compiler = Some(rustc);
        }
        Ok(())
    }

    /// Before LLVM 19, a compiler knows what `opt` calls its passes only if it is to print one.
    pub fn ask_for_pass_names(&mut self) {
        const OPTION: &str = "-print-before=no-op-module";
        match self.compiler.as_ref().filter(|compiler| compiler.major < 19).map(|compiler| compiler.host.kind)
        {
            Some(HostKind::Tool) => self.options.push(OPTION.into()),
            Some(HostKind::Driver) => {
                let edits = self.environment.iter_mut().filter(|(name, _)| *name == "CCC_OVERRIDE_OPTIONS");
                edits.for_each(|(_, edits)| {
                    edits.push(format!(
                        " ^--end-no-unused-arguments ^{OPTION} ^-mllvm ^--start-no-unused-arguments"
                    ))
                });
            }
            _ => {}
        }
    }

    pub fn command(&self, words: &[OsString]) -> Command {
        let mut command = Command::new(&words[0]);
        let (launcher, arguments) = words[1..].split_at(discover::program_index(words));
        command.args(launcher).args(&self.options).args(arguments).envs(self.environment.iter().cloned());
        if let Some(loading) = &self.loading {
            loading.apply(&mut command, self.scratch.path());
        }
        command
    }

    /// What may have kept compiles out of the recording, once the build has ended.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = notes::gather(self.scratch.path());
        let ccache_log = fs::read_to_string(self.scratch.path().join(CCACHE_LOG)).unwrap_or_default();
        let hits = ccache_log.lines().filter(|line| line.ends_with("_cache_hit")).count();
        if hits > 0 {
            notes.remove(&notes::cache_note("ccache"));
            notes.insert(format!("ccache answered {hits} of the compiles from its cache, and those left no log: set CCACHE_DISABLE=1"));
        }
        notes.into_iter().collect()
    }
}
