//! Which compiles `--file` means.

use passtat::format::hosts::HostKind;

use crate::experiments::invocation::Invocation;
use crate::model::filter::Filter;

/// How well a compile answers to a name. A crate's name fits its tests too, but its library best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Tests,
    Program,
    Exact,
}

/// `wanted` is a source, or a crate as reports name it: `syn 1.0.109`, `it of parser (test)`.
pub fn fit(wanted: Option<&str>, compile: &Invocation) -> Option<Fit> {
    let Some(wanted) = wanted else { return Some(Fit::Exact) };
    let path = compile.directory.join(&compile.source);
    let path = path.canonicalize().unwrap_or(path);
    let is_the_source =
        Filter { file: Some(wanted.to_owned()), ..Filter::default() }.has_path(&path.to_string_lossy());
    if compile.kind != HostKind::Rust {
        return (is_the_source || std::fs::canonicalize(wanted).is_ok_and(|it| it == path))
            .then_some(Fit::Exact);
    }
    let (line, plain) = (compile.command_line(), |name: &str| name.replace('-', "_"));
    let variable = |name| plain(&compile.variable(name).unwrap_or_default().to_string_lossy());
    let (package, version) = (variable("CARGO_PKG_NAME"), variable("CARGO_PKG_VERSION"));
    let kind = String::from_utf8_lossy(line.crate_type()?).into_owned();
    let name = String::from_utf8_lossy(&line.crate_name()?).into_owned();
    let wanted = plain(wanted);
    let words =
        Vec::from_iter(wanted.split([' ', '(', ')']).filter(|word| !word.is_empty() && *word != "of"));
    let (first, rest) = words.split_first()?;
    let is_named = *first == name && rest.iter().all(|word| [&*package, &version, &kind].contains(word));
    if !(is_named || is_the_source && wanted.ends_with(".rs")) {
        return None;
    }
    Some(match &*kind {
        _ if rest.contains(&&*kind) => Fit::Exact,
        "test" => Fit::Tests,
        "bin" => Fit::Program,
        _ => Fit::Exact,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crate_answers_to_the_name_that_reports_give_it() {
        let fit_of = |wanted: &str, options: &str| {
            let command =
                format!("env CARGO_PKG_NAME=my-app CARGO_PKG_VERSION=1.2.0 rustc /my_app/src/a.rs {options}");
            let words = Vec::from_iter(command.split(' ').map(Into::into));
            fit(Some(wanted), &Invocation::of_command(&words)[0])
        };
        let (library, tests) = ("--crate-name my_app --crate-type lib", "--crate-name my_app --test");
        for (wanted, options, expected) in [
            ("my-app", library, Some(Fit::Exact)),
            ("my_app 1.2.0", library, Some(Fit::Exact)),
            ("my_app 2.0.0", library, None),
            ("my_app", tests, Some(Fit::Tests)),
            ("my_app (test)", tests, Some(Fit::Exact)),
            ("my_app (test)", library, None),
            ("my_app", "--crate-name it --test", None),
            ("it of my-app (test)", "--crate-name it --test", Some(Fit::Exact)),
            ("my_app", "--crate-name build_script_build", None),
            ("src/a.rs", library, Some(Fit::Exact)),
        ] {
            assert!(fit_of(wanted, options) == expected, "{wanted}: {options}");
        }
    }
}
