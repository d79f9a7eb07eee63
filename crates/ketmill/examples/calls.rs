//! Times a register that is driven gate by gate against the same circuit given whole:
//! `cargo run --release --example calls -- DEVICE FILE...`.

use std::time::Instant;

use ketmill::{Circuit, Gate, Simulator};
use ketmill_circuit::Step;

/// A call is timed over so many, which fit in the queue. The circuit is repeated to make them up.
const CALLS: usize = 20_000;

fn median<const N: usize>(mut time: impl FnMut() -> ketmill::Result<[f64; N]>) -> ketmill::Result<[f64; N]> {
    let (started, mut runs) = (Instant::now(), Vec::new());
    while runs.len() < 7 || started.elapsed().as_secs() < 1 {
        runs.push(time()?);
    }
    Ok(std::array::from_fn(|column| {
        runs.sort_by(|a, b| a[column].total_cmp(&b[column]));
        runs[runs.len() / 2][column]
    }))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let simulator =
        Simulator::new().device(arguments.next().ok_or("give a device and OpenQASM files")?.parse()?);
    for file in arguments {
        let circuit = Circuit::from_qasm_file(&file)?;
        let (mut machine, mut gates, zeros) =
            (circuit.start()?, Vec::new(), "0".repeat(circuit.num_qubits()));
        while let Step::Gate(gate) = machine.step()? {
            let (row, angles) = gate.standard().ok_or("a gate is not a standard one")?;
            gates.push((row, angles.to_vec(), Vec::from_iter(gate.qubits().map(|qubit| qubit.0 as usize))));
        }
        let driven = |calls| {
            let mut register = simulator.register(circuit.num_qubits())?;
            for (row, angles, qubits) in gates.iter().cycle().take(calls) {
                register.gate(Gate::standard(*row, angles), qubits.iter().copied())?;
            }
            ketmill::Result::Ok(register)
        };
        let [calls] = median(|| {
            let started = Instant::now();
            driven(CALLS).map(|_| [started.elapsed().as_secs_f64()])
        })?;
        let [live, whole] = median(|| {
            let started = Instant::now();
            let expected = simulator.state(&circuit)?.amplitude(&zeros)?;
            let (whole, started) = (started.elapsed(), Instant::now());
            assert!((driven(gates.len())?.amplitude(&zeros)? - expected).norm() < 1e-12);
            Ok([started.elapsed(), whole].map(|time| time.as_secs_f64()))
        })?;
        let (each, ratio) = (1e9 * calls / CALLS as f64, live / whole);
        println!(
            "{file}: {} gates, {each:.0} ns a call, {:.3} ms whole, {ratio:.2} times that gate by gate",
            gates.len(),
            1e3 * whole
        );
    }
    Ok(())
}
