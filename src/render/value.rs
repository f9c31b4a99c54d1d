//! A table's cell, and a column of them.

use std::sync::Arc;

use serde_json::Value as Json;

use super::packed::{Packed, Packer};
use crate::model::costs::Sum;
use crate::model::names::{Id, Names};

#[derive(Clone, PartialEq)]
pub enum Value {
    Empty,
    Text(Arc<str>),
    Whole(Sum),
    /// A figure that rests on few samples.
    Rough(Sum),
    Real(f64),
    Flag(bool),
    /// For a column of mixed units: the text that people see, and the figure that it sorts by.
    Formatted(String, f64),
}

macro_rules! value_from {
    ($($type:ty => $make:expr,)*) => {
        $(impl From<$type> for Value {
            fn from(value: $type) -> Self {
                $make(value)
            }
        })*
    };
}

value_from! {
    Arc<str> => Value::Text,
    &Arc<str> => |text: &Arc<str>| Value::Text(text.clone()),
    String => |text: String| Value::Text(text.into()),
    &String => |text: &String| Value::Text(text.as_str().into()),
    &str => |text: &str| Value::Text(text.into()),
    Sum => Value::Whole,
    u64 => |figure: u64| Value::Whole(figure.into()),
    i64 => |figure: i64| Value::Whole(figure.into()),
    usize => |figure: usize| Value::Whole(figure as Sum),
    f64 => |figure: f64| if figure.is_finite() { Value::Real(figure) } else { Value::Empty },
    bool => Value::Flag,
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

impl Value {
    pub fn figure(&self) -> Option<f64> {
        match *self {
            Self::Whole(figure) | Self::Rough(figure) => Some(figure as f64),
            Self::Real(figure) | Self::Formatted(_, figure) => Some(figure),
            _ => None,
        }
    }

    pub fn json(&self) -> Json {
        match self {
            Self::Empty => Json::Null,
            Self::Text(text) => (**text).into(),
            Self::Whole(figure) | Self::Rough(figure) => serde_json::Number::from_i128(*figure).into(),
            Self::Real(figure) | Self::Formatted(_, figure) => (*figure).into(),
            Self::Flag(flag) => (*flag).into(),
        }
    }
}

/// A column's values at a few bytes each, as programs get every row of a large build.
pub struct Values {
    packed: Packed,
    /// Texts by id, each once.
    own: Names,
    /// The texts that the rows hold too, once for each run of cells.
    shared: Vec<Arc<str>>,
}

/// A value's first byte.
mod tag {
    pub const EMPTY: u8 = 0;
    pub const WHOLE: u8 = 1;
    pub const ROUGH: u8 = 2;
    pub const REAL: u8 = 3;
    pub const NO: u8 = 4;
    pub const YES: u8 = 5;
    pub const FORMATTED: u8 = 6;
    pub const OWN_TEXT: u8 = 7;
    pub const NEXT_SHARED_TEXT: u8 = 8;
    pub const SAME_SHARED_TEXT: u8 = 9;
    pub const FILE_AND_LINE: u8 = 10;
    /// The bytes around this one are themselves small whole figures.
    pub const ZERO: u8 = 128;
}

/// Those of `a.c:12`, where they give that text back.
fn file_and_line(text: &str) -> Option<(&str, Sum)> {
    let (file, line) = text.rsplit_once(':').filter(|(_, line)| !line.starts_with(['0', '+', '-']))?;
    Some((file, line.parse::<u64>().ok()?.into()))
}

impl FromIterator<Value> for Values {
    fn from_iter<I: IntoIterator<Item = Value>>(values: I) -> Self {
        Self::packed(&mut values.into_iter())
    }
}

impl Values {
    /// It is not generic, since hundreds of columns would each compile a copy.
    fn packed(values: &mut dyn Iterator<Item = Value>) -> Self {
        let (mut packer, mut own, mut shared) = (Packer::default(), Names::default(), Vec::new());
        let bits = |figure: f64| Sum::from(figure.to_bits());
        for value in values {
            let (tag, figures) = match value {
                Value::Empty => (tag::EMPTY, [None, None]),
                Value::Whole(figure @ -100..128) => ((figure + Sum::from(tag::ZERO)) as u8, [None, None]),
                Value::Whole(figure) => (tag::WHOLE, [Some(figure), None]),
                Value::Rough(figure) => (tag::ROUGH, [Some(figure), None]),
                Value::Real(figure) => (tag::REAL, [Some(bits(figure)), None]),
                Value::Flag(flag) => (if flag { tag::YES } else { tag::NO }, [None, None]),
                Value::Formatted(text, figure) => {
                    (tag::FORMATTED, [Some(own.id(text.as_bytes()).into()), Some(bits(figure))])
                }
                Value::Text(text) if Arc::strong_count(&text) == 1 => {
                    let (name, line) = file_and_line(&text).unzip();
                    let id = own.id(name.unwrap_or(&text).as_bytes());
                    (if line.is_some() { tag::FILE_AND_LINE } else { tag::OWN_TEXT }, [Some(id.into()), line])
                }
                Value::Text(text) if shared.last() == Some(&text) => (tag::SAME_SHARED_TEXT, [None, None]),
                Value::Text(text) => {
                    shared.push(text);
                    (tag::NEXT_SHARED_TEXT, [None, None])
                }
            };
            packer.byte(tag);
            figures.into_iter().flatten().for_each(|figure| packer.figure(figure));
        }
        Self { packed: packer.done(), own, shared }
    }
}

impl Values {
    /// Copies no name.
    pub fn of_names(names: &Names, ids: impl Iterator<Item = Id>) -> Self {
        let mut packer = Packer::default();
        for id in ids {
            packer.byte(tag::OWN_TEXT);
            packer.figure(id.into());
        }
        Self { packed: packer.done(), own: names.clone(), shared: Vec::new() }
    }

    pub fn iter(&self) -> impl Iterator<Item = Value> {
        let (mut rest, mut shared) = (self.packed.read(), 0);
        let (real, own) = (|bits: Sum| f64::from_bits(bits as u64), |id: Sum| self.own.text(id as Id));
        std::iter::from_fn(move || {
            (!rest.is_empty()).then(|| match rest.byte() {
                tag::EMPTY => Value::Empty,
                tag::WHOLE => Value::Whole(rest.figure()),
                tag::ROUGH => Value::Rough(rest.figure()),
                tag::REAL => Value::Real(real(rest.figure())),
                flag @ (tag::NO | tag::YES) => Value::Flag(flag == tag::YES),
                tag::FORMATTED => Value::Formatted(own(rest.figure()).into(), real(rest.figure())),
                tag::OWN_TEXT => Value::Text(own(rest.figure()).into()),
                tag::FILE_AND_LINE => format!("{}:{}", own(rest.figure()), rest.figure()).into(),
                which @ (tag::NEXT_SHARED_TEXT | tag::SAME_SHARED_TEXT) => {
                    shared += usize::from(which == tag::NEXT_SHARED_TEXT);
                    Value::Text(self.shared[shared - 1].clone())
                }
                small => Value::Whole(Sum::from(small) - Sum::from(tag::ZERO)),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_gives_back_its_values() {
        let [a, b] = ["a", "b"].map(Arc::<str>::from);
        let values = || {
            let wholes = [Sum::MIN, -101, -100, 0, 127, 128, Sum::MAX].map(Value::Whole);
            let texts = [(&a).into(), (&a).into(), "own".into(), (&b).into(), "own".into(), (&a).into()];
            let others = [Value::Empty, Value::Rough(3), (-0.1).into(), true.into(), false.into()];
            let places = ["a.c:12", "a.c:012", "a.c:+1", "a.c:0", "a.c:", ":7", "a::b"].map(Value::from);
            wholes
                .into_iter()
                .chain(texts)
                .chain(places)
                .chain(others)
                .chain([Value::Formatted("1 s".into(), 1e9)])
        };
        assert!(Values::from_iter(values()).iter().eq(values()));
    }
}
