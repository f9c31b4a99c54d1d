//! Decides which symbols share a row, and what the row is called.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::demangle::{bare, demangled, legacy_hash};
use super::rust::{CLOSURE, Method, impl_of, legacy_folded};
use super::syntax::without_arguments;

#[derive(Clone, Copy, PartialEq)]
pub enum Fold {
    /// The instances of a template or generic.
    Instances,
    /// Only what has the same whole name, as the instances have under Rust's legacy mangling.
    Namesakes,
    /// A hash tells those apart too.
    Nothing,
}

/// The name without its template arguments, for where the other instances are not known. Overloads of a
/// plain function stay apart.
pub fn folded(symbol: &str) -> String {
    let name = bare(symbol);
    if legacy_hash(symbol).is_some() {
        return legacy_folded(&name);
    }
    let emptied = without_arguments(&name, "<>");
    if emptied == name { demangled(symbol) } else { emptied }
}

/// A key that the instances of one template or generic share, and that is not for showing.
pub fn family(symbol: &str) -> String {
    let name = folded(symbol);
    match Method::of(&name).filter(|_| symbol.starts_with("_R")) {
        Some(method) => method.with("_", method.of_trait) + impl_of(symbol).unwrap_or_default(),
        None => name,
    }
}

/// The name for some symbols of one family: the whole one, unless they differ in it.
pub fn shared_name(symbols: &[impl AsRef<str>]) -> String {
    let Some(first) = symbols.first().map(AsRef::as_ref) else { return String::new() };
    let (whole, others) = (demangled(first), || symbols[1..].iter().map(|symbol| demangled(symbol.as_ref())));
    if others().all(|name| name == whole) {
        return whole;
    }
    let Some(method) = Method::of(&whole).filter(|_| first.starts_with("_R")) else { return folded(first) };
    let others: Vec<String> = others().collect();
    let others: Vec<Method> = others.iter().filter_map(|name| Method::of(name)).collect();
    let owner = shared_type(method.owner, others.iter().map(|other| other.owner));
    let of_trait =
        method.of_trait.map(|it| shared_type(it, others.iter().filter_map(|other| other.of_trait)));
    method.with(&owner, of_trait.as_deref())
}

fn shared_type<'a>(first: &str, mut others: impl Iterator<Item = &'a str> + Clone) -> String {
    if others.clone().all(|other| other == first) {
        return first.to_owned();
    }
    let emptied = without_arguments(first, "<>");
    if others.all(|other| without_arguments(other, "<>") == emptied) { emptied } else { "_".to_owned() }
}

/// What debug information adds to a symbol.
#[derive(Clone, Copy, Default)]
pub struct Source<'a> {
    pub line: Option<u64>,
    /// Of an instance with a legacy symbol: `<u8>`.
    pub types: Option<&'a str>,
}

/// The whole name. `has_namesakes` says whether another symbol has the same name and types.
pub fn of_an_instance(symbol: &str, types: Option<&str>, has_namesakes: bool) -> String {
    let name = demangled(symbol);
    let types = types.filter(|_| !name.ends_with('>')).unwrap_or_default();
    match legacy_hash(symbol) {
        Some(hash) if has_namesakes => format!("{name}{types}::h{hash}"),
        _ => name + types,
    }
}

/// A name, and the places of its symbols.
type Row = (Arc<str>, Vec<usize>);

/// The rows for some distinct symbols, by name. No two have one name.
/// `source` tells of the symbol at a place.
pub fn named<'a>(
    symbols: &[impl AsRef<str> + Sync],
    fold: Fold,
    source: impl Fn(usize) -> Source<'a> + Sync,
) -> Vec<Row> {
    let line = |place: usize| source(place).line;
    let symbol = |place: usize| symbols[place].as_ref();
    let key = if fold == Fold::Instances { family } else { demangled };
    let mut keyed: Vec<(Arc<str>, usize)> =
        (0..symbols.len()).into_par_iter().map(|place| (key(symbol(place)).into(), place)).collect();
    keyed.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| symbol(a.1).cmp(symbol(b.1))));
    let instances =
        |name: &str| keyed.partition_point(|it| &*it.0 <= name) - keyed.partition_point(|it| &*it.0 < name);
    let is_in_a_generic = |key: &&Arc<str>| {
        key.strip_suffix(CLOSURE).is_some_and(|parent| is_generic(parent.trim_end_matches("::"), instances))
    };
    let keys = keyed.chunk_by(|a, b| a.0 == b.0).map(|group| &group[0].0);
    let in_generics: FxHashSet<Arc<str>> = keys.filter(is_in_a_generic).cloned().collect();
    let rows_of = |group: &mut [(Arc<str>, usize)]| -> Vec<Row> {
        // Each key goes as its row is made, so that a build's names are not held twice.
        let (key, first) = (group[0].0.clone(), symbol(group[0].1));
        group.iter_mut().for_each(|it| it.0 = Arc::default());
        let places: Vec<usize> = group.iter().map(|it| it.1).collect();
        let is_legacy = places.len() > 1 && legacy_hash(first).is_some();
        let hashed = |place: usize| of_an_instance(symbol(place), None, true);
        if fold == Fold::Nothing && legacy_hash(first).is_some() {
            let mut copies: FxHashMap<Option<&str>, usize> = FxHashMap::default();
            for &place in &places {
                *copies.entry(source(place).types).or_default() += 1;
            }
            grouped(places, |place| {
                of_an_instance(symbol(place), source(place).types, copies[&source(place).types] > 1)
            })
        } else if is_legacy && let Some(parent) = key.strip_suffix(CLOSURE) {
            // Only its line tells a closure in a generic from the others there.
            let generic = in_generics.contains(&key);
            let has_lines = places.iter().any(|&place| line(place) != line(places[0]));
            grouped(places, |place| match line(place).filter(|_| has_lines) {
                _ if !generic => hashed(place),
                Some(line) => format!("{parent}{{{{closure@{line}}}}}"),
                None => key.to_string(),
            })
        } else if fold != Fold::Instances || !key.contains('<') {
            vec![(key, places)]
        } else if !first.starts_with("_R") && are_overloads(places.iter().map(|&place| symbol(place))) {
            grouped(places, |place| demangled(symbol(place)))
        } else {
            vec![(shared_name(&places.iter().map(|&place| symbol(place)).collect::<Vec<_>>()).into(), places)]
        }
    };
    let mut rows: Vec<_> = keyed.par_chunk_by_mut(|a, b| a.0 == b.0).flat_map_iter(rows_of).collect();
    drop(keyed);
    rows.par_sort_by(|a, b| a.0.cmp(&b.0));
    // Two generic `impl`s can differ only in what was emptied.
    for namesakes in rows.chunk_by_mut(|a, b| a.0 == b.0).filter(|namesakes| namesakes.len() > 1) {
        namesakes.iter_mut().zip(1..).for_each(|(row, number)| row.0 = format!("{} #{number}", row.0).into());
    }
    rows
}

fn grouped(places: Vec<usize>, name: impl Fn(usize) -> String) -> Vec<Row> {
    let mut rows: FxHashMap<Arc<str>, Vec<usize>> = FxHashMap::default();
    places.into_iter().for_each(|place| rows.entry(name(place).into()).or_default().push(place));
    Vec::from_iter(rows)
}

/// Whether they have the same template arguments, and so are not several instances.
fn are_overloads<'a>(mut symbols: impl ExactSizeIterator<Item = &'a str>) -> bool {
    if symbols.len() == 1 {
        return true;
    }
    let mut names = FxHashSet::default();
    symbols.all(|symbol| {
        names.insert(bare(symbol));
        names.len() == 1
    })
}

/// Whether the function around a closure has several instances. If rustc inlined it away, its name must tell.
fn is_generic(mut parent: &str, instances: impl Fn(&str) -> usize) -> bool {
    while let Some(outer) = parent.strip_suffix(CLOSURE) {
        parent = outer.trim_end_matches("::");
    }
    match instances(parent) {
        0 => {
            let is_of_the_library = |start| parent.trim_start_matches('<').starts_with(start);
            let mut words = parent.split(|c: char| !c.is_alphanumeric() && c != '_');
            ["core::", "alloc::", "std::"].into_iter().any(is_of_the_library)
                || parent.contains('<') && words.any(|word| matches!(word.as_bytes(), [b'A'..=b'Z']))
        }
        count => count > 1,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(symbols: &[&str], fold: Fold, lines: &[u64]) -> Vec<String> {
        let rows = named(symbols, fold, |place| Source { line: lines.get(place).copied(), types: None });
        rows.into_iter().map(|(name, places)| format!("{} {name}", places.len())).collect()
    }

    #[test]
    fn instances_fold_and_overloads_do_not() {
        for (symbol, name) in [
            ("f", "f"),
            ("_Z5twiceIiET_S0_", "twice<>"),
            ("_Z4areai", "area(int)"),
            ("_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<>::push_back"),
            ("_ZN3BoxIiElsEi", "Box<>::operator<<"),
            ("_ZN3BoxIiEptEv", "Box<>::operator->"),
            ("_ZplIcEvT_", "operator+<>"),
            ("_ZN3app5twice17h0123456789abcdefE", "app::twice"),
            ("_ZN4core3ptr23drop_in_place$LT$u8$GT$17h0123456789abcdefE", "core::ptr::drop_in_place<>"),
            ("_RINvCs1234_3app5twicelEB2_", "app::twice<>"),
            ("max<unsigned int>", "max<>"),
        ] {
            assert_eq!(folded(symbol), name);
        }
    }

    #[test]
    fn only_several_instances_fold() {
        let symbols =
            ["_Z5twiceIiET_S0_", "_Z5twiceIdET_S0_", "_Z4onceIiET_S0_", "_ZN1BIiE1fEi", "_ZN1BIiE1fEd"];
        assert_eq!(
            rows(&symbols, Fold::Instances, &[]),
            ["1 B<int>::f(double)", "1 B<int>::f(int)", "1 once<int>(int)", "2 twice<>"]
        );
    }

    #[test]
    fn legacy_closures_of_a_generic_fold_by_line() {
        let symbol = |path: &str, hash: u8| format!("_ZN1r{path}17h{hash:016x}E");
        let closure = |hash| symbol("1f28_$u7b$$u7b$closure$u7d$$u7d$", hash);
        let all = [closure(1), closure(2), closure(3), symbol("1f", 4), symbol("1f", 5)];
        let all = all.each_ref().map(String::as_str);
        assert_eq!(
            rows(&all, Fold::Instances, &[7, 7, 9]),
            ["2 r::f", "2 r::f::{{closure@7}}", "1 r::f::{{closure@9}}"]
        );
        assert_eq!(rows(&all, Fold::Instances, &[]), ["2 r::f", "3 r::f::{{closure}}"]);
        assert_eq!(rows(&all[..4], Fold::Instances, &[])[1], "1 r::f::{{closure}}::h0000000000000001");
        assert_eq!(rows(&all, Fold::Nothing, &[]).len(), 5);
    }
}
