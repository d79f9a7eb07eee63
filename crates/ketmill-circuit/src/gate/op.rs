//! A gate placed on qubits, and the primitives that it lowers to.

use std::f64::consts::FRAC_1_SQRT_2;
use std::sync::Arc;

use num_complex::Complex64;
use smallvec::SmallVec;

use super::arithmetic::Arithmetic;
use super::matrix::Matrix;
use super::operator::{NO_MATRIX, Operator, pauli_eigenvalues};
use super::table::{Shape, StandardGate};
use crate::error::{Result, bail};
use crate::pauli::Pauli;

/// A qubit of a circuit, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Qubit(pub u32);

/// A condition on a qubit, outside of which a gate does nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Control {
    /// The qubit that is tested.
    pub qubit: Qubit,
    /// The value that it must have: `false` makes a negative control.
    pub value: bool,
}

/// The few operations that a simulator must implement. Each comes with controls, and acts only where
/// all of them hold. In a table or matrix, the first target is the lowest index bit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Primitive<'a> {
    /// A factor of modulus 1, which is a global phase when there are no controls.
    Phase(Complex64),
    /// A unitary on one qubit.
    One {
        /// The qubit.
        target: Qubit,
        /// The matrix, row by row.
        matrix: [Complex64; 4],
    },
    /// An exchange of two qubits.
    Swap(Qubit, Qubit),
    /// A diagonal unitary on one or more qubits.
    Diagonal {
        /// The qubits.
        targets: &'a [Qubit],
        /// The factor for each of their basis states.
        entries: &'a [Complex64],
    },
    /// A unitary on two or more qubits.
    Unitary {
        /// The qubits.
        targets: &'a [Qubit],
        /// The matrix, row by row.
        matrix: &'a [Complex64],
    },
    /// A permutation of basis states, or a change of some of their signs.
    Arithmetic {
        /// The qubits.
        targets: &'a [Qubit],
        /// What it computes.
        arithmetic: &'a Arc<Arithmetic>,
    },
}

/// One application of a gate. Its qubits are distinct, and its matrix is unitary to rounding.
#[derive(Clone, Debug, PartialEq)]
pub struct GateOp {
    pub(super) operator: Operator,
    pub(super) targets: SmallVec<[Qubit; 4]>,
    pub(super) controls: SmallVec<[Control; 2]>,
}

type Sink<'s> = dyn FnMut(Primitive<'_>, &[Control]) + 's;

impl GateOp {
    /// The qubits that [`matrix`](Self::matrix) acts on.
    pub fn targets(&self) -> &[Qubit] {
        &self.targets
    }

    /// The conditions under which it acts: those that modifiers added, then the gate's own. So `cx` has
    /// one control, one target and the matrix of X.
    pub fn controls(&self) -> &[Control] {
        &self.controls
    }

    /// Every qubit in the order given: controls, then targets.
    pub fn qubits(&self) -> impl Iterator<Item = Qubit> {
        self.controls.iter().map(|control| control.qubit).chain(self.targets.iter().copied())
    }

    /// The row of the gate table and its angles, if this is such a gate, with or without added controls.
    pub fn standard(&self) -> Option<(StandardGate, &[f64])> {
        match &self.operator {
            Operator::Standard { gate, angles, adjoint: false } => {
                Some((*gate, &angles[..gate.num_angles()]))
            }
            _ => None,
        }
    }

    /// What a noise model calls it. With added controls, that is the standard gate which has them, if there is one.
    pub(crate) fn name(&self) -> Option<&'static str> {
        match self.operator {
            _ if self.controls.iter().any(|control| !control.value) => None,
            Operator::Standard { gate, adjoint: false, .. } if self.controls.len() == gate.num_controls() => {
                Some(gate.name())
            }
            Operator::Standard { gate, adjoint: false, .. } => {
                gate.with_controls(self.controls.len()).map(StandardGate::name)
            }
            Operator::Dense(_) if self.controls.is_empty() => Some("unitary"),
            Operator::Diagonal(_) if self.controls.is_empty() => Some("diagonal"),
            _ => None,
        }
    }

    /// The row-major matrix on [`targets`](Self::targets), with its true global phase. The first target
    /// is the lowest index bit. It has `4^n` entries, even for a long Pauli rotation or for arithmetic.
    pub fn matrix(&self) -> Vec<Complex64> {
        self.operator.matrix().entries.into_vec()
    }

    /// Gives `sink` the same operator, global phase included, as primitives in order of application.
    ///
    /// An identity may give none. Gates of the table with up to seven controls allocate nothing.
    pub fn lower(&self, sink: &mut dyn FnMut(Primitive<'_>, &[Control])) {
        match &self.operator {
            Operator::Standard { gate, .. } => {
                let matrix = self.operator.matrix();
                match gate.row().shape {
                    Shape::Dense => self.lower_dense(&matrix.entries, sink),
                    Shape::Diagonal => {
                        self.lower_diagonal(&matrix.diagonal().collect::<SmallVec<[_; 4]>>(), sink)
                    }
                    Shape::Swap => {
                        sink(Primitive::Swap(self.targets[0], self.targets[1]), &self.controls);
                        self.lower_diagonal(&[(0, 0), (1, 2), (2, 1), (3, 3)].map(|at| matrix[at]), sink);
                    }
                    Shape::Select => {
                        for low in [0, 1] {
                            let matrix =
                                [(0, 0), (0, 2), (2, 0), (2, 2)].map(|(r, c)| matrix[(r + low, c + low)]);
                            let controls = self.controls_and(self.targets[0], low == 1);
                            sink(Primitive::One { target: self.targets[1], matrix }, &controls);
                        }
                    }
                }
            }
            Operator::Pauli { string, angle, phase } => {
                self.lower_pauli(string, pauli_eigenvalues(*angle, *phase), sink)
            }
            Operator::Diagonal(entries) => self.lower_diagonal(entries, sink),
            Operator::Varying(_) => unreachable!("{NO_MATRIX}"),
            Operator::Dense(matrix) => self.lower_dense(&matrix.entries, sink),
            Operator::Composite(composite) => {
                for gate in &composite.gates {
                    let mut gate = gate.clone();
                    gate.qubits_mut().for_each(|qubit| *qubit = self.targets[qubit.0 as usize]);
                    gate.under(&self.controls).lower(sink);
                }
            }
            Operator::Arithmetic(arithmetic) => {
                sink(Primitive::Arithmetic { targets: &self.targets, arithmetic }, &self.controls)
            }
        }
    }

    /// The gates that undo the first so many of its [primitives](Self::lower), in order of application.
    pub fn undoing(&self, primitives: usize) -> Vec<Self> {
        let mut gates = Vec::new();
        self.lower(&mut |primitive, controls| {
            let dense = |entries: &[Complex64]| {
                Operator::from_matrix(Matrix { size: entries.len().isqrt(), entries: entries.into() })
            };
            let swap = Operator::Standard { gate: StandardGate::Swap, angles: [0.0; 4], adjoint: false };
            let (operator, targets) = match primitive {
                _ if gates.len() == primitives => return,
                Primitive::Phase(factor) => (dense(&[factor]), SmallVec::new()),
                Primitive::One { target, matrix } => (dense(&matrix), [target][..].into()),
                Primitive::Swap(a, b) => (swap, [a, b][..].into()),
                Primitive::Diagonal { targets, entries } => {
                    (Operator::Diagonal(entries.into()), targets.into())
                }
                Primitive::Unitary { targets, matrix } => (dense(matrix), targets.into()),
                Primitive::Arithmetic { targets, arithmetic } => {
                    (Operator::Arithmetic(arithmetic.clone()), targets.into())
                }
            };
            gates.push(Self { operator: operator.inverse(), targets, controls: controls.into() });
        });
        gates.reverse();
        gates
    }

    fn lower_dense(&self, matrix: &[Complex64], sink: &mut Sink<'_>) {
        match matrix.try_into() {
            Ok(matrix) => sink(Primitive::One { target: self.targets[0], matrix }, &self.controls),
            Err(_) => sink(Primitive::Unitary { targets: &self.targets, matrix }, &self.controls),
        }
    }

    fn lower_diagonal(&self, entries: &[Complex64], sink: &mut Sink<'_>) {
        match *entries {
            _ if entries.iter().all(|&entry| entry == Complex64::ONE) => {}
            [factor] => sink(Primitive::Phase(factor), &self.controls),
            [Complex64::ONE, factor] => {
                sink(Primitive::Phase(factor), &self.controls_and(self.targets[0], true))
            }
            _ => sink(Primitive::Diagonal { targets: &self.targets, entries }, &self.controls),
        }
    }

    /// Turns each letter into Z, gathers their parity on one qubit, applies the phase there, and undoes
    /// the rest. Only the phase needs the controls, since all else cancels without it.
    fn lower_pauli(&self, string: &[Pauli], eigenvalues: [Complex64; 2], sink: &mut Sink<'_>) {
        let letters = || string.iter().zip(&self.targets).filter(|(pauli, _)| **pauli != Pauli::I);
        let qubits: SmallVec<[Qubit; 16]> = letters().map(|(_, &qubit)| qubit).collect();
        let Some(&last) = qubits.last() else {
            return sink(Primitive::Phase(eigenvalues[0]), &self.controls);
        };
        // (P + Z)/√2 exchanges P with Z, and is its own inverse.
        let change_basis = |sink: &mut Sink<'_>| {
            for (&pauli, &target) in letters().filter(|(pauli, _)| **pauli != Pauli::Z) {
                let (one, lower) =
                    (Complex64::ONE, if pauli == Pauli::X { Complex64::ONE } else { Complex64::I });
                let matrix = [one, lower.conj(), lower, -one].map(|entry| entry * FRAC_1_SQRT_2);
                sink(Primitive::One { target, matrix }, &[]);
            }
        };
        let cx = |pair: &[Qubit], sink: &mut Sink<'_>| {
            let matrix = [0.0, 1.0, 1.0, 0.0].map(Complex64::from);
            sink(Primitive::One { target: pair[1], matrix }, &[Control { qubit: pair[0], value: true }]);
        };
        change_basis(sink);
        qubits.windows(2).for_each(|pair| cx(pair, sink));
        sink(Primitive::Diagonal { targets: &[last], entries: &eigenvalues }, &self.controls);
        qubits.windows(2).rev().for_each(|pair| cx(pair, sink));
        change_basis(sink);
    }

    fn controls_and(&self, qubit: Qubit, value: bool) -> SmallVec<[Control; 8]> {
        let mut controls = SmallVec::from_slice(&self.controls);
        controls.push(Control { qubit, value });
        controls
    }

    /// Adds controls in front, on qubits that the gate does not use.
    pub(crate) fn under(mut self, controls: &[Control]) -> Self {
        self.controls.insert_from_slice(0, controls);
        self
    }

    pub(crate) fn qubits_mut(&mut self) -> impl Iterator<Item = &mut Qubit> {
        self.controls.iter_mut().map(|control| &mut control.qubit).chain(&mut self.targets)
    }
}

pub(crate) fn check_distinct(qubits: &[Qubit]) -> Result<()> {
    let has_repeat = if qubits.len() <= 8 {
        (1..qubits.len()).any(|place| qubits[..place].contains(&qubits[place]))
    } else {
        let mut sorted = qubits.to_vec();
        sorted.sort_unstable();
        sorted.windows(2).any(|pair| pair[0] == pair[1])
    };
    if has_repeat {
        bail!("the same qubit is given twice");
    }
    Ok(())
}
