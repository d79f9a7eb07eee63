//! A qubit that is entangled with nothing.

use num_complex::Complex64;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use smallvec::{SmallVec, smallvec};

use super::Layer;
use crate::Result;
use crate::plan::gate::{Matrix2, ROUNDING, unit};
use crate::stabilizer::{Clifford, Recognised, quarters};

/// It is always in `f64`, on the host. A basis state has an amplitude of exactly zero.
#[derive(Clone, Copy)]
pub struct Lone {
    amplitudes: [Complex64; 2],
    /// The gates since it was in a basis state.
    gates: u32,
}

impl Lone {
    pub fn known(value: bool) -> Self {
        Self { amplitudes: [!value, value].map(|is| f64::from(is).into()), gates: 0 }
    }

    /// The amplitudes need not be normalised.
    pub fn new(amplitudes: [Complex64; 2]) -> Self {
        let mut lone = Self { amplitudes, gates: 0 };
        lone.settle();
        lone
    }

    pub fn state(&self) -> [Complex64; 2] {
        let length = self.amplitudes.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
        self.amplitudes.map(|z| z / length)
    }

    pub fn value(&self) -> Option<bool> {
        self.amplitudes.iter().position(|&z| z == Complex64::ZERO).map(|zero| zero == 0)
    }

    /// The square of what rounding can have left of a zero. The errors of the gates add up at random.
    fn noise(&self) -> f64 {
        ROUNDING * ROUNDING * (1.0 + f64::from(self.gates) / 4.0)
    }

    fn settle(&mut self) {
        if let Some(zero) = self.amplitudes.iter().position(|z| z.norm_sqr() <= self.noise()) {
            (self.amplitudes[zero], self.gates) = (Complex64::ZERO, 0);
        }
    }

    fn after(&self, m: &Matrix2) -> [Complex64; 2] {
        let [a, b] = self.amplitudes;
        [m[0] * a + m[1] * b, m[2] * a + m[3] * b]
    }

    pub fn apply(&mut self, matrix: &Matrix2) {
        (self.amplitudes, self.gates) = (self.after(matrix), self.gates.saturating_add(1));
        self.settle();
    }

    /// The phase that a gate gives it, if the gate does nothing else.
    pub fn eigenvalue(&self, matrix: &Matrix2) -> Option<Complex64> {
        let ([a, b], [c, d]) = (self.amplitudes, self.after(matrix));
        ((a * d - b * c).norm_sqr() <= ROUNDING * ROUNDING).then(|| unit(a.conj() * c + b.conj() * d))
    }

    /// The Clifford gates that make it from zero in some slot, if there are any.
    pub fn as_stabilizer(&self, slot: u32) -> Option<Recognised> {
        let [a, b] = self.amplitudes;
        let (gates, phase): (SmallVec<_>, _) = match self.value() {
            Some(false) => (smallvec![], a),
            Some(true) => (smallvec![Clifford::X(slot)], b),
            None => match quarters(b / a, 2.0 * self.noise().sqrt())? {
                0 => (smallvec![Clifford::H(slot)], a),
                quarters => (smallvec![Clifford::H(slot), Clifford::S(slot, quarters)], a),
            },
        };
        Some(Recognised { gates, phase: unit(phase) })
    }

    /// A unitary that makes it from zero.
    pub fn preparation(&self) -> Matrix2 {
        let [a, b] = self.state();
        [a, -b.conj(), b, a.conj()]
    }
}

impl Layer for Lone {
    fn marginal(&self, _: &[usize]) -> Result<Vec<f64>> {
        Ok(self.state().map(|z| z.norm_sqr()).into())
    }

    fn amplitudes(&self, set: &[usize], varying: &[usize]) -> Result<Vec<Complex64>> {
        Ok(self.state()[set.len()..][..1 + varying.len()].into())
    }

    fn sample(&self, _: &[usize], shots: usize, rng: &mut ChaCha8Rng) -> Result<Vec<Vec<u64>>> {
        let one = self.state()[1].norm_sqr();
        let word = |_| (0..64).fold(0, |word, bit| word | u64::from(rng.random::<f64>() < one) << bit);
        Ok(vec![(0..shots.div_ceil(64)).map(word).collect()])
    }

    fn collapse(&mut self, _: usize, value: bool, _: f64) {
        *self = Self { amplitudes: [unit(self.amplitudes[usize::from(value)]), Complex64::ZERO], gates: 0 };
    }
}
