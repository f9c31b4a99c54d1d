//! Under a linker's name, this program runs the linker that clang would have chosen, with the plugin.
//!
//! clang doesn't pass a plugin on to the link, and other linkers would refuse lld's option. So clang
//! is led here by `-B`, which unlike `COMPILER_PATH` means nothing to gcc or to ccache.

use std::ffi::{OsStr, OsString};
use std::os::unix::process::{CommandExt, parent_id};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use passtat::format::GapCause;
use passtat::format::hosts::{HOSTS, Host, HostKind};

use super::compiler::output;
use super::gaps::Omission;
use super::loading::{CLANG_EDITS, OWN_CLANG_EDITS};
use super::{request, stand_in};

const NAMES: [&str; 2] = ["ld.lld", "wasm-ld"];

pub fn is_a_stand_in(program: &Path) -> bool {
    program
        .file_name()
        .and_then(OsStr::to_str)
        .is_some_and(|name| NAMES.iter().any(|known| name.starts_with(known)))
}

pub fn stand_ins() -> Result<PathBuf> {
    stand_in::directory("linkers", NAMES.map(str::to_owned).into_iter().chain(stand_in::on_path(&NAMES)))
}

/// Returns only if the linker can't be started.
pub fn wrap(called: &Path, words: &[OsString]) -> anyhow::Error {
    let attempt = || -> Result<_> {
        let name = called.file_name().unwrap_or_default();
        let real = real_linker(name).with_context(|| format!("cannot find the linker {}", name.display()))?;
        let mut linker = Command::new(&real);
        linker.args(load_option(&real, words)).args(words);
        Err(linker.exec()).with_context(|| format!("cannot run {}", real.display()))
    };
    attempt().unwrap_or_else(|error| error)
}

/// What the clang above us would have run without our edits. For any other caller, the next on PATH.
fn real_linker(name: &OsStr) -> Option<PathBuf> {
    let parent = PathBuf::from(format!("/proc/{}", parent_id()));
    let chosen = || {
        let clang = fs::read_link(parent.join("exe")).ok().filter(|program| {
            program
                .file_name()
                .and_then(OsStr::to_str)
                .and_then(Host::resembling)
                .is_some_and(|host| host.kind == HostKind::Driver)
        })?;
        let words = request::words_of(&fs::read(parent.join("cmdline")).ok()?);
        let mut query = Command::new(clang);
        query
            .arg0(words.first()?)
            .arg(OsString::from_iter(["-print-prog-name=".as_ref(), name]))
            .args(&words[1..]);
        query.env(CLANG_EDITS, env::var_os(OWN_CLANG_EDITS).unwrap_or_default());
        output(&mut query).ok().map(|path| OsString::from(path.trim_end_matches('\n')))
    };
    stand_in::real_program(&chosen().unwrap_or(name.to_owned()))
}

fn load_option(linker: &Path, words: &[OsString]) -> Option<OsString> {
    let text = |word: &OsString| {
        let word = word.to_string_lossy().into_owned();
        word.strip_prefix('@')
            .and_then(|file| shlex::split(&fs::read_to_string(file).ok()?))
            .unwrap_or(vec![word])
    };
    let words: Vec<String> = words.iter().flat_map(text).collect();
    // With some of these, ld.lld becomes MinGW's linker.
    let emulation =
        words.windows(2).rfind(|pair| pair[0] == "-m" && pair[1].contains("pe")).unwrap_or_default();
    let question =
        ["linker".as_ref(), linker.as_os_str()].into_iter().chain(emulation.iter().map(OsStr::new));
    let plugin = request::ask(&question.collect::<Vec<_>>()).pop()?;
    thin_lto_cache(&words).iter().for_each(request::tell_of);
    let option = HOSTS.iter().find(|host| host.kind == HostKind::Linker)?.load_option;
    Some(OsString::from_iter([option.as_ref(), &*plugin]))
}

/// Set if a link has ThinLTO's cache on, with something in it.
pub fn thin_lto_cache(words: &[String]) -> Option<Omission> {
    let joined =
        words.iter().find_map(|word| word.strip_prefix('-')?.split_once("cache-dir=")).map(|option| option.1);
    let separate =
        || words.windows(2).find(|pair| pair[0].ends_with("-thinlto-cache-dir")).map(|pair| &*pair[1]);
    let mut entries = fs::read_dir(joined.or_else(separate)?).ok()?.flatten();
    let text = "ThinLTO's cache skips unchanged modules, which then have no log of the link: empty it";
    (entries.any(|entry| entry.file_name().as_encoded_bytes().starts_with(b"llvmcache-")))
        .then(|| Omission::new(GapCause::ThinLtoCache, text))
}
