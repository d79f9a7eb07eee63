//! Inverses and powers of a gate that is defined as a sequence of others.

use std::collections::BTreeSet;

use super::matrix::Matrix;
use super::operator::Operator;
use super::power::{self, Exponent};
use super::{GateOp, Qubit};
use crate::error::{Result, bail};
use crate::limits;

/// Some gates, applied `repeats` times over.
#[derive(Clone, Debug)]
pub(crate) struct Sequence {
    gates: Vec<GateOp>,
    repeats: usize,
}

impl Sequence {
    pub fn new(gates: Vec<GateOp>) -> Self {
        Self { gates, repeats: 1 }
    }

    pub fn len(&self) -> usize {
        self.gates.len() * self.repeats
    }

    pub fn get(&self, index: usize) -> Option<&GateOp> {
        (index < self.len()).then(|| &self.gates[index % self.gates.len()])
    }

    /// `spend` hears of costly work before it starts, in interpreter steps, and may refuse it.
    pub fn pow(mut self, exponent: Exponent, mut spend: impl FnMut(usize) -> Result<()>) -> Result<Self> {
        if self.len() > 1 {
            let qubits = Vec::from_iter(BTreeSet::from_iter(self.gates.iter().flat_map(GateOp::qubits)));
            spend(self.gates.len())?;
            let varying = self.gates.iter().find(|gate| gate.is_varying());
            if let Exponent::Integer(k) = exponent {
                let total = k.unsigned_abs().saturating_mul(self.len() as u128);
                // A matrix costs 2^n multiplications an amplitude and 8^n to raise, so it must save many gates.
                let is_wide = qubits.len() > limits::POWER_QUBITS;
                if is_wide || varying.is_some() || k.unsigned_abs() <= 1 || total <= 16 << (2 * qubits.len())
                {
                    if total > limits::EXPANSION as u128 {
                        bail!("this power expands past the limit of {} gates", limits::EXPANSION);
                    } else if k < 0 {
                        self.gates.reverse();
                        self.gates.iter_mut().for_each(|gate| gate.operator = gate.operator.inverse());
                    }
                    return Ok(Self { repeats: self.repeats * k.unsigned_abs() as usize, ..self });
                }
            }
            varying.map(|gate| gate.operator.pow(exponent)).transpose()?;
            power::check_qubits(qubits.len())?;
            spend(self.gates.len().saturating_mul(1 << (2 * qubits.len())))?;
            self = Self::new(vec![self.as_one(&qubits)?]);
        }
        if let (1, [gate]) = (self.repeats, &mut self.gates[..]) {
            spend(4 << (3 * gate.targets.len()))?;
            gate.operator = gate.operator.pow(exponent)?;
        }
        Ok(self)
    }

    /// The whole sequence as one gate on `qubits`, which are sorted and include all that it uses.
    fn as_one(&self, qubits: &[Qubit]) -> Result<GateOp> {
        let operator = Operator::from_matrix(product(&self.gates, qubits))
            .pow(Exponent::Integer(self.repeats as i128))?;
        Ok(GateOp { operator, targets: qubits.into(), controls: Default::default() })
    }
}

/// The matrix of some gates on `qubits`, which are sorted and include all that they use.
pub(super) fn product(gates: &[GateOp], qubits: &[Qubit]) -> Matrix {
    let mask = |qubit| 1usize << qubits.partition_point(|&other| other < qubit);
    let mut product = Matrix::identity(1 << qubits.len());
    for gate in gates {
        let matrix = gate.operator.matrix();
        // The bits of the product's index that each index of the gate's matrix sets.
        let spread = gate.targets.iter().fold(vec![0], |low, &target| {
            low.iter().copied().chain(low.iter().map(|bits| bits | mask(target))).collect()
        });
        let mut next = Matrix::zero(product.size);
        for base in (0..product.size).filter(|base| base & spread[matrix.size - 1] == 0) {
            let acts = gate.controls.iter().all(|control| (base & mask(control.qubit) != 0) == control.value);
            for (i, &entry) in matrix.entries.iter().enumerate() {
                let (row, column) = (i / matrix.size, i % matrix.size);
                let entry = if acts { entry } else { f64::from(row == column).into() };
                next.add_row(base | spread[row], entry, &product, base | spread[column]);
            }
        }
        product = next;
    }
    product
}
