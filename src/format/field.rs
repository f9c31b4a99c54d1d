//! The grammar of one line: `Kind source key:value ...`.

use serde::{Deserialize, Serialize};

use super::Text;

/// What stands after the colon.
pub(super) trait Value<'a>: Sized {
    /// For error messages.
    const EXPECTED: &'static str;
    /// Whether it is one of a list of words, to which a later release may add.
    const IS_WORD: bool = false;
    fn write(&self, out: &mut Vec<u8>);
    fn read(bytes: &'a [u8]) -> Option<Self>;
}

impl<'a> Value<'a> for Text<'a> {
    const EXPECTED: &'static str = "percent-encoded text";

    fn write(&self, out: &mut Vec<u8>) {
        self.encode(out);
    }

    fn read(bytes: &'a [u8]) -> Option<Self> {
        Text::decode(bytes)
    }
}

impl Value<'_> for u64 {
    const EXPECTED: &'static str = "a whole number from 0 to 2^64 - 1";

    #[inline(never)]
    fn write(&self, out: &mut Vec<u8>) {
        // Most counts are small.
        match *self {
            small @ ..10 => out.push(b'0' + small as u8),
            small @ ..100 => out.extend_from_slice(&[b'0' + small as u8 / 10, b'0' + small as u8 % 10]),
            large => out.extend_from_slice(itoa::Buffer::new().format(large).as_bytes()),
        }
    }

    #[inline]
    fn read(bytes: &[u8]) -> Option<Self> {
        if bytes.is_empty() {
            return None;
        }
        bytes.iter().try_fold(0u64, |number, byte| {
            let digit = byte.checked_sub(b'0').filter(|digit| *digit < 10)?;
            number.checked_mul(10)?.checked_add(digit.into())
        })
    }
}

impl Value<'_> for i64 {
    const EXPECTED: &'static str = "a whole number that fits in 64 bits";

    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        if *self < 0 {
            out.push(b'-');
        }
        self.unsigned_abs().write(out);
    }

    #[inline]
    fn read(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [b'-', digits @ ..] => 0i64.checked_sub_unsigned(u64::read(digits)?),
            digits => u64::read(digits)?.try_into().ok(),
        }
    }
}

impl Value<'_> for bool {
    const EXPECTED: &'static str = "0 or 1";

    fn write(&self, out: &mut Vec<u8>) {
        out.push(b'0' + u8::from(*self));
    }

    fn read(bytes: &[u8]) -> Option<Self> {
        u64::read(bytes).filter(|&number| number <= 1).map(|number| number == 1)
    }
}

/// Each name is followed by a comma, and a comma in a name is encoded.
impl<'a> Value<'a> for Vec<Text<'a>> {
    const EXPECTED: &'static str = "a list of percent-encoded names";

    fn write(&self, out: &mut Vec<u8>) {
        for name in self {
            for (index, piece) in name.as_bytes().split(|&byte| byte == b',').enumerate() {
                out.extend_from_slice(if index > 0 { b"%2C" } else { b"" });
                Text::from(piece).encode(out);
            }
            out.push(b',');
        }
    }

    fn read(bytes: &'a [u8]) -> Option<Self> {
        bytes
            .split_inclusive(|&byte| byte == b',')
            .map(|name| Text::decode(name.strip_suffix(b",")?))
            .collect()
    }
}

/// A member of a record, which takes none, one or many `key:value` pairs.
pub(super) trait Field<'a> {
    const IS_WORD: bool = false;
    fn write_pairs(&self, key: &str, out: &mut Vec<u8>);
    /// The error is what was expected.
    fn read_pair(&mut self, key_suffix: &'a [u8], value: &'a [u8]) -> Result<(), &'static str>;
}

// With the key a constant, copying it takes no call.
#[inline(always)]
fn write_pair<'a>(key: &str, value: &impl Value<'a>, out: &mut Vec<u8>) {
    out.push(b' ');
    out.extend_from_slice(key.as_bytes());
    out.push(b':');
    value.write(out);
}

impl<'a, T: Value<'a>> Field<'a> for T {
    const IS_WORD: bool = T::IS_WORD;

    #[inline(always)]
    fn write_pairs(&self, key: &str, out: &mut Vec<u8>) {
        write_pair(key, self, out);
    }

    #[inline]
    fn read_pair(&mut self, _: &'a [u8], value: &'a [u8]) -> Result<(), &'static str> {
        *self = T::read(value).ok_or(T::EXPECTED)?;
        Ok(())
    }
}

impl<'a, T: Value<'a>> Field<'a> for Option<T> {
    const IS_WORD: bool = T::IS_WORD;

    #[inline(always)]
    fn write_pairs(&self, key: &str, out: &mut Vec<u8>) {
        if let Some(value) = self {
            write_pair(key, value, out);
        }
    }

    #[inline]
    fn read_pair(&mut self, _: &'a [u8], value: &'a [u8]) -> Result<(), &'static str> {
        *self = Some(T::read(value).ok_or(T::EXPECTED)?);
        Ok(())
    }
}

/// A figure for each opcode, in the log's order. An opcode that is left out has 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opcodes<'a, T>(Vec<(Text<'a>, T)>);

impl<'a, T: Copy + Default> Opcodes<'a, T> {
    /// The figure of one opcode, spelt as in textual IR.
    pub fn get(&self, opcode: &str) -> T {
        let found = self.iter().find(|(name, _)| **name == opcode);
        found.map(|(_, figure)| figure).unwrap_or_default()
    }

    /// Every opcode with its figure.
    pub fn iter(&self) -> impl Iterator<Item = (&Text<'a>, T)> {
        self.0.iter().map(|(name, figure)| (name, *figure))
    }
}

impl<'a, T> FromIterator<(Text<'a>, T)> for Opcodes<'a, T> {
    fn from_iter<I: IntoIterator<Item = (Text<'a>, T)>>(figures: I) -> Self {
        Self(figures.into_iter().collect())
    }
}

impl<'a, T: Value<'a>> Field<'a> for Opcodes<'a, T> {
    #[inline(always)]
    fn write_pairs(&self, key: &str, out: &mut Vec<u8>) {
        for (opcode, figure) in &self.0 {
            out.push(b' ');
            out.extend_from_slice(key.as_bytes());
            opcode.encode(out);
            out.push(b':');
            figure.write(out);
        }
    }

    #[inline]
    fn read_pair(&mut self, opcode: &'a [u8], value: &'a [u8]) -> Result<(), &'static str> {
        if self.0.is_empty() {
            self.0.reserve(16);
        }
        let opcode = Text::decode(opcode).ok_or(<Text as Value>::EXPECTED)?;
        self.0.push((opcode, T::read(value).ok_or(T::EXPECTED)?));
        Ok(())
    }
}

/// What follows `pattern` in `key`. Only a pattern that ends in a dot, as `#op.`, takes a suffix.
#[inline(always)]
pub(super) fn match_key<'a>(key: &'a [u8], pattern: &str) -> Option<&'a [u8]> {
    let pattern = pattern.as_bytes();
    if pattern.last() == Some(&b'.') { key.strip_prefix(pattern) } else { (key == pattern).then_some(&[]) }
}

/// Splits off the first word.
#[inline]
pub(super) fn first_word(line: &[u8]) -> (&[u8], &[u8]) {
    match memchr::memchr(b' ', line) {
        Some(space) => (&line[..space], &line[space + 1..]),
        None => (line, &[]),
    }
}

/// Calls `visit` with the key and value of each word.
#[inline]
pub(super) fn each_pair<'a>(
    pairs: &'a [u8],
    mut visit: impl FnMut(&'a [u8], &'a [u8]) -> Result<(), &'static str>,
) -> Result<(), String> {
    let mut start = 0;
    for end in memchr::memchr_iter(b' ', pairs).chain([pairs.len()]) {
        let word = &pairs[std::mem::replace(&mut start, end + 1)..end];
        let result = match word.iter().position(|&byte| byte == b':') {
            Some(colon) => visit(&word[..colon], &word[colon + 1..]),
            None if word.is_empty() => Ok(()),
            None => Err("key:value"),
        };
        if let Err(expected) = result {
            let shown = Text::from(&word[..word.len().min(60)]);
            return Err(format!("expected {expected}, found {shown:?}"));
        }
    }
    Ok(())
}

/// One kind of line.
pub(crate) trait Record<'a>: Sized {
    const KIND: &'static str;
    /// `more_opcodes` is called where the `#op.` keys go.
    fn write_with(&self, encoded_source: &[u8], out: &mut Vec<u8>, more_opcodes: impl FnMut(&mut Vec<u8>));
    /// Also says whether every word was known. One that wasn't leaves its field's default.
    fn read(pairs: &'a [u8]) -> Result<(Self, bool), String>;

    fn write(&self, encoded_source: &[u8], out: &mut Vec<u8>) {
        self.write_with(encoded_source, out, |_| {});
    }
}

/// Declares a record once, for the struct, the writer and the reader. Keys are written in the
/// order given. A line that lacks the key after `needs` is refused; others take their default.
macro_rules! record {
    ($(#[$doc:meta])* $kind:ident needs $needed:literal {
        $($(#[$field_doc:meta])* $key:literal => $field:ident: $type:ty,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(default)]
        #[non_exhaustive]
        pub struct $kind<'a> {
            $($(#[$field_doc])* #[doc = concat!("\n\nKey: `", $key, "`.")] pub $field: $type,)*
        }

        impl<'a> $crate::format::field::Record<'a> for $kind<'a> {
            const KIND: &'static str = stringify!($kind);

            #[inline]
            fn write_with(&self, encoded_source: &[u8], out: &mut Vec<u8>, mut more_opcodes: impl FnMut(&mut Vec<u8>)) {
                use $crate::format::field::Field;
                out.extend_from_slice(concat!(stringify!($kind), " ").as_bytes());
                out.extend_from_slice(encoded_source);
                $(
                    self.$field.write_pairs($key, out);
                    if $key == "#op." {
                        more_opcodes(out);
                    }
                )*
                out.push(b'\n');
            }

            fn read(pairs: &'a [u8]) -> Result<(Self, bool), String> {
                use $crate::format::field::{Field, each_pair, match_key};
                let mut record = Self::default();
                let (mut complete, mut is_known) = (false, true);
                each_pair(pairs, |key, value| {
                    $(if let Some(suffix) = match_key(key, $key) {
                        complete |= $key == $needed;
                        let outcome = record.$field.read_pair(suffix, value);
                        if <$type as Field>::IS_WORD {
                            is_known &= outcome.is_ok();
                            return Ok(());
                        }
                        return outcome;
                    })*
                    Ok(())
                })?;
                if !complete {
                    return Err(format!("a {} line needs `{}`", Self::KIND, $needed));
                }
                Ok((record, is_known))
            }
        }

        impl $crate::format::cells::Cells for $kind<'_> {
            fn kind(&self) -> &'static str {
                stringify!($kind)
            }

            fn each_cell<'a>(&'a self, visit: &mut dyn FnMut(&'static str, $crate::format::cells::Cell<'a>)) {
                $(visit(stringify!($field), $crate::format::cells::AsCell::as_cell(&self.$field));)*
            }
        }
    };
}

/// Declares an enum whose values are single words in the log. The first is the default.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident {
        $(#[$first_doc:meta])* $first_word:literal => $first:ident,
        $($(#[$variant_doc:meta])* $word:literal => $variant:ident,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize)]
        #[non_exhaustive]
        pub enum $name {
            $(#[$first_doc])* #[default] #[serde(rename = $first_word)] $first,
            $($(#[$variant_doc])* #[serde(rename = $word)] $variant,)*
        }

        impl $name {
            pub(crate) const ALL: &[Self] = &[Self::$first, $(Self::$variant,)*];

            /// The word that stands in the log.
            pub fn as_str(self) -> &'static str {
                match self {
                    Self::$first => $first_word,
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl $crate::format::cells::Scalar for $name {
            fn cell(word: Option<&Self>) -> $crate::format::cells::Cell<'_> {
                $crate::format::cells::Cell::Word(word.map(|word| word.as_str()))
            }
        }

        impl $crate::format::field::Value<'_> for $name {
            const EXPECTED: &'static str = concat!("one of ", $first_word, $(", ", $word,)*);
            const IS_WORD: bool = true;

            fn write(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(self.as_str().as_bytes());
            }

            fn read(bytes: &[u8]) -> Option<Self> {
                Self::ALL.iter().copied().find(|word| word.as_str().as_bytes() == bytes)
            }
        }
    };
}

pub(super) use {record, words};
