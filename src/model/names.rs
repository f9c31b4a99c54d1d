//! Keeps each name once, so that memory follows the number of distinct names and not of logs.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::Arc;

use hashbrown::HashTable;
use passtat::format::Text;
use rustc_hash::FxBuildHasher;

pub type Id = u32;

/// A clone shares the names, until either gets a new one.
#[derive(Clone, Default)]
pub struct Names(Arc<Store>);

/// One buffer and a table of ids, since a map of strings would take twice the room.
#[derive(Clone, Default)]
struct Store {
    bytes: Vec<u8>,
    /// By id, where its name ends in `bytes`.
    ends: Vec<usize>,
    ids: HashTable<Id>,
}

#[inline]
fn name_in<'a>(bytes: &'a [u8], ends: &[usize], id: Id) -> &'a [u8] {
    let start = if id == 0 { 0 } else { ends[id as usize - 1] };
    &bytes[start..ends[id as usize]]
}

impl Store {
    fn add(&mut self, name: &[u8]) -> Id {
        let Self { bytes, ends, ids } = self;
        bytes.extend_from_slice(name);
        ends.push(bytes.len());
        let rehash = |&id: &Id| FxBuildHasher.hash_one(name_in(bytes, ends, id));
        *ids.insert_unique(FxBuildHasher.hash_one(name), ends.len() as Id - 1, rehash).get()
    }
}

impl Names {
    /// Ids count up from 0.
    #[inline]
    pub fn id(&mut self, name: &[u8]) -> Id {
        self.find(name).unwrap_or_else(|| Arc::make_mut(&mut self.0).add(name))
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<Id> {
        self.0.ids.find(FxBuildHasher.hash_one(name), |&id| self.bytes(id) == name).copied()
    }

    pub fn get(&self, id: Id) -> String {
        self.text(id).into_owned()
    }

    /// As `get`, with no copy where the name is UTF-8.
    pub fn text(&self, id: Id) -> Cow<'_, str> {
        let bytes = self.bytes(id);
        str::from_utf8(bytes).map_or_else(|_| Text::from(bytes).to_string().into(), Cow::Borrowed)
    }

    pub fn bytes(&self, id: Id) -> &[u8] {
        name_in(&self.0.bytes, &self.0.ends, id)
    }

    pub fn all(&self) -> Vec<String> {
        (0..self.0.ends.len() as Id).map(|id| self.get(id)).collect()
    }
}

/// The row of a table that is indexed by id, made if need be.
#[inline]
pub fn row<T: Default>(rows: &mut Vec<T>, id: Id) -> &mut T {
    if rows.len() <= id as usize {
        rows.resize_with(id as usize + 1, T::default);
    }
    &mut rows[id as usize]
}

/// The message for a name that matches nothing, with the nearest that exist.
pub fn miss(kind: &str, wanted: &str, candidates: impl IntoIterator<Item = String>) -> anyhow::Error {
    let lower = wanted.to_lowercase();
    let score = |name: &str| {
        let name: String = name.to_lowercase().chars().take(200).collect();
        f64::from(u8::from(name.contains(&lower))) + strsim::normalized_damerau_levenshtein(&lower, &name)
    };
    let mut scored: Vec<(f64, String)> = candidates.into_iter().map(|name| (score(&name), name)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.cmp(&b.1)));
    scored.dedup();
    let nearest: Vec<String> = scored.into_iter().take(5).map(|(_, name)| name).collect();
    if nearest.is_empty() {
        return anyhow::anyhow!("no {kind} matches \"{wanted}\": none was recorded");
    }
    anyhow::anyhow!("no {kind} matches \"{wanted}\"; the nearest are: {}", nearest.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_keep_their_ids_as_the_table_grows() {
        let (mut names, all) = (Names::default(), Vec::from_iter((0..1000).map(|length| "n".repeat(length))));
        assert_eq!(names.find(b""), None);
        for _ in 0..2 {
            assert!(all.iter().zip(0..).all(|(name, id)| names.id(name.as_bytes()) == id));
        }
        assert_eq!((names.find(b"nn"), names.find(b"m")), (Some(2), None));
        assert_eq!(names.all(), all);
    }
}
