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
    delimiter: u8,
    header: Vec<String>,
    /// With their line numbers. None is empty.
    rows: Vec<(u64, Vec<String>)>,
}

#[derive(Clone, Copy)]
pub struct CsvRow<'a> {
    csv: &'a CsvFile,
    pub line: u64,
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
        let text = decoded(&bytes).replace("\r\n", "\n").replace('\r', "\n");
        let mut nearest = (required.to_vec(), 1);
        for delimiter in *b",;\t" {
            let mut rows = rows_of(&text, delimiter);
            for (line, cells) in rows.by_ref().take(MOST_TITLE_ROWS).collect::<Vec<_>>() {
                let header: Vec<String> = cells.iter().map(|cell| cell.to_lowercase()).collect();
                let missing: Vec<&str> =
                    required.iter().copied().filter(|name| !header.iter().any(|cell| cell == name)).collect();
                if missing.is_empty() {
                    let rows = rows_of(&text, delimiter).filter(|(below, _)| *below > line).collect();
                    return Self { path: path.to_owned(), delimiter, header, rows }.checked(line);
                } else if missing.len() < nearest.0.len() {
                    nearest = (missing, line);
                }
            }
        }
        bail!(
            "{shown}, line {}: the header lacks the column {} (it needs {})",
            nearest.1,
            nearest.0.join(", "),
            required.join(", ")
        )
    }

    fn checked(self, header_line: u64) -> Result<Self> {
        let shown = self.path.display();
        let mut seen = FxHashSet::default();
        if let Some(twice) = self.header.iter().find(|&name| !name.is_empty() && !seen.insert(name)) {
            bail!("{shown}, line {header_line}: there are two columns named {twice}");
        }
        for (line, cells) in &self.rows {
            if cells.iter().skip(self.header.len()).any(|cell| !cell.is_empty()) {
                bail!(
                    "{shown}, line {line}: there are more cells than the header has columns; is a separator not in quotes?"
                );
            } else if cells
                .iter()
                .any(|cell| cell.lines().skip(1).any(|rest| rest.contains(char::from(self.delimiter))))
            {
                bail!("{shown}, line {line}: a cell runs over the next rows; is a quote not closed?");
            }
        }
        Ok(self)
    }

    pub fn rows(&self) -> impl Iterator<Item = CsvRow<'_>> {
        self.rows.iter().map(|(line, cells)| CsvRow { csv: self, line: *line, cells })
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
        let number = without_grouping(&plain, self.csv.delimiter).and_then(|plain| plain.parse::<f64>().ok());
        number
            .filter(|number| number.is_finite() && *number >= 0.0)
            .ok_or_else(|| self.error(column, &format!("expected a number from 0 up, found \"{cell}\"")))
    }

    pub fn error(&self, column: &str, problem: &str) -> anyhow::Error {
        anyhow!("{}, line {}, column {column}: {problem}", self.csv.path.display(), self.line)
    }
}

/// With a point for the decimal mark. `None` where "1,234" could be either of two numbers.
fn without_grouping(number: &str, delimiter: u8) -> Option<String> {
    let (commas, points) = (number.matches(',').count(), number.matches('.').count());
    let grouping = match (commas, points) {
        (0, 0 | 1) => return Some(number.to_owned()),
        (1, 0) if delimiter == b',' && number.rsplit(',').next()?.len() == 3 && !number.starts_with('0') => {
            return None;
        }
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

fn rows_of(text: &str, delimiter: u8) -> impl Iterator<Item = (u64, Vec<String>)> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes());
    // The text is UTF-8 and rows may have any length, so no record fails.
    let rows = reader.into_records().flatten().map(move |record| {
        let (line, start) =
            record.position().map_or((0, 0), |position| (position.line(), position.byte() as usize));
        let blank_lines = text.as_bytes()[start..].iter().take_while(|&&byte| byte == b'\n').count();
        let unquoted = |cell: &str| {
            cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).unwrap_or(cell).trim().to_owned()
        };
        (line + blank_lines as u64, record.iter().map(|cell| unquoted(cell.trim())).collect::<Vec<_>>())
    });
    rows.filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()))
}

/// UTF-8 or UTF-16 by the byte order mark, else UTF-8 if it is, else the Windows code page.
fn decoded(bytes: &[u8]) -> String {
    let encoding =
        if std::str::from_utf8(bytes).is_ok() { encoding_rs::UTF_8 } else { encoding_rs::WINDOWS_1252 };
    encoding.decode(bytes).0.into_owned()
}

#[cfg(test)]
mod tests {
    use super::without_grouping;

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
        assert_eq!((without_grouping("1,234", b','), without_grouping("1.2.3", b';')), (None, None));
    }
}
