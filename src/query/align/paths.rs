//! Pairs what two builds have by its paths, which may be in different checkouts.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::sides::{OldNew, Pair, Side};

/// Every item is in one pair. Those whose paths share the longest ending go together.
pub fn by_path<T>(items: OldNew<Vec<T>>, path: impl Fn(&T) -> &str) -> Vec<Pair<T>> {
    let places = {
        let parts = items
            .each()
            .map(|items| Vec::from_iter(items.iter().map(|it| Vec::from_iter(path(it).rsplit('/')))));
        places_by_ending(&parts)
    };
    let mut pairs = take(items, places);
    pairs.sort_by(|a, b| {
        (a.new.as_ref().map(&path), a.old.as_ref().map(&path))
            .cmp(&(b.new.as_ref().map(&path), b.old.as_ref().map(&path)))
    });
    pairs
}

/// Pairs those whose key is there once on each side.
pub fn by_key<T, K: Ord>(items: OldNew<Vec<T>>, key: impl Fn(Side, &T) -> Option<K>) -> Vec<Pair<T>> {
    let mut places: BTreeMap<K, OldNew<Vec<usize>>> = BTreeMap::new();
    for side in Side::BOTH {
        for (place, item) in items[side].iter().enumerate() {
            if let Some(key) = key(side, item) {
                places.entry(key).or_default()[side].push(place);
            }
        }
    }
    let unique = places.into_values().filter(|places| places.iter().all(|side| side.len() == 1));
    take(items, unique.map(|places| places.map(|side| side[0])).collect())
}

/// Those that are on both sides, and the rest of each side.
pub fn split<T>(pairs: Vec<Pair<T>>) -> (Vec<OldNew<T>>, OldNew<Vec<T>>) {
    let (mut both, mut alone) = (Vec::new(), OldNew::<Vec<T>>::default());
    for pair in pairs {
        match (pair.old, pair.new) {
            (Some(old), Some(new)) => both.push(OldNew { old, new }),
            (old, new) => {
                alone.old.extend(old);
                alone.new.extend(new);
            }
        }
    }
    (both, alone)
}

fn take<T>(items: OldNew<Vec<T>>, places: Vec<OldNew<usize>>) -> Vec<Pair<T>> {
    let mut items = items.map(|items| Vec::from_iter(items.into_iter().map(Some)));
    let mut pairs =
        Vec::from_iter(places.into_iter().map(|at| OldNew::from_fn(|side| items[side][at[side]].take())));
    pairs.extend(items.old.into_iter().filter(Option::is_some).map(|old| OldNew { old, new: None }));
    pairs.extend(items.new.into_iter().filter(Option::is_some).map(|new| OldNew { old: None, new }));
    pairs
}

/// Each path is its parts, the last first.
fn places_by_ending(paths: &OldNew<Vec<Vec<&str>>>) -> Vec<OldNew<usize>> {
    let (mut is_taken, mut places) = (paths.each().map(|paths| vec![false; paths.len()]), Vec::new());
    for length in (1..=paths.iter().flatten().map(Vec::len).max().unwrap_or(0)).rev() {
        let mut endings: FxHashMap<&[&str], OldNew<Vec<usize>>> = FxHashMap::default();
        for side in Side::BOTH {
            for (place, parts) in paths[side].iter().enumerate() {
                if !is_taken[side][place] && parts.len() >= length {
                    endings.entry(&parts[..length]).or_default()[side].push(place);
                }
            }
        }
        for alike in endings.into_values() {
            // Of `util.c` and a new `lib/util.c`, the one nearest the top is the old `util.c`.
            let shallowest = |side: Side| {
                let depth = alike[side].iter().map(|&place| paths[side][place].len()).min()?;
                let mut found = alike[side].iter().filter(|&&place| paths[side][place].len() == depth);
                found.next().copied().filter(|_| found.next().is_none())
            };
            if let OldNew { old: Some(old), new: Some(new) } = OldNew::from_fn(shallowest) {
                (is_taken.old[old], is_taken.new[new]) = (true, true);
                places.push(OldNew { old, new });
            }
        }
    }
    places.sort_unstable();
    places
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_meet_across_checkouts() {
        let old = vec!["/x/util.c", "/x/a/util.c", "/x/gone.c"];
        let new = vec!["/ci/y/a/util.c", "/ci/y/b/util.c", "/ci/y/util.c"];
        let pairs = by_path(OldNew { old, new }, |path| path);
        assert_eq!(
            Vec::from_iter(pairs.iter().map(|pair| [pair.old.unwrap_or(""), pair.new.unwrap_or("")])),
            [
                ["/x/gone.c", ""],
                ["/x/a/util.c", "/ci/y/a/util.c"],
                ["", "/ci/y/b/util.c"],
                ["/x/util.c", "/ci/y/util.c"]
            ]
        );
    }
}
