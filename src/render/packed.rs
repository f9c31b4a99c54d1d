//! A column's tags and figures in as few bytes as they need.

use crate::model::costs::Sum;

#[derive(Default)]
pub struct Packer(Vec<u8>);

impl Packer {
    pub fn byte(&mut self, byte: u8) {
        self.0.push(byte);
    }

    /// Seven bits a byte, with the sign in the lowest bit.
    pub fn figure(&mut self, figure: Sum) {
        let mut rest = ((figure << 1) ^ (figure >> (Sum::BITS - 1))) as u128;
        while rest >= 0x80 {
            self.0.push(rest as u8 | 0x80);
            rest >>= 7;
        }
        self.0.push(rest as u8);
    }

    pub fn done(self) -> Packed {
        // Shrinking in place would leave a gap behind each of many small lists.
        Packed(if self.0.len() < 4096 { self.0[..].into() } else { self.0.into() })
    }
}

#[derive(Clone, Default)]
pub struct Packed(Box<[u8]>);

impl Packed {
    pub fn read(&self) -> Unpacker<'_> {
        Unpacker(&self.0)
    }
}

/// Gives back what was packed, in the same order. Past the end every figure is 0.
pub struct Unpacker<'a>(&'a [u8]);

impl Unpacker<'_> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn byte(&mut self) -> u8 {
        let [first, rest @ ..] = self.0 else { return 0 };
        self.0 = rest;
        *first
    }

    pub fn figure(&mut self) -> Sum {
        let (mut bits, mut shift) = (0u128, 0);
        loop {
            let byte = self.byte();
            bits |= ((byte & 0x7f) as u128) << shift;
            if byte < 0x80 {
                return (bits >> 1) as Sum ^ -((bits & 1) as Sum);
            }
            shift += 7;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_figure_comes_back() {
        let figures = [0, 1, -1, 63, 64, -64, -65, u64::MAX.into(), Sum::MAX, Sum::MIN];
        let mut packer = Packer::default();
        figures.into_iter().for_each(|figure| packer.figure(figure));
        let packed = packer.done();
        let mut unpacker = packed.read();
        assert_eq!(figures.map(|_| unpacker.figure()), figures);
        assert!(unpacker.is_empty() && unpacker.figure() == 0);
    }
}
