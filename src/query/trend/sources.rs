//! Divides what the preprocessor read among the user's files and the system headers that they include.

use std::collections::BTreeMap;

use crate::model::paths;
use crate::model::steps::StepLog;
use crate::query::Sum;

#[derive(Default)]
pub struct Source {
    /// A system header's are with all that it includes. The user's own file has only its own.
    pub bytes: Sum,
    pub is_system: bool,
    /// By includer, the bytes read for it and the line. Empty for a file that is only compiled.
    pub includers: BTreeMap<String, (Sum, Option<u64>)>,
}

#[derive(Default)]
pub struct Sources {
    /// `None` if no step recorded any.
    pub bytes: Option<Sum>,
    pub by_path: BTreeMap<String, Source>,
}

impl Sources {
    pub fn add(&mut self, entry: &StepLog) {
        let (step, headers) = (&entry.log.step, &entry.log.headers);
        let Some(bytes) = step.source_bytes.map(Sum::from) else { return };
        *self.bytes.get_or_insert(0) += bytes;
        let compiled = entry.file.clone().unwrap_or_default();
        self.by_path.entry(compiled.clone()).or_default().bytes += bytes;
        for header in headers {
            let includer = header.includer.and_then(|place| headers.get(place as usize));
            if includer.is_some_and(|includer| includer.system) {
                continue;
            }
            let includer = includer.map_or(compiled.clone(), |it| paths::absolute(&step.directory, &it.file));
            let bytes = header.bytes.map_or(0, Sum::from);
            self.by_path.entry(includer.clone()).or_default().bytes -= bytes;
            let source = self.by_path.entry(paths::absolute(&step.directory, &header.file)).or_default();
            source.bytes += bytes;
            source.is_system = header.system;
            source.includers.entry(includer).or_insert((0, header.line)).0 += bytes;
        }
    }
}
