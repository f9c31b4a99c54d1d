//! Makes copies of a module's text that can be linked together, and that no pass may simply drop.

use rustc_hash::{FxHashMap, FxHashSet};

/// The linkages that let a definition go when nothing uses it.
const DISCARDABLE: [&str; 5] =
    ["internal ", "private ", "linkonce_odr ", "linkonce ", "available_externally "];

/// The text, cut so that each global's and comdat's name is a piece of its own.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let is_of_a_name = |c: char| c.is_ascii_alphanumeric() || "-$._".contains(c);
    let mut rest = text;
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let through_quote = |start: usize| rest[start..].find('"').map_or(rest.len(), |end| start + end + 1);
        let length = match first {
            '@' | '$' if rest[1..].starts_with('"') => through_quote(2),
            '"' => through_quote(1),
            ';' => rest.find('\n').unwrap_or(rest.len()),
            _ if first == '@' || first == '%' || is_of_a_name(first) => {
                rest[1..].find(|c| !is_of_a_name(c)).map_or(rest.len(), |end| end + 1)
            }
            _ => first.len_utf8(),
        };
        let piece;
        (piece, rest) = rest.split_at(length);
        Some(piece)
    })
}

fn defined_by(line: &str) -> Option<&str> {
    let is_a_declaration = line.contains(" = external ") || line.contains(" = extern_weak ");
    let defines = line.starts_with("define ") || line.starts_with(['@', '$']) && !is_a_declaration;
    pieces(line)
        .find(|piece| piece.starts_with(['@', '$']))
        .filter(|name| defines && !name.starts_with("@llvm."))
}

/// Gives external linkage to the functions that nothing in the module uses.
pub fn kept_alive(text: &str) -> String {
    let mut mentions: FxHashMap<&str, usize> = FxHashMap::default();
    pieces(text)
        .filter(|piece| piece.starts_with('@'))
        .for_each(|name| *mentions.entry(name).or_default() += 1);
    let line = |line: &str| {
        let is_unused = || defined_by(line).is_some_and(|name| mentions.get(name) == Some(&1));
        let rest = line
            .strip_prefix("define ")
            .and_then(|rest| DISCARDABLE.iter().find_map(|linkage| rest.strip_prefix(linkage)));
        rest.filter(|_| is_unused()).map_or(line.to_owned(), |rest| format!("define {rest}"))
    };
    text.split_inclusive('\n').map(line).collect()
}

/// The module with a suffix on all that it defines.
pub fn renamed(text: &str, copy: u64) -> String {
    let defined: FxHashSet<&str> = text.lines().filter_map(defined_by).collect();
    let mut renamed = String::with_capacity(text.len() * 9 / 8);
    for piece in pieces(text) {
        match piece.split_at_checked(1).filter(|_| defined.contains(piece)) {
            Some((sigil, name)) => renamed += &format!("{sigil}\"{}.copy{copy}\"", name.trim_matches('"')),
            None => renamed += piece,
        }
    }
    renamed
}

#[cfg(test)]
mod tests {
    #[test]
    fn definitions_are_renamed_and_kept_and_nothing_else() {
        let text = "$f = comdat any\n@0 = constant [2 x i8] c\"@f\"\n@e = external global i8\n\
                    define linkonce_odr void @f() comdat {\n  call void @\"a b\"(ptr @0, ptr @e)\n}\ndefine internal void @\"a b\"() {\n}\n";
        let expected = "$\"f.copy1\" = comdat any\n@\"0.copy1\" = constant [2 x i8] c\"@f\"\n@e = external global i8\n\
                        define void @\"f.copy1\"() comdat {\n  call void @\"a b.copy1\"(ptr @\"0.copy1\", ptr @e)\n}\ndefine internal void @\"a b.copy1\"() {\n}\n";
        assert_eq!(super::renamed(&super::kept_alive(text), 1), expected);
    }
}
