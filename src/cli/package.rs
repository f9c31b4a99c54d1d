//! `passtat package`, with which `make dist` lays out a release.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap_complete::Shell;

use super::output::warn;
use crate::launch::{cache, prebuilt};

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "share/bash-completion/completions/passtat"),
    (Shell::Zsh, "share/zsh/vendor-completions/_passtat"),
    (Shell::Fish, "share/fish/vendor_completions.d/passtat.fish"),
];

#[derive(clap::Args)]
pub struct Arguments {
    prefix: PathBuf,
    /// The llvm-config of each LLVM that is to have a plugin.
    configs: Vec<PathBuf>,
}

pub fn execute(Arguments { prefix, configs }: &Arguments, mut command: clap::Command) -> Result<()> {
    cache::install(&fs::read("/proc/self/exe")?, &prefix.join("bin/passtat"))?;
    for (shell, path) in COMPLETIONS {
        let (path, mut script) = (prefix.join(path), Vec::new());
        clap_complete::generate(shell, &mut command, "passtat", &mut script);
        fs::create_dir_all(path.parent().unwrap_or(prefix))?;
        fs::write(path, script)?;
    }
    let manual = prefix.join("share/man/man1");
    fs::create_dir_all(&manual)?;
    clap_mangen::generate_to(command, manual)?;
    for config in configs {
        prebuilt::add_to_package(prefix, config)?.inspect(|lack| warn(lack));
    }
    Ok(())
}
