//! The table of findings that `explain` and `investigate` give to programs.

use crate::model::costs::{Ends, Sum, Time};
use crate::model::symbols;
use crate::render::document::{Builder, Table};

#[derive(Default)]
pub struct FindingRow {
    pub kind: &'static str,
    pub time: Time,
    pub saving_ns: Option<Sum>,
    pub path: Option<String>,
    /// Where that is not the symbol's.
    pub function: Option<String>,
    pub symbol: Option<String>,
    /// Of the pass, header, template or step.
    pub name: Option<String>,
    /// The pass that is to blame, and the function's size around it.
    pub cause: Option<String>,
    pub instructions: Option<Ends<u64>>,
    pub text: String,
    pub location: Option<String>,
}

/// The columns from `path` to `text`.
pub fn with_subject(table: Builder<FindingRow>) -> Builder<FindingRow> {
    table
        .data("path", |row| row.path.as_ref())
        .data("function", |row| {
            row.function.clone().or_else(|| row.symbol.as_deref().map(symbols::demangled))
        })
        .data("symbol", |row| row.symbol.as_ref())
        .data("name", |row| row.name.as_ref())
        .data("cause", |row| row.cause.as_ref())
        .data("instructions_before", |row| row.instructions.map(|ends| ends.before))
        .data("instructions_after", |row| row.instructions.map(|ends| ends.after))
        .data("text", |row| &row.text)
}

pub fn table(rows: &[FindingRow]) -> Builder<'_, FindingRow> {
    Table::of("findings", "", rows, usize::MAX).data("kind", |row| row.kind)
}
