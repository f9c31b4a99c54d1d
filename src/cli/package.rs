//! `passtat package`, with which `make dist` lays out a release.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, roman};

use super::output::warn;
use crate::toolchain::{cache, prebuilt};

const COMPLETIONS: [(Shell, &str); 3] = [
    (Shell::Bash, "share/bash-completion/completions/passtat"),
    (Shell::Zsh, "share/zsh/vendor-completions/_passtat"),
    (Shell::Fish, "share/fish/vendor_completions.d/passtat.fish"),
];
const SEE_ALSO: &str = "The manual is share/doc/passtat/README.md, under the directory that holds bin/passtat. \
    Its docs/settings.md lists the environment variables.";

#[derive(clap::Args)]
pub struct Arguments {
    prefix: PathBuf,
    /// The llvm-config of each LLVM that is to have a plugin.
    configs: Vec<PathBuf>,
}

pub fn execute(Arguments { prefix, configs }: &Arguments, command: clap::Command) -> Result<()> {
    cache::install(&fs::read("/proc/self/exe")?, &prefix.join("bin/passtat"))?;
    for (shell, path) in COMPLETIONS {
        let (path, mut script) = (prefix.join(path), Vec::new());
        clap_complete::generate(shell, &mut command.clone(), "passtat", &mut script);
        fs::create_dir_all(path.parent().unwrap_or(prefix))?;
        fs::write(path, script)?;
    }
    let (manual, mut command) = (prefix.join("share/man/man1"), command.disable_help_subcommand(true));
    fs::create_dir_all(&manual)?;
    command.build();
    for command in command.get_subcommands().chain([&command]) {
        let page = Man::new(command.clone().after_help(None::<&str>));
        let mut text = Vec::new();
        page.render(&mut text)?;
        // clap_mangen would fill the examples as prose.
        let mut ending = Roff::new();
        ending.control("SH", ["EXAMPLES"]).control("nf", []);
        let examples = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        examples
            .lines()
            .filter(|line| !line.starts_with("Example"))
            .for_each(|line| _ = ending.text([roman(line)]));
        ending.control("fi", []).control("SH", ["SEE ALSO"]).text([roman(SEE_ALSO)]);
        ending.to_writer(&mut text)?;
        fs::write(manual.join(page.get_filename()), text)?;
    }
    for config in configs {
        prebuilt::add_to_package(prefix, config)?.inspect(|lack| warn(lack));
    }
    Ok(())
}
