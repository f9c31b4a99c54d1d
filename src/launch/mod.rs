//! Starts other programs: finds compilers, builds their plugins, and gets them loaded.

pub mod cache;
pub mod child;
pub mod compiler;
pub mod discover;
pub mod inject;
pub mod job;
#[allow(dead_code, reason = "build.rs uses the rest")]
mod llvm;
pub mod llvm_tools;
pub mod notes;
pub mod output_dir;
pub mod probe;
pub mod replay;
pub mod rustc;

use std::path::Path;

/// One word for `sh`, whatever it holds.
pub fn quoted(word: impl AsRef<Path>) -> String {
    let word = word.as_ref().to_string_lossy();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "+,-./:=@_".contains(c);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
