//! Plain text that fits a terminal.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::document::{Block, Document, Table, Unit};
use super::{shorten, visible};

const GAP: &str = "  ";
const BAR_WIDTH: usize = 12;
/// No name is cut to less than this while other columns can go.
const LEAST_NAME_WIDTH: usize = 16;
const PARAGRAPH_WIDTH: usize = 100;
/// For tables in a file or pipe. They lose no column to it, and no name is cut to less than the second.
const PIPED_WIDTH: usize = 140;
const LEAST_PIPED_NAME_WIDTH: usize = 24;

#[derive(Clone, Copy, PartialEq)]
pub struct Terminal {
    /// `None` for a file or pipe, whose paragraphs are not wrapped.
    pub width: Option<usize>,
    pub colour: bool,
}

impl Terminal {
    fn styled(self, style: &str, text: &str) -> String {
        if self.colour { format!("\x1b[{style}m{text}\x1b[0m") } else { text.to_owned() }
    }

    fn write_wrapped(self, style: &str, text: &str, out: &mut dyn Write) -> io::Result<()> {
        let text = visible(text);
        let Some(width) = self.width else { return writeln!(out, "{}", self.styled(style, &text)) };
        let options = textwrap::Options::new(width.min(PARAGRAPH_WIDTH))
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(&text, options)
            .iter()
            .try_for_each(|line| writeln!(out, "{}", self.styled(style, line)))
    }
}

const BOLD: &str = "1";
const FAINT: &str = "2";
const PLAIN: &str = "0";

pub fn write(document: &Document, terminal: Terminal, out: &mut dyn Write) -> io::Result<()> {
    let mut follows_heading = true;
    for block in document.for_people() {
        if !follows_heading && !matches!(block, Block::Command(_)) {
            writeln!(out)?;
        }
        follows_heading = matches!(block, Block::Heading(_));
        match block {
            Block::Heading(text) => terminal.write_wrapped(BOLD, text, out)?,
            Block::Paragraph(text) => terminal.write_wrapped(PLAIN, text, out)?,
            Block::Command(line) => writeln!(out, "{GAP}{}", visible(line))?,
            Block::Image(_) => {}
            Block::Table(table) => write_table(table, terminal, out)?,
        }
    }
    Ok(())
}

struct Laid {
    unit: Unit,
    /// The title first, and the total last.
    cells: Vec<String>,
    width: usize,
}

fn write_table(table: &Table, terminal: Terminal, out: &mut dyn Write) -> io::Result<()> {
    terminal.write_wrapped(BOLD, &table.heading(), out)?;
    let mut totals = table.total_cells().into_iter().filter(|_| table.has_total());
    let mut columns: Vec<Laid> = (table.for_people())
        .map(|column| {
            let cells =
                [column.title.to_owned()].into_iter().chain(column.cells(BAR_WIDTH)).chain(totals.next());
            let cells: Vec<String> = cells.collect();
            Laid { unit: column.unit, width: cells.iter().map(|cell| cell.width()).max().unwrap_or(0), cells }
        })
        .collect();
    fit(&mut columns, terminal.width);
    let lines = if table.rows == 0 { 0 } else { columns.first().map_or(0, |column| column.cells.len()) };
    for index in 0..lines {
        let mut line = String::new();
        for column in &columns {
            let cell = &column.cells[index];
            let padding = " ".repeat(column.width.saturating_sub(cell.width()));
            let is_left = matches!(column.unit, Unit::Text | Unit::Bar);
            line.extend(if is_left { [GAP, cell, &padding] } else { [GAP, &padding, cell] });
        }
        let line = line.trim_end();
        writeln!(out, "{}", if index == 0 { terminal.styled(FAINT, line) } else { line.to_owned() })?;
    }
    if table.rows == 0 {
        writeln!(out, "{GAP}none")?;
    }
    table.notes.iter().try_for_each(|note| terminal.write_wrapped(FAINT, note, out))
}

/// Gives up the bars, then parts of names, then the last columns, but for a name that ends a row of figures.
fn fit(columns: &mut Vec<Laid>, terminal_width: Option<usize>) {
    let width = terminal_width.unwrap_or(PIPED_WIDTH);
    let needed = |columns: &[Laid], limit: usize| -> usize {
        let width =
            |column: &Laid| if column.unit == Unit::Text { column.width.min(limit) } else { column.width };
        columns.iter().map(|column| GAP.len() + width(column)).sum()
    };
    if needed(columns, 2 * LEAST_NAME_WIDTH) > width {
        columns.retain(|column| column.unit != Unit::Bar);
    }
    let ends_in_name =
        matches!(&columns[..], [first, .., last] if first.unit != Unit::Text && last.unit == Unit::Text);
    while terminal_width.is_some() && columns.len() > 2 && needed(columns, LEAST_NAME_WIDTH) > width {
        columns.remove(columns.len() - 1 - usize::from(ends_in_name));
    }
    let least = if terminal_width.is_some() { 1 } else { LEAST_PIPED_NAME_WIDTH };
    // The narrowest first, as what one doesn't use goes to the others.
    let mut names: Vec<usize> = (0..columns.len()).filter(|&at| columns[at].unit == Unit::Text).collect();
    names.sort_by_key(|&at| columns[at].width);
    for at in names {
        let limit = (least..=width).rfind(|&limit| needed(columns, limit) <= width).unwrap_or(least);
        let column = &mut columns[at];
        if column.width > limit {
            column.cells = shorten::column(&column.cells, limit);
            column.width = column.cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
        }
    }
}
