//! A list that stays small, by dropping its lightest rows.

use std::cmp::Reverse;

/// A page has room for fewer than this of any kind.
const MOST_ROWS: usize = 400_000;

pub struct Heaviest<T> {
    pub rows: Vec<(u64, T)>,
    /// The weight of the heaviest row that was dropped.
    pub dropped: Option<u64>,
}

impl<T> Default for Heaviest<T> {
    fn default() -> Self {
        Self { rows: Vec::new(), dropped: None }
    }
}

impl<T> Heaviest<T> {
    pub fn push(&mut self, weight: u64, row: T) {
        if Some(weight) <= self.dropped {
            return;
        }
        self.rows.push((weight, row));
        if self.rows.len() == MOST_ROWS + MOST_ROWS / 4 {
            self.dropped = Some(self.rows.select_nth_unstable_by_key(MOST_ROWS, |row| Reverse(row.0)).1.0);
            self.rows.truncate(MOST_ROWS);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_above_the_dropped_weight_is_kept() {
        let (mut list, count) = (Heaviest::default(), 1_000_003);
        (0..count).for_each(|index| list.push(index * 7919 % count, ()));
        let dropped = list.dropped.unwrap();
        assert_eq!(list.rows.iter().filter(|row| row.0 > dropped).count() as u64, count - 1 - dropped);
        assert!((MOST_ROWS..2 * MOST_ROWS).contains(&list.rows.len()));
    }
}
