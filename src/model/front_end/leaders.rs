//! The costliest of a stream of keys, in fixed room: the Space-Saving algorithm. A large build
//! includes one header from thousands of lines.

use crate::model::costs::Sum;

const ROOM: usize = 8;

struct Entry<K, V> {
    key: K,
    value: V,
    weight: Sum,
    /// What it took over from the entry that it displaced.
    inherited: Sum,
}

/// Exact for up to eight keys. Beyond that, it keeps any key with over an eighth of the weight.
pub struct Leaders<K, V = ()>(Vec<Entry<K, V>>);

impl<K, V> Default for Leaders<K, V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<K: PartialEq, V> Leaders<K, V> {
    pub fn add(&mut self, key: K, weight: Sum, value: impl FnOnce() -> V) {
        if let Some(entry) = self.0.iter_mut().find(|entry| entry.key == key) {
            entry.weight += weight;
            return;
        }
        let least = (0..self.0.len()).min_by_key(|&index| self.0[index].weight + self.0[index].inherited);
        let displaced = least.filter(|_| self.0.len() == ROOM).map(|index| self.0.swap_remove(index));
        let inherited = displaced.map_or(0, |entry| entry.weight + entry.inherited);
        self.0.reserve_exact(1);
        self.0.push(Entry { key, value: value(), weight, inherited });
    }

    /// Each with the weight that is certainly its own.
    pub fn all(&self) -> impl Iterator<Item = (&K, Sum)> {
        self.0.iter().map(|entry| (&entry.key, entry.weight))
    }

    /// The key with the most weight that is certainly its own, and that weight.
    pub fn first(&self) -> Option<(&K, &V, Sum)> {
        self.0.iter().max_by_key(|entry| entry.weight).map(|entry| (&entry.key, &entry.value, entry.weight))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_heavy_key_survives_many_light_ones() {
        let mut leaders = super::Leaders::default();
        for key in 1..1000 {
            leaders.add(key, 10, || ());
            leaders.add(0, 2, || ());
        }
        assert_eq!(leaders.first(), Some((&0, &(), 1998)));
        assert_eq!(leaders.0.len(), super::ROOM);
    }
}
