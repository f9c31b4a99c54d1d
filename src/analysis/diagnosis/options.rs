//! What a compiler's command says of how it optimizes, so that no advice is given that can't apply.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Options {
    /// `0` to `3`, `s` or `z`. `None` where that is not known.
    pub level: Option<char>,
    /// Whether variables are described, and not only lines.
    pub has_full_debug_info: bool,
}

impl Options {
    pub fn of(words: &[String], is_rustc: bool) -> Self {
        // A response file may hold any option.
        let level = (!words.iter().any(|word| word.starts_with('@'))).then_some('0');
        let mut options = Self { level, has_full_debug_info: false };
        for word in words {
            if is_rustc { options.read_for_rustc(word) } else { options.read_for_clang(word) }
        }
        options
    }

    fn read_for_rustc(&mut self, word: &str) {
        let word = word.strip_prefix("-C").or(word.strip_prefix("--codegen=")).unwrap_or(word);
        match word.split_once('=') {
            Some(("opt-level" | "opt_level", level)) => self.level = level.chars().next(),
            Some(("debuginfo", amount)) => self.has_full_debug_info = ["2", "full"].contains(&amount),
            _ if word == "-O" => self.level = Some('3'),
            _ if word == "-g" => self.has_full_debug_info = true,
            _ => {}
        }
    }

    fn read_for_clang(&mut self, word: &str) {
        match word {
            "-O0" | "/Od" | "-Od" => self.level = Some('0'),
            "-O" | "-O1" | "-Og" => self.level = Some('1'),
            "-O2" | "/O2" | "/Ox" => self.level = Some('2'),
            "-O3" | "-O4" | "-Ofast" => self.level = Some('3'),
            "-Os" | "/O1" => self.level = Some('s'),
            "-Oz" => self.level = Some('z'),
            "-g" | "-g2" | "-g3" | "-ggdb" | "-ggdb2" | "-ggdb3" | "-glldb" => {
                self.has_full_debug_info = true
            }
            "-g0" | "-g1" | "-gmlt" | "-gline-tables-only" => self.has_full_debug_info = false,
            _ => {
                if let Some(kind) = word.strip_prefix("-debug-info-kind=") {
                    self.has_full_debug_info = !kind.starts_with("line-");
                }
            }
        }
    }
}
