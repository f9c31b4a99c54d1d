//! A record's fields by name and type, for code that treats every kind alike.

use super::{Collect, Opcodes, Places, Text};

/// One field. `None` was not recorded.
pub enum Cell<'a> {
    Text(Option<&'a Text<'a>>),
    Word(Option<&'static str>),
    Whole(Option<i128>),
    Flag(Option<bool>),
    Statistics(Collect),
    Names(&'a [Text<'a>]),
    Places(Option<&'a Places>),
    Counts(&'a Opcodes<'a, u64>),
    Changes(&'a Opcodes<'a, i64>),
}

/// Any record.
pub trait Cells {
    fn kind(&self) -> &'static str;
    /// Calls `visit` with the name and the value of each field, in the log's order.
    fn each_cell<'a>(&'a self, visit: &mut dyn FnMut(&'static str, Cell<'a>));
}

/// A type that is a column whether or not it has a value.
pub(super) trait Scalar {
    fn cell(value: Option<&Self>) -> Cell<'_>;
}

pub(super) trait AsCell {
    fn as_cell(&self) -> Cell<'_>;
}

impl<T: Scalar> AsCell for T {
    fn as_cell(&self) -> Cell<'_> {
        T::cell(Some(self))
    }
}

impl<T: Scalar> AsCell for Option<T> {
    fn as_cell(&self) -> Cell<'_> {
        T::cell(self.as_ref())
    }
}

macro_rules! implement {
    ($trait:ident::$method:ident($($type:ty: |$value:ident: $given:ty| $cell:expr,)*)) => {
        $(impl $trait for $type {
            fn $method($value: $given) -> Cell<'_> {
                $cell
            }
        })*
    };
}

implement!(Scalar::cell(
    Text<'_>: |text: Option<&Self>| Cell::Text(text),
    u64: |figure: Option<&Self>| Cell::Whole(figure.map(|&figure| figure.into())),
    i64: |figure: Option<&Self>| Cell::Whole(figure.map(|&figure| figure.into())),
    bool: |flag: Option<&Self>| Cell::Flag(flag.copied()),
    Places: |places: Option<&Self>| Cell::Places(places),
    Collect: |collect: Option<&Self>| Cell::Statistics(collect.copied().unwrap_or_default()),
    Vec<Text<'_>>: |names: Option<&Self>| Cell::Names(names.map_or(&[], Vec::as_slice)),
));

impl AsCell for Opcodes<'_, u64> {
    fn as_cell(&self) -> Cell<'_> {
        Cell::Counts(self)
    }
}

impl AsCell for Opcodes<'_, i64> {
    fn as_cell(&self) -> Cell<'_> {
        Cell::Changes(self)
    }
}
