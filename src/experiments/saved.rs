//! The IR that the plugin saved from before a pass's run. `plugin/process/capture.rs` names the files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use passtat::format::command_line::{CommandLine, Program};

use super::opt_options::OptOptions;
use super::runner::file_in;
use crate::toolchain::response_files;

pub struct Saved {
    pub ir: PathBuf,
    /// The pass as in `-passes`. `None` for the back end.
    pub text: Option<String>,
    /// Whether the pass sees one function at a time.
    pub is_for_one_function: bool,
    pub options: OptOptions,
    /// The compile's optimization level, as llc has them.
    pub level: char,
    /// `None` if the run didn't end, or was the back end's.
    pub time_ns: Option<u64>,
}

impl Saved {
    /// The run that didn't end, else the slowest.
    pub fn of_the_optimizer(directory: &Path) -> Result<Option<Self>> {
        let mut runs = Vec::new();
        for entry in fs::read_dir(directory)? {
            let ir = entry?.path();
            let file = ir.file_name().unwrap_or_default().to_string_lossy().into_owned();
            if let [_, time, "ll"] = file.split('.').collect::<Vec<_>>()[..]
                && let Ok(pass) = fs::read_to_string(ir.with_extension("pass"))
                && let Some((unit, text)) = pass.split_once('\n')
            {
                let (text, is_for_one_function) = (Some(text.to_owned()), unit == "function");
                runs.push(Self { text, is_for_one_function, time_ns: time.parse().ok(), ..Self::at(ir) });
            }
        }
        Ok(runs.into_iter().max_by_key(|run| run.time_ns.unwrap_or(u64::MAX)))
    }

    /// Of the module whose log has this `id`, or of any if that is empty.
    pub fn of_the_backend(directory: &Path, id: &str) -> Option<Self> {
        let mut saved = Self::at(file_in(directory, &format!("{id}.backend.ll"))?);
        // llc has no use for a plugin of the optimizer's, nor knows its options.
        if !saved.options.plugins.is_empty() {
            saved.options = OptOptions::default();
        }
        Some(saved)
    }

    /// `ID.*.ll` has beside it `ID.command`, with the compile's directory and its words.
    fn at(ir: PathBuf) -> Self {
        let text = fs::read(ir.with_extension("").with_extension("command")).unwrap_or_default();
        let text = String::from_utf8_lossy(&text);
        let (directory, words) = text.split_once('\0').unwrap_or_default();
        let words = Vec::from_iter(words.split('\0').map(str::to_owned));
        let program = Program::named(words[0].as_bytes());
        let options = OptOptions::of(&words[1..], directory.as_ref(), program == Program::Tool);
        let words = words.into_iter().map(String::into_bytes).collect();
        let line = CommandLine::of(response_files::expanded(words, program, directory.as_ref()));
        // llc and lld are at -O2 unless they are told otherwise, and llc has no levels for size.
        let has_a_level = match program {
            Program::Driver | Program::Rustc => line.level().is_ascii_digit(),
            _ => program == Program::Tool && line.has_any("-O0 -O1 -O3"),
        };
        let level = if has_a_level { line.level() } else { '2' };
        Self { ir, text: None, is_for_one_function: true, options, level, time_ns: None }
    }
}
