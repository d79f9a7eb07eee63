//! Random calls on registers, each of which is held to a plain vector.

use std::iter::zip;

use ketmill_circuit::{Gate, Qubit};
use num_complex::Complex64;

use super::random::{Generator, Mix, Placed};
use super::{SIGMAS, distance, reference, tolerance, worse};
use crate::{ErrorKind, Register, Result};

/// A forced outcome is this likely or else impossible, and a state this far from a product or else one.
const CLEARLY: f64 = 0.05;
const NEARLY_ZERO: f64 = 1e-13;

/// Some registers, and the state that each must have.
pub struct Calls {
    pub registers: Vec<Register>,
    state: Vec<Complex64>,
    generator: Generator,
    most_qubits: usize,
    /// Of 16 gates, so many are Clifford gates.
    cliffords: usize,
    /// An earlier state, and clones of the registers from then.
    earlier: Option<(Vec<Complex64>, Vec<Register>)>,
    /// The largest so far. It is infinite after a wrong outcome or a missing refusal.
    pub error: f64,
}

fn value_at(index: usize, qubits: &[usize]) -> usize {
    qubits.iter().rfold(0, |value, qubit| value << 1 | index >> qubit & 1)
}

fn inner(a: &[Complex64], b: &[Complex64]) -> Complex64 {
    zip(a, b).map(|(a, b)| a.conj() * b).sum()
}

fn normalised(state: impl IntoIterator<Item = Complex64>) -> Vec<Complex64> {
    let state = Vec::from_iter(state);
    let length = inner(&state, &state).re.sqrt();
    state.into_iter().map(|z| z / length).collect()
}

fn apply(state: &mut [Complex64], (gate, qubits): &Placed) -> Result<()> {
    reference::apply(
        state,
        &gate.clone().on(&Vec::from_iter(qubits.iter().map(|&qubit| Qubit(qubit as u32))))?,
    );
    Ok(())
}

impl Calls {
    /// The registers have no qubits yet.
    pub fn new(registers: Vec<Register>, most_qubits: usize, cliffords: usize, seed: u64) -> Result<Self> {
        let (state, generator) = (vec![Complex64::ONE], Generator::new(0, seed));
        let mut calls =
            Self { registers, state, generator, most_qubits, cliffords, earlier: None, error: 0.0 };
        calls.allocate(most_qubits.div_ceil(2))?;
        Ok(calls)
    }

    fn qubits(&self) -> usize {
        self.state.len().ilog2() as usize
    }

    fn some_qubits(&mut self, most: usize) -> Vec<usize> {
        let count = self.generator.below(most.min(self.qubits()) + 1);
        self.generator.distinct(count)
    }

    fn others(&self, qubits: &[usize]) -> Vec<usize> {
        (0..self.qubits()).filter(|qubit| !qubits.contains(qubit)).collect()
    }

    /// Makes a call on each register, which gives its error.
    fn each(&mut self, mut call: impl FnMut(&mut Register) -> Result<f64>) -> Result<()> {
        self.registers
            .iter_mut()
            .try_for_each(|register| call(register).map(|error| self.error = worse(self.error, error)))
    }

    fn each_refuses<T>(&mut self, mut call: impl FnMut(&mut Register) -> Result<T>) -> Result<()> {
        self.each(|register| {
            Ok(if call(register).is_err_and(|error| error.kind() == ErrorKind::Input) {
                0.0
            } else {
                f64::INFINITY
            })
        })
    }

    pub fn compare(&mut self) -> Result<()> {
        let state = self.state.clone();
        self.each(|register| Ok(distance(&register.to_vec()?, &state)))
    }

    /// Some gates, and then a call of another kind.
    pub fn step(&mut self) -> Result<()> {
        self.generator.qubits = self.qubits();
        for _ in 0..self.generator.below(2 * self.qubits() + 1) {
            let gate = self.gate();
            gate.iter().try_for_each(|gate| self.apply(gate))?;
        }
        let room = self.most_qubits - self.qubits();
        match self.generator.below(14) {
            0..3 => self.measure_pauli(),
            3 => self.release(),
            4 | 5 => self.read(),
            6 => self.allocate(room.min(3)),
            7 | 8 => self.compose(room),
            9 | 10 => self.split_off(),
            11 => self.overlap(),
            12 => self.swap_amplitudes(),
            _ => self.compare(),
        }
    }

    fn gate(&mut self) -> Option<Placed> {
        match (self.generator.below(16) < self.cliffords, self.generator.below(8)) {
            (true, _) => self.generator.clifford(),
            (_, 0 | 1) => self.generator.arithmetic(),
            (_, 2) => self.generator.composite(),
            (_, 3) => self.generator.gates(Mix::Permutations, 1).pop(),
            _ => self.generator.gates(Mix::Everything, 1).pop(),
        }
    }

    fn apply(&mut self, gate: &Placed) -> Result<()> {
        apply(&mut self.state, gate)?;
        self.each(|register| register.gate(gate.0.clone(), gate.1.iter().copied()).map(|_| 0.0))
    }

    fn allocate(&mut self, count: usize) -> Result<()> {
        self.state.resize(self.state.len() << count, Complex64::ZERO);
        self.each(|register| register.allocate(count).map(|_| 0.0))
    }

    /// One register measures, and the others are made to follow it.
    fn measure_pauli(&mut self) -> Result<()> {
        let qubits = self.some_qubits(3);
        let letters: String =
            qubits.iter().map(|_| ['I', 'X', 'Y', 'Z', 'Z', 'Z'][self.generator.below(6)]).collect();
        let mut turned = self.state.clone();
        apply(&mut turned, &(Gate::pauli_rotation(-std::f64::consts::PI, &letters), qubits.clone()))?;
        let halves = [1.0, -1.0].map(|sign| {
            Vec::from_iter(zip(&self.state, &turned).map(|(a, b)| (a - sign * b * Complex64::I) / 2.0))
        });
        let (weights, on) = (halves.each_ref().map(|half| inner(half, half).re), || qubits.iter().copied());
        if let Some(impossible) = weights.iter().position(|&weight| weight < 1e-28) {
            self.each_refuses(|register| register.force_pauli(&letters, on(), impossible == 1))?;
        }
        let leader = self.generator.below(self.registers.len());
        let mut measured = self.registers[leader].clone();
        let drawn = match letters.chars().all(|letter| letter == 'Z') {
            true => measured.measure_parity(on()),
            false => measured.measure_pauli(&letters, on()),
        }?;
        // An unlikely outcome would magnify the errors so far.
        let value = drawn != (weights[usize::from(drawn)] < CLEARLY);
        let weight = weights[usize::from(value)];
        self.each(|register| Ok((register.force_pauli(&letters, on(), value)? - weight).abs()))?;
        if value == drawn {
            self.registers[leader] = measured;
        }
        self.state = normalised(halves[usize::from(value)].iter().copied());
        Ok(())
    }

    fn marginal(&self, qubits: &[usize]) -> Vec<f64> {
        let mut weights = vec![0.0; 1 << qubits.len()];
        self.state.iter().enumerate().for_each(|(index, z)| weights[value_at(index, qubits)] += z.norm_sqr());
        weights
    }

    fn release(&mut self) -> Result<()> {
        let qubits = self.some_qubits(2);
        let weights = self.marginal(&qubits);
        let value = (0..weights.len()).max_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap_or_default();
        let values = Vec::from_iter((0..qubits.len()).map(|place| value >> place & 1 == 1));
        let kept = self.state.iter().enumerate().filter(|(index, _)| value_at(*index, &qubits) == value);
        self.state = normalised(kept.map(|(_, &z)| z));
        self.each(|register| {
            let probability = register.force_many(zip(qubits.clone(), values.clone()))?;
            Ok(if register.release(qubits.clone())? == values {
                (probability - weights[value]).abs()
            } else {
                f64::INFINITY
            })
        })
    }

    /// The state as a row for each value of some qubits.
    fn rows(&self, qubits: &[usize]) -> Vec<Vec<Complex64>> {
        let mut rows = vec![Vec::new(); 1 << qubits.len()];
        self.state.iter().enumerate().for_each(|(index, &z)| rows[value_at(index, qubits)].push(z));
        rows
    }

    fn bits(&self, index: usize) -> String {
        (0..self.qubits()).rev().map(|qubit| if index >> qubit & 1 == 1 { '1' } else { '0' }).collect()
    }

    fn read(&mut self) -> Result<()> {
        let (qubits, index) = (self.some_qubits(4), self.generator.below(self.state.len()));
        let (weights, rows) = (self.marginal(&qubits), self.rows(&qubits));
        let density =
            Vec::from_iter(rows.iter().flat_map(|row| rows.iter().map(|column| inner(column, row))));
        let (bits, amplitude, shots) =
            (self.bits(index), self.state[index], [300, 1_000_000][self.generator.below(2)]);
        self.each(|register| {
            let counts = register.sample(qubits.clone(), shots)?;
            let is_plausible = |(value, weight): (usize, &f64)| {
                let key: String = (0..qubits.len())
                    .rev()
                    .map(|place| if value >> place & 1 == 1 { '1' } else { '0' })
                    .collect();
                let (count, expected) = (counts.get(&key) as f64, shots as f64 * weight);
                (count - expected).abs()
                    <= SIGMAS * (expected.sqrt() + 1.0) + shots as f64 * tolerance(register.precision())
            };
            if counts.shots() != shots || !weights.iter().enumerate().all(is_plausible) {
                return Ok(f64::INFINITY);
            }
            let off = zip(register.probabilities(qubits.clone())?, &weights)
                .map(|(a, b)| (a - b).abs())
                .fold(0.0, worse);
            let off = worse(off, distance(&register.density_matrix(qubits.clone())?, &density));
            Ok(worse(off, (register.amplitude(&bits)? - amplitude).norm()))
        })
    }

    /// Adds a register whose state has been given, or made by gates and perhaps read.
    fn compose(&mut self, room: usize) -> Result<()> {
        let count = self.generator.below(room + 1);
        let (is_given, is_read) =
            (self.cliffords < 16 && self.generator.below(2) == 0, self.generator.below(2) == 0);
        let mut added = Vec::from_iter((0..1 << count).map(|index| Complex64::from(f64::from(index == 0))));
        added = if is_given { self.generator.amplitudes(count) } else { added };
        self.generator.qubits = count;
        let (first, gates) = (added.clone(), Vec::from_iter((0..3 * count).filter_map(|_| self.gate())));
        gates.iter().try_for_each(|gate| apply(&mut added, gate))?;
        self.state = added.iter().flat_map(|high| self.state.iter().map(move |low| high * low)).collect();
        self.each(|register| {
            let mut other = register.split_off([])?;
            other.allocate(count)?;
            if is_given {
                other.set_state(&first)?;
            }
            gates.iter().try_for_each(|(gate, on)| other.gate(gate.clone(), on.iter().copied()).map(drop))?;
            if is_read {
                other.flush()?;
            }
            register.compose(&other).map(|_| 0.0)
        })
    }

    /// Takes out some qubits and puts them back after the others, or gives them a new state.
    fn split_off(&mut self) -> Result<()> {
        let qubits = self.some_qubits(self.most_qubits);
        let (rows, others) = (self.rows(&qubits), self.others(&qubits));
        let heaviest = rows.iter().max_by(|a, b| inner(a, a).re.total_cmp(&inner(b, b).re));
        let rest = normalised(heaviest.into_iter().flatten().copied());
        let product = Vec::from_iter(rows.iter().flat_map(|row| {
            let along = inner(&rest, row);
            rest.iter().map(move |z| z * along)
        }));
        match distance(&product, &rows.concat()) {
            CLEARLY.. => self.each_refuses(|register| register.discard(qubits.clone())),
            ..NEARLY_ZERO if self.cliffords < 16 && self.generator.below(3) == 0 => {
                let new = self.generator.amplitudes(qubits.len());
                let state = Vec::from_iter(
                    (0..self.state.len())
                        .map(|index| new[value_at(index, &qubits)] * rest[value_at(index, &others)]),
                );
                self.state = state.clone();
                self.each(|register| {
                    // What it replaces may have had any phase.
                    register.prepare(qubits.clone(), &new)?;
                    let phase = inner(&register.to_vec()?, &state);
                    register.gphase(phase.arg()).map(|_| (phase.norm() - 1.0).abs())
                })
            }
            ..NEARLY_ZERO => {
                self.state = rows.concat();
                self.each(|register| {
                    register.split_off(qubits.clone()).and_then(|part| register.compose(&part)).map(|_| 0.0)
                })
            }
            _ => Ok(()),
        }
    }

    fn overlap(&mut self) -> Result<()> {
        let now = (self.state.clone(), self.registers.clone());
        let Some((state, mut clones)) =
            self.earlier.replace(now).filter(|(state, _)| state.len() == self.state.len())
        else {
            return Ok(());
        };
        let (expected, turn) = (inner(&self.state, &state), self.generator.below(clones.len()));
        self.each(|register| {
            clones.rotate_left(turn);
            let off = (register.inner_product(&mut clones[0])? - expected).norm();
            Ok(worse(off, (clones[0].fidelity(register)? - expected.norm_sqr()).abs()))
        })
    }

    fn swap_amplitudes(&mut self) -> Result<()> {
        let [a, b] = [(); 2].map(|()| self.generator.below(self.state.len()));
        if a == b || self.cliffords == 16 {
            return Ok(());
        }
        self.state.swap(a, b);
        let [a, b] = [a, b].map(|index| self.bits(index));
        self.each(|register| {
            let changes = [(&a[..], register.amplitude(&b)?), (&b[..], register.amplitude(&a)?)];
            register.set_amplitudes(changes).map(|()| 0.0)
        })
    }
}
