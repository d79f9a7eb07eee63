//! Checks every operation of a device along the batch axis, and the outer bits.

use ketmill_circuit::{Circuit, Step};
use ketmill_device::{BufferSpec, Device};
use ketmill_kernel::{Coefficient, Condition, Factor, Op, Pass, Pattern, Precision, Subcube, Term};
use num_complex::Complex64;

use super::distance;
use super::random::{Generator, Mix, circuit_of};
use crate::Result;
use crate::plan::{Order, Paging, Planner};
use crate::state::Wiring;

/// Runs the same passes on one state, and on a batch whose second member has conjugate coefficients and so
/// must end as the conjugate. Returns the largest distance.
pub fn error(device: &dyn Device, precision: Precision, qubits: u32) -> Result<f64> {
    let spec = |members| BufferSpec { qubits, members, precision };
    let (mut single, mut batch) = (device.allocate(spec(1))?, device.allocate(spec(3))?);
    single.write(0, &[Complex64::ONE])?;
    for (member, first) in (0..).zip([1.0, 1.0, -1.0]) {
        batch.write(member << qubits, &[first.into()])?;
    }
    let for_three = |pass: &Pass| {
        let conjugate: Vec<_> = pass.coefficients.iter().map(Complex64::conj).collect();
        let coefficients = [&pass.coefficients[..], &conjugate, &pass.coefficients].concat();
        Pass { members: 3, coefficients, ..pass.clone() }
    };

    let mut generator = Generator::new(qubits as usize, 0);
    let circuit =
        circuit_of(qubits as usize, [generator.entangling(), generator.gates(Mix::Everything, 100)].concat());
    let mut planner = Planner::new(Paging::whole(qubits, device.shape(precision, qubits)), precision);
    let mut passes = Vec::new();
    plan(&circuit, &mut planner, |order| passes.extend_from_slice(order.passes()))?;
    passes
        .iter()
        .try_for_each(|pass| single.run(pass, 0).and_then(|_| batch.run(&for_three(pass), 0)).map(drop))?;
    batch.run(&for_three(&outer_phases(&passes[passes.len() - 1], planner.cube())), 1 << 40)?;

    let masks: Vec<u64> = (0..qubits).map(|bit| 1 << bit).collect();
    let normalised =
        |stored: Vec<Complex64>| stored.into_iter().map(|z| z * planner.factor().norm()).collect();
    let expected: Vec<Complex64> = normalised(single.gather(0, &masks)?);
    let changes: [fn(&Complex64) -> Complex64; 3] =
        [|z| z * Complex64::I, |z| (z * Complex64::I).conj(), |z| -z * Complex64::I];
    (0..).zip(changes).try_fold(0.0, |worst, (member, change)| {
        let got: Vec<Complex64> = normalised(batch.gather(member << qubits, &masks)?);
        Ok(super::worse(worst, distance(&got, &expected.iter().map(change).collect::<Vec<_>>())))
    })
}

/// Gives `hear` the orders for a circuit of gates alone.
pub fn plan(circuit: &Circuit, planner: &mut Planner, mut hear: impl FnMut(Order)) -> Result<()> {
    let (mut machine, mut wiring) = (circuit.start()?, Wiring::new(circuit.num_qubits()));
    while let Step::Gate(gate) = machine.step()? {
        wiring.apply(&gate, &mut |gate| planner.push(gate));
    }
    planner.flush(|order, _| {
        hear(order);
        Ok(())
    })
}

/// A pass on the tile of `like` that multiplies by `i` if bit 40 is set, and by -1 if bit 41 is.
fn outer_phases(like: &Pass, source: Subcube) -> Pass {
    let term = |bit, value| Term {
        when: Condition { address: Pattern::default().and(bit, true), ..Condition::default() },
        value: Coefficient(value),
    };
    Pass {
        source,
        store: like.load.clone(),
        ops: vec![Op::Scale {
            registers: Pattern::default(),
            factor: Factor { base: Coefficient(0), terms: 0..2 },
        }],
        terms: vec![term(40, 1), term(41, 2)],
        coefficients: vec![Complex64::ONE, Complex64::I, -Complex64::ONE],
        ..like.clone()
    }
}
