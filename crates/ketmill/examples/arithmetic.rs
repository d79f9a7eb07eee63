//! Times arithmetic on a state in which every qubit is in superposition:
//! `cargo run --release --example arithmetic -- DEVICE QUBITS`.

use std::time::Instant;

use ketmill::{Gate, Method, Simulator};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let mut next = || arguments.next().ok_or("give a device and a number of qubits");
    let simulator = Simulator::new().device(next()?.parse()?).method(Method::Dense);
    let qubits: usize = next()?.parse()?;
    if !(4..=56).contains(&qubits) {
        return Err("give from 4 to 56 qubits".into());
    }
    let (half, mut register) = (qubits / 2, simulator.register(qubits)?);
    for qubit in 0..qubits {
        register.ry(0.3 + qubit as f64, qubit)?;
    }
    let modulus = (1 << half) - 1;
    for (name, gate) in [
        ("one rotation", Gate::rx(0.3)),
        ("add_register", Gate::add_register(half, half)),
        ("modular_multiply", Gate::modular_multiply(half, modulus - 2, modulus)),
        ("modular_power", Gate::modular_power(half, half, 7, modulus)),
        ("greater_than_register", Gate::greater_than_register(half, half - 1)),
    ] {
        let mut times = Vec::new();
        for _ in 0..7 {
            let started = Instant::now();
            register.gate(gate.clone(), 0..gate.num_qubits()?)?.flush()?;
            times.push(started.elapsed());
        }
        times.sort();
        println!("{name}: {:.3?}", times[times.len() / 2]);
    }
    Ok(())
}
