//! A deliberately plain simulator: one gate's matrix at a time, in `f64`, on every qubit.

use std::collections::BTreeMap;

use ketmill_circuit::{
    Arithmetic, Circuit, Control, GateOp, Machine, Noise, Observable, Outcome, Pauli, Primitive, Qubit,
    Readout, Step,
};
use num_complex::Complex64;

use crate::Result;

/// A branch that is less likely than this is dropped.
const IMPOSSIBLE: f64 = 1e-26;

pub fn apply(state: &mut [Complex64], gate: &GateOp) {
    let mut is_done = false;
    gate.lower(&mut |primitive, controls| {
        if let Primitive::Arithmetic { targets, arithmetic } = primitive {
            compute(state, arithmetic, targets, controls);
            is_done = true;
        }
    });
    if !is_done {
        multiply(state, &gate.matrix(), gate.targets(), gate.controls());
    }
}

/// One basis state at a time, as the matrix may be huge.
fn compute(state: &mut [Complex64], arithmetic: &Arithmetic, targets: &[Qubit], controls: &[Control]) {
    let (old, mut bits) = (state.to_vec(), Vec::new());
    for (index, amplitude) in old.into_iter().enumerate() {
        let is_set = |qubit: &Qubit| index >> qubit.0 & 1 == 1;
        if controls.iter().all(|control| is_set(&control.qubit) == control.value) {
            bits.clear();
            bits.extend(targets.iter().map(is_set));
            let sign = if arithmetic.apply(&mut bits) { -1.0 } else { 1.0 };
            let changes =
                targets.iter().zip(&bits).map(|(qubit, &bit)| usize::from(bit != is_set(qubit)) << qubit.0);
            state[index ^ changes.sum::<usize>()] = amplitude * sign;
        }
    }
}

fn multiply(state: &mut [Complex64], matrix: &[Complex64], targets: &[Qubit], controls: &[Control]) {
    let size = 1 << targets.len();
    let offset = |row: usize| (0..).zip(targets).map(|(bit, qubit)| (row >> bit & 1) << qubit.0).sum();
    let offsets: Vec<usize> = (0..size).map(offset).collect();
    let (mask, value) = controls.iter().fold((offsets[size - 1], 0), |(mask, value), control| {
        (mask | 1 << control.qubit.0, value | usize::from(control.value) << control.qubit.0)
    });
    let mut old = vec![Complex64::ZERO; size];
    for first in (0..state.len()).filter(|index| index & mask == value) {
        old.iter_mut().zip(&offsets).for_each(|(old, offset)| *old = state[first + offset]);
        for (row, offset) in matrix.chunks(size).zip(&offsets) {
            state[first + offset] = row.iter().zip(&old).map(|(entry, old)| entry * old).sum();
        }
    }
}

fn zeros(circuit: &Circuit) -> Vec<Complex64> {
    (0..1usize << circuit.num_qubits()).map(|index| f64::from(index == 0).into()).collect()
}

/// The state after the gates that open a circuit.
pub fn state(circuit: &Circuit) -> Result<Vec<Complex64>> {
    let (mut state, mut machine) = (zeros(circuit), circuit.start()?);
    while let Step::Gate(gate) = machine.step()? {
        apply(&mut state, &gate);
    }
    Ok(state)
}

/// The mean of an observable and of its square, times the squared norm.
pub fn moments(state: &[Complex64], observable: &Observable) -> [f64; 2] {
    let mut image = vec![Complex64::ZERO; state.len()];
    for (coefficient, letters) in observable.terms() {
        for (index, amplitude) in state.iter().enumerate() {
            let (to, factor) =
                letters.iter().fold((index, Complex64::ONE), |(to, factor), &(Qubit(qubit), pauli)| {
                    let sign = if index >> qubit & 1 == 1 { -1.0 } else { 1.0 };
                    match pauli {
                        Pauli::I => (to, factor),
                        Pauli::X => (to ^ 1 << qubit, factor),
                        Pauli::Y => (to ^ 1 << qubit, factor * Complex64::I * sign),
                        Pauli::Z => (to, factor * sign),
                    }
                });
            image[to] += amplitude * factor * coefficient;
        }
    }
    [state.iter().zip(&image).map(|(own, other)| (own.conj() * other).re).sum(), weight(&image)]
}

/// Follows every outcome and every Kraus operator to the end. A branch's state has its probability as its squared norm.
pub fn each_branch(circuit: &Circuit, mut visit: impl FnMut(&Machine, &[Complex64])) -> Result<()> {
    let mut branches = vec![(circuit.start()?, zeros(circuit))];
    while let Some((mut machine, mut state)) = branches.pop() {
        match machine.step()? {
            Step::Gate(gate) => {
                apply(&mut state, &gate);
                branches.push((machine, state));
            }
            Step::Noise(noise) => {
                branches.extend(images(&state, &noise).map(|image| (machine.clone(), image)))
            }
            Step::Measure(qubit) => {
                let (channel, Readout(errors)) = circuit.measurement_noise(qubit);
                let noise =
                    channel.map(|channel| Noise { channel: channel.clone(), qubits: [qubit][..].into() });
                let states =
                    noise.map(|noise| Vec::from_iter(images(&state, &noise))).unwrap_or_else(|| vec![state]);
                for (value, half) in states.iter().flat_map(|state| halves(state, qubit, false)) {
                    let error = errors[usize::from(value)];
                    for (recorded, share) in
                        [(value, 1.0 - error), (!value, error)].into_iter().filter(|way| way.1 > 0.0)
                    {
                        let mut machine = machine.clone();
                        machine.record(Outcome::Known(recorded));
                        branches.push((machine, half.iter().map(|z| z * share.sqrt()).collect()));
                    }
                }
            }
            Step::Reset(qubit) => {
                branches.extend(halves(&state, qubit, true).map(|(_, half)| (machine.clone(), half)));
            }
            Step::Need(_) | Step::Done => visit(&machine, &state),
        }
    }
    Ok(())
}

/// What each operator of a channel makes of a state.
fn images(state: &[Complex64], Noise { channel, qubits }: &Noise) -> impl Iterator<Item = Vec<Complex64>> {
    let image = |operator| {
        let mut image = state.to_vec();
        multiply(&mut image, operator, qubits, &[]);
        image
    };
    channel.operators().map(image).filter(|image| weight(image) > IMPOSSIBLE)
}

/// The probability of each key of the counts.
pub fn distribution(circuit: &Circuit) -> Result<BTreeMap<String, f64>> {
    let mut distribution = BTreeMap::new();
    each_branch(circuit, |machine, state| {
        *distribution.entry(key(circuit, machine)).or_default() += weight(state)
    })?;
    Ok(distribution)
}

fn weight(state: &[Complex64]) -> f64 {
    state.iter().map(Complex64::norm_sqr).sum()
}

/// The possible parts of a state with each value of a qubit, which is then cleared if `reset`.
fn halves(state: &[Complex64], qubit: Qubit, reset: bool) -> impl Iterator<Item = (bool, Vec<Complex64>)> {
    let bit = 1 << qubit.0;
    let half = move |value: bool| {
        let mut half = vec![Complex64::ZERO; state.len()];
        for index in (0..state.len()).filter(|index| (index & bit != 0) == value) {
            half[if reset { index & !bit } else { index }] = state[index];
        }
        (value, half)
    };
    [false, true].into_iter().map(half).filter(|(_, half)| weight(half) > IMPOSSIBLE)
}

fn key(circuit: &Circuit, machine: &Machine) -> String {
    let digit = |bit: Outcome| if bit == Outcome::Known(true) { '1' } else { '0' };
    let mut digits = machine.outputs().into_iter().rev().map(digit);
    let registers = circuit.registers().iter().rev();
    registers
        .map(|register| digits.by_ref().take(register.len()).collect())
        .collect::<Vec<String>>()
        .join(" ")
}
