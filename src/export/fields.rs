//! A record's fields as columns.

use std::borrow::Cow;

use passtat::format::cells::{Cell, Cells};
use passtat::format::{Statistic, Text};

use super::table::ParquetTable;

pub struct NamedCell<'a> {
    pub name: &'static str,
    pub cell: Cell<'a>,
}

pub fn of(record: &dyn Cells) -> Vec<NamedCell<'_>> {
    let mut fields = Vec::with_capacity(16);
    record.each_cell(&mut |name, cell| fields.push(NamedCell { name, cell }));
    fields
}

pub fn decoded<'a>(text: &'a Text) -> Cow<'a, str> {
    std::str::from_utf8(text.as_bytes()).map_or_else(|_| text.to_string().into(), Cow::Borrowed)
}

impl NamedCell<'_> {
    /// Adds nothing for a list, which has a table of its own.
    pub fn add_to(&self, row: &mut ParquetTable) {
        match self.cell {
            Cell::Text(text) => row.text(self.name, text.map(decoded).as_deref()),
            Cell::Word(word) => row.text(self.name, word),
            Cell::Whole(figure) => row.whole(self.name, figure),
            Cell::Flag(flag) => row.flag(self.name, flag),
            Cell::Statistics(collect) => {
                let names: Vec<&str> = collect.iter().map(Statistic::as_str).collect();
                row.text(self.name, Some(&names.join(",")))
            }
            Cell::Names(_) | Cell::Places(_) | Cell::Counts(_) | Cell::Changes(_) => return,
        };
    }
}

/// `<prefix>wait_ns` is a part of `<prefix>time_ns` or `<prefix>ns`. The rest is `<prefix>cpu_time_ns`.
pub fn add_cpu_times(fields: &[NamedCell], row: &mut ParquetTable) {
    for wait in fields {
        let Some(prefix) = wait.name.strip_suffix("wait_ns") else { continue };
        let time =
            fields.iter().find(|field| matches!(field.name.strip_prefix(prefix), Some("time_ns" | "ns")));
        if let (Some(&Cell::Whole(time_ns)), &Cell::Whole(wait_ns)) =
            (time.map(|time| &time.cell), &wait.cell)
        {
            let cpu_time_ns = time_ns.map(|time_ns| (time_ns - wait_ns.unwrap_or(0)).max(0));
            row.whole(format_args!("{prefix}cpu_time_ns"), cpu_time_ns);
        }
    }
}
