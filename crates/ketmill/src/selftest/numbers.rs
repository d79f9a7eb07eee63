//! Random arithmetic, Fourier transforms, multiplexers and Clifford gates.

use std::f64::consts::FRAC_PI_2;

use ketmill_circuit::{Gate, StandardGate};
use num_complex::Complex64;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::random::{Generator, Placed};

fn divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { divisor(b, a % b) }
}

impl Generator {
    /// Widths of at least 1 that add up to at most `total`.
    fn widths<const N: usize>(&mut self, total: usize) -> [usize; N] {
        let mut widths = [1; N];
        let favourite = self.below(N);
        for _ in 0..self.below(total.saturating_sub(N) + 1) {
            widths[if self.below(2) == 0 { favourite } else { self.below(N) }] += 1;
        }
        widths
    }

    fn number(&mut self, width: usize) -> u64 {
        self.rng.random_range(0..1 << width)
    }

    /// A gate of arithmetic on up to so many qubits, if that is enough, and its width.
    fn arithmetic_gate(&mut self, most: usize) -> (Gate, usize) {
        let ([y], [x, z], [a, b, c]) = (self.widths(most), self.widths(most), self.widths(most));
        let [modulus, short_modulus] = [y, z].map(|width| 1 + self.number(width));
        let (constant, half) = (self.rng.random(), x.min(z));
        let factor = (self.number(y)..).find(|&factor| divisor(factor, modulus) == 1).unwrap_or(1);
        match self.below(16) {
            0 => (Gate::add(y, constant), y),
            1 => (Gate::add_register(x, z), x + z),
            2 => (Gate::add_with_carry(a, self.number(a)), a + 2),
            3 => (Gate::add_register_with_carry(half), 2 * half + 2),
            4 => (Gate::multiply(y, constant | 1), y),
            5 => (Gate::multiply_registers(a, b, c), a + b + c),
            6 => (Gate::modular_add(y, constant, modulus), y),
            7 => (Gate::modular_add_register(x, z, short_modulus), x + z),
            8 => (Gate::modular_multiply(y, factor, modulus), y),
            9 => (Gate::modular_power(x, z, constant, short_modulus), x + z),
            10 => (Gate::less_than(x, self.number(x + 1)), x + 1),
            11 => (Gate::greater_than_register(a, b), a + b + 1),
            12 => (Gate::phase_flip_if_less(y, self.number(y)), y),
            13 => (Gate::phase_flip_if_greater_register(x, z), x + z),
            14 => (Gate::lookup(Vec::from_iter((0..1 << x).map(|_| self.number(z))), z), x + z),
            _ => {
                let mut table = Vec::from_iter(0..1 << y);
                table.shuffle(&mut self.rng);
                (Gate::permutation(table), y)
            }
        }
    }

    /// One of any kind, perhaps with controls or raised to a power. `None` if the qubits were too few for it.
    pub fn arithmetic(&mut self) -> Option<Placed> {
        let (gate, width) = self.arithmetic_gate(self.qubits);
        let (exponent, controls) = ([1.0, 1.0, -1.0, 2.0, -3.0][self.below(5)], 2 * self.below(2));
        self.place((gate.pow(exponent), width), controls)
    }

    /// Normalised amplitudes, of which many may be zero.
    pub fn amplitudes(&mut self, qubits: usize) -> Vec<Complex64> {
        let (kept, sparseness) = (self.below(1 << qubits), 1 + 2 * self.below(2));
        let mut amplitude = |index| match index == kept || self.below(sparseness) == 0 {
            true => Complex64::from_polar(self.rng.random_range(0.1..1.0), self.rng.random_range(-4.0..4.0)),
            false => Complex64::ZERO,
        };
        let amplitudes = Vec::from_iter((0..1 << qubits).map(&mut amplitude));
        let length = amplitudes.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
        amplitudes.into_iter().map(|z| z / length).collect()
    }

    pub fn composite(&mut self) -> Option<Placed> {
        let width = 1 + self.below(4);
        let turn = |own: &mut Self| {
            let (pair, phase) = (own.amplitudes(1), Complex64::cis(own.rng.random()));
            [pair[0], -pair[1].conj() * phase, pair[1], pair[0].conj() * phase]
        };
        let gate = match self.below(4) {
            0 => Gate::qft(width),
            1 => Gate::inverse_qft(width),
            2 => Gate::multiplexed(Vec::from_iter((0..1 << (width - 1)).map(|_| turn(self)))),
            _ => Gate::prepare(self.amplitudes(width)),
        };
        self.place((gate, width), 1)
    }

    /// A Clifford gate under any of its names.
    pub fn clifford(&mut self) -> Option<Placed> {
        use StandardGate::{
            Cx, Cy, Cz, Dcx, Ecr, H, Iswap, P, Rx, Rxx, Ry, Ryy, Rz, Rzx, Rzz, S, Swap, Sx, U, X, Y,
        };
        const ROWS: &[StandardGate] = &[
            H, H, H, S, Sx, X, Y, Rx, Ry, Rz, P, U, Cx, Cx, Cx, Cy, Cz, Swap, Iswap, Dcx, Ecr, Rxx, Ryy, Rzz,
            Rzx,
        ];
        let (row, width) = (ROWS[self.below(ROWS.len())], 1 + self.below(3));
        let angles: [f64; 3] = std::array::from_fn(|_| f64::from(self.rng.random_range(-4..=4)) * FRAC_PI_2);
        let letters: String = (0..width).map(|_| ['I', 'X', 'Y', 'Z'][self.below(4)]).collect();
        let gate = match self.below(16) {
            0 => (Gate::pauli_rotation(angles[0], &letters), width),
            1 => (Gate::rx(2.0 * angles[0]).controlled_on([false]), 2),
            _ => (Gate::standard(row, &angles[..row.num_angles()]), row.num_qubits()),
        };
        self.place(gate, 0)
    }
}
