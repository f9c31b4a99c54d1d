//! Each row's part of the IR before optimization.

use crate::query::{Sum, share};

pub struct SizeShare<'a, R> {
    pub row: &'a R,
    pub share: Option<f64>,
    /// With the rows above it.
    pub running: Option<f64>,
}

pub fn size_shares<R>(rows: &[R], size: impl Fn(&R) -> Sum, whole: Sum) -> Vec<SizeShare<'_, R>> {
    let mut so_far = 0;
    let with_shares = |row| {
        so_far += size(row);
        SizeShare { row, share: share(size(row), whole), running: share(so_far, whole) }
    };
    rows.iter().map(with_shares).collect()
}
