//! What a path says by its text alone: the files may be on another machine.

use super::Text;
use super::command_line::CommandLine;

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

/// Tells the user's own code from that of the system, the compiler and cargo's downloads.
#[derive(Default)]
pub struct Libraries {
    directories: Vec<String>,
}

impl Libraries {
    /// Adds the directories that a command gives with `-isystem`.
    pub fn add_command(&mut self, directory: &Text, line: &CommandLine) {
        for given in line.values("-isystem") {
            let given = absolute(directory, &given.into()) + "/";
            if !self.directories.contains(&given) {
                self.directories.push(given);
            }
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

/// Whether a file is named as an object, a library or a precompiled header.
pub fn is_built(path: &[u8]) -> bool {
    let endings = [".o", ".obj", ".lo", ".a", ".so", ".rlib", ".rmeta", ".pch", ".gch", ".pcm"];
    let versioned =
        path.len() - path.iter().rev().take_while(|byte| byte.is_ascii_digit() || **byte == b'.').count();
    endings.iter().any(|ending| path.ends_with(ending.as_bytes())) || path[..versioned].ends_with(b".so")
}

/// In nanoseconds since 1970.
pub fn modified_ns(path: &std::path::Path) -> Option<u64> {
    Some(path.metadata().ok()?.modified().ok()?.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos() as u64)
}
