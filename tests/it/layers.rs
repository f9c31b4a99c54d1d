//! Imports follow the arrows of ARCHITECTURE.md, and make no circle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use crate::common::{ROOT, command};

/// Each layer, with those that it may import.
const LAYERS: [(&str, &str); 13] = [
    ("cli", "experiments export render record toolchain advice query model text"),
    ("experiments", "record toolchain advice query model text thresholds"),
    ("export", "model"),
    ("render", "advice query model text thresholds"),
    ("advice", "query model thresholds"),
    ("query", "model thresholds"),
    ("model", "thresholds"),
    ("text", ""),
    ("thresholds", ""),
    ("record", "toolchain"),
    ("toolchain", ""),
    ("plugin", "format"),
    ("format", ""),
];
/// From the top down.
const PLUGIN: [&str; 8] =
    ["entry", "process", "frontend", "optimizer", "backend", "collectors", "llvm", "sys"];

type ModulePath = Vec<String>;

/// Each module's code, without its tests.
fn modules() -> BTreeMap<ModulePath, String> {
    let listed =
        command("find").args(["-mindepth", "2", "-name", "*.rs"]).current_dir(format!("{ROOT}/src")).output();
    let module = |file: &str| {
        let text = fs::read_to_string(format!("{ROOT}/src/{file}")).unwrap();
        let path = file[2..].trim_end_matches(".rs").trim_end_matches("/mod").split('/').map(str::to_owned);
        (path.collect(), text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned())
    };
    String::from_utf8(listed.unwrap().stdout).unwrap().lines().map(module).collect()
}

/// The paths that start with `crate::` or `super::`, made absolute.
fn imports(module: &ModulePath, text: &str) -> Vec<ModulePath> {
    let mut found = Vec::new();
    for (start, word) in text.match_indices("crate::").chain(text.match_indices("super::")) {
        let rest = &text[start + word.len()..];
        let (path, after) =
            rest.split_at(rest.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).unwrap());
        let group = after.strip_prefix('{').map_or("", |group| group.split('}').next().unwrap());
        for last in group.split(',') {
            let base = if word == "super::" { &module[..module.len() - 1] } else { &[] };
            let parts = format!("{path}{}", last.trim());
            found.push(base.iter().cloned().chain(parts.split("::").map(str::to_owned)).collect());
        }
    }
    found
}

#[test]
fn imports_follow_the_arrows_and_make_no_circle() {
    let (modules, mut edges) = (modules(), BTreeSet::new());
    for (from, text) in &modules {
        for to in imports(from, text) {
            let Some(fork) = from.iter().zip(&to).position(|(a, b)| a != b) else { continue };
            let place = |path: &ModulePath| PLUGIN.iter().position(|part| *part == path[1]).unwrap();
            let allowed = LAYERS.iter().find(|layer| layer.0 == from[0]).unwrap().1;
            match fork {
                0 => assert!(allowed.split(' ').any(|layer| layer == to[0]), "{from:?} imports {to:?}"),
                1 if from[0] == "plugin" => assert!(place(from) < place(&to), "{from:?} imports {to:?}"),
                _ => {}
            }
            edges.insert((from[..=fork].to_vec(), to[..=fork].to_vec()));
        }
    }
    assert!(edges.len() > 100);
    // An edge into what imports nothing is in no circle.
    while let Some(edge) = edges.iter().find(|(_, to)| edges.iter().all(|(from, _)| from != to)).cloned() {
        edges.remove(&edge);
    }
    assert_eq!(edges, BTreeSet::new());
}

#[test]
fn queries_advice_and_views_touch_no_file_and_only_the_boundary_is_unsafe() {
    for (module, text) in modules() {
        let forbidden: &[&str] = match (&*module[0], module.get(1).map(String::as_str)) {
            ("query" | "advice" | "render", _) => &["fs::", "File::", "toml", "process::", "unsafe"],
            ("plugin", None | Some("entry" | "llvm" | "sys")) | ("format", _) => &[],
            ("record", Some("child" | "outputs"))
            | ("experiments", Some("confinement"))
            | ("cli", Some("heap")) => &[],
            _ => &["unsafe"],
        };
        forbidden.iter().for_each(|word| assert!(!text.contains(word), "{module:?} has {word}"));
    }
}
