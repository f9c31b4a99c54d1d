//! GitHub's Markdown.

use std::io::{self, Write};

use super::document::{Block, Document, Table, Unit};
use super::text::{self, Terminal};
use super::{shorten, visible};

/// A page doesn't break a name, so a longer one would push the figures out of sight.
const MOST_NAME_WIDTH: usize = 100;

pub fn write(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    write_some(document, usize::MAX, out)
}

/// With fewer rows, as far as it takes. `None` if even its sentences are too long.
pub fn within(document: &Document, most_bytes: usize) -> Option<Vec<u8>> {
    [usize::MAX, 3_000, 1_000, 300, 100, 10, 0].into_iter().find_map(|rows| {
        let mut text = Vec::new();
        write_some(document, rows, &mut text).ok()?;
        (text.len() <= most_bytes).then_some(text)
    })
}

fn write_some(document: &Document, most_rows: usize, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "## {}", escaped(&document.title))?;
    document.narrowing.iter().try_for_each(|text| writeln!(out, "\n{}", escaped(text)))?;
    for block in document.for_people() {
        match block {
            Block::Heading(text) => writeln!(out, "\n### {}", escaped(text))?,
            Block::Paragraph(text) => writeln!(out, "\n{}", escaped(text))?,
            Block::Bar(parts) => {
                writeln!(out, "\n    {}", text::bar(parts, Terminal { width: None, colour: false }))?
            }
            Block::Card(card) => {
                writeln!(out, "\n#### {}", escaped(&card.heading()))?;
                card.paragraphs().iter().try_for_each(|text| writeln!(out, "\n{}", escaped(text)))?;
            }
            Block::Command(line) => writeln!(out, "\n    {}", visible(line))?,
            Block::Image(_) => {}
            Block::Table(table) => write_table(table, most_rows, out)?,
        }
    }
    Ok(())
}

fn write_table(table: &Table, most_rows: usize, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "\n### {}{}\n", escaped(&table.heading()), table.sorting())?;
    if table.rows == 0 {
        writeln!(out, "None.")?;
    } else {
        let mut line = |cells: Vec<String>| writeln!(out, "| {} |", cells.join(" | "));
        let alignment = |unit| if matches!(unit, Unit::Text | Unit::Bar) { "---" } else { "--:" }.to_owned();
        line(table.for_people().map(|column| escaped(column.title)).collect())?;
        line(table.for_people().map(|column| alignment(column.unit)).collect())?;
        let columns: Vec<Vec<String>> =
            table.for_people().map(|column| shorten::column(&column.cells(10), MOST_NAME_WIDTH)).collect();
        (0..table.rows.min(most_rows))
            .try_for_each(|row| line(columns.iter().map(|cells| escaped(&cells[row])).collect()))?;
        if table.has_total() {
            line(table.total_cells().iter().map(|cell| escaped(cell)).collect())?;
        }
    }
    if table.rows > most_rows {
        writeln!(out, "\nThere is room here for only the first {most_rows} rows.")?;
    }
    table.notes.iter().try_for_each(|note| writeln!(out, "\n{}", escaped(note)))
}

/// No name may become a tag, a link, a mention, emphasis or a new cell.
fn escaped(text: &str) -> String {
    let characters: Vec<char> = visible(text).chars().collect();
    let mut escaped = String::new();
    for (index, &character) in characters.iter().enumerate() {
        let is_in_a_word =
            |at: usize| characters.get(at).is_some_and(|neighbour| neighbour.is_alphanumeric());
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            '_' if is_in_a_word(index.wrapping_sub(1)) && is_in_a_word(index + 1) => escaped.push('_'),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '@' => {
                escaped.extend(['\\', character])
            }
            ':' if characters.get(index + 1) == Some(&'/') => escaped.push_str("\\:"),
            _ => escaped.push(character),
        }
    }
    escaped
}
