//! Reads `.stacks` files, and names their frames from the symbols of the compiler's own files.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use anyhow::Result;
use object::{Object, ObjectSymbol, ReadCache, SymbolKind};
use passtat::format::{Library, StacksFile, Stage, Text};
use rustc_hash::FxHashMap;

use super::recording::Recording;
use crate::model::symbols;

pub struct Sample {
    pub name: Option<String>,
    pub symbol: Option<String>,
    pub stage: Option<Stage>,
    /// The innermost first, without those that have no symbol and those of the C and C++ libraries.
    pub frames: Vec<Rc<str>>,
    /// What the compiler's peak memory rose by since the last sample.
    pub memory_bytes: u64,
    pub cpu_time_ns: u64,
}

impl Recording {
    /// Visits every sample once.
    pub fn read_stacks(&mut self, mut visit: impl FnMut(&Sample)) {
        let mut files = self.stack_files.clone();
        // A copy has the same name.
        files.sort_by(|a, b| a.file_name().cmp(&b.file_name()));
        files.dedup_by(|a, b| a.file_name() == b.file_name());
        for path in files {
            match read(&path) {
                Ok(samples) => samples.iter().for_each(&mut visit),
                Err(error) => self.leave_out(&path, &error),
            }
        }
    }
}

pub fn read(path: &Path) -> Result<Vec<Sample>> {
    let bytes = fs::read(path)?;
    let file = StacksFile::parse(&bytes)?;
    let mut names =
        BTreeMap::from_iter(file.stacks.iter().flat_map(|stack| stack.addresses()).map(|at| (at, None)));
    file.libraries.iter().for_each(|library| _ = name_frames(library, &mut names));
    let mut peak_bytes = file.stacks.first().map_or(0, |first| first.peak_memory_bytes);
    let samples = file.stacks.iter().map(|stack| Sample {
        name: stack.name.as_ref().map(Text::to_string),
        symbol: stack.function.as_ref().map(Text::to_string),
        stage: stack.stage,
        frames: stack.addresses().filter_map(|address| names[&address].clone()).collect(),
        memory_bytes: stack
            .peak_memory_bytes
            .saturating_sub(std::mem::replace(&mut peak_bytes, stack.peak_memory_bytes)),
        cpu_time_ns: stack.cpu_time_ns,
    });
    Ok(samples.collect())
}

fn name_frames(library: &Library, names: &mut BTreeMap<u64, Option<Rc<str>>>) -> Option<()> {
    const RUNTIME: [&str; 6] = ["libc.", "libstdc++", "libgcc_s", "ld-linux", "libpasstat", "libm."];
    let path = Path::new(OsStr::from_bytes(library.path.as_bytes()));
    let file_name = path.file_name()?.to_string_lossy();
    if library.start >= library.end || RUNTIME.iter().any(|start| file_name.starts_with(start)) {
        return None;
    }
    names.range(library.start..library.end).next()?;
    let cache = ReadCache::new(File::open(path).ok()?);
    let object = object::File::parse(&cache).ok()?;
    let mut shown: FxHashMap<&str, Rc<str>> = FxHashMap::default();
    for symbol in object.symbols().chain(object.dynamic_symbols()).filter(|it| it.kind() == SymbolKind::Text)
    {
        // A return address can be just past the function that made the call.
        let start = symbol.address().saturating_add(library.bias).saturating_add(1);
        for (_, name) in names.range_mut(start..start.saturating_add(symbol.size())) {
            let mangled = symbol.name().ok()?;
            *name = Some(shown.entry(mangled).or_insert_with(|| symbols::plain(mangled).into()).clone());
        }
    }
    Some(())
}
