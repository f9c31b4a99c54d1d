//! The two sides of a comparison.

use std::ops::{Index, IndexMut, Sub};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Old,
    New,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Old, Self::New];

    pub fn other(self) -> Self {
        if self == Self::Old { Self::New } else { Self::Old }
    }

    pub fn name(self) -> &'static str {
        if self == Self::Old { "old" } else { "new" }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct OldNew<T> {
    pub old: T,
    pub new: T,
}

/// Something that is on one side, or on both.
pub type Pair<T> = OldNew<Option<T>>;

impl<T> OldNew<T> {
    pub fn from_fn(mut of: impl FnMut(Side) -> T) -> Self {
        Self { old: of(Side::Old), new: of(Side::New) }
    }

    pub fn try_from_fn(mut of: impl FnMut(Side) -> anyhow::Result<T>) -> anyhow::Result<Self> {
        Ok(Self { old: of(Side::Old)?, new: of(Side::New)? })
    }

    pub fn map<U>(self, mut of: impl FnMut(T) -> U) -> OldNew<U> {
        OldNew { old: of(self.old), new: of(self.new) }
    }

    pub fn each(&self) -> OldNew<&T> {
        OldNew { old: &self.old, new: &self.new }
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        [&self.old, &self.new].into_iter()
    }
}

impl<T: Sub<Output = T>> OldNew<T> {
    pub fn change(self) -> T {
        self.new - self.old
    }
}

impl<T> Pair<T> {
    /// The new one, else the old.
    pub fn latest(&self) -> (Side, &T) {
        match self {
            Self { new: Some(new), .. } => (Side::New, new),
            Self { old, .. } => (Side::Old, old.as_ref().expect("a pair is on some side")),
        }
    }
}

impl<T> Index<Side> for OldNew<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        if side == Side::Old { &self.old } else { &self.new }
    }
}

impl<T> IndexMut<Side> for OldNew<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        if side == Side::Old { &mut self.old } else { &mut self.new }
    }
}
