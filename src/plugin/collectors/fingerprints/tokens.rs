//! The words of printed IR.

use crate::format::Text;

/// clang names a file's constructor after the file.
const FILE_CONSTRUCTOR: &[u8] = b"_GLOBAL__sub_I_";

pub type Token<'a> = &'a [u8];

/// Words, quoted strings and single marks. Commas and comments say nothing.
pub fn tokens_of(line: &[u8]) -> Vec<Token<'_>> {
    let is_of_a_word = |byte: u8| byte.is_ascii_alphanumeric() || b"-$._@%!#\\+".contains(&byte);
    let mut tokens = Vec::new();
    let mut rest = line;
    while let Some(&first) = rest.first().filter(|&&first| first != b';') {
        let mut length = rest.iter().take_while(|&&byte| is_of_a_word(byte)).count();
        if rest.get(length) == Some(&b'"') {
            // A quote inside a string is escaped as \22.
            length += memchr::memchr(b'"', &rest[length + 1..]).map_or(1, |end| end + 2);
        }
        let (token, after) = rest.split_at(length.max(1));
        if first != b' ' && first != b',' {
            tokens.push(token);
        }
        rest = after;
    }
    tokens
}

/// The symbol that `@name` or `@"na\6De"` stands for.
pub fn unescaped(token: Token) -> Text<'static> {
    let name = token.strip_prefix(b"@").unwrap_or(token);
    let mut rest = name.strip_prefix(b"\"").and_then(|name| name.strip_suffix(b"\"")).unwrap_or(name);
    let mut symbol = Vec::new();
    while let Some((&byte, after)) = rest.split_first() {
        let escaped = || u8::from_str_radix(std::str::from_utf8(after.get(..2)?).ok()?, 16).ok();
        let (byte, skipped) = match byte {
            b'\\' if after.first() == Some(&b'\\') => (byte, 1),
            b'\\' => escaped().map_or((byte, 0), |byte| (byte, 2)),
            _ => (byte, 0),
        };
        symbol.push(byte);
        rest = &after[skipped..];
    }
    // ThinLTO's suffix for a local symbol comes from the module's path.
    if let Some(suffix) = memchr::memmem::rfind(&symbol, b".llvm.")
        .filter(|&at| symbol.len() > at + 20 && symbol[at + 6..].iter().all(u8::is_ascii_digit))
    {
        symbol.truncate(suffix);
    }
    if symbol.starts_with(FILE_CONSTRUCTOR) {
        symbol.truncate(FILE_CONSTRUCTOR.len());
    }
    symbol.into()
}
