//! Assertions that several groups of tests share.

use ketmill_circuit::{Circuit, Complex64, Error, Outcome, Step};

use crate::simulator;

#[track_caller]
pub fn parse(source: &str) -> Circuit {
    Circuit::from_qasm(source).unwrap()
}

#[track_caller]
pub fn assert_close(found: &[Complex64], expected: &[Complex64], what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    let is_close = found.iter().zip(expected).all(|(a, b)| (a - b).norm() < 1e-12);
    assert!(is_close, "{what}\n   found {found:.4?}\nexpected {expected:.4?}");
}

#[track_caller]
pub fn assert_distribution(circuit: &Circuit, expected: &[(&str, f64)]) {
    let found = simulator::distribution(circuit).unwrap();
    let agrees = |(key, p): &(&str, f64)| found.get(*key).is_some_and(|q| (p - q).abs() < 1e-12);
    assert!(found.len() == expected.len() && expected.iter().all(agrees), "{found:?} is not {expected:?}");
}

#[track_caller]
pub fn assert_certain(source: &str, key: &str) {
    assert_distribution(&parse(source), &[(key, 1.0)]);
}

/// Compares two programs of gates on `qubit[3] q`, global phase included.
#[track_caller]
pub fn assert_same_unitary(left: &str, right: &str) {
    let unitary = |gates| simulator::unitary(&parse(&format!("OPENQASM 3; qubit[3] q; {gates}")));
    assert_close(&unitary(left), &unitary(right), left);
}

/// Runs without a state, as if every measurement gave 1, and counts the gates.
pub fn count_gates(circuit: &Circuit) -> Result<usize, Error> {
    let (mut machine, mut gates) = (circuit.start()?, 0);
    loop {
        match machine.step()? {
            Step::Noise(_) => unreachable!("these circuits have none"),
            Step::Done => return Ok(gates),
            Step::Gate(_) => gates += 1,
            Step::Measure(_) => machine.record(Outcome::Known(true)),
            Step::Reset(_) | Step::Need(_) => {}
        }
    }
}

/// The error that a program gives, whether in parsing or in running.
#[track_caller]
pub fn fault(source: &str) -> Error {
    match Circuit::from_qasm_bytes("test.qasm", source.as_bytes()).and_then(|circuit| count_gates(&circuit)) {
        Ok(_) => panic!("this was accepted: {source:.200}"),
        Err(error) => error,
    }
}
