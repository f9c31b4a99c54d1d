//! Keeps each name once, so that memory follows the number of distinct names and not of logs.

use std::sync::Arc;

use passtat::format::Text;
use rustc_hash::FxHashMap;

pub type Id = u32;

#[derive(Default)]
pub struct Names {
    ids: FxHashMap<Arc<[u8]>, Id>,
    names: Vec<Arc<[u8]>>,
}

impl Names {
    /// Ids count up from 0.
    #[inline]
    pub fn id(&mut self, name: &[u8]) -> Id {
        if let Some(&id) = self.ids.get(name) {
            return id;
        }
        let (id, name) = (self.names.len() as Id, Arc::<[u8]>::from(name));
        self.names.push(name.clone());
        self.ids.insert(name, id);
        id
    }

    pub fn find(&self, name: &[u8]) -> Option<Id> {
        self.ids.get(name).copied()
    }

    pub fn get(&self, id: Id) -> String {
        Text::from(&*self.names[id as usize]).to_string()
    }

    pub fn bytes(&self, id: Id) -> &[u8] {
        &self.names[id as usize]
    }

    pub fn all(&self) -> Vec<String> {
        (0..self.names.len() as Id).map(|id| self.get(id)).collect()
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
