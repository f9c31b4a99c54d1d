//! Machine instructions, for `passtat histogram --at machine` and `passtat diff`.

use crate::model::costs::Sum;
use crate::model::symbols;
use crate::query::align::{OldNew, Side};
use crate::query::machine::{Code, MachineQuery, Owner};
use crate::query::share;
use crate::render::document::{Builder, Table, Unit};
use crate::render::units::{changes, count, counted};

fn with_code<'a, R>(table: Builder<'a, R>, code: impl Fn(&R) -> Code) -> Builder<'a, R> {
    table.summed("count", "count", Unit::Count, |row| code(row).count).summed(
        "bytes",
        "bytes",
        Unit::Count,
        |row| code(row).bytes,
    )
}

fn with_owner<'a, R>(table: Builder<'a, R>, by_function: bool, owner: fn(&R) -> &Owner) -> Builder<'a, R> {
    table
        .when(by_function, |table| {
            table
                .text("function", "function", |row| owner(row).symbol.as_deref().map(symbols::demangled))
                .data("symbol", |row| owner(row).symbol.as_ref())
        })
        .text("file", "file", |row| &owner(row).file)
        .column("instructions", "IR", Unit::Count, |row| owner(row).instructions)
}

pub fn mnemonics(query: &MachineQuery, top: usize) -> Table {
    let rows = query.mnemonics();
    let all: Sum = rows.iter().map(|row| row.1.count).sum();
    let table = Table::of("opcodes", "What is the machine code made of?", &rows, top).sorted_by("count");
    let table = with_code(table.text("opcode", "opcode", |row| &row.0), |row| row.1)
        .column("share", "share", Unit::Share, |row| share(row.1.count, all))
        .bar(|row| row.1.count);
    match query.instructions() {
        Some(ir) => {
            table.note(format!("Its functions had {} after optimization.", counted(ir, "IR instruction")))
        }
        None => table,
    }
    .done()
}

/// With `in_full`, a row for each mnemonic of each function or file.
pub fn owners(query: &MachineQuery, by_function: bool, in_full: bool, top: usize) -> Table {
    let owners = query.owners(by_function);
    let title =
        format!("What is each {}'s machine code made of?", if by_function { "function" } else { "file" });
    if in_full {
        let rows =
            Vec::from_iter(owners.iter().flat_map(|it| it.mnemonics.iter().map(move |line| (it, line))));
        let table = with_owner(Table::of("opcodes", title, &rows, top), by_function, |row| row.0);
        return with_code(table.text("opcode", "opcode", |row| &row.1.0), |row| row.1.1).done();
    }
    let table =
        with_owner(Table::of("opcodes", title, &owners, top).sorted_by("bytes"), by_function, |row| row);
    let mostly =
        |row: &Owner| Vec::from_iter(row.mnemonics.iter().map(|(name, it)| (name.clone(), it.count)));
    with_code(table, |row| row.total)
        .text("", "mostly", |row| changes(&mostly(row), 3).replace('+', ""))
        .note("--function or --opcode gives a row for each opcode.")
        .done()
}

pub fn differences(all: &[(String, OldNew<Code>)], top: usize) -> Table {
    let rows = Vec::from_iter(all.iter().filter(|row| row.1.old != row.1.new));
    let [old, new] = Side::BOTH.map(|side| all.iter().map(|row| row.1[side].count).sum::<Sum>());
    Table::of("machine", "Which machine instructions?", &rows, top)
        .sorted_by("change in bytes")
        .worse_if(|row| row.1.new.bytes > row.1.old.bytes)
        .text("opcode", "opcode", |row| &row.0)
        .column("old", "old", Unit::Count, |row| row.1.old.count)
        .column("new", "new", Unit::Count, |row| row.1.new.count)
        .summed("delta", "change", Unit::Signed, |row| row.1.new.count - row.1.old.count)
        .data("old_bytes", |row| row.1.old.bytes)
        .data("new_bytes", |row| row.1.new.bytes)
        .summed("delta_bytes", "in bytes", Unit::Signed, |row| row.1.new.bytes - row.1.old.bytes)
        .note(format!("The outputs had {} machine instructions, and have {}.", count(old), count(new)))
        .done()
}
