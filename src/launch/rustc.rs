//! Loads the plugin into rustc. Under the name `passtat-rustc` this program is cargo's wrapper.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use passtat::format::hosts::HostKind;
use serde::{Deserialize, Serialize};

use super::compiler::{Compiler, kind_of, output};
use super::{cache, notes, probe};

pub const WRAPPER_NAME: &str = "passtat-rustc";
/// Holds the user's own wrapper, which ours displaces and then runs.
pub const INNER_WRAPPER: &str = "PASSTAT_INNER_WRAPPER";

/// What to add to one rustc's commands.
#[derive(Serialize, Deserialize)]
pub struct Loading {
    option: String,
    needs_bootstrap: bool,
    /// `RUSTC_BOOTSTRAP` can switch the symbol mangling, which would change the binary.
    keeps_legacy_mangling: bool,
}

impl Loading {
    pub fn prepare(rustc: &Compiler, scratch: &Path) -> Result<Self> {
        let plugin = cache::without_spaces(cache::plugin_for(rustc)?, scratch)?;
        probe::compile_with(rustc, &plugin)?;
        let is_nightly = rustc.banner.contains("-nightly") || rustc.banner.contains("-dev");
        let needs_bootstrap = !is_nightly && env::var_os("RUSTC_BOOTSTRAP").is_none_or(|value| value != "1");
        let mut keeps_legacy_mangling = false;
        if needs_bootstrap {
            let source = tempfile::Builder::new().suffix(".rs").tempfile_in(scratch)?;
            fs::write(&source, "#[inline(never)] pub fn probe() {}")?;
            let options = ["--crate-name=probe", "--crate-type=lib", "--emit=llvm-ir=-", "--out-dir"];
            let ir = output(Command::new(&rustc.path).args(options).arg(scratch).arg(source.path()))?;
            keeps_legacy_mangling = ir.contains("@_ZN5probe");
            notes::leave(
                scratch,
                "stable rustc loaded the plugin with an unstable flag (-Zllvm-plugins, by RUSTC_BOOTSTRAP=1)",
            );
        }
        Ok(Self {
            option: rustc.load_option(&plugin).to_string_lossy().into_owned(),
            needs_bootstrap,
            keeps_legacy_mangling,
        })
    }

    /// Prepares once in a run for each rustc, however many wrappers start at once.
    pub fn shared(rustc: &OsStr, scratch: &Path) -> Result<Self> {
        let stored = scratch.join(format!("rustc-{}", cache::digest([rustc.as_encoded_bytes()])));
        let lock = File::create(stored.with_extension("lock"))?;
        lock.lock()?;
        if !stored.exists() {
            let prepared = Compiler::identify(rustc).and_then(|rustc| Self::prepare(&rustc, scratch));
            fs::write(&stored, serde_json::to_vec(&prepared.map_err(|error| format!("{error:#}")))?)?;
        }
        serde_json::from_slice::<Result<Self, String>>(&fs::read(stored)?)?.map_err(anyhow::Error::msg)
    }

    pub fn apply(&self, command: &mut Command, scratch: &Path) {
        let mut words: Vec<String> =
            command.get_args().map(|word| word.to_string_lossy().into_owned()).collect();
        let response_files = words.iter().filter_map(|word| fs::read_to_string(word.strip_prefix('@')?).ok());
        words.extend(response_files.collect::<Vec<_>>());
        let mentions = |option: &str| words.iter().any(|word| word.replace('_', "-").contains(option));
        if mentions("incremental=") {
            notes::leave(
                scratch,
                "incremental compilation is on, and skips unchanged modules: for all of them, clean and set CARGO_INCREMENTAL=0",
            );
        }
        command.arg(&self.option);
        if self.needs_bootstrap {
            command.env("RUSTC_BOOTSTRAP", "1");
            // What stable would refuse must still be refused.
            command.args(env::var_os("RUSTC_BOOTSTRAP").is_none().then_some("-Zallow-features="));
        }
        if self.keeps_legacy_mangling
            && !mentions("symbol-mangling-version")
            && !mentions("instrument-coverage")
        {
            command.args(["-Zunstable-options", "-Csymbol-mangling-version=legacy"]);
        }
    }
}

/// Stands in for rustc, as `passtat-rustc [WORKSPACE_WRAPPER] RUSTC ARGUMENTS...`. Returns only if
/// rustc can't be started.
pub fn wrap(words: &[OsString]) -> anyhow::Error {
    let inner = env::var_os(INNER_WRAPPER).filter(|inner| !inner.is_empty());
    let mut all = inner.iter().chain(words);
    let Some(program) = all.next() else { return anyhow::anyhow!("{WRAPPER_NAME} is for cargo to run") };
    let mut command = Command::new(program);
    command.args(all);
    // Cargo's queries and build scripts' probes have no crate name. To them, stable must stay stable.
    if let (Some(scratch), Some(_)) = (notes::scratch(), env::var_os("CARGO_CRATE_NAME")) {
        let rustc =
            words.iter().take(2).find(|word| kind_of(word) == Some(HostKind::Rust)).unwrap_or(&words[0]);
        match Loading::shared(rustc, &scratch) {
            Ok(loading) => loading.apply(&mut command, &scratch),
            Err(error) => notes::leave(&scratch, &format!("Rust code was not recorded: {error:#}")),
        }
        if inner.as_ref().is_some_and(|inner| Path::new(inner).ends_with("sccache")) {
            notes::leave(&scratch, &notes::cache_note("sccache"));
        }
    }
    anyhow::Error::from(command.exec()).context(format!("cannot run {}", program.display()))
}

/// The wrapper that cargo would use if we set none.
pub fn users_wrapper(command: &[OsString]) -> Result<Option<OsString>> {
    if let Some(wrapper) = env::var_os("RUSTC_WRAPPER") {
        let is_ours = Path::new(&wrapper).ends_with(WRAPPER_NAME);
        return Ok(if is_ours { env::var_os(INNER_WRAPPER) } else { Some(wrapper) });
    }
    let here = env::current_dir().context("cannot find the working directory")?;
    let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
    let separate = words.windows(2).filter(|pair| pair[0] == "--config").map(|pair| &*pair[1]);
    let given = separate.chain(words.iter().filter_map(|word| word.strip_prefix("--config=")));
    let given = given
        .filter_map(|value| configured_in(&here.join(value)).or_else(|| configured(value, &here)))
        .next_back();
    let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")));
    let directories = here.ancestors().map(|directory| directory.join(".cargo")).chain(home);
    let mut files =
        directories.flat_map(|directory| ["config", "config.toml"].map(|name| directory.join(name)));
    Ok(given
        .or_else(|| env::var_os("CARGO_BUILD_RUSTC_WRAPPER"))
        .or_else(|| files.find_map(|file| configured_in(&file))))
}

fn configured_in(file: &Path) -> Option<OsString> {
    configured(&fs::read_to_string(file).ok()?, file.parent()?.parent()?)
}

/// A name with a slash is a path from `base`, and any other is looked for on PATH.
fn configured(text: &str, base: &Path) -> Option<OsString> {
    let table: toml::Table = text.parse().ok()?;
    let wrapper = table.get("build")?.get("rustc-wrapper")?.as_str()?;
    Some(if wrapper.contains('/') { base.join(wrapper).into() } else { wrapper.into() })
}
