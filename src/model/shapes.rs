//! The measures of a function that the plugin saves for `passtat investigate`. `shim/shapes.cpp` writes them.

use std::fs;
use std::path::Path;

#[derive(Clone)]
pub struct Feature {
    pub name: String,
    pub figure: u64,
    pub detail: String,
    /// A file as the compiler was given it, and a line.
    pub place: Option<(String, u64)>,
}

/// Of one function at one moment.
#[derive(Default)]
pub struct Shape(Vec<Feature>);

impl Shape {
    pub fn read(path: &Path) -> Self {
        Self::parse(&String::from_utf8_lossy(&fs::read(path).unwrap_or_default()))
    }

    pub fn parse(text: &str) -> Self {
        let feature = |line: &str| {
            let [name, figure, line, detail, file] = line.splitn(5, '\t').collect::<Vec<_>>()[..] else {
                return None;
            };
            let place = line.parse().ok().filter(|&line| line > 0).map(|line| (file.to_owned(), line));
            Some(Feature {
                name: name.to_owned(),
                figure: figure.parse().ok()?,
                detail: detail.to_owned(),
                place,
            })
        };
        Self(text.lines().filter_map(feature).collect())
    }

    pub fn get(&self, name: &str) -> Option<&Feature> {
        self.0.iter().find(|feature| feature.name == name)
    }

    pub fn figure(&self, name: &str) -> u64 {
        self.get(name).map_or(0, |feature| feature.figure)
    }
}
