//! Pairs the files of two recordings, which may have been made in different directories.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::model::names::Id;
use crate::model::paths::Root;

/// Indexes into the old and the new paths.
pub type FilePair = [Option<usize>; 2];

/// Every path is in one pair. Those that share the longest ending go together.
pub fn pairs(paths: [&[String]; 2]) -> Vec<FilePair> {
    if paths.iter().all(|side| side.len() == 1) {
        return vec![[Some(0), Some(0)]];
    }
    let parts =
        paths.map(|side| side.iter().map(|path| path.rsplit('/').collect::<Vec<_>>()).collect::<Vec<_>>());
    let mut is_taken = paths.map(|side| vec![false; side.len()]);
    let mut pairs = Vec::new();
    for length in (1..=parts.iter().flatten().map(Vec::len).max().unwrap_or(0)).rev() {
        let mut endings: FxHashMap<&[&str], [Vec<usize>; 2]> = FxHashMap::default();
        for side in 0..2 {
            for (index, parts) in parts[side]
                .iter()
                .enumerate()
                .filter(|(index, parts)| !is_taken[side][*index] && parts.len() >= length)
            {
                endings.entry(&parts[..length]).or_default()[side].push(index);
            }
        }
        for [old, new] in endings.into_values() {
            // Of `util.c` and a new `lib/util.c`, the one nearest the top is the old `util.c`.
            let shallowest = |side: usize, indexes: &[usize]| {
                let depth = indexes.iter().map(|&index| parts[side][index].len()).min()?;
                let mut found = indexes.iter().filter(|&&index| parts[side][index].len() == depth);
                found.next().copied().filter(|_| found.next().is_none())
            };
            if let (Some(old), Some(new)) = (shallowest(0, &old), shallowest(1, &new)) {
                (is_taken[0][old], is_taken[1][new]) = (true, true);
                pairs.push([Some(old), Some(new)]);
            }
        }
    }
    pairs.extend((0..paths[0].len()).filter(|&old| !is_taken[0][old]).map(|old| [Some(old), None]));
    pairs.extend((0..paths[1].len()).filter(|&new| !is_taken[1][new]).map(|new| [None, Some(new)]));
    pairs.sort_by_key(|pair| [1, 0].map(|side| pair[side].map(|index| &paths[side][index])));
    pairs
}

/// A file on one side alone may be one of the other side's, under a new name. `contents` says what a
/// side's file holds, where that can tell.
pub fn with_renamed<K: Ord>(
    mut pairs: Vec<FilePair>,
    contents: impl Fn(usize, usize) -> Option<K>,
) -> Vec<FilePair> {
    let mut gone = BTreeMap::new();
    for pair in &pairs {
        if let [Some(old), None] = *pair {
            gone.extend(contents(0, old).map(|contents| (contents, old)));
        }
    }
    let mut renamed = BTreeSet::new();
    for pair in &mut pairs {
        if let [None, Some(new)] = *pair {
            pair[0] = contents(1, new).and_then(|contents| gone.remove(&contents));
            renamed.extend(pair[0]);
        }
    }
    pairs.retain(|pair| !matches!(*pair, [Some(old), None] if renamed.contains(&old)));
    pairs
}

/// What each pair is called: its new path, else its old one, less that side's root.
pub fn names(pairs: &[FilePair], paths: &[Vec<String>; 2]) -> Vec<String> {
    let roots = paths.each_ref().map(Root::of);
    let on_side = |pair: &FilePair, side: usize| Some(roots[side].shorten(&paths[side][pair[side]?]));
    pairs.iter().map(|pair| on_side(pair, 1).or_else(|| on_side(pair, 0)).unwrap_or_default()).collect()
}

/// For each file of one side, the place of its pair.
pub fn places(pairs: &[FilePair], side: usize) -> FxHashMap<Id, usize> {
    pairs.iter().zip(0..).filter_map(|(pair, place)| Some((pair[side]? as Id, place))).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn files_meet_across_checkouts() {
        let old = ["/x/util.c", "/x/a/util.c", "/x/gone.c"].map(String::from);
        let new = ["/ci/y/a/util.c", "/ci/y/b/util.c", "/ci/y/util.c"].map(String::from);
        assert_eq!(
            super::pairs([&old, &new]),
            [[Some(2), None], [Some(1), Some(0)], [None, Some(1)], [Some(0), Some(2)]]
        );
    }
}
