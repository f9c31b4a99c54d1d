//! The headers that a compiler lists for make, under `-MD`.

use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

/// None if the file can't be read.
pub fn prerequisites(depfile: &Path) -> Vec<PathBuf> {
    // Opening a FIFO would wait for a writer.
    let text = if depfile.is_file() { fs::read(depfile).unwrap_or_default() } else { Vec::new() };
    of_the_first_rule(&text).into_iter().map(|name| OsString::from_vec(name).into()).collect()
}

/// Later rules only repeat each header as a target.
fn of_the_first_rule(mut text: &[u8]) -> Vec<Vec<u8>> {
    let (mut names, mut name, mut is_past_the_targets) = (Vec::new(), Vec::new(), false);
    loop {
        let (letter, length) = match text {
            [b'\\', escaped @ (b' ' | b'#' | b':'), ..] | [b'$', escaped @ b'$', ..] => (Some(*escaped), 2),
            [b'\\', b'\r', b'\n', ..] => (None, 3),
            [b'\\', b'\n', ..] => (None, 2),
            [b':', b' ' | b'\t' | b'\\' | b'\r' | b'\n', ..] if !is_past_the_targets => {
                (is_past_the_targets, name) = (true, Vec::new());
                (None, 1)
            }
            [] | [b'\n', ..] => (None, 0),
            [b' ' | b'\t' | b'\r', ..] => (None, 1),
            [byte, ..] => (Some(*byte), 1),
        };
        match letter {
            Some(letter) => name.push(letter),
            None if is_past_the_targets && !name.is_empty() => names.push(std::mem::take(&mut name)),
            None => name.clear(),
        }
        if length == 0 {
            return names;
        }
        text = &text[length..];
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_may_hold_spaces_and_lines_may_go_on() {
        let text = b"a.o a.d: a.c \\\r\n  my\\ dir/a$$\\#.h c:d.h\n\nmy\\ dir/a.h:\n";
        assert_eq!(super::of_the_first_rule(text), ["a.c", "my dir/a$#.h", "c:d.h"].map(Vec::from));
        assert!(super::of_the_first_rule(b"no rule").is_empty());
    }
}
