//! One symbol's name, whatever its language.

use std::fmt::{self, Write};

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use super::syntax::{MOST_NAME_BYTES, without_arguments};
use super::{itanium, standard};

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

/// A C++ variable's name is a valid legacy Rust symbol too, but has no hash.
pub fn legacy_hash(symbol: &str) -> Option<&str> {
    symbol.strip_prefix("_ZN")?.rmatch_indices("17h").find_map(|(at, _)| {
        let hash = symbol[at + 6..].get(..17)?.strip_suffix('E')?;
        hash.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')).then_some(hash)
    })
}

pub fn rust(symbol: &str) -> Option<String> {
    if symbol.starts_with("_Z") && legacy_hash(symbol).is_none() {
        return None;
    }
    let name = rustc_demangle::try_demangle(symbol).ok()?;
    bounded(|out| write!(out, "{name:#}"))
}

/// As the ABI has it, with every default argument.
pub fn cpp(symbol: &str, has_parameters: bool) -> Option<String> {
    // Without the prefix, a C function named `f` would be read as the type `float`.
    if !symbol.starts_with("_Z") {
        return None;
    }
    if !symbol.is_ascii() {
        return beyond_ascii(symbol, has_parameters);
    }
    let options = DemangleOptions::new().no_return_type();
    let options = if has_parameters { options } else { options.no_params() };
    let read = |symbol: &str, parsing: ParseOptions| {
        let parsed = Symbol::new_with_options(symbol, &parsing).ok()?;
        bounded(|out| parsed.structured_demangle(out, &options))
    };
    // With its substitutions spelt out, a symbol nests deeper.
    read(symbol, ParseOptions::default())
        .or_else(|| read(&itanium::simplified(symbol)?, ParseOptions::default().recursion_limit(192)))
}

/// The demangler takes only ASCII. So each other character goes through it as a stand-in of as many bytes.
fn beyond_ascii(symbol: &str, has_parameters: bool) -> Option<String> {
    let mut letters = ('a'..='z').chain('A'..='Z').chain('0'..='9');
    let (mut plain, mut stand_ins) = (symbol.to_owned(), Vec::new());
    while let Some(character) = plain.chars().find(|it| !it.is_ascii()) {
        let letter = letters.find(|letter| !symbol.contains(&format!("${letter}")))?;
        let stand_in = format!("${letter}{}", "_".repeat(character.len_utf8() - 2));
        plain = plain.replace(character, &stand_in);
        stand_ins.push((stand_in, character.to_string()));
    }
    // A length that ends inside a character cuts its stand-in.
    cpp(&plain, true).filter(|name| stand_ins.iter().all(|(stand_in, _)| name.contains(stand_in)))?;
    Some(
        stand_ins
            .iter()
            .fold(cpp(&plain, has_parameters)?, |name, (stand_in, it)| name.replace(stand_in, it)),
    )
}

fn name(symbol: &str, has_parameters: bool) -> String {
    let may_construct = symbol.contains("C1I") || symbol.contains("C2I");
    let constructor = || cpp(&may_construct.then(|| itanium::simplified(symbol))??, has_parameters);
    rust(symbol).unwrap_or_else(|| match constructor().or_else(|| cpp(symbol, has_parameters)) {
        Some(name) => standard::as_written(&name),
        // Line tables name a template's instance as in the source.
        None if symbol.ends_with('>') => standard::as_written(symbol),
        None => symbol.to_owned(),
    })
}

pub fn demangled(symbol: &str) -> String {
    name(symbol, true)
}

/// With no parameters.
pub fn bare(symbol: &str) -> String {
    name(symbol, false)
}

/// With neither parameters nor template arguments.
pub fn plain(symbol: &str) -> String {
    without_arguments(&bare(&String::from_utf8_lossy(without_promotion(symbol.as_bytes()))), "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_be_outside_ascii() {
        assert_eq!(demangled("_ZN6数学7größeEi"), "数学::größe(int)");
    }

    #[test]
    fn constraints_are_left_out() {
        for (symbol, name) in [
            ("_Z6thriceITk3NumiET_S0_", "thrice<int>(int)"),
            ("_Z6thriceITk3NumiET_S0_.cold", "thrice<int>(int) [clone .cold]"),
            ("_Z4manyITpTk3NumJilEEiDpT_", "many<int, long>(int, long)"),
            (
                "_Z4abbrITkSt14convertible_toIlEiEDaT_RSt6vectorIiSaIiEES5_",
                "abbr<int>(int, std::vector<int>&, std::vector<int>&)",
            ),
            (
                "_Z3reqIiET_S0_QrQS0__Xplfp_Li1ETSt6vectorIS0_SaIS0_EEXmlfp_Li2ENRSt7same_asIS0_EE",
                "req<int>(int)",
            ),
            ("_ZN3BoxIiEF2frES0_Q3NumIT_E", "Box<int>::fr(Box<int>)"),
            // The parameters refer back into the constraint.
            ("_Z4bothITk3NumiTk4SameIT_ElEvS1_T0_", "both<int, long>(int, long)"),
        ] {
            assert_eq!(demangled(symbol), name);
        }
    }

    #[test]
    fn a_constructor_template_keeps_its_first_parameter() {
        assert_eq!(demangled("_ZN1AC2IiEET_l"), "A::A<int>(int, long)");
    }

    #[test]
    fn a_broken_symbol_stays_as_it_is() {
        let deep = format!("_Z1fITk1C{}iEvv", "P".repeat(100_000));
        for symbol in ["_Z6thriceITk3Num", "_Z1fITk99CiEvv", "_Z1fITk1CiEvSZZ_", "_Z1fITk1éiEvv", &deep] {
            assert_eq!(demangled(symbol), symbol);
        }
    }

    #[test]
    fn the_search_for_a_hash_is_linear() {
        let started = std::time::Instant::now();
        assert_eq!(legacy_hash(&format!("_ZN{}", "17h".repeat(300_000))), None);
        assert!(started.elapsed().as_secs() < 5);
    }

    #[test]
    fn only_the_suffix_of_thin_lto_is_a_promotion() {
        assert_eq!(without_promotion(b"helper.llvm.123"), b"helper");
        assert_eq!(without_promotion(b"helper.123"), b"helper.123");
    }
}
