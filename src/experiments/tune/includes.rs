//! What a source's own lines say of sharing a precompiled header, or a compile, with others.

use std::collections::BTreeSet;
use std::fs;

/// The preprocessor's lines in one file.
#[derive(Default)]
pub struct Directives {
    /// Included in angle brackets, under no condition but a guard.
    pub includes: BTreeSet<String>,
    pub has_macros: bool,
    /// Whether it sets one of the macros that choose what the system's headers hold, and not just for some platform.
    pub configures_the_system: bool,
}

impl Directives {
    pub fn of(path: &str) -> Self {
        let (text, mut found) = (fs::read(path).unwrap_or_default(), Self::default());
        let text = String::from_utf8_lossy(&text);
        let lines = text
            .trim_start_matches('\u{feff}')
            .lines()
            .filter_map(|line| line.trim_start().strip_prefix('#'));
        let lines = Vec::from_iter(lines.map(|line| {
            let line = line.trim_start();
            let (directive, rest) =
                line.split_at(line.find(|it: char| !it.is_alphabetic()).unwrap_or(line.len()));
            (directive, rest.split_whitespace().next().unwrap_or_default())
        }));
        let has_a_guard =
            matches!(lines[..], [("ifndef", tested), ("define", defined), ..] if tested == defined);
        let (mut depth, mut last) = (0, ("", ""));
        for &(directive, word) in &lines[if has_a_guard { 2 } else { 0 }..] {
            match directive {
                "if" | "ifdef" | "ifndef" => depth += 1,
                "endif" => depth -= 1,
                "define" | "undef" => {
                    let is_the_systems = word == "NDEBUG" || word.starts_with('_');
                    found.configures_the_system |= is_the_systems && (depth <= 0 || last == ("ifndef", word));
                    found.has_macros = true;
                }
                "include" if depth <= 0 => {
                    let name = word.strip_prefix('<').and_then(|name| Some(name.split_once('>')?.0));
                    found.includes.extend(name.map(str::to_owned));
                }
                _ => {}
            }
            last = (directive, word);
        }
        found
    }
}
