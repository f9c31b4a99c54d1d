//! Adds up the bytes of code by the line of the user's own that accounts for them.

use passtat::format::SizeFile;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::model::costs::Sum;
use crate::model::filter::Filter;
use crate::model::names::{Id, Names};
use crate::model::packed::Column;
use crate::model::symbols;

/// Its ids are those of `Lines`, which names them.
#[derive(Default)]
pub struct LineRow {
    file: Id,
    pub line: u64,
    pub bytes: Sum,
    pub inlined_bytes: Sum,
    pub functions: usize,
    /// The symbols with the most of it.
    function: Id,
    callee: Option<Id>,
}

/// A row that is still being added up, with the bytes and the symbol of its largest function and callee.
#[derive(Default)]
struct Tally {
    row: LineRow,
    function: (u64, Id),
    callee: Option<(u64, Id)>,
}

/// One function's part in one line.
#[derive(Serialize, Deserialize)]
struct Part {
    line: u64,
    bytes: u64,
    inlined_bytes: u64,
    symbol: Id,
    callee: Option<Id>,
}

#[derive(Default)]
pub struct Lines {
    texts: Names,
    /// By file. A build has millions, so they are added up a file at a time.
    parts: FxHashMap<Id, Column<Part>>,
    /// The bytes of each library function that was not inlined into the user's.
    of_libraries: Column<(Id, u64)>,
    in_objects: FxHashSet<Id>,
}

impl Lines {
    pub(super) fn add(&mut self, file: &SizeFile) {
        let weak = file.symbols.iter().filter(|symbol| !file.output.linked && symbol.weak == Some(true));
        let weak: FxHashSet<Id> = weak.map(|symbol| self.texts.id(symbol.symbol.as_bytes())).collect();
        let repeated: FxHashSet<Id> = weak.into_iter().filter(|&id| !self.in_objects.insert(id)).collect();
        for line in &file.source_lines {
            let symbol = self.texts.id(line.symbol.as_bytes());
            match line.file.as_ref().zip(line.line) {
                _ if repeated.contains(&symbol) => {}
                None => self.of_libraries.push(&(symbol, line.bytes)),
                Some((path, number)) => {
                    let parts = self.parts.entry(self.texts.id(path.as_bytes())).or_default();
                    let callee = line.callee.as_ref().map(|name| self.texts.id(name.as_bytes()));
                    parts.push(&Part {
                        line: number,
                        bytes: line.bytes,
                        inlined_bytes: line.inlined_bytes,
                        symbol,
                        callee,
                    });
                }
            }
        }
    }

    /// Whether some product has line tables.
    pub fn exist(&self) -> bool {
        !self.parts.is_empty() || self.of_libraries.rows().next().is_some()
    }

    pub fn library_bytes(&self, filter: &Filter) -> Sum {
        let chosen =
            self.of_libraries.rows().filter(|&(symbol, _)| filter.has_symbol(&self.texts.text(symbol)));
        if filter.file.is_some() { 0 } else { chosen.map(|(_, bytes)| Sum::from(bytes)).sum() }
    }

    fn of_file(&self, file: Id, filter: &Filter) -> impl Iterator<Item = LineRow> + use<> {
        let mut rows = FxHashMap::<u64, Tally>::default();
        for part in self.parts[&file]
            .rows()
            .filter(|part| filter.function.is_none() || filter.has_symbol(&self.texts.text(part.symbol)))
        {
            let Tally { row, function, callee } = rows.entry(part.line).or_default();
            row.bytes += Sum::from(part.bytes);
            row.inlined_bytes += Sum::from(part.inlined_bytes);
            row.functions += 1;
            *function = (part.bytes, part.symbol).max(*function);
            *callee = part.callee.map(|id| (part.inlined_bytes, id)).max(*callee);
        }
        rows.into_iter().map(move |(line, Tally { row, function, callee })| LineRow {
            file,
            line,
            function: function.1,
            callee: callee.map(|(_, symbol)| symbol),
            ..row
        })
    }

    /// The `top` largest, then one row with the bytes of any others. Also returns the number of all lines.
    pub fn ranked(&self, filter: &Filter, top: usize) -> (Vec<LineRow>, usize) {
        let (mut rows, mut rest, mut count) = (Vec::new(), LineRow::default(), 0);
        let mut cut = |rows: &mut Vec<LineRow>| {
            let order = |row: &LineRow| (self.texts.text(row.file), row.line);
            rows.sort_unstable_by(|a, b| b.bytes.cmp(&a.bytes).then_with(|| order(a).cmp(&order(b))));
            for row in rows.drain(top.min(rows.len())..) {
                rest.bytes += row.bytes;
                rest.inlined_bytes += row.inlined_bytes;
            }
        };
        let files = self.parts.keys().filter(|&&file| filter.has_path(&self.texts.text(file)));
        for row in files.flat_map(|&file| self.of_file(file, filter)) {
            count += 1;
            rows.push(row);
            if rows.len() / 4 > top {
                cut(&mut rows);
            }
        }
        cut(&mut rows);
        if count > top {
            rows.push(rest);
        }
        (rows, count)
    }

    pub fn files(&self) -> Vec<String> {
        self.parts.keys().map(|&file| self.texts.get(file)).collect()
    }

    pub fn file(&self, row: &LineRow) -> String {
        self.texts.get(row.file)
    }

    pub fn function(&self, row: &LineRow) -> String {
        (if row.functions > 1 { symbols::folded } else { symbols::demangled })(&self.texts.text(row.function))
    }

    pub fn callee(&self, row: &LineRow) -> Option<String> {
        row.callee.map(|callee| symbols::demangled(&self.texts.text(callee)))
    }
}
