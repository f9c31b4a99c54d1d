//! One page that needs nothing else. The document goes in as JSON, and the page's script builds
//! the elements with `textContent`, so no name is ever read as markup.

use std::fmt;
use std::io::{self, Write};

use serde_json::{Map, Value as Json, json};

use super::document::{Block, Column, Document, Table, Unit, Value};
use super::visible;
use crate::query::Outcome;

const STYLE: &str = include_str!("page.css");
/// Each comes after those that it imports.
const MODULES: [&str; 18] = [
    include_str!("dom.js"),
    include_str!("tooltip.js"),
    include_str!("units.js"),
    include_str!("address.js"),
    include_str!("model.js"),
    include_str!("labels.js"),
    include_str!("tables.js"),
    include_str!("blocks.js"),
    include_str!("charts.js"),
    include_str!("lists.js"),
    include_str!("zoom.js"),
    include_str!("trees.js"),
    include_str!("flames.js"),
    include_str!("timeline.js"),
    include_str!("overview.js"),
    include_str!("views.js"),
    include_str!("tabs.js"),
    include_str!("page.js"),
];

pub fn write(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    let verdict = document.lead.as_ref().map(|(outcome, text)| {
        let word = match outcome {
            None => "neutral",
            Some(Outcome::Passes) => "good",
            Some(Outcome::Unknown) => "unknown",
            Some(Outcome::Fails) => "bad",
        };
        json!({"outcome": word, "text": visible(text)})
    });
    let data = json!({
        "title": visible(&document.title), "verdict": verdict, "charts": document.charts,
        "source": document.source.as_deref().map(visible), "narrowing": document.narrowing.as_deref().map(visible),
        "blocks": Json::from_iter(document.for_people().map(block)),
        "findings": document.tables().find(|table| table.key == "findings").map(records),
    });
    let data = data.to_string();
    let (data, sheets) = (Inert(&data), Inert(document.sheets.as_deref().unwrap_or("{}")));
    write!(out, include_str!("page.html"), style = STYLE, data = data, sheets = sheets, script = script())
}

/// JSON without a `<`, so that nothing in it can end its element.
struct Inert<'a>(&'a str);

impl fmt::Display for Inert<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut pieces = self.0.split('<');
        out.write_str(pieces.next().unwrap_or_default())?;
        pieces.try_for_each(|piece| write!(out, "\\u003c{piece}"))
    }
}

/// A page from a file can't import, so the modules share one scope.
fn script() -> String {
    let mut is_an_import = false;
    let lines = MODULES.iter().flat_map(|module| module.split_inclusive('\n')).filter(|line| {
        let is_skipped = is_an_import || line.starts_with("import ");
        is_an_import = is_skipped && !line.ends_with(";\n");
        !is_skipped
    });
    lines.map(|line| line.strip_prefix("export ").unwrap_or(line)).collect()
}

fn records(table: &Table) -> Json {
    let record = |values: Vec<Value>| {
        let cells = table.for_programs().zip(values);
        Map::from_iter(cells.map(|(column, value)| (column.key.clone(), column.unit.show(&value).into())))
    };
    table.records().map(record).collect()
}

fn block(block: &Block) -> Json {
    match block {
        Block::Heading(text) => json!({"heading": visible(text)}),
        Block::Paragraph(text) => json!({"paragraph": visible(text)}),
        Block::Bar(parts) => {
            json!({"bar": Json::from_iter(parts.iter().map(|(part, share)| json!([part.name(), share])))})
        }
        Block::Card(card) => json!({"card": {
            "rank": card.rank, "title": visible(&card.title), "figure": card.figure, "next": visible(&card.next),
            "place": card.place.as_deref().map(visible),
            "detail": Json::from_iter(card.detail.iter().map(|text| visible(text))),
        }}),
        Block::Command(line) => json!({"command": visible(line)}),
        Block::Image(svg) => json!({"image": svg}),
        Block::Table(table) => json!({"table": {
            "key": table.key,
            "title": visible(&table.heading()),
            "order": table.order,
            "rows": table.rows,
            "worse": table.worse,
            "notes": Json::from_iter(table.notes.iter().map(|note| visible(note))),
            "columns": Json::from_iter(table.for_people().map(column)),
        }}),
    }
}

/// A cell is a text, a figure that the page spells by the column's unit, or both.
fn column(column: &Column) -> Json {
    let cell = |value: &Value| match value {
        Value::Empty => Json::Null,
        Value::Whole(_) | Value::Real(_) if column.unit != Unit::Text => value.json(),
        Value::Rough(_) | Value::Formatted(..) => json!([column.unit.show(value), value.figure()]),
        _ => column.unit.show(value).into(),
    };
    json!({
        "title": column.title, "unit": format!("{:?}", column.unit).to_lowercase(),
        "cells": Json::from_iter(column.values.iter().map(|value| cell(&value))), "total": cell(&column.total),
    })
}
