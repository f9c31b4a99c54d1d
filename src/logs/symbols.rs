//! Demangles C++ and Rust symbols, and folds the copies of a template into one name.

use std::fmt::{self, Write};

use cpp_demangle::{DemangleOptions, Symbol};

/// A symbol refers back to its own parts, so 220 bytes can spell gigabytes. Past this it stays mangled.
const MOST_NAME_BYTES: usize = 64 << 10;

/// Fails once it is full, which stops the demangler.
#[derive(Default)]
struct BoundedName(String);

impl Write for BoundedName {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MOST_NAME_BYTES { Err(fmt::Error) } else { self.0.write_str(text) }
    }
}

fn bounded(write: impl FnOnce(&mut BoundedName) -> fmt::Result) -> Option<String> {
    let mut name = BoundedName::default();
    write(&mut name).ok().map(|()| name.0)
}

/// ThinLTO adds `.llvm.<hash>` to a local symbol that another module needs.
pub fn without_promotion(symbol: &[u8]) -> &[u8] {
    let digits = symbol.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    symbol[..symbol.len() - digits].strip_suffix(b".llvm.").filter(|_| digits > 0).unwrap_or(symbol)
}

fn rust(symbol: &str) -> Option<String> {
    // A C++ variable's name is a valid legacy Rust symbol too, but has no hash to leave out.
    let name = rustc_demangle::try_demangle(symbol).ok()?;
    bounded(|out| write!(out, "{name:#}"))
}

fn cpp(symbol: &str, options: DemangleOptions) -> Option<String> {
    // Without the prefix, a C function named `f` would be read as the type `float`.
    let parsed = Symbol::new(symbol.starts_with("_Z").then_some(symbol)?).ok()?;
    bounded(|out| parsed.structured_demangle(out, &options))
}

pub fn demangled(symbol: &str) -> String {
    let options = DemangleOptions::new().no_return_type();
    rust(symbol).or_else(|| cpp(symbol, options)).unwrap_or_else(|| symbol.to_owned())
}

/// Demangled, with no parameters.
fn bare(symbol: &str) -> Option<String> {
    rust(symbol).or_else(|| cpp(symbol, DemangleOptions::new().no_return_type().no_params()))
}

/// The name that all instances of a template or generic share. Overloads stay apart.
pub fn folded(symbol: &str) -> String {
    let name = match bare(symbol) {
        Some(name) => name,
        // Line tables name a template's instance as in the source.
        None if symbol.ends_with('>') => symbol.to_owned(),
        None => return symbol.to_owned(),
    };
    let emptied = without_arguments(&name, "<>");
    if emptied == name { demangled(symbol) } else { emptied }
}

/// For a Rust symbol, the first crate in its name.
pub fn crate_of(symbol: &str) -> Option<String> {
    let name = rust(symbol)
        .filter(|name| symbol.starts_with("_R") || rustc_demangle::demangle(symbol).to_string() != *name)?;
    let path = name.split_once("::")?.0;
    // `<[T]>::len` names none.
    Some(path.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next()?.to_owned())
        .filter(|name| !name.is_empty())
}

/// With neither parameters nor template arguments.
pub fn plain(symbol: &str) -> String {
    let symbol = String::from_utf8_lossy(without_promotion(symbol.as_bytes()));
    bare(&symbol).map_or(symbol.to_string(), |name| without_arguments(&name, ""))
}

/// Whether `wanted` is the symbol or its demangled name, with or without its scope, template
/// arguments and parameters.
pub fn is_called(symbol: &str, wanted: &str) -> bool {
    if symbol.as_bytes() == without_promotion(wanted.as_bytes()) || symbol == wanted {
        return true;
    }
    let bare = bare(symbol).unwrap_or_else(|| symbol.to_owned());
    let spellings = [demangled(symbol), without_arguments(&bare, "<>"), without_arguments(&bare, ""), bare];
    let matches = |name: &String| {
        name.strip_suffix(wanted).is_some_and(|scope| scope.is_empty() || scope.ends_with("::"))
    };
    spellings.iter().any(matches)
}

/// Puts `replacement` for each list of template arguments. Operators and Rust's `<T as Trait>` stay.
fn without_arguments(name: &str, replacement: &str) -> String {
    let mut kept = String::new();
    let mut depth = 0;
    let mut rest = name;
    let mut previous = ' ';
    while let Some(character) = rest.chars().next() {
        let operator = ["operator<=>", "operator<<", "operator>>", "operator<", "operator>", "->"]
            .into_iter()
            .find(|operator| rest.starts_with(operator));
        let length = operator.map_or(character.len_utf8(), str::len);
        let after_name = previous.is_alphanumeric() || "_]=".contains(previous);
        let after_operator = previous == ' ' && kept.ends_with("< ");
        let is_turbofish = previous == ':' && !rest.starts_with("<impl ");
        match character {
            '<' if depth > 0 => depth += 1,
            '<' if after_name || after_operator || is_turbofish => {
                depth = 1;
                kept.truncate(kept.trim_end_matches([':', ' ']).len());
                kept.push_str(replacement);
            }
            '>' if depth > 0 => depth -= 1,
            _ if depth == 0 => kept.push_str(&rest[..length]),
            _ => {}
        }
        previous = character;
        rest = &rest[length..];
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instances_fold_and_overloads_do_not() {
        for (symbol, name) in [
            ("f", "f"),
            ("_Z5twiceIiET_S0_", "twice<>"),
            ("_Z5twiceIdET_S0_", "twice<>"),
            ("_Z4areai", "area(int)"),
            ("_Z4aread", "area(double)"),
            ("_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<>::push_back"),
            ("_ZN3BoxIiElsEi", "Box<>::operator<<"),
            ("_ZN3BoxIiEptEv", "Box<>::operator->"),
            ("_ZN3app5twice17h0123456789abcdefE", "app::twice"),
            ("_RINvCs1234_3app5twicelEB2_", "app::twice<>"),
            ("max<unsigned int>", "max<>"),
        ] {
            assert_eq!(folded(symbol), name);
        }
        assert_eq!(without_arguments("<Vec<fn() -> u8> as Drop>::drop", "<>"), "<Vec<> as Drop>::drop");
    }

    #[test]
    fn a_function_answers_to_each_of_its_spellings() {
        let symbol = "_ZN2ns5twiceIiEET_S1_";
        for wanted in [symbol, "ns::twice<int>(int)", "ns::twice<int>", "ns::twice<>", "ns::twice", "twice"] {
            assert!(is_called(symbol, wanted), "{wanted}");
        }
        assert!(!is_called(symbol, "wice") && !is_called(symbol, "ns::twice<long>"));
        assert_eq!(without_promotion(b"helper.llvm.123"), b"helper");
        assert_eq!(without_promotion(b"helper.123"), b"helper.123");
    }
}
