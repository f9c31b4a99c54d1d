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
    let figures: Vec<Option<f64>> = column.values.iter().map(Value::figure).collect();
    let mut json = json!({"key": column.key, "title": column.title});
    if column.unit != Unit::Text {
        json["figures"] = figures.into();
    }
    if column.unit != Unit::Bar {
        json["cells"] = column.cells(0).into();
    }
    json
}
