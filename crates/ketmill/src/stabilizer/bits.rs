//! Strings of bits, packed into words with the lowest bit first.

use std::iter::zip;

pub fn get(words: &[u64], bit: usize) -> bool {
    words[bit / 64] >> (bit % 64) & 1 == 1
}

pub fn flip(words: &mut [u64], bit: usize, flips: bool) {
    words[bit / 64] ^= u64::from(flips) << (bit % 64);
}

pub fn ones(words: &[u64]) -> impl Iterator<Item = usize> {
    (0..)
        .zip(words)
        .flat_map(|(number, &word)| ketmill_kernel::ones(word).map(move |bit| 64 * number + bit as usize))
}

pub fn xor(words: &mut [u64], with: &[u64]) {
    zip(words, with).for_each(|(word, with)| *word ^= with);
}

pub fn is_odd(words: impl IntoIterator<Item = u64>) -> bool {
    words.into_iter().fold(0, |all, word| all ^ word).count_ones() % 2 == 1
}

/// Whether they have an odd number of ones in common.
pub fn dot(a: &[u64], b: &[u64]) -> bool {
    is_odd(zip(a, b).map(|(a, b)| a & b))
}

/// The words of a string that are not zero, each with its number.
pub struct Sparse(Vec<(usize, u64)>);

impl Sparse {
    pub fn new(words: impl IntoIterator<Item = u64>) -> Self {
        Self(words.into_iter().enumerate().filter(|(_, word)| *word != 0).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Clears its lowest one.
    pub fn take_first(&mut self) -> Option<usize> {
        let (number, word) = self.0.first_mut()?;
        let bit = 64 * *number + word.trailing_zeros() as usize;
        *word &= *word - 1;
        self.0.retain(|(_, word)| *word != 0);
        Some(bit)
    }

    pub fn dot(&self, words: &[u64]) -> bool {
        is_odd(self.0.iter().map(|&(number, word)| words[number] & word))
    }

    pub fn xor_into(&self, words: &mut [u64], does: bool) {
        if does {
            self.0.iter().for_each(|&(number, word)| words[number] ^= word);
        }
    }
}
