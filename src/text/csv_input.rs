//! Reads a table as a spreadsheet may have saved it.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use rustc_hash::FxHashSet;

use super::small_file;

/// How far down the header may be, below a title.
const MOST_TITLE_ROWS: usize = 20;
/// Over half a million rows of a benchmark.
const MOST_MIB: u64 = 32;

pub struct CsvFile {
    path: PathBuf,
    text: String,
    delimiter: u8,
    header: Vec<String>,
    /// With where in `text` they start. None is empty.
    rows: Vec<(usize, Vec<String>)>,
}

#[derive(Clone, Copy)]
pub struct CsvRow<'a> {
    csv: &'a CsvFile,
    start: usize,
    cells: &'a [String],
}

impl CsvFile {
    /// The header is the first row that has all `required` columns, in any order and case.
    pub fn read(path: &Path, required: &[&str]) -> Result<Self> {
        let shown = path.display();
        let bytes = small_file::read(path, MOST_MIB)?;
        if bytes.starts_with(b"PK\x03\x04") {
            bail!("{shown} is a workbook: save it as CSV");
        }
        // A byte order mark overrides the encoding, so this reads UTF-16 too.
        let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            let line = line_at(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
            bail!("{shown}, line {line}: the text is not {}: save it as \"CSV UTF-8\"", encoding.name());
        }
        let mut nearest = (required.to_vec(), 0);
        for delimiter in *b",;\t" {
            for (start, cells) in rows_of(&text, delimiter).take(MOST_TITLE_ROWS).collect::<Vec<_>>() {
                let header: Vec<String> = cells.iter().map(|cell| cell.to_lowercase()).collect();
                let missing: Vec<&str> =
                    required.iter().copied().filter(|name| !header.iter().any(|cell| cell == name)).collect();
                if missing.is_empty() {
                    let rows = rows_of(&text, delimiter).filter(|(below, _)| *below > start).collect();
                    let (path, text) = (path.to_owned(), text.into_owned());
                    return Self { path, text, delimiter, header, rows }.checked(start);
                } else if missing.len() < nearest.0.len() {
                    nearest = (missing, start);
                }
            }
        }
        bail!(
            "{shown}, line {}: the header lacks the column {} (it needs {})",
            line_at(&text, nearest.1),
            nearest.0.join(", "),
            required.join(", ")
        )
    }

    fn checked(self, header_start: usize) -> Result<Self> {
        let mut seen = FxHashSet::default();
        if let Some(twice) = self.header.iter().find(|&name| !name.is_empty() && !seen.insert(name)) {
            bail!("{}: there are two columns named {twice}", self.place(header_start));
        }
        for (start, cells) in &self.rows {
            if cells.iter().skip(self.header.len()).any(|cell| !cell.is_empty()) {
                bail!(
                    "{}: there are more cells than the header has columns; is a separator not in quotes?",
                    self.place(*start)
                );
            } else if cells.iter().any(|cell| {
                cell.split(['\r', '\n']).skip(1).any(|rest| rest.contains(char::from(self.delimiter)))
            }) {
                bail!("{}: a cell runs over the next rows; is a quote not closed?", self.place(*start));
            }
        }
        Ok(self)
    }

    fn place(&self, offset: usize) -> String {
        format!("{}, line {}", self.path.display(), line_at(&self.text, offset))
    }

    pub fn rows(&self) -> impl Iterator<Item = CsvRow<'_>> {
        self.rows.iter().map(|(start, cells)| CsvRow { csv: self, start: *start, cells })
    }
}

impl<'a> CsvRow<'a> {
    /// Empty if there is no such column.
    pub fn optional(&self, column: &str) -> &'a str {
        let cell =
            self.csv.header.iter().position(|name| name == column).and_then(|index| self.cells.get(index));
        let cell = cell.map_or("", String::as_str);
        // We write a quote before what would look like a formula.
        cell.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@'])).unwrap_or(cell)
    }

    pub fn text(&self, column: &str) -> Result<&'a str> {
        Some(self.optional(column))
            .filter(|cell| !cell.is_empty())
            .ok_or_else(|| self.error(column, "the cell is empty"))
    }

    /// A measurement: finite, and not negative.
    pub fn number(&self, column: &str) -> Result<f64> {
        let cell = self.text(column)?;
        let plain: String = cell.chars().filter(|character| !character.is_whitespace()).collect();
        let Some(plain) = without_grouping(&plain, self.csv.delimiter) else {
            let problem =
                format!("the marks in \"{cell}\" are unclear: save numbers with no thousands separator");
            return Err(self.error(column, &problem));
        };
        plain
            .parse::<f64>()
            .ok()
            .filter(|number| number.is_finite() && *number >= 0.0)
            .ok_or_else(|| self.error(column, &format!("expected a number from 0 up, found \"{cell}\"")))
    }

    pub fn error(&self, column: &str, problem: &str) -> anyhow::Error {
        anyhow!("{}, column {column}: {problem}", self.csv.place(self.start))
    }
}

/// With a point for the decimal mark. `None` where "1,234" could be either of two numbers.
fn without_grouping(number: &str, delimiter: u8) -> Option<String> {
    let (commas, points) = (number.matches(',').count(), number.matches('.').count());
    // Where commas separate cells, one may group thousands. Where semicolons do, a point may.
    let could_group = |mark: char| {
        let Some((whole, rest)) = number.split_once(mark) else { return false };
        (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3
    };
    let grouping = match (commas, points) {
        (1, 0) if delimiter == b',' && could_group(',') => return None,
        (0, 1) if delimiter == b';' && could_group('.') => return None,
        (0, 0 | 1) => return Some(number.to_owned()),
        (1, 0) => return Some(number.replace(',', ".")),
        (_, 0) => ',',
        (0, _) => '.',
        _ => number.chars().find(|mark| ",.".contains(*mark))?,
    };
    let is_grouped = number
        .split(grouping)
        .skip(1)
        .all(|group| group.chars().take_while(char::is_ascii_digit).count() == 3);
    is_grouped.then(|| number.replace(grouping, "").replace(',', "."))
}

/// Each row that is not empty, with where in `text` it starts.
fn rows_of(text: &str, delimiter: u8) -> impl Iterator<Item = (usize, Vec<String>)> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // The text is UTF-8 and rows may have any length, so no record fails.
    let rows = reader.into_records().flatten().map(move |record| {
        let start = record.position().map_or(0, |position| position.byte() as usize);
        let line_ends = text.as_bytes()[start..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        let unquoted = |cell: &str| {
            cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell).trim().to_owned()
        };
        (start + line_ends, record.iter().map(|cell| unquoted(cell.trim())).collect::<Vec<_>>())
    });
    rows.filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()))
}

/// For messages. The CSV reader ends a row at CR too, but counts only LF.
fn line_at(text: &str, offset: usize) -> usize {
    let before = &text[..offset];
    1 + before.matches(['\r', '\n']).count() - before.matches("\r\n").count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<CsvFile> {
        let file = tempfile::NamedTempFile::new()?;
        std::fs::write(&file, bytes)?;
        CsvFile::read(file.path(), &["name", "time"])
    }

    #[test]
    fn names_and_line_numbers_survive_each_encoding_and_line_ending() {
        for ending in ["\n", "\r\n", "\r"] {
            let text = ["name,time", "café,1", "", "cafè,slow", ""].join(ending);
            let marked = format!("\u{feff}{text}");
            let little = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
            let big = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
            for bytes in [text.clone().into_bytes(), marked.into_bytes(), little, big] {
                let csv = read(&bytes).unwrap();
                assert_eq!(Vec::from_iter(csv.rows().map(|row| row.optional("name"))), ["café", "cafè"]);
                let error = csv.rows().last().unwrap().number("time").unwrap_err().to_string();
                assert!(error.contains("line 4, column time"), "{error}");
            }
            let windows_1252 = Vec::from_iter(text.chars().map(|character| character as u8));
            let error = read(&windows_1252).err().unwrap().to_string();
            assert!(error.contains("line 2: the text is not UTF-8"), "{error}");
        }
    }

    #[test]
    fn numbers_read_in_either_convention_unless_they_could_be_two() {
        for (number, plain) in [
            ("1,5", "1.5"),
            ("1,234", "1.234"),
            ("1.234.567", "1234567"),
            ("1.234,5", "1234.5"),
            ("1,234.5", "1234.5"),
        ] {
            assert_eq!(without_grouping(number, b';').as_deref(), Some(plain));
        }
        for (number, delimiter) in [("1,234", b','), ("1.234", b';'), ("1.2.3", b';')] {
            assert_eq!(without_grouping(number, delimiter), None);
        }
    }
}
