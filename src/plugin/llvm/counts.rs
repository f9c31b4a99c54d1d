//! Instructions by opcode.

use super::abi::{Counts, OPCODE_SLOTS};
use crate::format::stream::OpcodeKey;
use crate::format::{At, Histogram, Opcodes, Text};

impl Counts {
    pub const ZERO: Self = Self { opcodes: [0; OPCODE_SLOTS], blocks: 0, debug_intrinsics: 0 };

    pub fn instructions(&self) -> u32 {
        self.opcodes.iter().sum()
    }

    pub fn add(&mut self, other: &Self) {
        self.opcodes.iter_mut().zip(&other.opcodes).for_each(|(sum, count)| *sum += count);
        self.blocks += other.blocks;
        self.debug_intrinsics += other.debug_intrinsics;
    }

    /// Lacks the opcodes.
    pub fn histogram<'a>(&self, at: At, function: Option<&'a [u8]>) -> Histogram<'a> {
        Histogram {
            at,
            function: function.map(Text::from),
            blocks: self.blocks.into(),
            debug_intrinsics: (self.debug_intrinsics > 0).then_some(self.debug_intrinsics.into()),
            ..Histogram::default()
        }
    }
}

/// Calls `visit` with each opcode whose figures differ. Most are the same, so four are compared at once.
#[inline(always)]
pub fn each_difference<T: PartialEq>(
    a: &[T; OPCODE_SLOTS],
    b: &[T; OPCODE_SLOTS],
    mut visit: impl FnMut(usize),
) {
    for (group, (a, b)) in a.as_chunks::<4>().0.iter().zip(b.as_chunks::<4>().0).enumerate() {
        if a != b {
            (0..4).filter(|&offset| a[offset] != b[offset]).for_each(|offset| visit(group * 4 + offset));
        }
    }
}

struct Opcode {
    name: &'static str,
    number: usize,
    key: OpcodeKey,
}

/// The host's opcodes, in the alphabetical order of the log.
pub struct OpcodeNames {
    sorted: Vec<Opcode>,
    /// By number, each one's place in `sorted`. A number that is no opcode is past its end.
    places: [u8; OPCODE_SLOTS],
}

impl OpcodeNames {
    pub fn new(name_of: impl Fn(usize) -> Option<&'static str>) -> Self {
        let opcode = |number| {
            name_of(number).and_then(|name| Some(Opcode { name, number, key: OpcodeKey::new(name)? }))
        };
        let mut sorted: Vec<_> = (0..OPCODE_SLOTS).filter_map(opcode).collect();
        sorted.sort_unstable_by_key(|opcode| opcode.name);
        let mut places = [OPCODE_SLOTS as u8; OPCODE_SLOTS];
        sorted.iter().zip(0..).for_each(|(opcode, place)| places[opcode.number] = place);
        Self { sorted, places }
    }

    /// The figures that are not 0.
    pub fn named<T: Copy + Default + PartialEq, U: From<T>>(
        &self,
        figures: &[T; OPCODE_SLOTS],
    ) -> Opcodes<'static, U> {
        self.present(figures).map(|(opcode, figure)| (opcode.name.into(), figure.into())).collect()
    }

    /// As `named`, for a `Stream`. `None` has no figures.
    #[inline]
    pub fn keyed<T: Copy + Default + PartialEq + Into<i64>>(
        &self,
        figures: Option<&[T; OPCODE_SLOTS]>,
    ) -> impl Iterator<Item = (&OpcodeKey, i64)> {
        let mut present = figures.map(|figures| self.present(figures));
        std::iter::from_fn(move || present.as_mut()?.next())
            .map(|(opcode, figure)| (&opcode.key, figure.into()))
    }

    #[inline]
    fn present<T: Copy + Default + PartialEq>(
        &self,
        figures: &[T; OPCODE_SLOTS],
    ) -> impl Iterator<Item = (&Opcode, T)> {
        let mut places = 0u128;
        each_difference(figures, &[T::default(); OPCODE_SLOTS], |number| places |= 1 << self.places[number]);
        std::iter::from_fn(move || {
            let opcode = self.sorted.get(places.trailing_zeros() as usize)?;
            places &= places - 1;
            Some((opcode, figures[opcode.number]))
        })
    }
}
