//! Starts other programs: finds compilers, builds their plugins, and gets them loaded.

pub mod cache;
mod cargo;
mod ccache;
pub mod child;
pub mod compiler;
pub mod discover;
pub mod gaps;
pub mod heap;
pub mod inject;
pub mod invocation;
pub mod job;
pub mod linker;
#[allow(dead_code, reason = "build.rs uses the rest")]
mod llvm;
pub mod llvm_tools;
mod loading;
pub mod opt_options;
pub mod output_dir;
pub mod outputs;
pub mod prebuilt;
pub mod private_target;
pub mod probe;
pub mod processes;
mod programs;
pub mod replay;
mod request;
pub mod run_file;
pub mod rustc;
mod service;
mod stand_in;
pub mod toolchains;
pub mod tools;
pub mod watch;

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
