//! Gates whose angles have free parameters.

use smallvec::SmallVec;

use super::operator::Operator;
use super::power::Exponent;
use super::table::{Inverse, ONE};
use super::{Gate, GateOp, Qubit, StandardGate};
use crate::error::{Error, Result, bail};
use crate::parameter::{Expression, Operand, Tape};
use crate::pauli::Pauli;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    Standard(StandardGate),
    Rotation(Vec<Pauli>),
}

/// A gate applied `power` times, or else its inverse.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Varying {
    pub kind: Kind,
    pub angles: SmallVec<[Expression; 4]>,
    pub power: i128,
}

/// A larger power of a gate that is no plain rotation would be as many gates.
const MOST_POWER: u128 = 1 << 10;

/// `exp(-i weight angle P/2)` for a Pauli string `P`.
#[derive(Clone, Debug)]
pub struct Rotation {
    /// The letters of the string, none of which is the identity.
    pub letters: SmallVec<[(Qubit, Pauli); 4]>,
    /// A constant factor of the angle.
    pub weight: f64,
    /// The angle.
    pub angle: Expression,
}

impl Varying {
    pub fn pow(&self, exponent: Exponent) -> Result<Self> {
        let Exponent::Integer(k) = exponent else {
            bail!("a gate that has a free parameter can be raised only to a whole power");
        };
        let mut raised = self.clone();
        match self.kind {
            Kind::Standard(gate) if !matches!(gate.row().inverse, Inverse::Rotation) => {
                raised.power = self.power.saturating_mul(k)
            }
            _ => raised.angles[0] = &self.angles[0] * k as f64,
        }
        if raised.power.unsigned_abs() > MOST_POWER {
            bail!("a power of this gate is past the limit of {MOST_POWER} while it has a free parameter");
        }
        Ok(raised)
    }
}

impl GateOp {
    /// Whether an angle has a free parameter. It then has [`rotations`](Self::rotations), and no matrix or primitives.
    pub fn is_varying(&self) -> bool {
        matches!(self.operator, Operator::Varying(_))
    }

    /// The rotations that make such a gate where its controls hold, global phase included, in order of application.
    pub fn rotations(&self) -> Vec<Rotation> {
        let Operator::Varying(varying) = &self.operator else { return Vec::new() };
        let rotation = |string: &mut dyn Iterator<Item = Pauli>, angle: usize, weight: f64| Rotation {
            letters: self.targets.iter().copied().zip(string).filter(|letter| letter.1 != Pauli::I).collect(),
            weight: weight * varying.power.signum() as f64,
            angle: if angle == ONE { 1.0.into() } else { varying.angles[angle].clone() },
        };
        let mut once = match &varying.kind {
            Kind::Rotation(string) => vec![rotation(&mut string.iter().copied(), 0, 1.0)],
            Kind::Standard(gate) => {
                Vec::from_iter(gate.row().rotations.iter().map(|&(string, angle, weight)| {
                    rotation(&mut string.chars().filter_map(Pauli::from_letter), angle, weight)
                }))
            }
        };
        if varying.power < 0 {
            once.reverse();
        }
        (0..varying.power.unsigned_abs()).flat_map(|_| once.clone()).collect()
    }

    /// Puts in the numbers, if a tape has one for each angle.
    pub(crate) fn bind(&mut self, tape: &mut Tape) -> Result<(), Error> {
        let Operator::Varying(varying) = &self.operator else { return Ok(()) };
        let mut angles = SmallVec::<[f64; 4]>::new();
        for angle in &varying.angles {
            let Operand::Constant(value) = tape.add(angle)? else { return Ok(()) };
            angles.push(value);
        }
        let operator = match &varying.kind {
            Kind::Standard(gate) => Gate::standard(*gate, &angles).operator?,
            Kind::Rotation(string) => {
                Operator::Pauli { string: string[..].into(), angle: angles[0], phase: 0.0 }
            }
        };
        self.operator = operator.pow(Exponent::Integer(varying.power))?;
        Ok(())
    }
}
