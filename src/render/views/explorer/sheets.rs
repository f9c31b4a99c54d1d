//! Writes tables that refer to each other into a limited room, the weightiest rows first.

use std::cmp::Reverse;

use serde_json::{Value as Json, json};

/// For a row that is in every page.
pub const ALWAYS: u64 = u64::MAX;

pub struct Sheet<'a> {
    key: &'static str,
    /// Parted by spaces. `file:files` holds the place of a row in the sheet `files`, which has an `id`.
    columns: &'static str,
    /// `None` for a row that is only there for those that refer to it.
    weight: Box<dyn Fn(usize) -> Option<u64> + 'a>,
    cells: Box<dyn Fn(usize) -> Json + 'a>,
    /// The weight of the heaviest row that is left out.
    cut: Option<u64>,
    is_taken: Vec<bool>,
    text: String,
}

impl<'a> Sheet<'a> {
    /// `cells` gets a row's place and the row, and gives an array.
    pub fn of<R, W: Into<Option<u64>>>(
        key: &'static str,
        columns: &'static str,
        rows: &'a [R],
        weight: impl Fn(&R) -> W + 'a,
        cells: impl Fn(usize, &'a R) -> Json + 'a,
    ) -> Self {
        Self {
            key,
            columns,
            weight: Box::new(move |place| weight(&rows[place]).into()),
            cells: Box::new(move |place| cells(place, &rows[place])),
            cut: None,
            is_taken: vec![false; rows.len()],
            text: String::new(),
        }
    }

    /// For a sheet that lost rows before it got here.
    pub fn cut_at(self, cut: Option<u64>) -> Self {
        Self { cut, ..self }
    }
}

/// A row's weight, its sheet and its place there.
type Entry = (Reverse<u64>, u32, u32);

/// The rows of all sheets, the heaviest first. It sorts a batch at a time, as most never find room.
#[derive(Default)]
struct Queue {
    /// The next one is at the end.
    batch: Vec<Entry>,
    last: Option<Entry>,
}

impl Queue {
    const BATCH: usize = if cfg!(test) { 2 } else { 200_000 };

    fn next(&mut self, sheets: &[Sheet]) -> Option<Entry> {
        if self.batch.is_empty() {
            let last = self.last;
            for (sheet, index) in sheets.iter().zip(0..) {
                let rows = 0..sheet.is_taken.len();
                let entries = rows.filter_map(|row| Some((Reverse((sheet.weight)(row)?), index, row as u32)));
                for entry in entries.filter(|&entry| Some(entry) > last) {
                    self.batch.push(entry);
                    if self.batch.len() == 2 * Self::BATCH {
                        self.keep_a_batch();
                    }
                }
            }
            self.keep_a_batch();
            self.batch.sort_unstable_by(|a, b| b.cmp(a));
        }
        self.last = Some(self.batch.pop()?);
        self.last
    }

    fn keep_a_batch(&mut self) {
        if self.batch.len() > Self::BATCH {
            self.batch.select_nth_unstable(Self::BATCH);
            self.batch.truncate(Self::BATCH);
        }
    }
}

/// A JSON object with each sheet's `columns`, `rows` and `cut`. A row brings along those that it refers to.
pub fn written(mut sheets: Vec<Sheet>, room: usize) -> String {
    let place_of = |key| sheets.iter().position(|sheet| sheet.key == key).expect("the sheet exists");
    let targets_of = |sheet: &Sheet| {
        Vec::from_iter(sheet.columns.split(' ').map(|column| Some(place_of(column.split_once(':')?.1))))
    };
    let targets: Vec<Vec<Option<usize>>> = sheets.iter().map(targets_of).collect();
    let mut queue = Queue::default();
    let mut used = 0;
    while let Some((Reverse(weight), index, row)) = queue.next(&sheets) {
        if used >= room && weight != ALWAYS {
            break;
        }
        let mut pending = vec![(index as usize, row as usize)];
        while let Some((index, row)) = pending.pop() {
            let sheet = &mut sheets[index];
            if !std::mem::replace(&mut sheet.is_taken[row], true) {
                let cells = (sheet.cells)(row);
                let referred = targets[index].iter().enumerate();
                pending.extend(referred.filter_map(|(at, to)| Some(((*to)?, cells[at].as_u64()? as usize))));
                let text = cells.to_string();
                // The page spells each `<` in six bytes.
                used += text.len() + 1 + 5 * text.matches('<').count();
                sheet.text.extend([&text, ","]);
            }
        }
    }
    for sheet in &mut sheets {
        let left_out = (0..sheet.is_taken.len()).filter(|&row| !sheet.is_taken[row]);
        sheet.cut = sheet.cut.max(left_out.filter_map(&sheet.weight).max());
    }
    let mut object = String::from("{");
    for Sheet { key, columns, cut, text, .. } in sheets {
        let separator = if object.len() > 1 { "," } else { "" };
        object += &format!(r#"{separator}"{key}":{{"columns":"{columns}","cut":{},"rows":["#, json!(cut));
        object.extend([text.trim_end_matches(','), "]}"]);
    }
    object + "}"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_page_keeps_the_heaviest_rows_and_what_they_name() {
        let (names, uses) = (["a", "b", "c"], [(5, 0), (9, 2), (7, 1)]);
        let sheets = vec![
            Sheet::of("names", "id name", &names, |_| None, |id, name| json!([id, name])),
            Sheet::of("uses", "name:names time", &uses, |row| row.0, |_, row| json!([row.1, row.0])),
        ];
        let page: Json = serde_json::from_str(&written(sheets, 10)).unwrap();
        assert_eq!(page["uses"], json!({"columns": "name:names time", "cut": 7, "rows": [[2, 9]]}));
        assert_eq!(page["names"]["rows"], json!([[2, "c"]]));
    }
}
