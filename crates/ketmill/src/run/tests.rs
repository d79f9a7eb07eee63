//! How a run uses its device: the memory that it takes, and the branches that it follows.

use std::sync::Mutex;

use ketmill_device::{Device, GpuOptions, Work, emulator};

use super::*;
use crate::devices::{Estimate, Job};
use crate::selftest::random::{Generator, Mix, circuit_of};
use crate::selftest::tests::{SHRUNK, cpu, on};
use crate::selftest::{SIGMAS, Suite, sigmas};

fn settings(shots: u64) -> Settings<'static> {
    Settings { shots, seed: 7, ..Settings::new(Precision::F64) }
}

pub fn all_on(device: &Arc<dyn Device>) -> Places {
    Places { wants_devices: false, ..Suite { site: &on([device]), precision: Precision::F64 }.places() }
}

/// The counts, and the width of each state that was asked for.
fn counts_and_widths(circuit: &Circuit, shots: u64) -> (Counts, Vec<u32>) {
    let (widths, places) = (Arc::new(Mutex::new(Vec::new())), all_on(&cpu()));
    let (heard, inner) = (widths.clone(), places.place.clone());
    let place = Arc::new(move |job: &Job, estimate: Estimate| {
        heard.lock().unwrap().push(job.wires);
        inner(job, estimate)
    });
    let counts = run(circuit, settings(shots), &Places { place, ..places }, None).unwrap().counts;
    (counts, widths.lock().unwrap().clone())
}

#[test]
fn counts_do_not_depend_on_how_many_states_fit() {
    for seed in 0..20 {
        let circuit = Generator::new(8, seed).dynamic_from(seed % 4 > 0, 7);
        let with_room_for = |states: u64| {
            let options = GpuOptions { max_memory: Some(states << 12), ..GpuOptions::default() };
            let device = emulator::open(emulator::describe(SHRUNK), 8, &options).unwrap();
            let explained = explain(&circuit, settings(500), &all_on(&device)).unwrap();
            let counts = run(&circuit, settings(500), &all_on(&device), None).unwrap().counts;
            let memory = device.memory(0).unwrap();
            assert!(memory.current == 0 && memory.peak.max(explained.peak_memory) <= states << 12);
            counts
        };
        let plenty = with_room_for(100);
        assert!(sigmas(&circuit, &plenty, 500).unwrap() < SIGMAS);
        assert_eq!(with_room_for(1), plenty);
        assert_eq!(with_room_for(4), plenty);
    }
}

#[test]
fn an_explanation_has_the_passes_of_the_run() {
    let circuit = circuit_of(9, Generator::new(9, 0).gates(Mix::Rotations, 300));
    let device = emulator::open(emulator::describe(SHRUNK), 8, &GpuOptions::default()).unwrap();
    let explained = explain(&circuit, settings(10), &all_on(&device)).unwrap();
    assert_eq!((device.memory(0).unwrap().peak, explained.peak_memory), (0, 16 << 9));

    // The observer hears of every pass but the first, and of the end.
    let mut reports = 0;
    run(&circuit, settings(10), &all_on(&device), Some(&mut |_| reports += 1)).unwrap();
    assert_eq!(explained.passes, reports);
    let last =
        [Work::Pass { tiles: 16, tile_bits: 5 }, Work::Weights { sums: 8 }, Work::Locate { targets: 10 }];
    assert!(explained.launches.ends_with(&last.map(|work| device.geometry(Precision::F64, work))));
}

#[test]
fn only_qubits_in_superposition_take_memory() {
    let mut circuit = Circuit::new(300);
    for qubit in 0..290 {
        circuit.x(qubit).rz(0.3, qubit).cx(qubit, qubit + 1).swap(qubit, 289 - qubit + 10);
    }
    circuit.h(17).cx(17, 250).cx(250, 299);
    let (counts, widths) = counts_and_widths(&circuit, 100);
    assert_eq!((counts.len(), widths), (2, vec![3]));
}

#[test]
fn a_measured_qubit_gives_its_memory_to_the_next() {
    let mut circuit = Circuit::new(40);
    let bit = circuit.register("c", 1).bit(0);
    for qubit in 0..40 {
        circuit.h(qubit).measure(qubit, bit).if_then(bit, |circuit| {
            circuit.x(qubit);
        });
    }
    let (counts, widths) = counts_and_widths(&circuit, 50);
    assert_eq!((counts.shots(), widths), (50, vec![1]));
}

#[test]
fn a_path_wider_than_the_rehearsed_one_starts_again_with_more_memory() {
    // Whichever outcome the rehearsal guesses, one of the two circuits is wide on the other.
    let restarts = [0, 1].map(|outcome| {
        let mut circuit = Circuit::new(19);
        let (coin, ends) = (circuit.register("coin", 1), circuit.register("ends", 2));
        circuit.h(0).measure(0, coin.bit(0)).if_then(coin.equals(outcome), |circuit| {
            circuit.h(1);
            for qubit in 2..19 {
                circuit.cx(qubit - 1, qubit);
            }
        });
        circuit.measure(1, ends.bit(0)).measure(18, ends.bit(1));
        let (counts, widths) = counts_and_widths(&circuit, 4000);
        assert!(sigmas(&circuit, &counts, 4000).unwrap() < SIGMAS);
        assert_eq!(widths.last(), Some(&18));
        widths.len() - 1
    });
    assert_eq!(restarts.iter().sum::<usize>(), 1);
}

#[test]
fn shots_cost_their_distinct_branches() {
    // The observer hears of every branch that ends.
    let mut circuit = Circuit::new(2);
    let bits = circuit.register("c", 3);
    for bit in 0..3 {
        circuit.h(0).cx(0, 1).measure(0, bits.bit(bit)).reset(0);
    }
    let mut reports = 0;
    let run = run(&circuit, settings(100_000_000), &all_on(&cpu()), Some(&mut |_| reports += 1));
    assert!(sigmas(&circuit, &run.unwrap().counts, 100_000_000).unwrap() < SIGMAS);
    assert!((1..=16).contains(&reports), "{reports}");
}
