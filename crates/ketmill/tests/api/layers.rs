//! Circuits far past any state vector, which the method `auto` runs exactly.

use std::f64::consts::{PI, TAU};

use ketmill::{Circuit, Complex64, ErrorKind, Gate, InitialState, Method, Simulator};

use crate::{distance, ghz, scrambled, simulator};

fn auto() -> Simulator {
    simulator().method(Method::Auto)
}

fn set(circuit: &mut Circuit, first: usize, value: u64) {
    (0..64).filter(|bit| value >> bit & 1 == 1).for_each(|bit| _ = circuit.x(first + bit));
}

#[test]
fn a_wide_ghz_state_has_two_outcomes_and_an_even_parity_in_the_other_basis() {
    let mut circuit = ghz(1000);
    for shots in [1000, 1_000_000_000] {
        let run = auto().shots(shots).run(&circuit).unwrap();
        let [zeros, ones] = ["0", "1"].map(|digit| run.counts.get(&digit.repeat(1000)));
        assert_eq!((run.method, zeros + ones), (Method::Stabilizer, shots));
        assert!((zeros.abs_diff(ones) as f64) < 5.0 * (shots as f64).sqrt());
    }
    (0..1000).for_each(|qubit| _ = circuit.h(qubit));
    let counts = auto().run(&circuit).unwrap().counts;
    assert!(counts.len() == 1024 && counts.iter().all(|(key, _)| key.matches('1').count() % 2 == 0));
}

#[test]
fn the_fourier_transform_of_a_basis_state_stays_a_product() {
    let (mut circuit, value) = (Circuit::new(100), 0x9e37_79b9_7f4a_7c15);
    set(&mut circuit, 36, value);
    let state = auto().state(circuit.gate(Gate::qft(100), 0..100)).unwrap();
    let expected = Complex64::from_polar(0.5f64.powi(50), TAU * value.wrapping_mul(5) as f64 / 2f64.powi(64));
    assert!((state.amplitude(&format!("{:0100b}", 5)).unwrap() / expected - 1.0).norm() < 1e-13);
}

#[test]
fn adders_of_64_bits_run_on_basis_states() {
    let (x, y) = (0xdead_beef_0123_4567_u64, 0xfeed_face_89ab_cdef_u64);
    let mut native = Circuit::new(128);
    set(&mut native, 0, x);
    set(&mut native, 64, y);
    let mut by_phases = native.clone();
    native.gate(Gate::add_register(64, 64), 0..128);
    by_phases.gate(Gate::qft(64), 64..128);
    for (a, b) in (0..64).flat_map(|a| (0..64 - a).map(move |b| (a, b))) {
        by_phases.cp(PI / 2f64.powi((63 - a - b) as i32), a, 64 + b);
    }
    by_phases.gate(Gate::inverse_qft(64), 64..128);
    for circuit in [native, by_phases] {
        let run = auto().run(&circuit).unwrap();
        assert_eq!((run.counts.get(&format!("{:064b}{x:064b}", x.wrapping_add(y))), run.passes), (1024, 0));
    }
}

#[test]
fn independent_blocks_give_independent_outcomes() {
    let mut circuit = Circuit::new(200);
    for first in (0..200).step_by(2) {
        circuit.ry(1.2, first).crx(PI, first, first + 1).t(first + 1);
    }
    let run = auto().shots(4000).run(circuit.measure_all()).unwrap();
    let share = |holds: &dyn Fn(&[u8]) -> bool| {
        run.counts.iter().filter(|(key, _)| holds(key.as_bytes())).map(|(_, shots)| shots).sum::<u64>() as f64
            / 4000.0
    };
    let one = 0.6f64.sin().powi(2);
    assert_eq!(
        (run.method, share(&|key| key.chunks(2).all(|pair| pair[0] == pair[1]))),
        (Method::Factored, 1.0)
    );
    for first in (0..198).step_by(2) {
        assert!((share(&|key| key[first] == b'1' && key[first + 2] == b'1') - one * one).abs() < 0.025);
    }
}

#[test]
fn feed_forward_of_pauli_gates_teleports_along_a_chain() {
    let text = "qubit[401] q; bit[400] m; bit last; x q[0];
        for int i in [0:2:398] {
            h q[i + 1]; cx q[i + 1], q[i + 2]; cx q[i], q[i + 1]; h q[i];
            m[i] = measure q[i]; m[i + 1] = measure q[i + 1];
            if (m[i + 1]) x q[i + 2];
            if (m[i] == 1) z q[i + 2];
        }
        last = measure q[400];";
    let run = auto().shots(20_000).run(&Circuit::from_qasm(text).unwrap()).unwrap();
    assert_eq!((run.method, run.counts.len()), (Method::Stabilizer, 20_000));
    assert!(run.counts.iter().all(|(key, _)| key.starts_with("1 ")));
}

#[test]
fn a_refusal_names_the_largest_factor() {
    let mut circuit = Circuit::new(300);
    for qubit in 0..300 {
        circuit.ry(0.4, qubit);
        if qubit % 100 > 0 {
            circuit.crx(0.3, qubit - 1, qubit);
        }
    }
    let error = auto().run(&circuit).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Memory);
    assert!(error.to_string().starts_with("100 qubits in superposition need 2^104 bytes"), "{error}");
}

#[test]
fn methods_that_cannot_start_from_a_state_say_so() {
    let start = || InitialState::new([Complex64::ZERO, Complex64::ONE]).unwrap();
    assert_eq!(auto().initial_state(start()).run(&ghz(1)).unwrap().method, Method::Dense);
    let refusal = simulator().method(Method::Stabilizer).initial_state(start()).run(&ghz(1)).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Input);
}

#[test]
fn progress_rises_to_one_under_every_method() {
    for (method, mut circuit) in [(Method::Stabilizer, ghz(20)), (Method::Factored, scrambled(17))] {
        let (mut shares, simulator) = (Vec::new(), simulator().method(method));
        let counts =
            simulator.run_with_progress(circuit.reset(0).h(0), |share| shares.push(share)).unwrap().counts;
        assert!(shares.is_sorted() && (shares[shares.len() - 1] - 1.0).abs() < 1e-9, "{shares:?}");
        assert_eq!(counts, simulator.run(&circuit).unwrap().counts);
    }
}

/// More inputs than one table holds.
#[test]
fn arithmetic_reads_inputs_of_any_width() {
    let mut circuit = Circuit::new(23);
    (0..22).for_each(|qubit| _ = circuit.ry(1.0 + 0.03 * qubit as f64, qubit));
    let before = simulator().state(&circuit).unwrap().to_vec().unwrap();
    let after = simulator()
        .state(circuit.gate(Gate::multiply_registers(11, 11, 1), (0..22).rev().chain([22])))
        .unwrap();
    let mut expected = vec![Complex64::ZERO; 1 << 23];
    (0..1 << 22).for_each(|index| expected[index | (index >> 21 & index >> 10 & 1) << 22] = before[index]);
    assert!(distance(&after.to_vec().unwrap(), &expected) < 1e-13);
}
