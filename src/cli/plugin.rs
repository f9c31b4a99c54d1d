//! `passtat plugin`.

use std::ffi::OsString;

use anyhow::Result;

use super::output::to_stdout;
use crate::launch::{cache, discover};

/// Print the path of the plugin for a compiler, building it if need be
#[derive(clap::Args)]
#[command(after_help = "Example:\n  clang-19 -fpass-plugin=\"$(passtat plugin --cc clang-19)\" -O2 -c a.c")]
pub struct Arguments {
    /// A clang, opt, ld.lld or rustc [default: $CC, else the clang on PATH]
    #[arg(long, value_name = "COMPILER")]
    cc: Option<OsString>,
}

pub fn execute(arguments: &Arguments) -> Result<()> {
    let plugin = cache::plugin_for(&discover::chosen_or_default(arguments.cc.as_deref())?)?;
    to_stdout(|out| out.write_all(&[plugin.as_os_str().as_encoded_bytes(), b"\n"].concat()))
}
