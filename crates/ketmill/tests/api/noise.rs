//! Noise, on each method that takes it.

use ketmill::{Channel, Circuit, Counts, ErrorKind, Method, NoiseModel, Simulator};

use crate::{ghz, manager_with, scrambled, simulator};

fn depolarized(circuit: &Circuit) -> Circuit {
    let mut model = NoiseModel::new();
    model
        .add(
            ["h", "x", "u", "measure", "reset"],
            &Channel::pauli([("X", 0.03), ("Y", 0.02), ("Z", 0.1)]).unwrap(),
        )
        .unwrap();
    model
        .add(["cx"], &Channel::pauli([("XZ", 0.05), ("IY", 0.02)]).unwrap())
        .unwrap()
        .readout(0.02, 0.1)
        .unwrap();
    circuit.with_noise(&model).unwrap()
}

fn assert_alike(found: &Counts, expected: &Counts, what: &str) {
    for (key, _) in found.iter().chain(expected.iter()) {
        let [a, b] = [found, expected].map(|counts| counts.get(&key) as f64);
        assert!((a - b).abs() < 5.0 * (a + b + 1.0).sqrt(), "{what}: {key} has {a}, not {b}");
    }
}

#[test]
fn frames_and_trajectories_agree_with_the_density_matrix() {
    for body in [
        "h q[0]; cx q[0], q[1]; s q[1]; cx q[1], q[2]; h q[0]; c = measure q;",
        "x q[0]; cx q[0], q[1]; c[0] = measure q[1]; c[1] = measure q[1]; reset q[1]; cx q[1], q[0]; c[2] = measure q[0];",
        "h q[1]; cx q[1], q[2]; cx q[0], q[1]; h q[0]; c[0:1] = measure q[0:1]; if (c[1]) x q[2]; if (c[0]) z q[2]; c[2] = measure q[2];",
        "x q[0]; swap q[0], q[2]; c[0] = measure q[2]; c[1] = c[0]; c[2] = measure q[0];",
        "h q[0]; cx q[0], q[2];",
    ] {
        let circuit = depolarized(&Circuit::from_qasm(&format!("qubit[3] q; bit[3] c; {body}")).unwrap());
        let counts = |method| simulator().method(method).shots(400_000).run(&circuit).unwrap().counts;
        let exact = counts(Method::Density);
        [Method::Stabilizer, Method::Dense]
            .into_iter()
            .for_each(|method| assert_alike(&counts(method), &exact, body));
    }
}

#[test]
fn pauli_noise_on_a_wide_clifford_circuit_stays_on_frames() {
    let mut model = NoiseModel::new();
    let circuit =
        ghz(1000).with_noise(model.add(["cx"], &Channel::pauli([("IX", 0.001)]).unwrap()).unwrap()).unwrap();
    let run = Simulator::new().shots(20_000).seed(1).run(&circuit).unwrap();
    let unharmed = (run.counts.get(&"0".repeat(1000)) + run.counts.get(&"1".repeat(1000))) as f64 / 2e4;
    assert!(run.method == Method::Stabilizer && (unharmed - 0.999f64.powi(999)).abs() < 0.015, "{unharmed}");
}

#[test]
fn threads_change_no_count_and_one_state_is_memory_enough() {
    let mut circuit = scrambled(8);
    circuit.channel(&Channel::amplitude_damping(0.3).unwrap(), [2]).reset(5).h(5).cx(5, 2);
    let bits = circuit.register("c", 2);
    circuit.measure(2, bits.bit(0)).measure(5, bits.bit(1));
    let counts = [(10_000, 1), (10_000, 5), (1, 1), (3, 2)].map(|(states, threads)| {
        let manager = manager_with(|options| {
            (options.max_memory, options.threads) = (Some(states * (16 << 8)), Some(threads))
        });
        simulator().manager(&manager).shots(2000).run(&depolarized(&circuit)).unwrap().counts
    });
    assert!(counts[0] == counts[1]);
    counts[2..].iter().for_each(|tight| assert_alike(tight, &counts[0], "in little memory"));
}

#[test]
fn a_mean_whose_density_matrix_does_not_fit_is_not_estimated_unasked() {
    let error = Simulator::new()
        .device("cpu".parse().unwrap())
        .expectation(&depolarized(&scrambled(22)), &"Z0".parse().unwrap())
        .unwrap_err();
    assert!(error.kind() == ErrorKind::Memory && error.to_string().contains("trajectories"), "{error}");
}

#[test]
fn few_channels_make_few_branches() {
    let mut circuit = scrambled(10);
    circuit.channel(&Channel::depolarizing(0.5, 1).unwrap(), [0]);
    assert_eq!(simulator().shots(1_000_000).explain(&circuit).unwrap().branches, 4);
}
