//! Finds the brackets in a demangled name. Those of `operator<` and `->` are none.

/// A symbol refers back to its own parts, so 220 bytes can spell gigabytes. Past this it stays mangled.
pub const MOST_NAME_BYTES: usize = 64 << 10;

/// A part of a name, at its outermost level. Each but `Text` is without its brackets.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Piece<'a> {
    Text(&'a str),
    /// Of a template or generic.
    Arguments(&'a str),
    /// Rust's `<T as Trait>` or `<impl T>`.
    Impl(&'a str),
    /// In parentheses or square or curly brackets, with the one that opens it.
    Group(char, &'a str),
}

pub fn closer(opener: char) -> char {
    match opener {
        '(' => ')',
        '[' => ']',
        '{' => '}',
        _ => '>',
    }
}

pub fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}

/// The length of the operator at `at`, whose signs would else be taken for brackets.
fn operator_at(name: &str, at: usize) -> Option<usize> {
    const SIGNS: [&str; 14] =
        ["<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "[]", "<", ">", ","];
    let rest = name[at..].strip_prefix("operator").filter(|_| !name[..at].ends_with(is_in_word))?;
    let signs = SIGNS.into_iter().find(|signs| rest.starts_with(signs))?;
    // Line tables have no space in `operator< <int>`.
    let opens_arguments = signs == "<<" && rest[2..].starts_with(is_in_word);
    Some("operator".len() + signs.len() - usize::from(opens_arguments))
}

/// Where the bracket at `start` is closed.
fn closed_at(name: &str, start: usize) -> Option<usize> {
    let (bytes, mut open, mut at) = (name.as_bytes(), Vec::new(), start);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'o' => at += operator_at(name, at).map_or(0, |length| length - 1),
            // An expression's operands are in parentheses: `(1)<(2)`.
            b'<' if at > start
                && bytes[at - 1] == b')'
                && matches!(bytes.get(at + 1), Some(b'(' | b'<' | b'=')) =>
            {
                at += 1 - usize::from(bytes[at + 1] == b'(');
            }
            b'<' | b'(' | b'[' | b'{' => open.push(byte),
            b'>' if open.last() == Some(&b'<') && bytes[at - 1] != b'-' => drop(open.pop()),
            b')' | b']' | b'}' => while open.pop()? == b'<' {},
            _ => {}
        }
        if open.is_empty() {
            return Some(at);
        }
        at += 1;
    }
    None
}

pub fn pieces(name: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut from, mut at) = (Vec::new(), 0, 0);
    while let Some(&byte) = name.as_bytes().get(at) {
        if !b"<([{".contains(&byte) {
            at += if byte == b'o' { operator_at(name, at).unwrap_or(1) } else { 1 };
            continue;
        }
        let Some(end) = closed_at(name, at) else { break };
        let (before, inside) = (&name[..at], &name[at + 1..end]);
        let follows_operator =
            name[from..at].trim_end_matches(|sign| " +-*/%^&|~!=<>,".contains(sign)).ends_with("operator");
        let follows_name = !before.is_empty() && !before.ends_with([' ', '&', '*']) || follows_operator;
        pieces.extend((from < at).then(|| Piece::Text(&name[from..at])));
        pieces.push(match byte {
            b'<' if follows_name && !inside.starts_with("impl ") => Piece::Arguments(inside),
            b'<' => Piece::Impl(inside),
            _ => Piece::Group(byte.into(), inside),
        });
        (from, at) = (end + 1, end + 1);
    }
    pieces.extend((from < name.len()).then(|| Piece::Text(&name[from..])));
    pieces
}

/// Splits at each `separator` that is in no brackets.
pub fn split<'a>(name: &'a str, separator: &str) -> Vec<&'a str> {
    let (mut parts, mut from, mut at) = (Vec::new(), 0, 0);
    for piece in pieces(name) {
        at += match piece {
            Piece::Text(text) => {
                for (offset, _) in text.match_indices(separator) {
                    parts.push(&name[from..at + offset]);
                    from = at + offset + separator.len();
                }
                text.len()
            }
            Piece::Arguments(inside) | Piece::Impl(inside) | Piece::Group(_, inside) => inside.len() + 2,
        };
    }
    parts.push(&name[from..]);
    parts
}

/// Names nest no deeper, unless they were made to exhaust the stack.
pub const MOST_DEPTH: usize = 64;

/// Puts `replacement` for each list of template arguments.
pub fn without_arguments(name: &str, replacement: &str) -> String {
    fn write(name: &str, replacement: &str, depth: usize, out: &mut String) {
        if depth == MOST_DEPTH || !name.contains('<') {
            return out.push_str(name);
        }
        for piece in pieces(name) {
            let (opener, inside) = match piece {
                Piece::Text(text) => {
                    out.push_str(text);
                    continue;
                }
                Piece::Arguments(_) => {
                    out.truncate(out.trim_end_matches([':', ' ']).len());
                    out.push_str(replacement);
                    continue;
                }
                Piece::Impl(inside) => ('<', inside),
                Piece::Group(opener, inside) => (opener, inside),
            };
            out.push(opener);
            write(inside, replacement, depth + 1, out);
            out.push(closer(opener));
        }
    }
    let mut out = String::new();
    write(name, replacement, 0, &mut out);
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_go_and_operators_stay() {
        for (name, emptied) in [
            ("<Vec<fn() -> u8> as Drop>::drop", "<Vec<> as Drop>::drop"),
            ("core::slice::<impl [Box<T>]>::len::<u8>", "core::slice::<impl [Box<>]>::len<>"),
            ("std::operator+<char, X<char> >", "std::operator+<>"),
            ("std::operator<< <char>", "std::operator<<<>"),
            ("operator<<int>", "operator<<>"),
            ("Box<int>::operator()<long>", "Box<>::operator()<>"),
            ("Box<&X::operator> >::operator->", "Box<>::operator->"),
            ("cooperator<int>", "cooperator<>"),
            ("f<(1)<(2)>::g", "f<>::g"),
            ("open<int", "open<int"),
        ] {
            assert_eq!(without_arguments(name, "<>"), emptied);
        }
        assert_eq!(split("a<b::c>::d(e::f)::g", "::"), ["a<b::c>", "d(e::f)", "g"]);
    }
}
