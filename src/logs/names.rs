//! Keeps each name once, so that memory follows the number of distinct names and not of logs.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::sync::Arc;

use passtat::format::Text;
use rustc_hash::FxBuildHasher;

pub type Id = u32;

const FREE: Id = Id::MAX;

/// A clone shares the names, until either gets a new one.
#[derive(Clone, Default)]
pub struct Names(Arc<Store>);

/// One buffer and a table of ids, since a map of strings would take twice the room.
#[derive(Clone, Default)]
struct Store {
    bytes: Vec<u8>,
    /// By id, where its name ends in `bytes`.
    ends: Vec<usize>,
    /// Each id is in the first free slot from its hash on. At least half are free.
    slots: Vec<Id>,
}

impl Store {
    #[inline]
    fn name(&self, id: Id) -> &[u8] {
        let start = if id == 0 { 0 } else { self.ends[id as usize - 1] };
        &self.bytes[start..self.ends[id as usize]]
    }

    /// The slot that has the name, or that would.
    #[inline]
    fn slot(&self, name: &[u8]) -> usize {
        let mask = self.slots.len() - 1;
        let mut slot = FxBuildHasher.hash_one(name) as usize & mask;
        while self.slots[slot] != FREE && self.name(self.slots[slot]) != name {
            slot = (slot + 1) & mask;
        }
        slot
    }

    fn add(&mut self, name: &[u8]) -> Id {
        let new = self.ends.len() as Id;
        self.bytes.extend_from_slice(name);
        self.ends.push(self.bytes.len());
        let is_full = 2 * self.ends.len() > self.slots.len();
        if is_full {
            self.slots = vec![FREE; (2 * self.slots.len()).max(16)];
        }
        for id in if is_full { 0 } else { new }..=new {
            let slot = self.slot(self.name(id));
            self.slots[slot] = id;
        }
        new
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
        let store = &*self.0;
        let id = if store.slots.is_empty() { FREE } else { store.slots[store.slot(name)] };
        (id != FREE).then_some(id)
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
        self.0.name(id)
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
