//! What of a compiler's command line `opt` needs to run one of its passes as it did: the user's
//! plugins, and LLVM's options.

use std::path::Path;

/// Of opt's and llc's own: those that choose the pipeline, or what is written.
const NOT_FOR_A_REPLAY: [&str; 14] = [
    "S",
    "disable-output",
    "f",
    "O0",
    "O1",
    "O2",
    "O3",
    "Os",
    "Oz",
    "time-passes",
    "debug-pass-manager",
    "filetype",
    "print-before",
    "print-after",
];
const WITH_THEIR_VALUE: [&str; 3] = ["o", "p", "passes"];

#[derive(Debug, Default, PartialEq)]
pub struct OptOptions {
    /// Absolute, and without ours.
    pub plugins: Vec<String>,
    pub others: Vec<String>,
    /// What is left of a driver's words.
    pub for_the_driver: Vec<String>,
}

impl OptOptions {
    /// `words` lacks the program. Unless they are a tool's, only those meant for LLVM are taken.
    pub fn of(words: &[String], directory: &Path, is_of_a_tool: bool) -> Self {
        let (mut options, mut words) = (Self::default(), words.iter().map(String::as_str));
        while let Some(word) = words.next() {
            let (name, joined) =
                word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
            let mut value = || joined.or_else(|| words.next()).unwrap_or_default();
            match name.strip_prefix('-').map(|name| name.trim_start_matches('-')) {
                Some("load-pass-plugin" | "fpass-plugin") => options.add_plugin(value(), directory),
                Some("Zllvm-plugins") => {
                    value().split(' ').for_each(|path| options.add_plugin(path, directory))
                }
                Some("load") if is_of_a_tool => {
                    options.others.extend(
                        Some(value())
                            .filter(|it| !is_ours(it))
                            .map(|it| format!("-load={}", absolute(it, directory))),
                    );
                }
                Some("mllvm" | "Cllvm-args") => {
                    let is_ours = |word: &&str| *word == "-print-before=no-op-module";
                    options
                        .others
                        .extend(value().split(' ').filter(|word| !is_ours(word)).map(str::to_owned));
                }
                _ if !is_of_a_tool => options.for_the_driver.push(word.to_owned()),
                Some(name) if WITH_THEIR_VALUE.contains(&name) => _ = value(),
                Some(name) if name.is_empty() || NOT_FOR_A_REPLAY.contains(&name) => {}
                None if word.ends_with(".ll") || word.ends_with(".bc") => {}
                _ => options.others.push(word.to_owned()),
            }
        }
        options
    }

    fn add_plugin(&mut self, path: &str, directory: &Path) {
        self.plugins.extend((!is_ours(path)).then(|| absolute(path, directory)));
    }

    /// Before LLVM 15, only `-load` lets a plugin have options of its own.
    pub fn words(&self, major: u32) -> Vec<String> {
        let ways = &["-load-pass-plugin", "-load"][..if major < 15 { 2 } else { 1 }];
        let loading =
            self.plugins.iter().flat_map(|plugin| ways.iter().map(move |way| format!("{way}={plugin}")));
        loading.chain(self.others.iter().cloned()).collect()
    }
}

fn is_ours(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.starts_with("libpasstat")
}

/// A name with no slash is for the system's loader to find.
fn absolute(path: &str, directory: &Path) -> String {
    match std::path::absolute(directory.join(path)) {
        Ok(whole) if path.contains('/') || whole.is_file() => whole.to_string_lossy().into_owned(),
        _ => path.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    fn words(line: &str, is_of_a_tool: bool) -> String {
        let words: Vec<String> = line.split(' ').map(str::to_owned).collect();
        super::OptOptions::of(&words, "/w".as_ref(), is_of_a_tool).words(22).join(" ")
    }

    #[test]
    fn plugins_and_their_options_stay_and_the_pipeline_and_its_files_go() {
        let of_opt = "--load-pass-plugin ./my.so -load-pass-plugin=/c/libpasstat.so -passes sroa -S -my-limit 3 a.ll -o b.ll";
        assert_eq!(words(of_opt, true), "-load-pass-plugin=/w/my.so -my-limit 3");
        let of_clang = "-O2 -Xclang -fpass-plugin=b/my.so -mllvm -my-limit=3 -c a.c";
        assert_eq!(words(of_clang, false), "-load-pass-plugin=/w/b/my.so -my-limit=3");
    }
}
