//! How paths are shown and chosen.

pub use passtat::format::paths::absolute;

/// The part after the last `/`.
pub fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether a file is named as one that is compiled, and not as a header.
pub fn is_a_source(path: &[u8]) -> bool {
    [".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".m", ".mm"]
        .iter()
        .any(|ending| path.ends_with(ending.as_bytes()))
}

/// A system header as an `#include` names it, going by the usual layouts of their directories.
pub fn as_included(path: &str) -> Option<String> {
    let mut rest = path.rsplit_once("/include/")?.1;
    if let Some((_, after)) = rest.split_once('/').filter(|(first, _)| first.contains("-linux-")) {
        rest = after;
    }
    let of_the_library = rest.strip_prefix("c++/").and_then(|versioned| versioned.split_once('/'));
    Some(format!("<{}>", of_the_library.map_or(rest, |(_, name)| name)))
}

/// The directory that holds all of some paths, which reports leave out.
#[derive(Default)]
pub struct Root(String);

impl Root {
    pub fn of<'a>(paths: impl IntoIterator<Item = &'a (impl AsRef<str> + ?Sized + 'a)>) -> Self {
        // Full LTO's module is named as if it lay in the build directory.
        let mut paths = paths
            .into_iter()
            .map(AsRef::as_ref)
            .filter(|path| path.starts_with('/') && !path.ends_with("/ld-temp.o"));
        let parent = |path: &'a str| &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
        let mut root = paths.next().map_or("", parent);
        for path in paths {
            while !path.starts_with(root) {
                root = parent(&root[..root.len() - 1]);
            }
        }
        Self(if root == "/" { "" } else { root }.to_owned())
    }

    /// A system header as an `#include` names it, and the user's own by its short path.
    pub fn header(&self, path: &str, is_system: bool) -> String {
        let included = if is_system { as_included(path) } else { None };
        included.unwrap_or_else(|| self.shorten(path))
    }

    pub fn shorten(&self, path: &str) -> String {
        match path.strip_prefix(&self.0) {
            Some(short) if !self.0.is_empty() => short.to_owned(),
            _ if path.ends_with("/ld-temp.o") => "ld-temp.o".to_owned(),
            _ => path.to_owned(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_short_and_still_distinct() {
        let paths =
            [("/src/app/build", "../a/util.c"), ("/src/app/ab", "./util.c"), ("/x", "/src/app/main.c")]
                .map(|(directory, source)| absolute(&directory.into(), &source.into()));
        let root = Root::of(&paths);
        assert_eq!(paths.each_ref().map(|path| root.shorten(path)), ["a/util.c", "ab/util.c", "main.c"]);
    }
}
