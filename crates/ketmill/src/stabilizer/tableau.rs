//! A stabilizer state with its global phase, in the CH form of Bravyi et al., Quantum 3, 181 (2019).
//!
//! A Hadamard gate and a random measurement take time quadratic in the qubits, and all else linear.

use std::f64::consts::FRAC_1_SQRT_2;
use std::iter::zip;

use num_complex::Complex64;

use super::Clifford;
use super::bits::{self, Sparse};
use super::rows::{Pauli, Rows};

/// The state `exp(iπ eighths/4) C H |seed>`. `H` is a Hadamard gate on each `spread` qubit. `C` is made of `s`, `cz` and
/// `cx`, so it leaves all zeros as they are, and that fixes its phase.
#[derive(Clone, Default)]
pub struct Tableau {
    pub(super) rows: Rows,
    pub(super) spread: Vec<u64>,
    pub(super) seed: Vec<u64>,
    pub(super) eighths: u8,
}

/// Exact at quarter turns.
pub fn eighth_turns(eighths: u8) -> Complex64 {
    let odd = if eighths % 2 == 1 { Complex64::new(FRAC_1_SQRT_2, FRAC_1_SQRT_2) } else { Complex64::ONE };
    [odd, Complex64::I * odd, -odd, -Complex64::I * odd][usize::from(eighths / 2 % 4)]
}

impl Tableau {
    pub fn qubits(&self) -> usize {
        self.rows.qubits()
    }

    /// Adds qubits that are zero, up to so many in all.
    pub fn grow(&mut self, qubits: usize) {
        self.rows.grow(qubits);
        [&mut self.spread, &mut self.seed].into_iter().for_each(|set| set.resize(self.rows.words(), 0));
    }

    /// Adds the qubits of another after its own.
    pub fn append(&mut self, other: &Self) {
        let first = self.qubits();
        self.rows.append(&other.rows);
        self.grow(0);
        for (own, other) in [(&mut self.spread, &other.spread), (&mut self.seed, &other.seed)] {
            bits::ones(other).for_each(|bit| bits::flip(own, first + bit, true));
        }
        self.turn(other.eighths);
    }

    fn turn(&mut self, eighths: u8) {
        self.eighths = (self.eighths + eighths) % 8;
    }

    /// A row takes `H |seed>` to `i^quarters H |seed ^ flips>`. These are the flips.
    pub(super) fn flips_of<'a>(&'a self, row: Pauli<&'a [u64]>) -> impl Iterator<Item = u64> {
        zip(zip(row.x, row.z), &self.spread).map(|((x, z), spread)| x & !spread | z & spread)
    }

    /// And these the quarters.
    pub(super) fn quarters_of(&self, row: Pauli<&[u64]>) -> u8 {
        let signs = zip(zip(row.x, row.z), zip(&self.spread, &self.seed))
            .map(|((x, z), (spread, seed))| (x & spread & (z ^ seed)) ^ (z & !spread & seed));
        (row.quarters + 2 * u8::from(bits::is_odd(signs))) % 4
    }

    fn image(&self, row: Pauli<&[u64]>) -> (u8, Vec<u64>) {
        (
            self.quarters_of(row),
            zip(self.flips_of(row), &self.seed).map(|(flips, seed)| flips ^ seed).collect(),
        )
    }

    pub fn apply(&mut self, gate: Clifford) {
        match gate {
            Clifford::X(qubit) => {
                let quarters;
                (quarters, self.seed) = self.image(self.rows.x(qubit as usize));
                self.turn(2 * quarters);
            }
            Clifford::H(qubit) => {
                // H = (Z + X)/√2.
                let [(a, first), (b, second)] =
                    [self.rows.z(qubit as usize), self.rows.x(qubit as usize)].map(|row| self.image(row));
                self.turn(2 * a);
                self.superpose(first, second, (4 + b - a) % 4);
            }
            _ => self.rows.apply(gate),
        }
    }

    /// The value of a qubit, if it is certain.
    pub fn value(&self, qubit: usize) -> Option<bool> {
        let row = self.rows.z(qubit);
        self.flips_of(row).all(|word| word == 0).then(|| self.quarters_of(row) == 2)
    }

    /// Keeps the part in which a qubit has a value, which must be possible.
    pub fn collapse(&mut self, qubit: usize, value: bool) {
        let (quarters, other) = self.image(self.rows.z(qubit));
        if other != self.seed {
            self.superpose(self.seed.clone(), other, (quarters + 2 * u8::from(value)) % 4);
        }
    }

    /// Puts `(|first> + i^quarters |second>)/√2` in the place of the seed.
    fn superpose(&mut self, mut first: Vec<u64>, mut second: Vec<u64>, mut quarters: u8) {
        let differing = |among: fn(u64) -> u64| {
            Sparse::new(
                zip(zip(&first, &second), &self.spread).map(|((a, b), &spread)| (a ^ b) & among(spread)),
            )
        };
        let (mut plain, mut spread) = (differing(|spread| !spread), differing(|spread| spread));
        // Seen through `H`, either set of gates is `cx` from the pivot to the others, after which only the pivot differs.
        let pivot = if let Some(pivot) = plain.take_first() {
            self.rows.begin_with_cx_from(pivot, &plain);
            self.rows.begin_with_cz(pivot, &spread);
            pivot
        } else if let Some(pivot) = spread.take_first() {
            self.rows.begin_with_cx_to(pivot, &spread);
            pivot
        } else {
            self.seed = first;
            return self.turn(if quarters == 1 { 1 } else { 7 });
        };
        if bits::get(&first, pivot) {
            std::mem::swap(&mut first, &mut second);
            self.turn(2 * quarters);
            quarters = (4 - quarters) % 4;
        }
        let (was_spread, is_imaginary) = (bits::get(&self.spread, pivot), quarters % 2 == 1);
        if is_imaginary {
            self.rows.begin_with_s(pivot);
        }
        if was_spread && is_imaginary {
            // H (|0> ± i|1>) = exp(±iπ/4) (|0> ∓ i|1>).
            self.turn(if quarters == 1 { 1 } else { 7 });
            quarters = 4 - quarters;
        } else {
            bits::flip(&mut self.spread, pivot, true);
        }
        bits::flip(&mut first, pivot, quarters >= 2);
        self.seed = first;
    }
}
