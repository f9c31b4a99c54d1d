//! Spells the C++ library's types as people write them.

use super::syntax::{MOST_DEPTH, Piece, closer, is_in_word, pieces, split};

/// Inline namespaces, and the mark of a constrained friend.
const UNWRITTEN: [&str; 5] = ["::__cxx11::", "::__1::", "::__ndk1::", "::_V2::", "::friend "];

/// The classes whose name is `basic_` and this, and which have a name of their own for each character type.
const OF_CHARACTERS: &str = "string string_view ios streambuf istream ostream iostream stringbuf istringstream \
    ostringstream stringstream filebuf ifstream ofstream fstream regex";

pub fn as_written(name: &str) -> String {
    let mut name = name.to_owned();
    for part in UNWRITTEN {
        if name.contains(part) {
            name = name.replace(part, "::");
        }
    }
    rewritten(&name, 0)
}

fn rewritten(name: &str, depth: usize) -> String {
    if depth == MOST_DEPTH || !name.contains(['<', '[']) {
        return name.to_owned();
    }
    let mut out = String::new();
    for piece in pieces(name) {
        match piece {
            Piece::Text(text) => out.push_str(text),
            Piece::Group('[', tag) if tag.starts_with("abi:") => {}
            Piece::Group(opener, inside) => {
                out.extend([opener.to_string(), rewritten(inside, depth + 1), closer(opener).to_string()]);
            }
            Piece::Arguments(inside) | Piece::Impl(inside) => {
                let arguments = split(inside, ", ").into_iter().map(|it| rewritten(it.trim_end(), depth + 1));
                add_arguments(&mut out, arguments.collect());
            }
        }
    }
    out
}

/// `out` ends in the template's name.
fn add_arguments(out: &mut String, mut arguments: Vec<String>) {
    let start = out.trim_end_matches(|character| is_in_word(character) || character == ':').len();
    if let Some(template) = out[start..].strip_prefix("std::") {
        while let [first, .., last] = &arguments[..]
            && is_default(template, first, &arguments[1], last)
        {
            arguments.pop();
        }
        if let Some(alias) = alias(template, &arguments) {
            return out.replace_range(start + "std::".len().., &alias);
        }
    }
    out.extend(["<", &arguments.join(", "), ">"]);
}

/// Whether `last` is what the template would have taken anyway.
fn is_default(template: &str, first: &str, second: &str, last: &str) -> bool {
    let helpers: &[&str] = match template {
        "vector" | "deque" | "list" | "forward_list" => &["allocator"],
        "set" | "multiset" | "map" | "multimap" => &["allocator", "less"],
        "unordered_set" | "unordered_multiset" | "unordered_map" | "unordered_multimap" => {
            &["allocator", "hash", "equal_to"]
        }
        "unique_ptr" => &["default_delete"],
        "stack" | "queue" => &["deque"],
        "istreambuf_iterator" | "ostreambuf_iterator" => &["char_traits"],
        _ if template.starts_with("basic_") => &["allocator", "char_traits", "regex_traits"],
        _ => &[],
    };
    let parts = last.strip_prefix("std::").and_then(|rest| rest.strip_suffix('>')?.split_once('<'));
    parts.is_some_and(|(helper, of)| match helper {
        "allocator" if template.ends_with("map") => of == format!("std::pair<{first} const, {second}>"),
        // A map's second argument is its value, whatever that looks like.
        _ => helpers.contains(&helper) && of == first && !(template.ends_with("map") && last == second),
    })
}

fn alias(template: &str, arguments: &[String]) -> Option<String> {
    let class =
        template.strip_prefix("basic_").filter(|&it| OF_CHARACTERS.split(' ').any(|known| known == it))?;
    let [character] = arguments else { return None };
    let prefix = match (character.as_str(), matches!(class, "string" | "string_view")) {
        ("char", _) => "",
        ("wchar_t", _) => "w",
        ("char8_t", true) => "u8",
        ("char16_t", true) => "u16",
        ("char32_t", true) => "u32",
        _ => return None,
    };
    Some(format!("{prefix}{class}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn defaults_go_and_choices_stay() {
        let string = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
        for (name, written) in [
            ("f[abi:cxx11](S const&)", "f(std::string const&)"),
            ("std::__1::basic_ostream<wchar_t, std::__1::char_traits<wchar_t> >::put", "std::wostream::put"),
            ("std::basic_string_view<char16_t, std::char_traits<char16_t> >", "std::u16string_view"),
            ("std::vector<S, std::allocator<S > >::size() const", "std::vector<std::string>::size() const"),
            (
                "std::map<S, int, std::less<S >, std::allocator<std::pair<S const, int> > >",
                "std::map<std::string, int>",
            ),
            ("std::set<int, std::less<void>, std::allocator<int> >", "std::set<int, std::less<void>>"),
            ("std::vector<int, Arena<int> >", "std::vector<int, Arena<int>>"),
            ("std::pair<int, std::allocator<int> >", "std::pair<int, std::allocator<int>>"),
            ("my::vector<int, std::allocator<int> >", "my::vector<int, std::allocator<int>>"),
            ("std::operator<< <char>(int (&) [3])", "std::operator<< <char>(int (&) [3])"),
        ] {
            assert_eq!(as_written(&name.replace('S', string)), written);
        }
    }
}
