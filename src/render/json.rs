//! One object: the document's facts, and for each table a list of rows.

use std::io::{self, Write};

use serde_json::{Map, Value as Json};

use super::document::Document;

pub fn write(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    // Written row by row, as a tree of a large build's rows would take many times their size.
    let mut separator = "{";
    for (key, fact) in &document.facts {
        write!(out, "{separator}\n  \"{key}\": {}", encoded(fact))?;
        separator = ",";
    }
    for table in document.tables().filter(|table| !table.key.is_empty()) {
        write!(out, "{separator}\n  \"{}\": [", table.key)?;
        for (row, values) in table.records().enumerate() {
            let cells =
                table.for_programs().zip(values).map(|(column, value)| (column.key.clone(), value.json()));
            write!(
                out,
                "{}\n    {}",
                if row == 0 { "" } else { "," },
                encoded(&Map::from_iter(cells).into())
            )?;
        }
        write!(out, "{}]", if table.rows == 0 { "" } else { "\n  " })?;
        separator = ",";
    }
    writeln!(out, "{}", if separator == "{" { "{}" } else { "\n}" })
}

/// JSON allows the controls from U+007F up as they are, and a terminal obeys some.
fn encoded(value: &Json) -> String {
    let text = value.to_string();
    if !text.contains(char::is_control) {
        return text;
    }
    text.chars()
        .map(|c| if c.is_control() { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() })
        .collect()
}
