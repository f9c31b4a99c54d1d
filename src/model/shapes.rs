//! The measures of a function or a source that the plugin saves for `passtat investigate`. `shim/shapes.cpp` and
//! `shim/source_shape.h` write them.

use std::fs;
use std::path::Path;

/// A file as the compiler was given it, and a line.
pub type Place = (String, u64);

#[derive(Clone)]
pub struct Feature {
    pub name: String,
    pub figure: u64,
    pub detail: String,
    pub place: Option<Place>,
}

/// Of one function at one moment, or of the source.
#[derive(Default)]
pub struct Shape(pub Vec<Feature>);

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
