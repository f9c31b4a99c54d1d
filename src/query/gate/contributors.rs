//! What a broken budget names.

use std::collections::BTreeMap;

use crate::model::costs::Sum;

/// What one function, symbol, include or file weighs against a rule. It may be less than nothing.
pub struct Weight<'a> {
    pub label: String,
    /// The crate that it belongs to.
    pub in_crate: Option<&'a str>,
    pub weight: Sum,
}

/// Those that weigh anything, the heaviest first. A crate is one, since a dependency brings hundreds of
/// small functions, and none of those is the news.
pub fn heaviest<'a>(weights: impl Iterator<Item = Weight<'a>>) -> Vec<(String, Sum)> {
    let (mut rows, mut crates) = (Vec::new(), BTreeMap::<&str, (Sum, (Sum, String))>::new());
    for Weight { label, in_crate, weight } in weights {
        match in_crate {
            Some(name) => {
                let (all, most) = crates.entry(name).or_default();
                *all += weight;
                if weight > most.0 {
                    *most = (weight, label);
                }
            }
            None if weight > 0 => rows.push((label, weight)),
            None => {}
        }
    }
    for (name, (all, (_, most))) in crates.into_iter().filter(|(_, (all, _))| *all > 0) {
        rows.push((format!("crate {name} (most in {most})"), all));
    }
    rows.sort_by_key(|row| -row.1);
    rows
}
