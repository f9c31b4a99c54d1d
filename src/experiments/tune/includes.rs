//! What a source's own lines say of sharing a precompiled header, or a compile, with others.

use std::collections::BTreeSet;
use std::fs;

/// The preprocessor's lines in one file.
#[derive(Default)]
pub struct Directives {
    /// Included in angle brackets, under no condition but a guard.
    pub includes: BTreeSet<String>,
    /// Under any condition.
    pub defines: BTreeSet<String>,
    /// The words of its conditions.
    pub tests: BTreeSet<String>,
    pub has_a_guard: bool,
    /// What it includes before it does anything else, in that order.
    pub leading: Vec<String>,
}

impl Directives {
    pub fn of(path: &str) -> Self {
        let (text, mut found) = (fs::read(path).unwrap_or_default(), Self::default());
        let text = String::from_utf8_lossy(&text);
        let text = text.trim_start_matches('\u{feff}');
        found.leading = leading_includes(text);
        let lines = text.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
        let lines = Vec::from_iter(lines.map(|line| {
            let line = line.trim_start();
            let (directive, rest) =
                line.split_at(line.find(|it: char| !it.is_alphabetic()).unwrap_or(line.len()));
            (directive, rest.trim())
        }));
        let has_a_guard = matches!(lines[..], [("ifndef", tested), ("define", defined), ..] if words(tested).next() == words(defined).next());
        found.has_a_guard = has_a_guard || lines.contains(&("pragma", "once"));
        let mut depth = 0;
        for &(directive, rest) in &lines[if has_a_guard { 2 } else { 0 }..] {
            match directive {
                "if" | "ifdef" | "ifndef" | "elif" => {
                    found.tests.extend(words(rest).map(str::to_owned));
                    depth += i32::from(directive != "elif");
                }
                "endif" => depth -= 1,
                "define" | "undef" => found.defines.extend(words(rest).next().map(str::to_owned)),
                "include" if depth <= 0 => {
                    let name = rest.strip_prefix('<').and_then(|name| Some(name.split_once('>')?.0));
                    found.includes.extend(name.map(str::to_owned));
                }
                _ => {}
            }
        }
        found
    }
}

fn leading_includes(mut text: &str) -> Vec<String> {
    let mut names = Vec::new();
    loop {
        text = text.trim_start();
        let included =
            text.strip_prefix("#include").and_then(|rest| rest.trim_start().strip_prefix(['<', '"']));
        let rest = if let Some((name, rest)) = included.and_then(|rest| rest.split_once(['>', '"'])) {
            names.push(name.to_owned());
            Some(rest)
        } else {
            let after = |start, end| Some(text.strip_prefix(start)?.split_once(end)?.1);
            after("//", "\n").or(after("/*", "*/"))
        };
        let Some(rest) = rest else { return names };
        text = rest;
    }
}

/// Those of `names` that a file has as a word.
pub fn mentioned<'a>(path: &str, names: &'a BTreeSet<String>) -> BTreeSet<&'a String> {
    words(&String::from_utf8_lossy(&fs::read(path).unwrap_or_default()))
        .filter_map(|word| names.get(word))
        .collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty())
}

/// Whether the output of `-E -dD` has one of `macros` set in a file that is no system header.
pub fn sets_one_of(macros: &BTreeSet<String>, preprocessed: &str) -> bool {
    let mut is_own = false;
    preprocessed.lines().any(|line| {
        if let Some((marker, flags)) = line.strip_prefix("# ").and_then(|marker| marker.rsplit_once('"')) {
            is_own = !flags.contains('3') && !marker.ends_with('>');
        }
        let name = line
            .strip_prefix("#define ")
            .or(line.strip_prefix("#undef "))
            .and_then(|rest| words(rest).next());
        is_own && name.is_some_and(|name| macros.contains(name))
    })
}

/// Lines count from 1.
pub fn without_lines(text: &str, lines: &[u64]) -> String {
    text.split_inclusive('\n')
        .zip(1..)
        .filter(|(_, number)| !lines.contains(number))
        .map(|(line, _)| line)
        .collect()
}
