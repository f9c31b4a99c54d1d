//! Adds up the bytes of code by the line of the user's own that accounts for them.

use passtat::format::SizeFile;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::filter::Filter;
use crate::model::names::{Id, Names};
use crate::model::symbols;
use crate::query::Sum;
use crate::query::packed::Packer;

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

#[derive(Default)]
pub struct Lines {
    texts: Names,
    /// By file, each function's part in each line. A build has millions, so they are added up a file at a time.
    parts: FxHashMap<Id, Packer>,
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
                        line.file.as_ref().is_some_and(|path| it.matches(&path.to_string()))
                    });
            match line.file.as_ref().zip(line.line) {
                _ if !is_chosen || repeated.contains(&symbol) => {}
                None => self.library_bytes += Sum::from(line.bytes),
                Some((path, number)) => {
                    let parts = self.parts.entry(self.texts.id(path.as_bytes())).or_default();
                    let callee = line.callee.as_ref().map(|name| self.texts.id(name.as_bytes()));
                    [number, line.bytes, line.inlined_bytes]
                        .into_iter()
                        .for_each(|it| parts.figure(it.into()));
                    parts.figure(symbol.into());
                    parts.figure(callee.map_or(-1, Sum::from));
                }
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty() && self.library_bytes == 0
    }

    fn of_file(&self, file: Id) -> impl Iterator<Item = LineRow> {
        let (mut parts, mut rows) = (self.parts[&file].read(), FxHashMap::<u64, Tally>::default());
        while !parts.is_empty() {
            let [line, bytes, inlined_bytes, symbol, callee] = [(); 5].map(|()| parts.figure());
            let Tally { row, function, callee: most_inlined } = rows.entry(line as u64).or_default();
            row.bytes += bytes;
            row.inlined_bytes += inlined_bytes;
            row.functions += 1;
            *function = (bytes as u64, symbol as Id).max(*function);
            *most_inlined = Id::try_from(callee).ok().map(|id| (inlined_bytes as u64, id)).max(*most_inlined);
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
    pub fn ranked(&self, top: usize) -> (Vec<LineRow>, usize) {
        let (mut rows, mut rest, mut count) = (Vec::new(), LineRow::default(), 0);
        let mut cut = |rows: &mut Vec<LineRow>| {
            let order = |row: &LineRow| (self.texts.text(row.file), row.line);
            rows.sort_unstable_by(|a, b| b.bytes.cmp(&a.bytes).then_with(|| order(a).cmp(&order(b))));
            for row in rows.drain(top.min(rows.len())..) {
                rest.bytes += row.bytes;
                rest.inlined_bytes += row.inlined_bytes;
            }
        };
        for row in self.parts.keys().flat_map(|&file| self.of_file(file)) {
            count += 1;
            rows.push(row);
            if rows.len() / 4 > top {
                cut(&mut rows);
            }
        }
        cut(&mut rows);
        rows.extend((count > top).then_some(rest));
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
