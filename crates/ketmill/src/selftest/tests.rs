//! The conformance suite and property tests on the CPU and on emulated GPUs.

use std::sync::Arc;

use ketmill_circuit::Gate;
use ketmill_device::cpu::{Cpu, InstructionSet, Options};
use ketmill_device::{Device, DeviceKind, GpuOptions, HostMemory, Limits, emulator};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;
use crate::Cluster;

pub(crate) fn cpu() -> Arc<dyn Device> {
    Cpu::open(Options::default()).unwrap()
}

pub(crate) fn shrunk_cpu(instructions: InstructionSet) -> Arc<dyn Device> {
    Cpu::open(Options { instructions, shrunk: true, ..Options::default() }).unwrap()
}

pub(crate) fn on<'a>(devices: impl IntoIterator<Item = &'a Arc<dyn Device>>) -> Site {
    Site::new(devices.into_iter().cloned().collect(), HostMemory::new(None), Cluster::default())
}

/// 5-qubit tiles and short programs.
pub(crate) const SHRUNK: Limits = Limits {
    register_bits: 2,
    threads: 8,
    shared_bytes: 1 << 10,
    argument_bytes: 3 << 10,
    barriers_apart: false,
};

pub(crate) fn gpu(limits: Limits, has_f64: bool, subgroup_size: u32) -> Arc<dyn Device> {
    let mut info = emulator::describe(limits);
    info.has_f64 = has_f64;
    emulator::open(
        info,
        subgroup_size,
        &GpuOptions { subgroup_size: Some(subgroup_size), ..GpuOptions::default() },
    )
    .unwrap()
}

pub(crate) fn shrunk_gpu() -> Arc<dyn Device> {
    gpu(SHRUNK, true, 4)
}

pub(crate) fn assert_passes(site: &Site, precision: Precision, max_qubits: u32) {
    let mut checks = Vec::new();
    Suite { site, precision }.run(max_qubits, &mut |check| checks.push(check)).unwrap();
    assert!(
        checks.len() > 5 && checks.iter().all(Check::passed),
        "{precision}, {:?}: {checks:#?}",
        site.squeeze
    );
}

fn assert_conforms(device: &Arc<dyn Device>, max_qubits: u32) {
    device.info().precisions().for_each(|precision| assert_passes(&on([device]), precision, max_qubits));
}

#[test]
fn every_instruction_set_conforms_with_shrunk_tiles() {
    for instructions in InstructionSet::available() {
        assert_conforms(&shrunk_cpu(instructions), 14);
    }
}

#[test]
fn the_cpu_conforms() {
    assert_conforms(&cpu(), 20);
}

#[test]
fn the_gpu_kernels_conform_with_shrunk_tiles() {
    for (has_f64, subgroup_size, barriers_apart) in [(true, 1, false), (true, 8, true), (false, 4, false)] {
        assert_conforms(&gpu(Limits { barriers_apart, ..SHRUNK }, has_f64, subgroup_size), 10);
    }
}

#[test]
fn the_kernels_for_each_vendor_match_the_reference() {
    for (vendor, shared_kib, subgroup_size) in [
        (Limits::NVIDIA, 113, 32),
        (Limits::NVIDIA, 48, 32),
        (0x1002, 64, 64),
        (0x8086, 32, 8),
        (0x106b, 16, 4),
    ] {
        let device =
            gpu(Limits::new(vendor, DeviceKind::Discrete, 1024, shared_kib << 10), true, subgroup_size);
        for &precision in Precision::ALL {
            for (mix, qubits) in Mix::ALL.into_iter().zip([15, 14, 14, 9, 13, 14]) {
                let error =
                    Suite { site: &on([&device]), precision }.random_error(qubits, mix, 100, 0).unwrap();
                assert!(error < tolerance(precision), "{vendor:x}, {mix:?} in {precision}: {error}");
            }
        }
    }
}

#[test]
fn the_size_of_subgroup_changes_no_bit_of_a_result() {
    let limits = Limits::new(0, DeviceKind::Software, 1024, 32 << 10);
    let circuit = Generator::new(11, 0).gates(Mix::Rotations, 200);
    let result = |size| {
        let suite = Suite { site: &on([&gpu(limits, true, size)]), precision: Precision::F32 };
        let run = suite.simulate(&circuit_of(11, circuit.clone()), 5, true).unwrap();
        (run.counts, run.state.unwrap().to_vec().unwrap())
    };
    let without_shuffles = result(1);
    assert!(Limits::SUBGROUP_SIZES.into_iter().all(|size| result(size) == without_shuffles));
}

#[test]
fn wrong_results_fail_their_checks() {
    let (zero, one) = (Complex64::ZERO, Complex64::ONE);
    assert_eq!(distance(&[one, zero], &[-one, zero]), 2.0);
    assert!(worst([0.0, f64::NAN, 1.0], Ok).unwrap().is_nan());

    let coin = |theta: f64| {
        let mut circuit = Circuit::new(1);
        circuit.ry(theta, 0).measure_all();
        circuit
    };
    let counts = Suite { site: &on([&cpu()]), precision: Precision::F64 }.simulate(&coin(1.5), 10_000, false);
    let off_from = |theta| sigmas(&coin(theta), &counts.as_ref().unwrap().counts, 10_000).unwrap();
    assert!(off_from(1.5) < SIGMAS && off_from(1.6) > SIGMAS);
    assert_eq!(off_from(0.0), f64::INFINITY);
}

#[test]
fn lean_forms_keep_single_precision_in_range_whatever_the_angles() {
    // Each rotation leaves its tangent owed, and each 4x4 matrix lets the norm grow.
    for angle in [2e-4, 0.02, 0.3, 1.5] {
        let layer = (0..18).map(|qubit| (Gate::u(angle, 0.1, 0.2), vec![qubit]));
        let layer = layer.chain((1..18).map(|qubit| (Gate::cz(), vec![qubit - 1, qubit])));
        let mut generator = Generator::new(18, 0);
        let gates =
            (0..4).flat_map(|_| generator.entangling().into_iter().chain(layer.clone()).chain(layer.clone()));
        let error = Suite { site: &on([&cpu()]), precision: Precision::F32 }
            .state_error(&circuit_of(18, gates))
            .unwrap();
        assert!(error < tolerance(Precision::F32), "{angle}: {error}");
    }
}

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

pub(crate) fn mixes() -> impl Strategy<Value = Mix> {
    prop::sample::select(&Mix::ALL)
}

/// Holds the device to the reference in every precision, global phase included.
fn matches_reference(device: &Arc<dyn Device>, circuit: &Circuit) -> Result<(), TestCaseError> {
    for &precision in Precision::ALL {
        let error = Suite { site: &on([device]), precision }.state_error(circuit)?;
        prop_assert!(error < tolerance(precision), "{} in {}: {}", device.info().model, precision, error);
    }
    Ok(())
}

fn thousand_gates(qubits: usize, mix: Mix, seed: u64) -> Circuit {
    circuit_of(qubits, Generator::new(qubits, seed).gates(mix, 1000))
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_thousand_gates_match_the_reference_at_every_simd_level(
        qubits in 1..=12usize, mix in mixes(), seed: u64, shrunk in prop::bool::weighted(0.8),
    ) {
        let circuit = thousand_gates(qubits, mix, seed);
        for instructions in InstructionSet::available() {
            let device = Cpu::open(Options { instructions, shrunk, ..Options::default() })?;
            matches_reference(&device, &circuit)?;
        }
    }

    #[test]
    fn a_thousand_gates_match_the_reference_in_the_gpu_kernels(qubits in 1..=8usize, mix in mixes(), seed: u64) {
        matches_reference(&shrunk_gpu(), &thousand_gates(qubits, mix, seed))?;
    }

    #[test]
    fn counts_follow_the_reference_through_measurements_and_resets(
        qubits in 1..=8usize, events in 0..8usize, seed: u64,
    ) {
        let circuit = Generator::new(qubits, seed).dynamic_from(seed % 4 > 0, events);
        for device in &[shrunk_cpu(InstructionSet::available()[0]), shrunk_gpu()] {
            let sigmas = Suite { site: &on([device]), precision: Precision::F64 }.counts_error(&circuit, 20_000)?;
            prop_assert!(sigmas < SIGMAS, "{}: {}", device.info().model, sigmas);
        }
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    /// Short circuits leave qubits untouched, classical or still zero, which long ones never do.
    #[test]
    fn a_few_gates_match_the_reference(qubits in 1..=10usize, gates in 0..24usize, mix in mixes(), seed: u64) {
        let circuit = circuit_of(qubits, Generator::new(qubits, seed).gates(mix, gates));
        matches_reference(&shrunk_cpu(InstructionSet::available()[0]), &circuit)?;
        matches_reference(&shrunk_gpu(), &circuit)?;
    }

    /// On few qubits, the pieces run into each other in every way.
    #[test]
    fn simplifying_compiled_gates_changes_no_state(qubits in 3..=7usize, gates in 1..200usize, seed: u64) {
        let mut circuit = Generator::new(qubits, seed).gates(Mix::Compiled, gates);
        circuit.extend((0..8).map(|qubit| (Gate::ry(0.5), vec![qubit])));
        let device = shrunk_cpu(InstructionSet::available()[0]);
        let error = Suite { site: &on([&device]), precision: Precision::F64 }.state_error(&circuit_of(8, circuit))?;
        prop_assert!(error < tolerance(Precision::F64), "{}", error);
    }
}
