use std::borrow::Cow;
use std::fmt::{self, Write};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A path, symbol or name, decoded. These are bytes, as neither paths nor symbols need be UTF-8.
///
/// It displays as text, with `%XX` for each byte that is not UTF-8. With serde it is a string in
/// the log's percent-encoding, which loses nothing.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text<'a>(Cow<'a, [u8]>);

/// Whether an ASCII byte stands for itself in a field. With no branch, many are tested at once.
fn is_plain(byte: u8) -> bool {
    (byte.wrapping_sub(b'!') <= b'~' - b'!') & (byte != b':') & (byte != b'%')
}

fn is_all_plain(text: &[u8]) -> bool {
    fn all<const N: usize>(chunk: &[u8; N]) -> bool {
        chunk.iter().fold(true, |all, &byte| all & is_plain(byte))
    }
    // Chunks that overlap leave no tail to test byte by byte.
    match (text.last_chunk::<16>(), text.first_chunk::<8>().zip(text.last_chunk::<8>())) {
        (Some(last), _) => text.as_chunks::<16>().0.iter().all(all) && all(last),
        (None, Some((first, last))) => all(first) && all(last),
        (None, None) => text.iter().all(|&byte| is_plain(byte)),
    }
}

fn escape(byte: u8) -> [u8; 3] {
    const DIGITS: &[u8; 16] = b"0123456789ABCDEF";
    [b'%', DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]]
}

impl<'a> Text<'a> {
    /// The decoded bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The same text, no longer borrowed from the log.
    pub fn into_owned(self) -> Text<'static> {
        Text(Cow::Owned(self.0.into_owned()))
    }

    pub(super) fn encode(&self, out: &mut Vec<u8>) {
        if is_all_plain(&self.0) { out.extend_from_slice(&self.0) } else { self.encode_each(out) }
    }

    #[cold]
    fn encode_each(&self, out: &mut Vec<u8>) {
        for chunk in self.0.utf8_chunks() {
            for character in chunk.valid().chars() {
                let mut buffer = [0; 4];
                let bytes = character.encode_utf8(&mut buffer).as_bytes();
                // Unicode's spaces count too: Python's `split` breaks on them.
                if character.is_whitespace() || character.is_control() || matches!(character, ':' | '%') {
                    out.extend(bytes.iter().copied().flat_map(escape));
                } else {
                    out.extend_from_slice(bytes);
                }
            }
            out.extend(chunk.invalid().iter().copied().flat_map(escape));
        }
    }

    /// `None` if a `%` lacks its two hexadecimal digits.
    pub(super) fn decode(field: &'a [u8]) -> Option<Self> {
        if memchr::memchr(b'%', field).is_none() {
            return Some(field.into());
        }
        let mut decoded = Vec::with_capacity(field.len());
        let mut bytes = field.iter();
        while let Some(&byte) = bytes.next() {
            let mut digit = || char::from(*bytes.next()?).to_digit(16);
            decoded.push(match byte {
                b'%' => (digit()? * 16 + digit()?) as u8,
                _ => byte,
            });
        }
        Some(decoded.into())
    }
}

impl<'a> From<&'a [u8]> for Text<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self(Cow::Borrowed(bytes))
    }
}

impl<'a> From<&'a str> for Text<'a> {
    fn from(text: &'a str) -> Self {
        text.as_bytes().into()
    }
}

impl From<Vec<u8>> for Text<'_> {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Cow::Owned(bytes))
    }
}

impl PartialEq<&str> for Text<'_> {
    fn eq(&self, other: &&str) -> bool {
        self.as_bytes() == other.as_bytes()
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Ok(text) = std::str::from_utf8(&self.0) {
            return f.pad(text);
        }
        let mut text = String::new();
        for chunk in self.0.utf8_chunks() {
            text.push_str(chunk.valid());
            for byte in chunk.invalid() {
                write!(text, "%{byte:02X}")?;
            }
        }
        f.pad(&text)
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_string().fmt(f)
    }
}

impl Serialize for Text<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut encoded = Vec::new();
        self.encode(&mut encoded);
        serializer.serialize_str(&String::from_utf8_lossy(&encoded))
    }
}

impl<'de> Deserialize<'de> for Text<'_> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let encoded = String::deserialize(deserializer)?;
        Text::decode(encoded.as_bytes())
            .map(Text::into_owned)
            .ok_or_else(|| serde::de::Error::custom("a % lacks its two hexadecimal digits"))
    }
}
