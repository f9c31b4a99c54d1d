//! Under the name `passtat-rustc` this program is cargo's wrapper.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use passtat::format::GapCause;
use passtat::format::hosts::HostKind;

use super::compiler::kind_of;
use super::gaps::Omission;
use super::{cargo, loading, request};

pub const WRAPPER_NAME: &str = "passtat-rustc";
/// Holds the user's own `RUSTC_WRAPPER`, which ours displaces and then runs.
pub const INNER_WRAPPER: &str = "PASSTAT_INNER_WRAPPER";

/// Stands in for rustc, as `passtat-rustc [WORKSPACE_WRAPPER] RUSTC ARGUMENTS...`. Returns only if
/// rustc can't be started.
pub fn wrap(words: &[OsString]) -> anyhow::Error {
    let configured = || request::ask(&["cargo".as_ref(), cargo::nearest()?.to_string().as_ref()]).pop();
    let inner = env::var_os(INNER_WRAPPER).or_else(configured).filter(|inner| !inner.is_empty());
    let mut all = inner.iter().chain(words);
    let Some(program) = all.next() else { return anyhow::anyhow!("{WRAPPER_NAME} is for cargo to run") };
    let mut command = Command::new(program);
    command.args(all);
    // Cargo's queries and build scripts' probes have no crate name, and are no part of the program.
    if env::var_os("CARGO_CRATE_NAME").is_some() {
        let rustc =
            words.iter().take(2).find(|word| kind_of(word) == Some(HostKind::Rust)).unwrap_or(&words[0]);
        let rustc = which::which(rustc).map_or(rustc.clone(), Into::into);
        if let [loader, plugin] = &request::ask(&["rustc".as_ref(), &rustc])[..] {
            loading::preload(&mut command, loader.as_ref(), plugin.as_ref());
        }
        let options = Options::of(words);
        if let Some(directory) = options.value("--out-dir").filter(|directory| directory.ends_with("/deps")) {
            request::ask(&["out-dir".as_ref(), directory.as_ref()]);
        }
        let behind_sccache = inner.as_ref().filter(|inner| Path::new(inner).ends_with("sccache"));
        options
            .reuse()
            .into_iter()
            .chain(behind_sccache.map(|_| Omission::behind("sccache")))
            .for_each(|gap| request::tell_of(&gap));
    }
    anyhow::Error::from(command.exec()).context(format!("cannot run {}", program.display()))
}

/// A command line of rustc's, with its response files.
pub struct Options(Vec<String>);

impl Options {
    pub fn of(words: &[impl AsRef<OsStr>]) -> Self {
        let expanded = |word: &dyn AsRef<OsStr>| {
            let word = word.as_ref().to_string_lossy().into_owned();
            let file = word.strip_prefix('@').and_then(|file| fs::read_to_string(file).ok());
            file.map_or(vec![word], |text| text.lines().map(str::to_owned).collect())
        };
        Self(words.iter().flat_map(|word| expanded(word)).collect())
    }

    fn value(&self, option: &str) -> Option<&str> {
        let separate = self.0.windows(2).rfind(|pair| pair[0] == option).map(|pair| pair[1].as_str());
        separate.or_else(|| self.0.iter().find_map(|word| word.strip_prefix(option)?.strip_prefix('=')))
    }

    /// Set if the crate has earlier incremental results, from which rustc skips unchanged modules.
    pub fn reuse(&self) -> Option<Omission> {
        let directory =
            self.0.iter().find_map(|word| word.trim_start_matches("-C").strip_prefix("incremental="))?;
        let stem = || self.0.iter().find_map(|word| word.strip_suffix(".rs")?.rsplit('/').next());
        let name = self.value("--crate-name").or_else(stem)?.replace('-', "_");
        // A library and a program can share a name, and one build compiles both.
        let run_began = env::var_os(request::SCRATCH).and_then(|scratch| {
            fs::metadata(Path::new(&scratch).join(request::SOCKET)).ok()?.modified().ok()
        });
        let is_earlier = |entry: fs::DirEntry| {
            let is_the_crate = entry
                .file_name()
                .to_str()
                .and_then(|file| file.rsplit_once('-'))
                .is_some_and(|file| file.0 == name);
            is_the_crate
                && run_began.is_none_or(|began| {
                    entry.metadata().and_then(|file| file.modified()).is_ok_and(|time| time < began)
                })
        };
        let text = "incremental compilation skips unchanged modules: for all of them, clean or set CARGO_INCREMENTAL=0";
        fs::read_dir(directory)
            .ok()?
            .flatten()
            .any(is_earlier)
            .then(|| Omission { crate_name: Some(name), ..Omission::new(GapCause::Incremental, text) })
    }
}
