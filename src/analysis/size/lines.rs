//! Adds up the bytes of code by the line of the user's own that accounts for them.

use passtat::format::SizeFile;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Sum;
use crate::logs::filter::Filter;
use crate::logs::names::{Id, Names};
use crate::logs::{paths, symbols};

#[derive(Default)]
struct Total {
    bytes: Sum,
    inlined_bytes: Sum,
    functions: usize,
    /// Of the function with the most of it: those bytes, and its symbol. The same for a callee.
    function: (u64, Id),
    callee: Option<(u64, Id)>,
}

pub struct LineRow {
    pub file: String,
    pub line: u64,
    pub function: String,
    pub functions: usize,
    pub callee: Option<String>,
    pub bytes: Sum,
    pub inlined_bytes: Sum,
}

#[derive(Default)]
pub struct Lines {
    texts: Names,
    totals: FxHashMap<(Id, u64), Total>,
    /// In library functions that were not inlined into the user's.
    pub library_bytes: Sum,
    in_objects: FxHashSet<Id>,
}

impl Lines {
    pub fn add(&mut self, file: &SizeFile, filter: &Filter) {
        let weak = file.symbols.iter().filter(|symbol| !file.output.linked && symbol.weak == Some(true));
        let weak: FxHashSet<Id> = weak.map(|symbol| self.texts.id(symbol.symbol.as_bytes())).collect();
        let repeated: FxHashSet<Id> = weak.into_iter().filter(|&id| !self.in_objects.insert(id)).collect();
        for line in &file.source_lines {
            let symbol = self.texts.id(line.symbol.as_bytes());
            let is_chosen =
                filter.function.as_ref().is_none_or(|it| symbols::is_called(&line.symbol.to_string(), it))
                    && filter.file.as_ref().is_none_or(|it| {
                        line.file.as_ref().is_some_and(|path| paths::is_called(&path.to_string(), it))
                    });
            match line.file.as_ref().zip(line.line) {
                _ if !is_chosen || repeated.contains(&symbol) => {}
                None => self.library_bytes += Sum::from(line.bytes),
                Some((path, number)) => {
                    let total = self.totals.entry((self.texts.id(path.as_bytes()), number)).or_default();
                    total.bytes += Sum::from(line.bytes);
                    total.inlined_bytes += Sum::from(line.inlined_bytes);
                    total.functions += 1;
                    total.function = total.function.max((line.bytes, symbol));
                    let callee =
                        line.callee.as_ref().map(|name| (line.inlined_bytes, self.texts.id(name.as_bytes())));
                    total.callee = total.callee.max(callee);
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.totals.is_empty() && self.library_bytes == 0
    }

    /// The largest first.
    pub fn ranked(&self) -> Vec<LineRow> {
        let row = |(&(file, line), total): (&(Id, u64), &Total)| LineRow {
            file: self.texts.get(file),
            line,
            function: (if total.functions > 1 { symbols::folded } else { symbols::demangled })(
                &self.texts.get(total.function.1),
            ),
            functions: total.functions,
            callee: total.callee.map(|(_, callee)| symbols::demangled(&self.texts.get(callee))),
            bytes: total.bytes,
            inlined_bytes: total.inlined_bytes,
        };
        let mut rows: Vec<LineRow> = self.totals.iter().map(row).collect();
        rows.sort_by(|a, b| (b.bytes, &a.file, a.line).cmp(&(a.bytes, &b.file, b.line)));
        rows
    }
}
