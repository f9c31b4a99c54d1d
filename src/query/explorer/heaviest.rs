//! Lists that stay small together, by dropping their lightest rows.

use std::cmp::Reverse;

/// A page has room for fewer rows than this, of all kinds together.
const MOST_ROWS: usize = 400_000;

pub struct Heaviest<T> {
    pub rows: Vec<(u64, T)>,
    /// The weight of the heaviest row that was dropped.
    pub dropped: Option<u64>,
    /// Rows of this weight or less have no chance.
    floor: Option<u64>,
}

impl<T> Default for Heaviest<T> {
    fn default() -> Self {
        Self { rows: Vec::new(), dropped: None, floor: None }
    }
}

impl<T> Heaviest<T> {
    pub fn push(&mut self, weight: u64, row: T) {
        match Some(weight) > self.floor {
            true => self.rows.push((weight, row)),
            false => self.dropped = self.dropped.max(Some(weight)),
        }
    }
}

/// A `Heaviest` of any kind of row.
pub trait Weighed {
    fn count(&self) -> usize;
    fn weights(&self) -> Vec<u64>;
    fn drop_up_to(&mut self, floor: u64);
}

impl<T> Weighed for Heaviest<T> {
    fn count(&self) -> usize {
        self.rows.len()
    }

    fn weights(&self) -> Vec<u64> {
        self.rows.iter().map(|row| row.0).collect()
    }

    fn drop_up_to(&mut self, floor: u64) {
        let light = self.rows.extract_if(.., |row| row.0 <= floor);
        self.dropped = self.dropped.max(light.map(|row| row.0).max());
        self.floor = Some(floor);
        self.rows.shrink_to_fit();
    }
}

/// Drops the rows for which no page has room, once there are enough of them.
pub fn trim(lists: &mut [&mut dyn Weighed]) {
    if lists.iter().map(|list| list.count()).sum::<usize>() > MOST_ROWS + MOST_ROWS / 8 {
        let mut weights = Vec::from_iter(lists.iter().flat_map(|list| list.weights()));
        let floor = *weights.select_nth_unstable_by_key(MOST_ROWS, |&weight| Reverse(weight)).1;
        lists.iter_mut().for_each(|list| list.drop_up_to(floor));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_share_their_room_and_each_says_what_it_dropped() {
        let ([mut even, mut odd, mut heavy], count) = ([(); 3].map(|()| Heaviest::default()), 1_000_003);
        heavy.push(count, ());
        for weight in (0..count).map(|index| index * 7919 % count) {
            if weight % 2 == 0 { &mut even } else { &mut odd }.push(weight, ());
            trim(&mut [&mut even, &mut odd, &mut heavy]);
        }
        for list in [&even, &odd] {
            assert_eq!(list.rows.len() as u64, (count - 1 - list.dropped.unwrap()) / 2);
            assert!((MOST_ROWS / 2 - 1..MOST_ROWS * 3 / 5).contains(&list.rows.len()));
        }
        assert_eq!((heavy.rows.len(), heavy.dropped), (1, None));
    }
}
