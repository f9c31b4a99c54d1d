//! Edits of cargo's files, which keep their layout and comments.

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, Value};

use crate::advice::settings::DependencyEdit;

pub const MANIFEST: &str = "Cargo.toml";

pub fn with_key(text: &str, tables: &[&str], key: &str, mut value: Value) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let item = table(&mut document, tables)?;
    let old = item.get(key).and_then(Item::as_value);
    *value.decor_mut() = old.map(|old| old.decor().clone()).unwrap_or_default();
    item[key] = Item::Value(value);
    Ok(document.to_string())
}

/// It is made if it is not there.
fn table<'a>(document: &'a mut DocumentMut, path: &[&str]) -> Result<&'a mut Item> {
    let mut item = document.as_item_mut();
    for name in path {
        let mut unwritten = Table::new();
        unwritten.set_implicit(true);
        let outer = item.as_table_like_mut().with_context(|| format!("{} is no table", path.join(".")))?;
        item = outer.entry(name).or_insert(Item::Table(unwritten));
    }
    Ok(item)
}

/// Whether the workspace's manifest has a dependency's version and features.
pub fn is_inherited(text: &str, key: &str) -> Result<bool> {
    let document: DocumentMut = text.parse()?;
    Ok(document.get("dependencies").and_then(|all| all.get(key)?.get("workspace")).is_some())
}

pub fn with_dependency(text: &str, tables: &[&str], key: &str, edit: &DependencyEdit) -> Result<String> {
    let mut document: DocumentMut = text.parse()?;
    let all = table(&mut document, tables)?.as_table_like_mut().context("its dependencies are no table")?;
    let entry = all.get_mut(key).with_context(|| format!("{key} is not among its dependencies"))?;
    if let Some(version) = entry.as_str() {
        *entry = InlineTable::from_iter([("version", version)]).into();
    }
    let is_inherited = entry.get("workspace").is_some();
    match edit {
        DependencyEdit::Remove => _ = all.remove(key),
        DependencyEdit::Version(_) if is_inherited => {}
        DependencyEdit::Version(version) => entry["version"] = version.into(),
        DependencyEdit::Features(features) => {
            entry["default-features"] = false.into();
            entry["features"] = Array::from_iter(features).into();
        }
    }
    Ok(document.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dependency_is_edited_however_it_is_written() {
        let text =
            "[dependencies]\nshort = '1'\ninherited.workspace = true\n[dependencies.long]\nversion = '1'\n";
        let edited = |key: &str, edit: DependencyEdit| {
            let text = with_dependency(text, &["dependencies"], key, &edit).unwrap();
            text.parse::<toml::Table>().unwrap()["dependencies"].get(key).cloned()
        };
        for key in ["short", "long"] {
            assert_eq!(
                edited(key, DependencyEdit::Version("2".into())).unwrap()["version"].as_str(),
                Some("2")
            );
        }
        assert!(edited("inherited", DependencyEdit::Version("2".into())).unwrap().get("version").is_none());
        for key in ["short", "inherited", "long"] {
            let entry = edited(key, DependencyEdit::Features(vec!["a".into()])).unwrap();
            assert_eq!(
                (entry["default-features"].as_bool(), entry["features"][0].as_str()),
                (Some(false), Some("a"))
            );
            assert_eq!(edited(key, DependencyEdit::Remove), None);
        }
    }
}
