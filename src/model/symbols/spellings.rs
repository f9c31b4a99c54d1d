//! The names that `--function` takes for a symbol.

use super::demangle::{bare, cpp, demangled, legacy_hash, without_promotion};
use super::rust::{CLOSURE, Method};
use super::syntax::without_arguments;

/// Whether `wanted` is the symbol or its demangled name, with or without its scope, template
/// arguments and parameters, as a table has it or as the ABI does.
pub fn is_called(symbol: &str, wanted: &str) -> bool {
    if symbol.as_bytes() == without_promotion(wanted.as_bytes()) || symbol == wanted {
        return true;
    }
    let wanted = unmarked(wanted);
    let matches = |name: &str| {
        name.strip_suffix(&wanted).is_some_and(|scope| scope.is_empty() || scope.ends_with("::"))
    };
    let matches_bare = |name: &str| {
        matches(name) || ["<>", ""].into_iter().any(|empty| matches(&without_arguments(name, empty)))
    };
    let name = bare(symbol);
    if let Some(hash) = legacy_hash(symbol) {
        return matches_bare(&name) || wanted.ends_with(hash) && matches(&format!("{name}::h{hash}"));
    }
    // Each costs another demangling, so only for what it could match.
    let has_parameters = wanted.contains(['(', '[']);
    let could_be_of_the_abi = has_parameters || wanted.contains([':', '<']);
    matches_bare(&name)
        || has_parameters && matches(&demangled(symbol))
        || could_be_of_the_abi && cpp(symbol, false).is_some_and(|name| matches_bare(&name))
        || has_parameters && cpp(symbol, true).is_some_and(|name| matches(&name))
        || wanted.starts_with('<') && Method::of(&name).is_some_and(|method| is_row_of(&method, &wanted))
}

/// Without what tells a row from its namesakes, which the symbol alone doesn't have.
fn unmarked(wanted: &str) -> String {
    let is_a_number = |text: &str| text.parse::<u64>().is_ok();
    let wanted = wanted.rsplit_once(" #").filter(|(_, number)| is_a_number(number)).map_or(wanted, |it| it.0);
    match wanted.strip_suffix("}}").and_then(|rest| rest.rsplit_once("{{closure@")) {
        Some((parent, line)) if is_a_number(line) => format!("{parent}{CLOSURE}"),
        _ => wanted.to_owned(),
    }
}

/// A row of v0 instances keeps of the type and the trait what they all share.
fn is_row_of(method: &Method, wanted: &str) -> bool {
    let forms = |name: &str| [name.to_owned(), without_arguments(name, "<>"), "_".to_owned()];
    let traits = method.of_trait.map_or([None, None, None], |name| forms(name).map(Some));
    forms(method.owner)
        .iter()
        .any(|owner| traits.iter().any(|it| method.with(owner, it.as_deref()) == wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_answers_to_each_of_its_spellings() {
        let twice = "_ZN2ns5twiceIiEET_S1_";
        let string = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
        for (symbol, spellings) in [
            (
                twice,
                &[twice, "ns::twice<int>(int)", "ns::twice<int>", "ns::twice<>", "ns::twice", "twice"][..],
            ),
            (
                "_ZNKSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEE4sizeEv",
                &["std::string::size() const", "basic_string<>::size", &format!("{string}::size() const")],
            ),
            ("_Z4nameB5cxx11v", &["name", "name()", "name[abi:cxx11]", "name[abi:cxx11]()"]),
            (
                "_ZN1r10W$LT$T$GT$3get17h8ddca93a53a9d0cbE",
                &["W<T>::get", "r::W<>::get", "get::h8ddca93a53a9d0cb"],
            ),
            ("_ZN1r1f28_$u7b$$u7b$closure$u7d$$u7d$17h3682f8ed2d5e6143E", &["f::{{closure@7}}"]),
            ("_RNvXs6_Cs2OpA4fNwd7R_1rhNtB5_2Bl1bB5_", &["<u8 as r::Bl>::b", "<_ as r::Bl>::b #2", "b"]),
            ("max<std::vector<int, std::allocator<int> > >", &["max", "max<std::vector<int>>"]),
        ] {
            spellings.iter().for_each(|wanted| assert!(is_called(symbol, wanted), "{wanted}"));
        }
        assert!(!is_called(twice, "wice") && !is_called(twice, "ns::twice<long>"));
    }
}
