//! What a compiler's command says of how it optimizes, so that no advice is given that can't apply.

use passtat::format::command_line::CommandLine;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Options {
    /// `0` to `3`, `s` or `z`. `None` where that is not known.
    pub level: Option<char>,
    /// Whether variables are described, and not only lines.
    pub has_full_debug_info: bool,
}

impl Options {
    pub fn of(line: &CommandLine) -> Self {
        Self { level: Some(line.level()), has_full_debug_info: line.has_full_debug_info() }
    }
}
