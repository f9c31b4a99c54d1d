//! `passtat plugin`.

use std::ffi::OsString;

use anyhow::Result;

use passtat::format::hosts::HostKind;

use super::output::{to_stdout, warn};
use crate::toolchain::fit::Fit;
use crate::toolchain::{discover, prebuilt};

/// Print the path of the plugin for a compiler, building it if need be
#[derive(clap::Args)]
#[command(after_help = "Example:\n  clang-19 -fpass-plugin=\"$(passtat plugin --cc clang-19)\" -O2 -c a.c")]
pub struct Arguments {
    /// A clang, flang, opt, llc, ld.lld or rustc [default: $CC, else the clang on PATH]
    #[arg(long, value_name = "COMPILER")]
    cc: Option<OsString>,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let compiler = discover::chosen_or_default(arguments.cc.as_deref())?;
    let plugin = prebuilt::plugin_for(&compiler)?;
    if compiler.host.kind == HostKind::Driver {
        // For PASSTAT_COLLECT=+frontend. The passes are recorded without it.
        Fit::of_compiler(&compiler.path).front_end_problem.inspect(|problem| warn(problem));
    }
    to_stdout(|out| out.write_all(&[plugin.as_os_str().as_encoded_bytes(), b"\n"].concat()))
}
