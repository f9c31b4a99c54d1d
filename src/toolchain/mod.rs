//! Compilers: finds them, reads their files, and builds and keeps their plugins.

pub mod cache;
pub mod compiler;
pub mod depfile;
pub mod discover;
pub mod fit;
pub mod git;
#[allow(dead_code, reason = "build.rs uses the rest")]
pub mod llvm;
pub mod prebuilt;
pub mod probe;
pub mod response_files;
pub mod scratch;

use std::path::Path;

/// One word for `sh`, whatever it holds. No word can hold a NUL, so that is replaced, as bad UTF-8 is.
pub fn quoted(word: impl AsRef<Path>) -> String {
    let word = word.as_ref().to_string_lossy().replace('\0', "\u{fffd}");
    shlex::try_quote(&word).expect("only a NUL is refused").into_owned()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    #[test]
    fn a_shell_reads_a_quoted_word_back() {
        for word in
            ["", "a.c", "a b", "-passes=a<b>", "it's $HOME `id` \\ \"!^", "~", "{a,b}*", "é\n#", "a\0b"]
        {
            let script = format!("printf '[%s]' {}", super::quoted(word));
            let printed = Command::new("sh").args(["-c", &script]).output().unwrap().stdout;
            assert_eq!(String::from_utf8(printed).unwrap(), format!("[{}]", word.replace('\0', "\u{fffd}")));
        }
    }
}
