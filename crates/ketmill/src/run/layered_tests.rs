//! Runs by the methods stabilizer and factored against the reference, and the choice among the methods.

use ketmill_circuit::Gate;
use ketmill_device::{GpuOptions, emulator};
use proptest::prelude::*;

use super::tests::all_on;
use super::*;
use crate::selftest::random::{Generator, Mix, circuit_of};
use crate::selftest::tests::{SHRUNK, cpu, mixes, seeded};
use crate::selftest::{SIGMAS, distance, reference, sigmas};

fn settings(method: Method, shots: u64) -> Settings<'static> {
    Settings { shots, seed: 7, method, ..Settings::new(Precision::F64) }
}

/// Clifford gates, measurements and resets. Pauli gates depend on outcomes, and with `branches` other gates too.
fn clifford_circuit(qubits: usize, events: usize, branches: bool, seed: u64) -> Circuit {
    let (mut generator, mut circuit) = (Generator::new(qubits, seed), Circuit::new(qubits));
    let (middle, last) = (circuit.register("middle", 3), circuit.register("last", qubits.min(4)));
    for _ in 0..events {
        for (gate, on) in Vec::from_iter((0..2 * qubits).filter_map(|_| generator.clifford())) {
            circuit.gate(gate, on);
        }
        let (qubit, bit) = (generator.below(qubits), middle.bit(generator.below(3)));
        let gates = [
            Gate::x(),
            Gate::y(),
            Gate::z(),
            if branches { Gate::h() } else { Gate::rx(std::f64::consts::PI) },
        ];
        let [a, b] = [(); 2].map(|()| gates[generator.below(4)].clone());
        let add = |gate: Gate| move |circuit: &mut Circuit| _ = circuit.gate(gate, [qubit]);
        match generator.below(8) {
            0 => circuit.reset(qubit),
            1 => circuit.if_then(bit ^ middle.bit(0), add(a)),
            2 => circuit.if_else(middle.equals(generator.below(4) as u128), add(a), add(b)),
            _ => circuit.measure(qubit, bit),
        };
    }
    generator
        .distinct(last.len())
        .into_iter()
        .enumerate()
        .for_each(|(bit, qubit)| _ = circuit.measure(qubit, last.bit(bit)));
    circuit
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn pauli_frames_follow_the_reference(qubits in 1..=7usize, events in 0..14usize, seed: u64) {
        let (circuit, places) = (clifford_circuit(qubits, events, false, seed), all_on(&cpu()));
        let settings = settings(Method::Auto, 4000 + seed % 100);
        prop_assert!(matches!(Route::choose(&circuit, settings, &places, false)?, Route::Frames(_)));
        prop_assert!(sigmas(&circuit, &run(&circuit, settings, &places, None)?.counts, settings.shots)? < SIGMAS);
    }

    #[test]
    fn branches_of_tableaux_follow_the_reference(qubits in 1..=7usize, events in 0..12usize, seed: u64) {
        let circuit = clifford_circuit(qubits, events, true, seed);
        let shots = [3000, 100_000_000][seed as usize % 2];
        let run = run(&circuit, settings(Method::Stabilizer, shots), &all_on(&cpu()), None)?;
        prop_assert_eq!((run.method, run.passes), (Method::Stabilizer, 0));
        prop_assert!(sigmas(&circuit, &run.counts, shots)? < SIGMAS);
    }

    #[test]
    fn factored_counts_follow_the_reference(qubits in 1..=8usize, events in 0..8usize, seed: u64) {
        let circuit = Generator::new(qubits, seed).dynamic_from(seed % 4 == 0, events);
        let shots = [5000, 1_000_000][seed as usize / 4 % 2];
        let run = run(&circuit, settings(Method::Factored, shots), &all_on(&cpu()), None)?;
        prop_assert!(sigmas(&circuit, &run.counts, shots)? < SIGMAS);
    }

    #[test]
    fn factored_states_match_the_reference(qubits in 1..=10usize, gates in 0..60usize, mix in mixes(), seed: u64) {
        let circuit = circuit_of(qubits, Generator::new(qubits, seed).gates(mix, gates));
        let state = run(&circuit, Settings { keep_state: true, ..settings(Method::Factored, 0) }, &all_on(&cpu()), None)?.state;
        prop_assert!(distance(&state.unwrap().to_vec()?, &reference::state(&circuit)?) < 1e-12);
    }
}

/// Rows of several words, in tableaux that grow, join and come apart.
#[test]
fn a_wide_clifford_circuit_and_its_inverse_leave_zeros_with_no_phase() {
    for seed in 0..4 {
        let mut generator = Generator::new(150, seed);
        let there = Vec::from_iter((0..200 << seed).filter_map(|_| generator.clifford()));
        let mut register = crate::Register::new(150).unwrap();
        for (number, (gate, on)) in there.iter().enumerate() {
            register.gate(gate.clone(), on.clone()).unwrap();
            if number % 50 == 0 {
                register.flush().unwrap();
            }
        }
        let copy = register.clone();
        let back = there.iter().rev().map(|(gate, on)| (gate.clone().inverse(), on.clone()));
        back.clone().for_each(|(gate, on)| _ = register.gate(gate, on).unwrap());
        assert!((register.amplitude(&"0".repeat(150)).unwrap() - 1.0).norm() < 1e-12);
        assert!((copy.clone().inner_product(&mut copy.clone()).unwrap() - 1.0).norm() < 1e-12);

        let circuit = circuit_of(150, there.iter().cloned().chain(back));
        let counts = run(&circuit, settings(Method::Auto, 100), &all_on(&cpu()), None).unwrap().counts;
        assert_eq!(counts.get(&"0".repeat(150)), 100);
    }
}

#[test]
fn factored_counts_do_not_depend_on_how_many_states_fit() {
    for seed in 0..10 {
        let circuit = Generator::new(7, seed).dynamic(7);
        let with_room_for = |states: u64| {
            let options = GpuOptions { max_memory: Some(states << 11), ..GpuOptions::default() };
            let device = emulator::open(emulator::describe(SHRUNK), 8, &options).unwrap();
            let counts =
                run(&circuit, settings(Method::Factored, 500), &all_on(&device), None).unwrap().counts;
            assert_eq!(device.memory(0).unwrap().current, 0);
            counts
        };
        assert_eq!(with_room_for(2), with_room_for(100));
    }
}

#[test]
fn auto_takes_the_method_that_suits_a_circuit() {
    let blocks = |count: usize, width: usize| {
        let block = |number: usize| {
            let gates = Generator::new(width, number as u64).entangling().into_iter();
            gates.map(move |(gate, on)| (gate, on.iter().map(|qubit| number * width + qubit).collect()))
        };
        circuit_of(count * width, (0..count).flat_map(block))
    };
    let cliffords = circuit_of(40, (0..400).filter_map(|seed| Generator::new(40, seed).clifford()));
    let rotations = circuit_of(18, Generator::new(18, 0).gates(Mix::Rotations, 400));
    for (circuit, method, widest) in [
        (blocks(1, 18), Method::Dense, 18),
        (rotations, Method::Dense, 18),
        (blocks(2, 6), Method::Dense, 12),
        (blocks(30, 10), Method::Factored, 10),
        (blocks(30, 1), Method::Factored, 0),
        (cliffords, Method::Stabilizer, 0),
    ] {
        let (settings, places) = (settings(Method::Auto, 100), all_on(&cpu()));
        let (explained, ran) =
            (explain(&circuit, settings, &places).unwrap(), run(&circuit, settings, &places, None).unwrap());
        assert_eq!((explained.method, ran.method, explained.state_qubits), (method, method, widest));
        assert_eq!((explained.passes, explained.placement), (ran.passes, ran.placement));
    }
}
