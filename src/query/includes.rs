//! Divides what the preprocessor read among the `#include` lines of the user's own code.

use crate::model::build::Build;
use crate::model::costs::Sum;
use crate::model::front_end::Location;
use crate::model::steps::Step;

/// A file that a compile read.
#[derive(Clone)]
pub struct Reading {
    pub path: String,
    pub is_system: bool,
    /// `None` for the source.
    pub included_at: Option<Location>,
    /// How often the compile read it. Its bytes are those of all these, whoever asked.
    pub reads: u64,
    /// A system header's are with all that it includes, and those of the user's own file without.
    pub bytes: Sum,
}

/// They add up to the step's `source_bytes`.
pub fn readings(build: &Build, step: &Step) -> Vec<Reading> {
    let (Some(whole), Some(source)) = (step.source_bytes, step.file()) else { return Vec::new() };
    let mut all = vec![Reading {
        path: source.to_owned(),
        is_system: false,
        included_at: None,
        reads: 1,
        bytes: whole.into(),
    }];
    // For each include, its place in `all`, if it is a file of the user's own.
    let mut own_files: Vec<Option<usize>> = Vec::new();
    for include in step.includes.rows() {
        let includer = include.includer.map_or(Some(0), |place| own_files[place]);
        own_files.push((includer.is_some() && !include.is_system).then_some(all.len()));
        let Some(includer) = includer else { continue };
        all[includer].bytes -= Sum::from(include.bytes);
        all.push(Reading {
            path: build.front_ends.headers.paths.get(include.header),
            is_system: include.is_system,
            included_at: Some(Location { file: all[includer].path.clone(), line: include.line }),
            reads: include.reads,
            bytes: include.bytes.into(),
        });
    }
    all
}
