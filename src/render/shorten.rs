//! Fits the names and paths of a column to its width, and keeps different ones different.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::model::symbols::syntax::{
    MOST_DEPTH, Piece, closer, is_in_word, pieces, split, without_arguments,
};

/// Cells that differ still do afterwards, even if that takes more than a `width` of two or three.
pub fn column(cells: &[String], width: usize) -> Vec<String> {
    let mut alike: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    let distinct: FxHashSet<&str> = cells.iter().map(String::as_str).collect();
    distinct.into_iter().for_each(|cell| alike.entry(fitted(cell, width)).or_default().push(cell));
    let mut taken: FxHashSet<String> = FxHashSet::default();
    let mut shown: BTreeMap<&str, String> = BTreeMap::new();
    for (short, group) in &mut alike {
        // What fits is never changed.
        if let Some(place) = group.iter().position(|cell| group.len() == 1 || cell == short) {
            taken.insert(short.clone());
            shown.insert(group.swap_remove(place), short.clone());
        }
    }
    let mut numbers: FxHashMap<String, usize> = FxHashMap::default();
    for mut group in alike.into_values() {
        group.sort_unstable();
        for with_scopes in [false, true] {
            let names = hinted(&group, width, with_scopes);
            let mut uses: FxHashMap<&String, usize> = FxHashMap::default();
            names.iter().for_each(|name| *uses.entry(name).or_default() += 1);
            for (&cell, name) in group.iter().zip(&names) {
                if uses[name] == 1 && !shown.contains_key(cell) && taken.insert(name.clone()) {
                    shown.insert(cell, name.clone());
                }
            }
        }
        for cell in group {
            shown.entry(cell).or_insert_with(|| {
                let number = numbers.entry(fitted(cell, width.saturating_sub(" #1".len()))).or_default();
                loop {
                    *number += 1;
                    let name = marked(cell, &format!(" #{number}"), width);
                    if taken.insert(name.clone()) {
                        break name;
                    }
                }
            });
        }
    }
    cells.iter().map(|cell| shown[cell.as_str()].clone()).collect()
}

fn marked(cell: &str, mark: &str, width: usize) -> String {
    fitted(cell, width.saturating_sub(mark.width())) + mark
}

/// Each with the words in which it differs from the others: `Emitter::Write [bool]`.
fn hinted(group: &[&str], width: usize, with_scopes: bool) -> Vec<String> {
    let words: Vec<Vec<&str>> = group.iter().map(|cell| words(cell, with_scopes)).collect();
    let mut hints: Vec<Vec<String>> = vec![Vec::new(); group.len()];
    let room = (width / 2).saturating_sub(3).max(3);
    let mut undecided = vec![((0..group.len()).collect::<Vec<_>>(), 0)];
    while let Some((members, at)) = undecided.pop() {
        let mut branches: BTreeMap<Option<&str>, Vec<usize>> = BTreeMap::new();
        members.into_iter().for_each(|it| branches.entry(words[it].get(at).copied()).or_default().push(it));
        let all: Vec<&str> = branches.keys().flatten().copied().collect();
        let (is_a_fork, shared) = (branches.len() > 1, shared_start(&all));
        for (word, members) in branches.into_iter().filter_map(|(word, members)| Some((word?, members))) {
            // A closing bracket only says that the others go on.
            if is_a_fork && word.starts_with(|c| is_in_word(c) || "&*".contains(c)) {
                let hint = if word.width() > room && shared > 1 {
                    format!("…{}", &word[shared..])
                } else {
                    word.to_owned()
                };
                members.iter().for_each(|&member| hints[member].push(hint.clone()));
            }
            undecided.extend((members.len() > 1).then_some((members, at + 1)));
        }
    }
    let name = |(cell, hints): (&&str, Vec<String>)| match hints.join(" ") {
        hint if hint.is_empty() => fitted(cell, width),
        hint => marked(cell, &format!(" [{}]", start_of(&hint, room)), width),
    };
    group.iter().zip(hints).map(name).collect()
}

/// The bytes that several sorted words all start with.
fn shared_start(words: &[&str]) -> usize {
    let [first, .., last] = words else { return 0 };
    first.chars().zip(last.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
}

/// Identifiers and single signs. A word before `::` is a scope.
fn words(mut rest: &str, with_scopes: bool) -> Vec<&str> {
    let mut words = Vec::new();
    while let Some(first) = rest.chars().next() {
        let word;
        let length = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len());
        (word, rest) = rest.split_at(length.max(first.len_utf8()));
        let is_a_scope = length > 0 && rest.starts_with("::");
        words.extend((!matches!(word, " " | ":") && (with_scopes || !is_a_scope)).then_some(word));
    }
    words
}

fn fitted(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    // A list, as of opcodes and their figures, loses whole items from its end.
    let starts = text.match_indices(", ").map(|(at, _)| format!("{}, …", &text[..at]));
    if !text.contains([':', '<', '('])
        && let Some(start) = starts.take_while(|it| it.width() <= width).last()
    {
        return start;
    }
    let is_a_path = text.contains('/') && !text.contains("::") && !text.contains("operator/");
    if is_a_path {
        // Half of a system header's brackets would be a riddle.
        path(&if text.starts_with('<') { text.replace(['<', '>'], "") } else { text.to_owned() }, width)
    } else {
        name(text, width)
    }
}

/// Gives up the outer directories. `src` tells less than the directory that holds it.
fn path(path: &str, width: usize) -> String {
    // A tail with more slashes than columns can't fit.
    let slashes = Vec::from_iter(path.trim_end_matches('/').rmatch_indices('/').take(width));
    let tails = || slashes.iter().rev().map(|&(at, _)| format!("…{}", &path[at..]));
    let last = |path: &str| path.rsplit('/').next().unwrap_or_default().to_owned();
    let packages = path.rsplit_once("/src/").map(|(package, inside)| {
        let package = last(package);
        let versioned = package.rsplit_once('-').filter(|(_, version)| version.contains('.'));
        [package.as_str(), versioned.map_or(package.as_str(), |(name, _)| name)]
            .map(|name| format!("{name}/…/{}", last(inside)))
    });
    let telling = tails().take_while(|tail| packages.is_none() || tail.rfind("/src/") > Some("…".len()));
    let file = path.rsplit('/').next().filter(|file| !file.is_empty());
    let mut forms = [path.to_owned()]
        .into_iter()
        .chain(telling)
        .chain(packages.iter().flatten().cloned())
        .chain(tails())
        .chain(file.map(str::to_owned));
    forms.find(|form| form.width() <= width).unwrap_or_else(|| end_of(path, width))
}

/// Gives up parameters, then the scopes outside the class, then template arguments, and then the class.
fn name(name: &str, width: usize) -> String {
    let bare = without_parameters(name, "");
    let scopes = scopes(&bare);
    let own = scopes.iter().rposition(|scope| !is_anonymous(scope)).unwrap_or(0);
    let from = |start: usize, shorter: &dyn Fn(&str) -> String| {
        let kept: Vec<String> = scopes[start..].iter().map(|scope| shorter(scope)).collect();
        format!("{}{}", if start > 0 { "…" } else { "" }, kept.join("::"))
    };
    let brief = |scope: &str| match scope.strip_prefix('h').filter(|_| is_a_hash(scope)) {
        Some(hash) => format!("h{}…", &hash[..4]),
        None => unqualified(scope),
    };
    let emptied = |scope: &str| brief(&elided(scope));
    let tersest = |scope: &str| match pieces(scope)[..] {
        [Piece::Impl(inside)] => {
            let owner = split(split(inside, " as ")[0], " for ").pop().unwrap_or(inside);
            brief(&without_arguments(owner.trim_start_matches("impl "), ""))
        }
        _ if scope.starts_with("{lambda") => "{lambda}".to_owned(),
        _ => brief(&without_arguments(scope, "")),
    };
    let class = own.saturating_sub(1);
    let outer = || class.saturating_sub(MOST_DEPTH)..=class;
    let mut forms = [without_parameters(name, "(…)")]
        .into_iter()
        .chain(outer().map(|start| from(start, &str::to_owned)))
        .chain(outer().map(|start| from(start, &brief)))
        .chain(outer().map(|start| from(start, &emptied)))
        .chain([class, own].into_iter().map(|start| from(start, &tersest)));
    forms
        .find(|form| form.width() <= width)
        .unwrap_or_else(|| cut(from(own, &tersest).trim_start_matches('…'), width))
}

/// Rust's `::<T>` belongs to what is before it.
fn scopes(name: &str) -> Vec<String> {
    let mut scopes: Vec<String> = Vec::new();
    for scope in split(name, "::") {
        match scopes.last_mut() {
            Some(last) if scope.starts_with('<') && !scope.starts_with("<impl ") => last.push_str(scope),
            _ => scopes.push(scope.to_owned()),
        }
    }
    scopes
}

fn is_a_hash(scope: &str) -> bool {
    scope.len() == 17
        && scope.strip_prefix('h').is_some_and(|hash| hash.bytes().all(|it| it.is_ascii_hexdigit()))
}

/// Whether it says nothing without the scope around it.
fn is_anonymous(scope: &str) -> bool {
    scope.starts_with(['{', '$']) || scope.starts_with("operator()") || is_a_hash(scope)
}

/// Where `replacement` is empty, a method's qualifiers go too.
fn without_parameters(name: &str, replacement: &str) -> String {
    let mut out = String::new();
    let mut follows_parameters = false;
    for piece in pieces(name) {
        let was_last = std::mem::take(&mut follows_parameters);
        match piece {
            Piece::Text(text) if was_last && replacement.is_empty() => {
                out += [" const", " volatile", " &&", " &"]
                    .iter()
                    .fold(text, |text, it| text.strip_prefix(it).unwrap_or(text));
            }
            Piece::Text(text) => out += text,
            Piece::Group('(', inside) if !out.is_empty() && !out.ends_with([' ', ':']) => {
                out += if inside.is_empty() && !replacement.is_empty() { "()" } else { replacement };
                follows_parameters = true;
            }
            Piece::Group(opener, inside) => out += &format!("{opener}{inside}{}", closer(opener)),
            Piece::Arguments(inside) | Piece::Impl(inside) => out += &format!("<{inside}>"),
        }
    }
    out
}

/// With `<…>` for the arguments. A folded name's `<>` has lost none.
fn elided(scope: &str) -> String {
    without_arguments(scope, if scope.contains("<>") { "<>" } else { "<…>" })
}

/// Without the scopes of the types that it mentions.
fn unqualified(text: &str) -> String {
    let mut out = String::new();
    for part in text.split_inclusive("::") {
        let scope = part.strip_suffix("::").filter(|scope| scope.ends_with(is_in_word));
        out += scope.map_or(part, |scope| scope.trim_end_matches(is_in_word));
    }
    out.replace("(anonymous namespace)::", "")
}

fn within(characters: impl Iterator<Item = char>, mut room: usize) -> Vec<char> {
    let fits =
        |character: &char| room.checked_sub(character.width().unwrap_or(1)).map(|left| room = left).is_some();
    characters.take_while(fits).collect()
}

fn start_of(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    within(text.chars(), width.saturating_sub(1)).into_iter().chain(['…']).collect()
}

fn end_of(text: &str, width: usize) -> String {
    ['…'].into_iter().chain(within(text.chars().rev(), width.saturating_sub(1)).into_iter().rev()).collect()
}

/// Takes out the middle: both ends of a word say something.
pub fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    String::from_iter(within(text.chars(), width / 2)) + &end_of(text, width - width / 2)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    #[test]
    fn a_list_never_loses_a_part_of_a_figure() {
        assert_eq!(fitted("load -2,842, store -1,564, alloca -617", 30), "load -2,842, store -1,564, …");
    }

    #[test]
    fn a_name_loses_its_parameters_then_its_scopes() {
        let method = "app::io::Reader<app::Token>::next(std::string const&) const";
        let of_trait = "<app::Error as core::convert::From<std::io::Error>>::from";
        for (text, width, short) in [
            (method, 50, "app::io::Reader<app::Token>::next(…) const"),
            (method, 35, "app::io::Reader<app::Token>::next"),
            (method, 26, "…Reader<app::Token>::next"),
            (method, 20, "…Reader<Token>::next"),
            (method, 16, "…Reader<…>::next"),
            (method, 13, "…Reader::next"),
            (method, 8, "…next"),
            (of_trait, 30, "<Error as From<Error>>::from"),
            (of_trait, 16, "Error::from"),
            ("app::parse::{{closure}}::h0123456789abcdef", 27, "…parse::{{closure}}::h0123…"),
            ("X86 DAG->DAG Instruction Selection", 16, "X86 DAG-…lection"),
            ("/home/me/app/lib/parse/lexer.c:12", 20, "…/parse/lexer.c:12"),
            ("termcolor-1.4.1/src/ansi/lib.rs:15", 28, "termcolor-1.4.1/…/lib.rs:15"),
            ("termcolor-1.4.1/src/lib.rs:15", 22, "termcolor/…/lib.rs:15"),
            ("lib/a_very_long_file_name.c:12", 10, "…name.c:12"),
        ] {
            assert_eq!(fitted(text, width), short);
        }
    }

    #[test]
    fn long_lists_paths_and_runs_of_brackets_take_linear_time() {
        let started = std::time::Instant::now();
        for piece in ["a, ", "a/", "a/src/", "<>"] {
            assert!(fitted(&piece.repeat(20_000), 24).width() <= 24);
        }
        assert!(started.elapsed().as_secs() < 10);
    }

    #[test]
    fn what_would_read_alike_shows_where_it_differs() {
        let short = |cells: [&str; 2], width| column(&cells.map(str::to_owned), width);
        assert_eq!(
            short(["Emitter::write(yaml::Alias const&)", "Emitter::write(yaml::Tag const&)"], 24),
            ["Emitter::write [Alias]", "Emitter::write(…) [Tag]"]
        );
        assert_eq!(
            short(["one/common/lib/a.c", "two/common/lib/a.c"], 16),
            ["…/lib/a.c [one]", "…/lib/a.c [two]"]
        );
    }

    proptest! {
        #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn cells_fit_and_stay_apart(
            cells in prop::collection::vec("(a|bb|長|::|<|>|\\(|\\)|/| |operator|, |…| #1){0,24}", 0..30),
            width in 10..40_usize,
        ) {
            let short = column(&cells, width);
            for (cell, shown) in cells.iter().zip(&short) {
                prop_assert!(shown.width() <= width && (cell.width() > width || cell == shown), "{shown}");
                prop_assert!(cells.iter().zip(&short).all(|other| (other.0 == cell) == (other.1 == shown)));
            }
        }
    }
}
