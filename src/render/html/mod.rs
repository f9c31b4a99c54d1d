//! One page that needs nothing else. The document goes in as JSON, and the page's script builds
//! the elements with `textContent`, so no name is ever read as markup.

use std::io::{self, Write};

use serde_json::{Value as Json, json};

use super::document::{Block, Column, Document, Unit, Value};
use super::visible;

const STYLE: &str = include_str!("page.css");
const SCRIPTS: [&str; 3] = [include_str!("tables.js"), include_str!("charts.js"), include_str!("page.js")];

pub fn write(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    let blocks: Vec<Json> = document.for_people().map(block).collect();
    let data = json!({"title": visible(&document.title), "blocks": blocks, "charts": document.charts});
    // Without a `<`, nothing in the data can end its element.
    let data = data.to_string().replace('<', "\\u003c");
    let script = SCRIPTS.concat();
    write!(out, include_str!("page.html"), style = STYLE, data = data, script = script)
}

fn block(block: &Block) -> Json {
    match block {
        Block::Heading(text) => json!({"heading": visible(text)}),
        Block::Paragraph(text) => json!({"paragraph": visible(text)}),
        Block::Command(line) => json!({"command": visible(line)}),
        Block::Image(svg) => json!({"image": svg}),
        Block::Table(table) => json!({"table": {
            "key": table.key,
            "title": visible(&table.heading()),
            "rows": table.rows,
            "notes": table.notes.iter().map(|note| visible(note)).collect::<Vec<_>>(),
            "total": table.has_total().then(|| table.total_cells()),
            "columns": table.for_people().map(column).collect::<Vec<_>>(),
        }}),
    }
}

fn column(column: &Column) -> Json {
    let figures: Vec<Option<f64>> = column.values.iter().map(figure).collect();
    let mut json = json!({"key": column.key, "title": column.title});
    // Figures that come as text are aligned like numbers, and sorted by the number that they start with.
    if column.unit != Unit::Text {
        json["figures"] = figures.into();
    }
    if column.unit != Unit::Bar {
        json["cells"] = column.cells(0).into();
    }
    json
}

fn figure(value: &Value) -> Option<f64> {
    let Value::Text(text) = value else { return value.figure() };
    let mut words = text.split([' ', '%']);
    let number: f64 = words.next()?.trim_start_matches('<').replace(',', "").parse().ok()?;
    let units = [
        ("ns", 1e-9),
        ("µs", 1e-6),
        ("ms", 1e-3),
        ("KiB", 1024.0),
        ("MiB", 1024.0 * 1024.0),
        ("GiB", 1024.0 * 1024.0 * 1024.0),
    ];
    let unit = words.next();
    Some(number * units.into_iter().find(|(name, _)| Some(*name) == unit).map_or(1.0, |(_, scale)| scale))
}
