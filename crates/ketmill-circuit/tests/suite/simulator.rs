//! A slow, exact simulator that follows every branch. It uses only `Machine` and `GateOp::matrix`.

use std::collections::BTreeMap;

use ketmill_circuit::{Circuit, Complex64, Control, Error, Machine, Outcome, Qubit, Step, Ticket};

/// The probability of each result, under Qiskit's keys.
pub type Distribution = BTreeMap<String, f64>;

pub fn apply(state: &mut [Complex64], matrix: &[Complex64], targets: &[Qubit], controls: &[Control]) {
    let spread =
        |index: usize| targets.iter().enumerate().map(|(i, qubit)| (index >> i & 1) << qubit.0).sum();
    let offsets: Vec<usize> = (0..1 << targets.len()).map(spread).collect();
    let mut old = Vec::new();
    for base in (0..state.len()).filter(|base| base & offsets[offsets.len() - 1] == 0) {
        if controls.iter().all(|control| (base >> control.qubit.0 & 1 == 1) == control.value) {
            old.clear();
            old.extend(offsets.iter().map(|offset| state[base + offset]));
            for (row, offset) in matrix.chunks(offsets.len()).zip(&offsets) {
                state[base + offset] = row.iter().zip(&old).map(|(entry, amplitude)| entry * amplitude).sum();
            }
        }
    }
}

/// A measurement's ticket is the number of its qubit, and stays open until something disturbs that qubit.
#[derive(Clone)]
struct Branch<'c> {
    machine: Machine<'c>,
    /// Not normalised: its squared norm is the probability of the branch.
    state: Vec<Complex64>,
    open: u64,
    /// A step to take again after a split.
    pending: Option<Step<'c>>,
}

impl Branch<'_> {
    fn collapsed(&self, qubit: u32, value: bool) -> Self {
        let mut branch = self.clone();
        let indices = (0..self.state.len()).filter(|index| (index >> qubit & 1 == 1) != value);
        indices.for_each(|index| branch.state[index] = Complex64::ZERO);
        branch.machine.resolve(Ticket(qubit), value);
        branch.open &= !(1 << qubit);
        if let Some(Step::Reset(_)) = branch.pending {
            branch.pending = None;
            (0..self.state.len())
                .filter(|i| value && i >> qubit & 1 == 1)
                .for_each(|i| branch.state.swap(i, i ^ 1 << qubit));
        }
        branch
    }

    /// Runs to the end, or to the qubit on which the branch splits.
    fn run(&mut self) -> Result<Option<u32>, Error> {
        loop {
            let step = self.pending.take().map_or_else(|| self.machine.step(), Ok)?;
            let split = match &step {
                Step::Noise(_) => unreachable!("these circuits have none"),
                Step::Done => return Ok(None),
                Step::Need(ticket) => return Ok(Some(ticket.0)),
                Step::Reset(qubit) => Some(qubit),
                Step::Gate(gate) => gate.targets().iter().find(|qubit| self.open >> qubit.0 & 1 == 1),
                Step::Measure(_) => None,
            };
            if let Some(&Qubit(qubit)) = split {
                self.pending = Some(step);
                return Ok(Some(qubit));
            } else if let Step::Gate(gate) = step {
                apply(&mut self.state, &gate.matrix(), gate.targets(), gate.controls());
            } else if let Step::Measure(Qubit(qubit)) = step {
                self.open |= 1 << qubit;
                self.machine.record(Outcome::Later(Ticket(qubit)));
            }
        }
    }
}

pub fn distribution(circuit: &Circuit) -> Result<Distribution, Error> {
    let mut state = vec![Complex64::ZERO; 1 << circuit.num_qubits()];
    state[0] = Complex64::ONE;
    let mut branches = vec![Branch { machine: circuit.start()?, state, open: 0, pending: None }];
    let mut distribution = Distribution::new();
    while let Some(mut branch) = branches.pop() {
        if let Some(qubit) = branch.run()? {
            let is_likely =
                |branch: &Branch| branch.state.iter().map(Complex64::norm_sqr).sum::<f64>() > 1e-14;
            branches.extend(
                [false, true].map(|value| branch.collapsed(qubit, value)).into_iter().filter(is_likely),
            );
            continue;
        }
        let outputs = branch.machine.outputs();
        for (index, amplitude) in branch.state.iter().enumerate().filter(|(_, z)| z.norm_sqr() > 1e-20) {
            let mut digits = outputs.iter().map(|outcome| match *outcome {
                Outcome::Known(value) => {
                    if value {
                        '1'
                    } else {
                        '0'
                    }
                }
                Outcome::Later(ticket) => {
                    if index >> ticket.0 & 1 == 1 {
                        '1'
                    } else {
                        '0'
                    }
                }
            });
            let words: Vec<String> =
                circuit.registers().iter().map(|r| digits.by_ref().take(r.len()).collect()).collect();
            *distribution.entry(words.join(" ").chars().rev().collect()).or_default() += amplitude.norm_sqr();
        }
    }
    Ok(distribution)
}

/// The matrix of a circuit of gates, column by column.
pub fn unitary(circuit: &Circuit) -> Vec<Complex64> {
    let mut columns = identity(circuit.num_qubits());
    let mut machine = circuit.start().unwrap();
    while let Step::Gate(gate) = machine.step().unwrap() {
        apply(&mut columns, &gate.matrix(), gate.targets(), gate.controls());
    }
    columns
}

/// Seen as one state, its low index bits are the rows, so applying a gate multiplies from the left.
pub fn identity(qubits: usize) -> Vec<Complex64> {
    (0..1usize << (2 * qubits)).map(|i| f64::from(i % ((1 << qubits) + 1) == 0).into()).collect()
}
