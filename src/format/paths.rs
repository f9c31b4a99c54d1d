//! What a path says by its text alone: the files may be on another machine.

use super::{Step, Text};

/// Without `.` and `..`.
pub fn absolute(directory: &Text, source: &Text) -> String {
    let source = source.to_string();
    let joined = if source.starts_with('/') { source } else { format!("{directory}/{source}") };
    let mut parts = Vec::new();
    for part in joined.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    format!("/{}", parts.join("/"))
}

/// A crate's main source.
pub fn crate_root(step: &Step) -> Option<String> {
    let root =
        step.command.iter().find(|word| step.crate_type.is_some() && word.as_bytes().ends_with(b".rs"))?;
    Some(absolute(&step.directory, root))
}

/// Tells the user's own code from that of the system, the compiler and cargo's downloads.
#[derive(Default)]
pub struct Libraries {
    directories: Vec<String>,
}

impl Libraries {
    /// Adds the directories that a command gives with `-isystem`.
    pub fn add_command<'a>(&mut self, directory: &Text, words: impl IntoIterator<Item = &'a [u8]>) {
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let given = word.strip_prefix(b"-isystem").and_then(|joined| match joined {
                b"" => words.next(),
                _ => Some(joined),
            });
            let given = given.map(|given| absolute(directory, &given.into()) + "/");
            self.directories.extend(given.filter(|given| !self.directories.contains(given)));
        }
    }

    pub fn have(&self, path: &str) -> bool {
        let parts = [
            "/usr/include/",
            "/usr/lib/",
            "/usr/local/include/",
            "/include/c++/",
            "/lib/clang/",
            "/lib/gcc/",
            "/rustlib/src/",
            "/registry/src/",
            "/git/checkouts/",
        ];
        ["/rustc/", "/rust/deps/"].iter().any(|start| path.starts_with(start))
            || parts.iter().any(|part| path.contains(part))
            || self.directories.iter().any(|directory| path.starts_with(directory))
    }
}
