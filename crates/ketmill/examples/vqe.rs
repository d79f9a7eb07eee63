//! Finds the ground energy of a ring of spins in a transverse field, by descending a gradient: `vqe [SPINS] [DEVICE]`.

use std::f64::consts::PI;

use ketmill::{Circuit, Gradient, Observable, Simulator};

const FIELD: f64 = 0.8;

fn hamiltonian(spins: usize) -> Result<Observable, ketmill::CircuitError> {
    let terms =
        |q| Ok(Observable::pauli("ZZ", [q, (q + 1) % spins])? * -1.0 + Observable::pauli("X", [q])? * -FIELD);
    (0..spins).map(terms).sum()
}

/// The ring is a system of free fermions, each of whose modes is empty.
fn exact_energy(spins: usize) -> f64 {
    let cosine = |mode| (PI * (2 * mode + 1) as f64 / spins as f64).cos();
    (0..spins).map(|mode| -(1.0 + FIELD * FIELD - 2.0 * FIELD * cosine(mode)).sqrt()).sum()
}

/// Each layer evolves under the bonds and then under the field, and all its spins share two parameters.
fn ansatz(spins: usize) -> Circuit {
    let mut circuit = Circuit::new(spins);
    (0..spins).for_each(|q| _ = circuit.h(q));
    for layer in 0..spins {
        let [bond, field] = ["bond", "field"].map(|name| circuit.parameter(&format!("{name}{layer}")));
        (0..spins).for_each(|q| _ = circuit.rzz(&bond, q, (q + 1) % spins));
        (0..spins).for_each(|q| _ = circuit.rx(&field, q));
    }
    circuit
}

/// With the number of steps, which have momentum.
fn lowest_energy(simulator: &Simulator, spins: usize) -> ketmill::Result<(f64, usize)> {
    let (mut prepared, hamiltonian) = (simulator.prepare(&ansatz(spins))?, hamiltonian(spins)?);
    let (mut values, mut speeds, mut steps) = (vec![-0.3; 2 * spins], vec![0.0; 2 * spins], 0);
    loop {
        let Gradient { expectation, derivatives, .. } = prepared.gradient(&hamiltonian, &values)?;
        if steps == 20_000 || derivatives.iter().all(|slope| slope.abs() < 1e-7) {
            return Ok((expectation, steps));
        }
        for ((value, speed), slope) in values.iter_mut().zip(&mut speeds).zip(derivatives) {
            *speed = 0.95 * *speed - 0.3 * slope / (spins * spins) as f64;
            *value += *speed;
        }
        steps += 1;
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut arguments = std::env::args().skip(1);
    let spins = arguments.next().map_or(Ok(8), |text| text.parse())?;
    let simulator = Simulator::new().device(arguments.next().as_deref().unwrap_or("auto").parse()?);
    if !(2..=40).contains(&spins) {
        return Err("give from 2 to 40 spins".into());
    }
    let (energy, steps) = lowest_energy(&simulator, spins)?;
    println!("{energy:.10} after {steps} steps; the ground energy is {:.10}", exact_energy(spins));
    Ok(())
}

#[test]
fn it_reaches_the_ground_energy() {
    let (energy, _) = lowest_energy(&Simulator::new(), 6).unwrap();
    assert!((energy - exact_energy(6)).abs() < 1e-10, "{energy}");
}
