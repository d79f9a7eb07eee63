//! Gates that are made of others: the Fourier transform, multiplexers and the preparation of a state.

use std::f64::consts::PI;
use std::sync::Arc;

use num_complex::Complex64;

use super::matrix::Matrix;
use super::operator::Operator;
use super::{Gate, GateOp, Qubit, UNITARITY_TOLERANCE};
use crate::error::{Result, bail};
use crate::limits;

/// The phases between qubits that are further apart add up to less than `2^-62`, which no amplitude can show.
const FOURIER_REACH: usize = 64;

/// Gates on the qubits from 0 to `width`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Composite {
    pub width: usize,
    pub gates: Vec<GateOp>,
}

impl Composite {
    fn new(width: usize) -> Self {
        Self { width, gates: Vec::new() }
    }

    fn push(&mut self, gate: Gate, qubits: impl IntoIterator<Item = usize>) -> Result<()> {
        self.gates.push(gate.on(&Vec::from_iter(qubits.into_iter().map(|qubit| Qubit(qubit as u32))))?);
        Ok(())
    }

    /// Adds a gate on `target` that acts where `selectors` spell a number.
    fn select(
        &mut self,
        gate: Gate,
        selectors: std::ops::Range<usize>,
        number: usize,
        target: usize,
    ) -> Result<()> {
        let values = (0..selectors.len()).map(|bit| number >> bit & 1 == 1);
        self.push(gate.controlled_on(values), selectors.chain([target]))
    }

    fn finish(self) -> Result<Operator> {
        Ok(Operator::Composite(Arc::new(self)))
    }

    pub fn inverse(&self) -> Self {
        let undo = |gate: &GateOp| GateOp { operator: gate.operator.inverse(), ..gate.clone() };
        Self { width: self.width, gates: self.gates.iter().rev().map(undo).collect() }
    }
}

fn check_size(what: &str, entries: usize, noun: &str) -> Result<usize> {
    if !entries.is_power_of_two() {
        bail!("{what} has 2^n {noun}, not {entries}");
    } else if entries > 1 << limits::MULTIPLEXED_QUBITS {
        bail!("{what} of 2^{} {noun} is past the limit of 2^{}", entries.ilog2(), limits::MULTIPLEXED_QUBITS);
    }
    Ok(entries.ilog2() as usize)
}

impl Gate {
    /// The quantum Fourier transform, which takes `|x>` to the sum of `exp(2πixy / 2^n) |y>`, normalised. The first
    /// qubit is the lowest bit of both.
    pub fn qft(num_qubits: usize) -> Self {
        Self::new(|| {
            if num_qubits > limits::FOURIER_QUBITS {
                bail!(
                    "a Fourier transform of {num_qubits} qubits is past the limit of {}",
                    limits::FOURIER_QUBITS
                );
            }
            let mut whole = Composite::new(num_qubits);
            for high in (0..num_qubits).rev() {
                whole.push(Self::h(), [high])?;
                for distance in 1..=high.min(FOURIER_REACH) {
                    whole.push(Self::cp(PI / (distance as f64).exp2()), [high - distance, high])?;
                }
            }
            (0..num_qubits / 2).try_for_each(|low| whole.push(Self::swap(), [low, num_qubits - 1 - low]))?;
            whole.finish()
        })
    }

    /// The inverse of [`qft`](Self::qft).
    pub fn inverse_qft(num_qubits: usize) -> Self {
        Self::qft(num_qubits).inverse()
    }

    /// One of `2^n` row-major unitaries on the last qubit, chosen by the value of the `n` before it, of which the first
    /// is the lowest bit.
    pub fn multiplexed(matrices: impl AsRef<[[Complex64; 4]]>) -> Self {
        let matrices = matrices.as_ref();
        Self::new(|| {
            let selectors = check_size("a multiplexer", matrices.len(), "matrices")?;
            let mut whole = Composite::new(selectors + 1);
            for (number, matrix) in matrices.iter().enumerate() {
                whole.select(Self::unitary(matrix), 0..selectors, number, selectors)?;
            }
            whole.finish()
        })
    }

    /// A unitary that takes all zeros to these amplitudes, in whose index the first qubit is the lowest bit.
    ///
    /// Their norm must be 1 to within 1e-8, and is then made so exactly.
    pub fn prepare(amplitudes: impl AsRef<[Complex64]>) -> Self {
        let mut level = amplitudes.as_ref().to_vec();
        Self::new(|| {
            let mut whole = Composite::new(check_size("a state to prepare", level.len(), "amplitudes")?);
            let norm = level.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt();
            if !(0.0..=UNITARITY_TOLERANCE).contains(&(norm - 1.0).abs()) {
                bail!("the state to prepare has the norm {norm:?}, and needs 1");
            }
            // Each qubit shares out what the higher ones have left, so the gates are found from the last to the first.
            for target in 0..whole.width {
                let lengths =
                    Vec::from_iter(level.chunks(2).map(|pair| pair[0].norm().hypot(pair[1].norm())));
                for (number, (pair, &length)) in level.chunks(2).zip(&lengths).enumerate() {
                    if length >= f64::MIN_POSITIVE && (pair[0], pair[1]) != (length.into(), Complex64::ZERO) {
                        let [a, b] = [pair[0], pair[1]].map(|z| z / length);
                        let matrix = Matrix::from_rows([[a, -b.conj()], [b, a.conj()]]);
                        let gate = Self::new(|| Ok(Operator::from_matrix(matrix)));
                        whole.select(gate, target + 1..whole.width, number, target)?;
                    }
                }
                level = lengths.into_iter().map(Complex64::from).collect();
            }
            if whole.width == 0 {
                whole.push(Self::diagonal(level), [])?;
            }
            whole.gates.reverse();
            whole.finish()
        })
    }
}
