//! Reads a [`Tableau`].

use std::iter::zip;

use num_complex::Complex64;
use rand::{Rng, RngExt};

use super::bits;
use super::rows::Pauli;
use super::tableau::{Tableau, eighth_turns};

/// Visits each number of so many bits after zero, with the one bit in which it differs from that before it.
fn gray_code(bits: usize) -> impl Iterator<Item = (usize, usize)> {
    (1..1usize << bits).map(|step| (step ^ step >> 1, step.trailing_zeros() as usize))
}

impl Tableau {
    /// `C† X C` for X on each of these qubits.
    pub(super) fn flipping(&self, qubits: impl IntoIterator<Item = usize>) -> Pauli<Vec<u64>> {
        let mut product = self.rows.identity();
        qubits.into_iter().for_each(|qubit| product.times(self.rows.x(qubit)));
        product
    }

    /// The phase, in eighths of a turn, of the basis state that is all zeros but for a [flipping](Self::flipping).
    /// `None` if its amplitude is zero.
    pub(super) fn phase_at(&self, flipping: Pauli<&[u64]>) -> Option<u8> {
        let words = || zip(zip(flipping.x, flipping.z), zip(&self.spread, &self.seed));
        let is_negated = bits::is_odd(words().map(|((x, z), (spread, seed))| x & (z ^ spread & seed)));
        words()
            .all(|((x, _), (spread, seed))| (x ^ seed) & !spread == 0)
            .then(|| (self.eighths + 2 * flipping.quarters + 4 * u8::from(is_negated)) % 8)
    }

    /// What X after Z on some qubits, as far as each letter has them, make of the state: a phase in quarter turns, and flips. The result
    /// is at right angles to that of any other flips, and without flips it is the state itself.
    pub fn image_of(&self, letters: impl Iterator<Item = (usize, ketmill_circuit::Pauli)>) -> (u8, Vec<u64>) {
        let mut product = self.rows.identity();
        for (qubit, pauli) in letters {
            let rows =
                [pauli.flips().then(|| self.rows.x(qubit)), pauli.negates().then(|| self.rows.z(qubit))];
            rows.into_iter().flatten().for_each(|row| product.times(row));
        }
        (self.quarters_of(product.as_ref()), self.flips_of(product.as_ref()).collect())
    }

    /// A qubit's value where the spread qubits are zero before `C`.
    pub(super) fn offset(&self, qubit: usize) -> bool {
        let words = zip(self.rows.z(qubit).z, zip(&self.spread, &self.seed));
        bits::is_odd(words.map(|(z, (spread, seed))| z & !spread & seed))
    }

    /// The spread qubits that flip it.
    pub(super) fn sources(&self, qubit: usize) -> Vec<u64> {
        self.flips_of(self.rows.z(qubit)).collect()
    }

    /// For each value of the `varying` qubits, where the `set` ones are 1 and the others 0.
    pub fn amplitudes(&self, set: &[usize], varying: &[usize]) -> Vec<Complex64> {
        let size = (-(bits::ones(&self.spread).count() as f64) / 2.0).exp2();
        let amplitude = |flipping: &Pauli<Vec<u64>>| {
            self.phase_at(flipping.as_ref()).map_or(Complex64::ZERO, |eighths| eighth_turns(eighths) * size)
        };
        let mut flipping = self.flipping(set.iter().copied());
        let mut all = vec![amplitude(&flipping); 1 << varying.len()];
        for (index, bit) in gray_code(varying.len()) {
            flipping.times(self.rows.x(varying[bit]));
            all[index] = amplitude(&flipping);
        }
        all
    }

    /// The probability of each value of some qubits.
    pub fn marginal(&self, qubits: &[usize]) -> Vec<f64> {
        if let (&[_], Some(value)) = (qubits, qubits.first().and_then(|&qubit| self.value(qubit))) {
            return vec![f64::from(!value), f64::from(value)];
        }
        let (mut changes, mut first) = (vec![0; self.qubits()], 0);
        for (place, &qubit) in qubits.iter().enumerate() {
            bits::ones(&self.sources(qubit)).for_each(|source| changes[source] |= 1 << place);
            first |= usize::from(self.offset(qubit)) << place;
        }
        let (mut all, mut possible) = (vec![0.0; 1 << qubits.len()], vec![first]);
        all[first] = 1.0;
        for change in changes {
            if all[first ^ change] == 0.0 {
                for number in 0..possible.len() {
                    possible.push(possible[number] ^ change);
                    all[possible[number] ^ change] = 1.0;
                }
            }
        }
        possible.iter().for_each(|&value| all[value] /= possible.len() as f64);
        all
    }

    /// For each of some qubits, its values in 64 shots for each of so many words.
    pub fn sample(&self, qubits: &[usize], words: usize, rng: &mut impl Rng) -> Vec<Vec<u64>> {
        let mut coins: Vec<Option<Vec<u64>>> = vec![None; self.qubits()];
        let column = |&qubit: &usize| {
            let mut column = vec![if self.offset(qubit) { u64::MAX } else { 0 }; words];
            for source in bits::ones(&self.sources(qubit)) {
                bits::xor(
                    &mut column,
                    coins[source].get_or_insert_with(|| (0..words).map(|_| rng.random()).collect()),
                );
            }
            column
        };
        qubits.iter().map(column).collect()
    }

    /// The row-major reduced density matrix: the mean of the Pauli strings on these qubits, each times its expectation.
    pub fn density(&self, qubits: &[usize]) -> Vec<Complex64> {
        let size = 1 << qubits.len();
        let (mut matrix, mut product) = (vec![Complex64::ZERO; size * size], self.rows.identity());
        let mut add = |x: usize, z: usize, quarters: u8| {
            // The adjoint of `X^x Z^z` takes `column` to `column ^ x`, with the sign of that.
            for row in 0..size {
                let sign = 4 * ((row & z).count_ones() % 2) as u8;
                matrix[row * size + (row ^ x)] += eighth_turns(2 * quarters + sign) / size as f64;
            }
        };
        add(0, 0, 0);
        for (both, bit) in gray_code(2 * qubits.len()) {
            let (x, z) = (both % size, both / size);
            if let Some(&qubit) = qubits.get(bit) {
                product.times(self.rows.x(qubit));
                product.quarters = (product.quarters + 2 * (z >> bit & 1) as u8) % 4;
            } else {
                product.times(self.rows.z(qubits[bit - qubits.len()]));
            }
            if self.flips_of(product.as_ref()).all(|word| word == 0) {
                add(x, z, self.quarters_of(product.as_ref()));
            }
        }
        matrix
    }
}
