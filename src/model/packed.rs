//! Values in as few bytes as they need, for what a build has millions of.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

const ROUND_TRIP: &str = "what was packed unpacks";

#[derive(Clone)]
pub struct Packed<T>(Box<[u8]>, PhantomData<T>);

impl<T: Serialize + DeserializeOwned> Packed<T> {
    pub fn of(value: &T) -> Self {
        // Shrinking in place would leave a gap behind each of many small values.
        Self(postcard::to_allocvec(value).expect(ROUND_TRIP)[..].into(), PhantomData)
    }

    pub fn get(&self) -> T {
        postcard::from_bytes(&self.0).expect(ROUND_TRIP)
    }
}

/// Rows that are only added to, and read in their order.
pub struct Column<T>(Vec<u8>, PhantomData<T>);

impl<T> Default for Column<T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<T: Serialize + DeserializeOwned> Column<T> {
    pub fn of(rows: &[T]) -> Self {
        let mut column = Self::default();
        for row in rows {
            column.push(row);
        }
        Self(column.0[..].into(), PhantomData)
    }

    pub fn push(&mut self, row: &T) {
        self.0 = postcard::to_extend(row, std::mem::take(&mut self.0)).expect(ROUND_TRIP);
    }

    pub fn rows(&self) -> impl Iterator<Item = T> {
        let mut rest = &self.0[..];
        std::iter::from_fn(move || {
            if rest.is_empty() {
                return None;
            }
            let row;
            (row, rest) = postcard::take_from_bytes(rest).expect(ROUND_TRIP);
            Some(row)
        })
    }
}
