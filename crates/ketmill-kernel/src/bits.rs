//! Sets of bits, and the sets of addresses that they describe.

/// A bit of an amplitude's address in a buffer. Which qubit it stands for changes from pass to pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AddressBit(pub u8);

impl AddressBit {
    /// The address in which only this bit is set.
    pub const fn mask(self) -> u64 {
        1 << self.0
    }
}

/// A test that some bits of an index have given values. The default accepts every index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pattern {
    /// The bits that are tested.
    pub mask: u64,
    /// What they must be; zero outside `mask`.
    pub value: u64,
}

impl Pattern {
    /// This pattern with one more test, of a bit that it does not test yet.
    #[must_use]
    pub fn and(self, bit: u32, value: bool) -> Self {
        Self { mask: self.mask | 1 << bit, value: self.value | u64::from(value) << bit }
    }

    /// The part of this pattern that tests the bits of `mask`.
    #[must_use]
    pub fn within(self, mask: u64) -> Self {
        Self { mask: self.mask & mask, value: self.value & mask }
    }

    /// Whether `index` passes the test.
    #[inline(always)]
    pub fn accepts(self, index: u64) -> bool {
        index & self.mask == self.value
    }

    /// Whether `index` fails an odd number of the bits' tests.
    #[inline(always)]
    pub fn fails_oddly(self, index: u64) -> bool {
        ((index ^ self.value) & self.mask).count_ones() % 2 == 1
    }

    /// Each tested bit with its value, lowest first.
    pub fn tests(self) -> impl Iterator<Item = (u32, bool)> {
        ones(self.mask).map(move |bit| (bit, self.value >> bit & 1 == 1))
    }
}

/// The addresses that differ from `origin` only in the `free` bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Subcube {
    /// The lowest address; zero in the `free` bits.
    pub origin: u64,
    /// The bits that take both values.
    pub free: u64,
}

impl Subcube {
    /// The `2^bits` lowest addresses.
    pub const fn below(bits: u32) -> Self {
        Self { origin: 0, free: (1 << bits) - 1 }
    }

    /// The highest address.
    pub const fn last(self) -> u64 {
        self.origin | self.free
    }

    /// The number of addresses.
    pub const fn size(self) -> u64 {
        1 << self.free.count_ones()
    }

    /// The addresses, in ascending order.
    pub fn addresses(self) -> impl Iterator<Item = u64> {
        subsets(self.free).map(move |bits| self.origin | bits)
    }

    /// Whether it has this address.
    pub const fn contains(self, address: u64) -> bool {
        address & !self.free == self.origin
    }

    /// What its addresses have in the bits of `mask`.
    #[must_use]
    pub const fn within(self, mask: u64) -> Self {
        Self { origin: self.origin & mask, free: self.free & mask }
    }

    /// The smallest that has its addresses, and is made of whole runs of `2^bits`.
    #[must_use]
    pub const fn in_runs(self, bits: u32) -> Self {
        Self { origin: self.origin >> bits << bits, free: self.free | Self::below(bits).free }
    }

    /// The numbers of the runs of `2^bits` addresses that it meets.
    #[must_use]
    pub const fn runs(self, bits: u32) -> Self {
        Self { origin: self.origin >> bits, free: self.free >> bits }
    }
}

/// A move of amplitudes into one state from another, between two subcubes that have the same free bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Trade {
    /// The origin in the first state, and in the second.
    pub origins: [u64; 2],
    /// The free bits.
    pub free: u64,
    /// Whether the second gets what the first had. If not, what it has there is unspecified afterwards.
    pub both_ways: bool,
}

impl Trade {
    /// The addresses in each state.
    pub fn cubes(self) -> [Subcube; 2] {
        self.origins.map(|origin| Subcube { origin, free: self.free })
    }
}

/// The positions of the set bits of `mask`, lowest first.
#[inline]
pub fn ones(mut mask: u64) -> impl Iterator<Item = u32> + Clone {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros())?;
        mask &= mask - 1;
        Some(bit)
    })
}

/// Every value whose set bits lie within `mask`, in ascending order.
#[inline]
pub fn subsets(mask: u64) -> impl Iterator<Item = u64> {
    std::iter::successors(Some(0u64), move |&x| (x != mask).then(|| x.wrapping_sub(mask) & mask))
}

/// Spreads the low bits of `value` over the set bits of `mask`.
pub fn deposit(value: u64, mask: u64) -> u64 {
    ones(mask).enumerate().fold(0, |out, (from, to)| out | (value >> from & 1) << to)
}

/// Packs the bits of `value` that `mask` selects into the low bits.
pub fn extract(value: u64, mask: u64) -> u64 {
    ones(mask).enumerate().fold(0, |out, (to, from)| out | (value >> from & 1) << to)
}

/// A map from words to words that is linear under XOR, for applying to many. It has a table for each byte.
#[derive(Clone, Debug)]
pub struct BitMap(Vec<[u64; 256]>);

impl BitMap {
    /// From what each bit becomes, the lowest first. Any higher bits become zero.
    pub fn new(images: impl IntoIterator<Item = u64>) -> Self {
        let (mut tables, mut images) = (Vec::new(), images.into_iter().peekable());
        while images.peek().is_some() {
            let mut table = [0; 256];
            for bit in 0..8 {
                let (image, (known, new)) = (images.next().unwrap_or(0), table.split_at_mut(1 << bit));
                known.iter().zip(new).for_each(|(known, new)| *new = known ^ image);
            }
            tables.push(table);
        }
        Self(tables)
    }

    /// The XOR of the images of a word's bits.
    #[inline]
    pub fn apply(&self, word: u64) -> u64 {
        self.0.iter().zip(word.to_le_bytes()).fold(0, |all, (table, byte)| all ^ table[usize::from(byte)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subcube_is_rounded_to_the_runs_that_it_meets() {
        let cube = Subcube { origin: 0b01001, free: 0b10010 };
        assert!(cube.addresses().eq([9, 11, 25, 27]) && cube.runs(2).addresses().eq([2, 6]));
        assert!(cube.in_runs(2).addresses().eq((8..12).chain(24..28)));
        assert!((0..32).filter(|&address| cube.contains(address)).eq(cube.addresses()));
    }

    #[test]
    fn subsets_count_upwards_through_deposit_and_back_through_extract() {
        for mask in [0, 1, 0b1011_0010, 1 << 63 | 1 << 32 | 1 << 31 | 2] {
            let all: Vec<u64> = subsets(mask).collect();
            assert_eq!(all.len(), 1 << mask.count_ones());
            for (count, &subset) in (0..).zip(&all) {
                assert_eq!(deposit(count, mask), subset);
                let map = BitMap::new(ones(mask).map(|bit| 1 << bit));
                assert_eq!(map.apply(count), subset);
                assert_eq!(map.apply(count | u64::MAX << mask.count_ones()), subset);
                assert_eq!(extract(subset | !mask, mask), count);
            }
        }
    }
}
