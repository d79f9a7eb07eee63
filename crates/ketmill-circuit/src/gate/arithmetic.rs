//! Reversible arithmetic on registers, as a function of basis states.

use std::sync::Arc;

use num_bigint::BigInt;

/// A permutation of the basis states of a *register*, which the value of some *inputs* selects.
///
/// Its qubits are the inputs, then the register, then the flag if it has one, each number with its lowest bit first.
/// The inputs give an [operand](Self::operand), and the [`Action`] says what that does to the register.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Arithmetic {
    pub(super) inputs: usize,
    pub(super) width: usize,
    pub(super) action: Action,
    pub(super) operand: Operand,
    /// An addition is made so many times. It is below the modulus.
    pub(super) times: u128,
}

/// What an [`Arithmetic`] does to the value of its register.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Adds the operand. A value that is not below the modulus stays.
    Add {
        /// At most `2^64`, or else `2^65`.
        modulus: u128,
    },
    /// Flips the bits that are set in the operand.
    Xor,
    /// Multiplies. A value that is not below the modulus stays.
    Multiply {
        /// It shares no divisor with the modulus.
        factor: u128,
        /// At most `2^64`.
        modulus: u128,
    },
    /// Replaces the value with the entry of that number.
    Permute(Arc<[u32]>),
    /// Leaves it. Where it is below the operand, flips the flag, or the sign if there is none.
    Compare {
        /// Whether there is a flag.
        flag: bool,
    },
}

/// A function of the inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operand {
    /// Their value plus a constant.
    Plus(u64),
    /// The lowest of them plus the value of the others.
    Carrying,
    /// The value of so many of the lowest times that of the others.
    Product(usize),
    Power {
        base: u128,
        modulus: u128,
    },
    Table(Arc<[u64]>),
}

/// Either both factors are below `2^64`, or the modulus is a power of two.
fn times(a: u128, b: u128, modulus: u128) -> u128 {
    reduced(a.wrapping_mul(b), modulus)
}

fn reduced(value: u128, modulus: u128) -> u128 {
    if modulus.is_power_of_two() { value & (modulus - 1) } else { value % modulus }
}

fn power(base: u128, exponent: u128, modulus: u128) -> u128 {
    (0..u128::BITS - exponent.leading_zeros()).rev().fold(1 % modulus, |power, bit| {
        times(times(power, power, modulus), if exponent >> bit & 1 == 1 { base } else { 1 }, modulus)
    })
}

pub(super) fn reciprocal(factor: u128, modulus: u128) -> Option<u128> {
    BigInt::from(factor).modinv(&modulus.into())?.try_into().ok()
}

/// Follows each cycle so many steps.
fn table_power(table: &[u32], exponent: i128) -> Arc<[u32]> {
    let (mut raised, mut cycle) = (vec![u32::MAX; table.len()], Vec::new());
    for first in 0..table.len() as u32 {
        if raised[first as usize] == u32::MAX {
            cycle.clear();
            cycle.extend(std::iter::successors(Some(first), |&at| {
                Some(table[at as usize]).filter(|&next| next != first)
            }));
            let later = cycle.iter().cycle().skip(exponent.rem_euclid(cycle.len() as i128) as usize);
            cycle.iter().zip(later).for_each(|(&from, &to)| raised[from as usize] = to);
        }
    }
    raised.into()
}

impl Arithmetic {
    /// The number of input qubits, at most 128.
    pub fn inputs(&self) -> usize {
        self.inputs
    }

    /// The number of qubits in the register, at most 65.
    pub fn width(&self) -> usize {
        self.width
    }

    /// All its qubits.
    pub fn num_qubits(&self) -> usize {
        self.inputs + self.width + usize::from(self.action == Action::Compare { flag: true })
    }

    /// The first of its qubits that it may change. It only reads those before.
    pub fn first_changed(&self) -> usize {
        self.inputs + if let Action::Compare { .. } = self.action { self.width } else { 0 }
    }

    /// What it does to the register.
    pub fn action(&self) -> &Action {
        &self.action
    }

    /// The operand for a value of the inputs. That of an addition is below the modulus, and that of [`Action::Xor`] fits
    /// the register.
    pub fn operand(&self, input: u128) -> u128 {
        let operand = match self.operand {
            Operand::Plus(constant) => input + u128::from(constant),
            Operand::Carrying => (input & 1) + (input >> 1),
            Operand::Product(low) => (input & ((1 << low) - 1)) * (input >> low),
            Operand::Power { base, modulus } => power(base, input, modulus),
            Operand::Table(ref table) => table[input as usize].into(),
        };
        match self.action {
            Action::Add { modulus } => times(reduced(operand, modulus), self.times, modulus),
            _ => operand,
        }
    }

    /// The operands for `first` with each combination of some more input bits set, the first of those changing fastest.
    pub fn operands<T>(&self, first: u128, bits: &[u32], convert: impl Fn(u128) -> T) -> Vec<T> {
        fn doubled(first: u128, steps: &[u128], join: impl Fn(u128, u128) -> u128) -> Vec<u128> {
            let mut all = Vec::with_capacity(1 << steps.len());
            all.push(first);
            for &step in steps {
                (0..all.len()).for_each(|index| all.push(join(all[index], step)));
            }
            all
        }
        if let Operand::Power { base, modulus } = self.operand {
            let factors = Vec::from_iter(bits.iter().map(|bit| power(base, 1 << bit, modulus)));
            let powers = doubled(self.operand(first), &factors, |a, b| times(a, b, modulus));
            return powers.into_iter().map(convert).collect();
        }
        let inputs = doubled(first, &Vec::from_iter(bits.iter().map(|bit| 1 << bit)), |a, b| a | b);
        inputs.into_iter().map(|input| convert(self.operand(input))).collect()
    }

    /// What a value of the register becomes, given the operand.
    pub fn image(&self, operand: u128, value: u128) -> u128 {
        match self.action {
            Action::Add { modulus } if value < modulus => reduced(value + operand, modulus),
            Action::Multiply { factor, modulus } if value < modulus => times(value, factor, modulus),
            Action::Xor => value ^ operand,
            Action::Permute(ref table) => table[value as usize].into(),
            _ => value,
        }
    }

    /// Acts on a basis state, given as the value of each of its qubits. Returns whether the sign flips.
    pub fn apply(&self, bits: &mut [bool]) -> bool {
        let number = |bits: &[bool]| bits.iter().rfold(0, |number, &bit| number << 1 | u128::from(bit));
        let (inputs, rest) = bits.split_at_mut(self.inputs);
        let (register, flag) = rest.split_at_mut(self.width);
        let (operand, value) = (self.operand(number(inputs)), number(register));
        let image = self.image(operand, value);
        register.iter_mut().enumerate().for_each(|(place, bit)| *bit = image >> place & 1 == 1);
        let is_below = matches!(self.action, Action::Compare { .. }) && value < operand;
        flag.iter_mut().for_each(|flag| *flag ^= is_below);
        is_below && flag.is_empty()
    }

    /// Done so many times, or undone.
    pub fn pow(&self, exponent: i128) -> Self {
        let with = |action| Self { action, ..self.clone() };
        match self.action {
            Action::Add { modulus } => {
                let more = exponent.rem_euclid(modulus as i128) as u128;
                Self { times: times(self.times, more, modulus), ..self.clone() }
            }
            Action::Multiply { factor, modulus } => {
                let base = reciprocal(factor, modulus).filter(|_| exponent < 0).unwrap_or(factor);
                with(Action::Multiply { factor: power(base, exponent.unsigned_abs(), modulus), modulus })
            }
            Action::Permute(ref table) => with(Action::Permute(table_power(table, exponent))),
            _ if exponent % 2 != 0 => self.clone(),
            // The operand zero flips no bit, and nothing is below it.
            _ => Self { operand: Operand::Product(0), ..self.clone() },
        }
    }
}
