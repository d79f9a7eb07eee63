//! A Clifford operator `U`, up to its phase, as the Pauli strings `U† X U` and `U† Z U` for each qubit.
//!
//! A gate after `U` multiplies a few of those rows. A gate before it changes a few columns of every row.

use super::Clifford;
use super::bits::{self, Sparse};

/// `i^quarters X^x Z^z`.
#[derive(Clone, Copy)]
pub struct Pauli<W> {
    pub quarters: u8,
    pub x: W,
    pub z: W,
}

impl Pauli<Vec<u64>> {
    /// Multiplies from the right.
    pub fn times(&mut self, other: Pauli<&[u64]>) {
        self.quarters = (self.quarters + other.quarters + 2 * u8::from(bits::dot(&self.z, other.x))) % 4;
        bits::xor(&mut self.x, other.x);
        bits::xor(&mut self.z, other.z);
    }

    pub fn as_ref(&self) -> Pauli<&[u64]> {
        Pauli { quarters: self.quarters, x: &self.x, z: &self.z }
    }
}

/// About the memory of the rows of so many qubits.
pub fn bytes_of_tableau(qubits: usize) -> u64 {
    32 * qubits as u64 * qubits.div_ceil(64) as u64
}

/// Layout: each qubit has its row for X and then that for Z, and each row its `x` words and then its `z` words.
#[derive(Clone, Default)]
pub struct Rows {
    words: usize,
    bits: Vec<u64>,
    quarters: Vec<u8>,
}

impl Rows {
    pub fn qubits(&self) -> usize {
        self.quarters.len() / 2
    }

    /// The words of a string with a bit for each qubit.
    pub fn words(&self) -> usize {
        self.words
    }

    /// Adds qubits on which it is the identity, up to so many in all.
    pub fn grow(&mut self, qubits: usize) {
        let (old, words) = (self.qubits(), qubits.div_ceil(64));
        if qubits <= old {
            return;
        } else if words > self.words {
            let mut wider = vec![0; 4 * words * qubits];
            for (to, from) in wider.chunks_mut(words).zip(self.bits.chunks(self.words.max(1))) {
                to[..from.len()].copy_from_slice(from);
            }
            (self.words, self.bits) = (words, wider);
        }
        self.bits.resize(4 * words * qubits, 0);
        self.quarters.resize(2 * qubits, 0);
        for (qubit, rows) in self.bits.chunks_mut(4 * words).enumerate().skip(old) {
            bits::flip(rows, qubit, true);
            bits::flip(&mut rows[3 * words..], qubit, true);
        }
    }

    /// Adds the qubits of another after its own.
    pub fn append(&mut self, other: &Self) {
        let first = self.qubits();
        self.grow(first + other.qubits());
        self.quarters[2 * first..].copy_from_slice(&other.quarters);
        let halves = self.bits.chunks_mut(self.words.max(1)).skip(4 * first);
        for (to, from) in halves.zip(other.bits.chunks(other.words.max(1))) {
            to.fill(0);
            bits::ones(from).for_each(|bit| bits::flip(to, first + bit, true));
        }
    }

    fn row(&self, row: usize) -> Pauli<&[u64]> {
        let (x, z) = self.bits[2 * self.words * row..][..2 * self.words].split_at(self.words);
        Pauli { quarters: self.quarters[row] % 4, x, z }
    }

    pub fn x(&self, qubit: usize) -> Pauli<&[u64]> {
        self.row(2 * qubit)
    }

    pub fn z(&self, qubit: usize) -> Pauli<&[u64]> {
        self.row(2 * qubit + 1)
    }

    pub fn identity(&self) -> Pauli<Vec<u64>> {
        Pauli { quarters: 0, x: vec![0; self.words], z: vec![0; self.words] }
    }

    fn two_rows(&mut self, rows: [usize; 2]) -> [&mut [u64]; 2] {
        let length = 2 * self.words;
        self.bits.get_disjoint_mut(rows.map(|row| row * length..(row + 1) * length)).expect("the rows differ")
    }

    fn turn(&mut self, row: usize, quarters: u8) {
        self.quarters[row] = self.quarters[row].wrapping_add(quarters);
    }

    fn multiply(&mut self, row: usize, by: usize) {
        let words = self.words;
        let [own, other] = self.two_rows([row, by]);
        let is_negated = bits::dot(&own[words..], &other[..words]);
        bits::xor(own, other);
        self.turn(row, self.quarters[by].wrapping_add(2 * u8::from(is_negated)));
    }

    /// Puts a gate after `U`.
    pub fn apply(&mut self, gate: Clifford) {
        let [[xa, za], [xb, zb]] = gate.qubits().map(|qubit| [2 * qubit as usize, 2 * qubit as usize + 1]);
        match gate {
            Clifford::H(_) => {
                let [x, z] = self.two_rows([xa, za]);
                x.swap_with_slice(z);
                self.quarters.swap(xa, za);
            }
            Clifford::X(_) => self.turn(za, 2),
            Clifford::S(_, quarters) => {
                // S† X S = -i X Z.
                if quarters % 2 == 1 {
                    self.multiply(xa, za);
                }
                self.turn(xa, 4 - quarters);
            }
            Clifford::Cx(..) => {
                self.multiply(xa, xb);
                self.multiply(zb, za);
            }
            Clifford::Cz(..) => {
                self.multiply(xa, zb);
                self.multiply(xb, za);
            }
        }
    }

    /// `change` gets the `x` and `z` of each row, and gives the quarter turns to add.
    fn change_each(&mut self, mut change: impl FnMut(&mut [u64], &mut [u64]) -> u8) {
        for (row, quarters) in self.bits.chunks_mut(2 * self.words).zip(&mut self.quarters) {
            let (x, z) = row.split_at_mut(self.words);
            *quarters = quarters.wrapping_add(change(x, z));
        }
    }

    /// Puts `cx` from the pivot to each of the others before `U`.
    pub fn begin_with_cx_from(&mut self, pivot: usize, others: &Sparse) {
        if !others.is_empty() {
            self.change_each(|x, z| {
                others.xor_into(x, bits::get(x, pivot));
                bits::flip(z, pivot, others.dot(z));
                0
            });
        }
    }

    /// The same, from each of the others to the pivot.
    pub fn begin_with_cx_to(&mut self, pivot: usize, others: &Sparse) {
        if !others.is_empty() {
            self.change_each(|x, z| {
                others.xor_into(z, bits::get(z, pivot));
                bits::flip(x, pivot, others.dot(x));
                0
            });
        }
    }

    pub fn begin_with_cz(&mut self, pivot: usize, others: &Sparse) {
        if !others.is_empty() {
            self.change_each(|x, z| {
                let (own, theirs) = (bits::get(x, pivot), others.dot(x));
                others.xor_into(z, own);
                bits::flip(z, pivot, theirs);
                2 * u8::from(own && theirs)
            });
        }
    }

    pub fn begin_with_s(&mut self, qubit: usize) {
        self.change_each(|x, z| {
            bits::flip(z, qubit, bits::get(x, qubit));
            3 * u8::from(bits::get(x, qubit))
        });
    }

    pub fn begin_with_h(&mut self, qubit: usize) {
        self.change_each(|x, z| {
            let (has_x, has_z) = (bits::get(x, qubit), bits::get(z, qubit));
            [x, z].into_iter().for_each(|half| bits::flip(half, qubit, has_x != has_z));
            2 * u8::from(has_x && has_z)
        });
    }
}
