//! Plain text that fits a terminal.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::document::{Block, Document, Segment, Table, Unit};
use super::{shorten, visible};

const GAP: &str = "  ";
const INDENT: &str = "   ";
const BAR_WIDTH: usize = 12;
const WHOLE_BAR_WIDTH: usize = 78;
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

    fn write_wrapped(self, style: &str, indent: &str, text: &str, out: &mut dyn Write) -> io::Result<()> {
        let text = visible(text);
        let Some(width) = self.width else { return writeln!(out, "{indent}{}", self.styled(style, &text)) };
        let options = textwrap::Options::new(width.min(PARAGRAPH_WIDTH).saturating_sub(indent.len()))
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        textwrap::wrap(&text, options)
            .iter()
            .try_for_each(|line| writeln!(out, "{indent}{}", self.styled(style, line)))
    }
}

const BOLD: &str = "1";
const FAINT: &str = "2";
const PLAIN: &str = "0";
const FINDING: &str = "1;36";
const WARNING: &str = "33";
const WORSE: &str = "31";

pub fn write(document: &Document, terminal: Terminal, out: &mut dyn Write) -> io::Result<()> {
    let mut previous = None;
    for block in document.for_people() {
        let is_joined = match (previous, block) {
            (None | Some(&Block::Heading(_)), _) | (_, Block::Command(_) | Block::Bar(_)) => true,
            (Some(Block::Card(last)), Block::Card(_)) => last.detail.is_empty(),
            _ => false,
        };
        if !is_joined {
            writeln!(out)?;
        }
        previous = Some(block);
        match block {
            Block::Heading(text) => terminal.write_wrapped(BOLD, "", text, out)?,
            Block::Paragraph(text) => terminal.write_wrapped(
                if text.starts_with("Warning: ") { WARNING } else { PLAIN },
                "",
                text,
                out,
            )?,
            Block::Bar(parts) => writeln!(out, "{}", bar(parts, terminal))?,
            Block::Card(card) => {
                terminal.write_wrapped(FINDING, "", &card.heading(), out)?;
                card.paragraphs()
                    .iter()
                    .try_for_each(|text| terminal.write_wrapped(PLAIN, INDENT, text, out))?;
            }
            Block::Command(line) => writeln!(out, "{GAP}{}", visible(line))?,
            Block::Image(_) => {}
            Block::Table(table) => write_table(table, terminal, out)?,
        }
    }
    Ok(())
}

/// Each part has its name inside, where that fits.
pub fn bar(parts: &[(Segment, f64)], terminal: Terminal) -> String {
    let width = terminal.width.map_or(WHOLE_BAR_WIDTH, |width| width.min(WHOLE_BAR_WIDTH)) as f64;
    let (mut bar, mut done, mut drawn) = (String::new(), 0.0, 0);
    for &(part, share) in parts {
        done += share;
        let length = ((done.min(1.0) * width).round() as usize).saturating_sub(drawn);
        drawn += length;
        let (fill, colour) =
            [("█", "32"), ("▒", "34"), ("▓", "33"), ("▒", "35"), ("░", FAINT)][part as usize];
        let name =
            Some(format!(" {} ", part.name())).filter(|name| name.len() + 2 <= length).unwrap_or_default();
        let before = (length - name.len()) / 2;
        let text = [fill.repeat(before), name.clone(), fill.repeat(length - name.len() - before)].concat();
        bar += &terminal.styled(colour, &text);
    }
    bar
}

struct Laid {
    unit: Unit,
    /// The title first, and the total last.
    cells: Vec<String>,
    width: usize,
}

fn write_table(table: &Table, terminal: Terminal, out: &mut dyn Write) -> io::Result<()> {
    terminal.write_wrapped(BOLD, "", &(table.heading() + &table.sorting()), out)?;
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
        let is_worse = index > 0 && table.worse.binary_search(&(index - 1)).is_ok();
        let style = if index == 0 { Some(FAINT) } else { is_worse.then_some(WORSE) };
        writeln!(out, "{}", style.map_or(line.to_owned(), |style| terminal.styled(style, line)))?;
    }
    if table.rows == 0 {
        writeln!(out, "{GAP}none")?;
    }
    table.notes.iter().try_for_each(|note| terminal.write_wrapped(FAINT, "", note, out))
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
