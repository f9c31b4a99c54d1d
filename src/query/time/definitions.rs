//! Where each symbol is defined.

use std::sync::Arc;

use passtat::format::paths::Libraries;
use passtat::format::{Function, Text};
use rustc_hash::FxHashMap;

use crate::model::names::{Id, Names, row};
use crate::model::paths::{self, Root};
use crate::model::recording::ModuleLog;

/// How a file is known, the best way first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    DebugInformation,
    Compile,
    /// A module of LTO may hold the functions of many files.
    Link,
}

#[derive(Clone, Copy)]
struct Definition {
    evidence: Evidence,
    file: Id,
    /// 0 if it is not known.
    line: u32,
}

/// Twelve bytes a symbol, and each path once.
#[derive(Default)]
pub struct Definitions {
    files: Names,
    by_symbol: Vec<Option<Definition>>,
}

/// The ids of the files that one log names, so that each path is made once.
pub type LogFiles<'a> = FxHashMap<Option<&'a Text<'a>>, Id>;

impl Definitions {
    pub fn add<'a>(&mut self, symbol: Id, function: &'a Function, entry: &ModuleLog, ids: &mut LogFiles<'a>) {
        let evidence = match &function.file {
            Some(_) => Evidence::DebugInformation,
            None if function.body.is_some() => return,
            None if entry.counts_before => Evidence::Compile,
            None => Evidence::Link,
        };
        let file = *ids.entry(function.file.as_ref()).or_insert_with(|| match &function.file {
            Some(file) => self.files.id(paths::absolute(&entry.log.module.directory, file).as_bytes()),
            None => self.files.id(entry.file.as_bytes()),
        });
        let line = function.line.and_then(|line| line.try_into().ok()).unwrap_or(0);
        let (new, known) = (Definition { evidence, file, line }, row(&mut self.by_symbol, symbol));
        // Logs come in no fixed order, so the alphabet chooses among equals.
        let order = |it: Definition| (it.evidence, self.files.bytes(it.file), it.line);
        if known.is_none_or(|known| order(new) < order(known)) {
            *known = Some(new);
        }
    }

    /// Gives a symbol's file and line.
    pub fn lookup(&self) -> impl Fn(Id) -> (Option<Arc<str>>, Option<u32>) {
        let files: Vec<Arc<str>> = self.files.all().into_iter().map(Arc::from).collect();
        move |symbol| match self.by_symbol.get(symbol as usize) {
            Some(Some(it)) => (Some(files[it.file as usize].clone()), (it.line > 0).then_some(it.line)),
            _ => (None, None),
        }
    }

    /// The directory of the user's own code: that of `sources`, and of the headers that define something.
    pub fn root(&self, sources: &Names) -> Root {
        let (libraries, mut own) = (Libraries::default(), self.files.all());
        own.retain(|path| !libraries.have(path));
        Root::of(own.iter().chain(&sources.all()))
    }
}
