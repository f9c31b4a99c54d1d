//! Pairs the compiles and links of one file, across two recordings.

use std::collections::BTreeMap;

use super::inventory::Unit;
use super::matching;

pub struct Counterparts<'a> {
    /// Those that were matched by name come first.
    pub pairs: Vec<[Unit<'a>; 2]>,
    pub named: usize,
    /// Those of the old side, and of the new, that have no counterpart.
    pub alone: [Vec<Unit<'a>>; 2],
    /// Whether units with different code could not be told apart by name.
    pub mixes_code: bool,
    /// Whether it is a guess which of the old units is alone, and their sizes differ.
    pub is_a_guess: bool,
}

impl<'a> Counterparts<'a> {
    /// With `exactly`, only equal names go together.
    pub fn of(units: [Vec<Unit<'a>>; 2], exactly: bool) -> Self {
        let mut this =
            Self { pairs: Vec::new(), named: 0, alone: units, mixes_code: false, is_a_guess: false };
        if exactly {
            this.pair_by(|unit| unit.name);
            return this;
        }
        this.pair_by_ending();
        this.named = this.pairs.len();
        let varies = |units: &[Unit], figure: fn(&Unit) -> i128| {
            units.iter().any(|unit| figure(unit) != figure(&units[0]))
        };
        this.mixes_code = this.alone.iter().all(|units| !units.is_empty())
            && this.alone.iter().any(|units| varies(units, |unit| unit.logs[0].code.into()));
        this.pair_by(|unit| Some(unit.names()));

        let [old, new] = &mut this.alone;
        this.is_a_guess = (1..old.len()).contains(&new.len()) && varies(old, |unit| unit.instructions());
        old.sort_by_key(Unit::instructions);
        new.sort_by_key(Unit::instructions);
        while !old.is_empty() && !new.is_empty() {
            this.pairs.extend(old.pop().zip(new.pop()).map(<[Unit; 2]>::from));
        }
        this
    }

    fn pair_by_ending(&mut self) {
        if self.alone.iter().flatten().all(|unit| unit.name.is_some()) {
            let names = self
                .alone
                .each_ref()
                .map(|units| Vec::from_iter(units.iter().flat_map(|unit| unit.name.map(str::to_owned))));
            let pairs = matching::pairs([&names[0], &names[1]]);
            self.take(pairs.into_iter().filter_map(|[old, new]| Some([old?, new?])));
        }
    }

    /// Pairs those whose key is there once on each side.
    fn pair_by<K: Ord>(&mut self, key: impl Fn(&Unit<'a>) -> Option<K>) {
        let mut places: BTreeMap<K, [Vec<usize>; 2]> = BTreeMap::new();
        for (side, units) in self.alone.iter().enumerate() {
            for (index, key) in units.iter().enumerate().filter_map(|(index, unit)| Some((index, key(unit)?)))
            {
                places.entry(key).or_default()[side].push(index);
            }
        }
        let unique = places.into_values().filter(|places| places.iter().all(|side| side.len() == 1));
        self.take(unique.map(|places| places.map(|side| side[0])));
    }

    fn take(&mut self, pairs: impl Iterator<Item = [usize; 2]>) {
        let mut units =
            std::mem::take(&mut self.alone).map(|units| Vec::from_iter(units.into_iter().map(Some)));
        for [old, new] in pairs {
            self.pairs.extend(units[0][old].take().zip(units[1][new].take()).map(<[Unit; 2]>::from));
        }
        self.alone = units.map(|units| units.into_iter().flatten().collect());
    }
}
