//! What a register refuses, stores and shares.

use std::fs;

use ketmill::{
    Circuit, Complex64, DeviceId, Error, ErrorKind, Gate, InitialState, Method, Precision, Register,
    Simulator,
};

use crate::{distance, manager_with, scrambled, simulator};

fn auto() -> Simulator {
    simulator().method(Method::Auto)
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, Error>, kind: ErrorKind, cause: &str) {
    let error = outcome.err().expect("it was accepted");
    assert!(error.kind() == kind && error.to_string().contains(cause), "{error}");
}

/// A factor of each kind, and a global phase.
fn mixed(simulator: &Simulator) -> Register {
    let mut register = simulator.register(7).unwrap();
    let gates =
        "qubit[7] q; gphase(0.3); x q[6]; ry(0.8) q[1]; h q[0]; cx q[0], q[3]; s q[3]; h q[5]; cz q[5], q[0];
        rx(0.5) q[2]; crx(1.1) q[2], q[4];";
    register.run(&Circuit::from_qasm(gates).unwrap()).unwrap();
    register
}

#[test]
fn bad_calls_change_nothing() {
    let (mut register, one) = (mixed(&auto()), Complex64::ONE);
    let before = register.to_vec().unwrap();
    let refused = |outcome: Result<(), Error>, cause| assert_refused(outcome, ErrorKind::Input, cause);
    refused(register.cx(0, 7).map(drop), "qubit 7 is out of range");
    refused(register.cx(1, 1).map(drop), "given twice");
    refused(register.gate(Gate::x().controlled(8), (0..9).map(|place| place % 2)).map(drop), "given twice");
    refused(register.rx(f64::NAN, 1).map(drop), "finite");
    refused(register.gate(Gate::x(), 0..).map(drop), "out of range");
    refused(register.measure_many([0, 2, 0]).map(drop), "qubit 0 is given twice");
    refused(register.measure_many(std::iter::repeat(0)).map(drop), "given twice");
    refused(register.measure_pauli("XQ", [0, 1]).map(drop), "letters I, X, Y and Z");
    refused(register.measure_pauli("XX", [0]).map(drop), "acts on 2 qubits");
    refused(register.force(6, false).map(drop), "cannot force the outcome 0");
    refused(register.force_many([(2, true), (0, true), (3, false)]).map(drop), "cannot force");
    refused(register.force_pauli("ZZ", [0, 3], true).map(drop), "cannot force");
    refused(register.sample([0], u64::MAX).map(drop), "past the limit");
    refused(register.amplitude("101").map(drop), "names no amplitude");
    refused(register.allocate(usize::MAX).map(drop), "past the limit of 65536");
    refused(register.discard([1, 0]), "qubit 0 and those given with it are entangled");
    refused(register.discard([2]), "from a product");
    refused(register.prepare([4], &[one, Complex64::ZERO]), "entangled");
    refused(register.prepare([1], &[one, one]), "the norm 1.41");
    refused(register.set_state(&[one]), "2^7 amplitudes, not 1");
    refused(register.set_amplitudes([("0000000", one)]), "the norm 1.41");
    refused(
        register.compose(&auto().precision(Precision::F32).register(1).unwrap()).map(drop),
        "in f32 to one in f64",
    );
    refused(register.inner_product(&mut Register::new(2).unwrap()).map(drop), "7 and 2 qubits");
    refused(register.run(&Circuit::new(8)).map(drop), "the circuit has 8 qubits");
    assert_refused(register.move_to("cuda:99".parse().unwrap()), ErrorKind::Device, "cuda:99");
    assert!(distance(&register.to_vec().unwrap(), &before) < 1e-14);

    assert_refused(auto().device("cuda:99".parse().unwrap()).register(1), ErrorKind::Device, "cuda:99");
    let mut clifford = simulator().method(Method::Stabilizer).register(30).unwrap();
    refused(clifford.t(0).map(drop), "this `t` is not a Clifford gate");
    refused(clifford.probabilities(0..27).map(drop), "past the limit of 26");
    refused(clifford.density_matrix(0..13).map(drop), "past the limit of 12");
}

#[test]
fn a_gate_that_would_not_fit_is_refused_whole() {
    let mut register = auto().register(102).unwrap();
    register.h(0).unwrap();
    (1..100).for_each(|qubit| _ = register.cx(0, qubit).unwrap());
    let mut before = register.clone();
    assert_refused(register.t(5), ErrorKind::Memory, "100 qubits in superposition need 2^104 bytes");
    // Its changes of basis and its ladder are Clifford gates, and come before the part that fails.
    assert_refused(
        register.gate(Gate::pauli_rotation(0.3, "XYX"), [100, 7, 101]),
        ErrorKind::Memory,
        "102 qubits",
    );
    assert_refused(
        register.gate(Gate::add(40, 1), 60..100),
        ErrorKind::Input,
        "40 qubits is past the limit of 31",
    );
    assert!((register.inner_product(&mut before).unwrap() - 1.0).norm() < 1e-14);
}

#[test]
fn gates_wait_until_there_is_room_and_memory_follows_the_registers() {
    let manager = manager_with(|options| options.max_memory = Some(1 << 20));
    let (simulator, cpu) = (auto().manager(&manager), manager.open(DeviceId::CPU).unwrap());
    let mut first = simulator.register(16).unwrap();
    first.run(&scrambled(16)).unwrap();
    assert_eq!(cpu.memory().unwrap().peak, 0);
    let probability = first.probability(3).unwrap();

    let mut second = first.clone();
    assert_eq!((second.probability(3).unwrap(), cpu.memory().unwrap().current), (probability, 1 << 20));
    assert_refused(second.x(3).unwrap().probability(3), ErrorKind::Memory, "refused to allocate");
    drop(first);
    assert!((second.probability(3).unwrap() + probability - 1.0).abs() < 1e-14);
    second.release(0..15).unwrap();
    assert_eq!(cpu.memory().unwrap().current, 0);
}

#[test]
fn a_seed_repeats_outcomes_and_clones_draw_their_own() {
    let outcomes = |seed| {
        let mut register = auto().seed(seed).register(64).unwrap();
        (0..64).for_each(|qubit| _ = register.h(qubit).unwrap());
        [register.clone(), register.clone(), register].map(|mut each| each.measure_many(0..64).unwrap())
    };
    let [a, b, c] = outcomes(1);
    assert!(a != b && b != c && a != c && c != outcomes(2)[2]);
    assert_eq!([a, b, c], outcomes(1));
}

#[test]
fn measurements_follow_their_probabilities() {
    let mut register = auto().register(2).unwrap();
    let toss = |_: &usize| {
        register.ry(1.0, 0).unwrap().cx(0, 1).unwrap().reset(1).unwrap() & register.reset(0).unwrap()
    };
    assert!(((0..10_000).filter(toss).count() as f64 / 1e4 - 0.5f64.sin().powi(2)).abs() < 0.02);
}

#[test]
fn a_register_starts_from_the_initial_state_and_runs_circuits() {
    let start = InitialState::new([0.0, 0.0, 1.0, 0.0].map(Complex64::from)).unwrap();
    let mut register = auto().initial_state(start).register(2).unwrap();
    let circuit = Circuit::from_qasm(
        "qubit[2] q; bit a = measure q[1]; if (a) x q[0]; reset q[1]; bit[2] b = measure q;",
    )
    .unwrap();
    assert_eq!(register.run(&circuit).unwrap(), "01 1");
}

#[test]
fn a_file_of_the_first_format_still_loads() {
    let mut loaded =
        auto().load_register(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/api/version-1.register")).unwrap();
    assert!(distance(&loaded.to_vec().unwrap(), &mixed(&simulator()).to_vec().unwrap()) < 1e-14);
}

#[test]
fn a_file_loads_in_any_precision_unless_it_is_damaged() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("saved");
    let mut original = mixed(&auto().precision(Precision::F32));
    original.save(&path).unwrap();
    for &precision in Precision::ALL {
        let mut loaded = auto().precision(precision).load_register(&path).unwrap();
        assert!(
            (loaded.inner_product(&mut original).unwrap() - 1.0).norm()
                < if precision == Precision::F16 { 1e-3 } else { 1e-6 }
        );
    }

    let whole = fs::read(&path).unwrap();
    let load = |bytes: &[u8]| fs::write(&path, bytes).map(|()| auto().load_register(&path)).unwrap();
    for place in 0..whole.len() {
        assert_refused(load(&whole[..place]), ErrorKind::Input, "cut short");
        for flip in [1, 0x80] {
            let mut damaged = whole.clone();
            damaged[place] ^= flip;
            assert_refused(load(&damaged), ErrorKind::Input, "cannot read");
        }
    }
    assert_refused(load(&[&whole[..], &[0]].concat()), ErrorKind::Input, "damaged");
    assert_refused(original.save(folder.path().join("none/saved")), ErrorKind::Output, "cannot write");
}

#[test]
fn registers_can_be_sent_and_shared() {
    let mut register = mixed(&auto());
    let shared = std::thread::scope(|scope| scope.spawn(|| register.clone()).join().unwrap());
    let sent = std::thread::spawn(move || shared.clone().probability(1).unwrap()).join().unwrap();
    assert_eq!(sent, register.probability(1).unwrap());
}
