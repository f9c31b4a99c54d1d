//! Instructions by opcode.

use crate::format::{At, Histogram, Opcodes, Text};

/// More than any supported LLVM has opcodes. The same as `OpcodeSlots` in shim.h.
pub const OPCODE_SLOTS: usize = 72;

/// The same as `Counts` in shim.h.
#[repr(C)]
#[derive(Clone, PartialEq)]
pub struct Counts {
    pub opcodes: [u32; OPCODE_SLOTS],
    pub blocks: u32,
    pub debug_intrinsics: u32,
}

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

    /// Calls `visit` with each opcode whose count differs in `after`, and by how much.
    #[inline]
    pub fn each_change(&self, after: &Self, mut visit: impl FnMut(usize, i32)) {
        // Most opcodes are the same, and four are compared at once.
        let groups = self.opcodes.as_chunks::<4>().0.iter().zip(after.opcodes.as_chunks::<4>().0);
        for (group, (old, new)) in groups.enumerate() {
            if old != new {
                for offset in 0..4 {
                    if old[offset] != new[offset] {
                        visit(group * 4 + offset, new[offset].wrapping_sub(old[offset]) as i32);
                    }
                }
            }
        }
    }
}

/// The host's opcodes, with their numbers, in the alphabetical order of the log.
pub struct OpcodeNames(Vec<(&'static str, usize)>);

impl OpcodeNames {
    pub fn new(name_of: impl Fn(usize) -> Option<&'static str>) -> Self {
        let mut names: Vec<_> =
            (0..OPCODE_SLOTS).filter_map(|opcode| Some((name_of(opcode)?, opcode))).collect();
        names.sort_unstable();
        Self(names)
    }

    /// The figures that are not 0.
    pub fn named<T: Copy + Default + PartialEq, U: From<T>>(
        &self,
        figures: &[T; OPCODE_SLOTS],
    ) -> Opcodes<'static, U> {
        let mut present =
            Vec::with_capacity(figures.iter().filter(|&&figure| figure != T::default()).count());
        for &(name, opcode) in &self.0 {
            if present.len() == present.capacity() {
                break;
            } else if figures[opcode] != T::default() {
                present.push((Text::from(name), figures[opcode].into()));
            }
        }
        present.into_iter().collect()
    }

    pub fn histogram<'a>(&self, at: At, function: Option<&'a [u8]>, counts: &Counts) -> Histogram<'a> {
        Histogram {
            at,
            function: function.map(Text::from),
            blocks: counts.blocks.into(),
            debug_intrinsics: (counts.debug_intrinsics > 0).then_some(counts.debug_intrinsics.into()),
            opcodes: self.named(&counts.opcodes),
            ..Histogram::default()
        }
    }
}
