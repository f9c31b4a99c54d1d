//! Gets the plugin into an opt or llc that a script calls. They take no options from the environment,
//! so this program stands in for them on PATH, and only in a build that is seen to name one.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::File;
use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, iter};

use anyhow::{Result, anyhow};
use passtat::format::hosts::{Host, HostKind};

use super::compiler::kind_of;
use super::{request, stand_in};

const MOST_SCRIPTS: usize = 32;
const MOST_SCRIPT_BYTES: u64 = 256 << 10;

pub fn is_a_tool(program: impl AsRef<Path>) -> bool {
    kind_of(program) == Some(HostKind::Tool)
}

pub fn stand_ins() -> Result<PathBuf> {
    stand_in::directory("tools", stand_in::on_path(&["opt", "llc"]))
}

/// Whether the command, or a script or Makefile that it leads to, has a tool's name.
pub fn are_named(command: &[OsString], directory: &Path) -> bool {
    let of_variables = ["OPT", "LLC"].into_iter().filter_map(|name| env::var(name).ok());
    let mut texts: Vec<String> = command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    texts.extend(of_variables);
    let (mut scripts, mut is_named) = (BTreeSet::new(), false);
    while let Some(text) = texts.pop() {
        for line in text.lines().filter(|line| !line.trim_start().starts_with('#')) {
            let words = || line.split(|c: char| !c.is_alphanumeric() && !"-_./+".contains(c));
            if words().any(|word| !word.starts_with("/opt") && is_a_tool(word.trim_start_matches('-'))) {
                // It looks for LLVM's other files beside the tool, and would look beside ours.
                if ["dirname", "readlink", "realpath"].iter().any(|word| line.contains(word)) {
                    return false;
                }
                is_named = true;
            }
            let named = words().flat_map(|word| match word {
                "make" | "gmake" => vec!["GNUmakefile", "makefile", "Makefile"],
                "ninja" => vec!["build.ninja"],
                _ if [".sh", ".bash", ".py", ".mk"].iter().any(|ending| word.ends_with(ending)) => vec![word],
                _ => Vec::from_iter((word == text || word.starts_with("./")).then_some(word)),
            });
            let below = words().filter(|word| *word == text).map(|word| format!("{word}/Makefile"));
            for path in named.map(str::to_owned).chain(below).map(|name| directory.join(name)) {
                if scripts.len() < MOST_SCRIPTS && path.is_file() && scripts.insert(path.clone()) {
                    texts.extend(script(&path));
                }
            }
        }
    }
    is_named
}

fn script(path: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    File::open(path).ok()?.take(MOST_SCRIPT_BYTES).read_to_end(&mut bytes).ok()?;
    (!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).into_owned())
}

/// Returns only if the tool can't be started.
pub fn wrap(called: &Path, words: &[OsString]) -> anyhow::Error {
    let name = called.file_name().unwrap_or_default();
    let Some(real) = stand_in::real_program(name) else { return anyhow!("cannot find {}", name.display()) };
    let is_a_query = words.iter().any(|word| word.to_string_lossy().trim_start_matches('-') == "version");
    let plugin = (!is_a_query).then(|| request::ask(&["plugin".as_ref(), real.as_ref()]).into_iter().nth(1));
    let host = Host::of_program(&name.to_string_lossy());
    let option = host
        .zip(plugin.flatten())
        .map(|(host, plugin)| OsString::from_iter(iter::once(host.load_option.into()).chain([plugin])));
    let error = Command::new(&real).arg0(name).args(option).args(words).exec();
    anyhow::Error::from(error).context(format!("cannot run {}", real.display()))
}
