//! The shipped examples give what their comments say.

use std::collections::BTreeMap;

use crate::ketmill;

fn assert_shares(name: &str, expected: &[(&str, f64)]) {
    assert_shares_of(&format!("examples/{name}.qasm"), expected);
}

fn assert_shares_of(arguments: &str, expected: &[(&str, f64)]) {
    let json = ketmill(&format!("run {arguments} --shots 1000000 --seed 1 --json")).json();
    let counts: BTreeMap<String, f64> = serde_json::from_value(json["counts"].clone()).unwrap();
    for (key, share) in expected {
        assert!((counts[*key] / 1e6 - share).abs() < 0.002, "{counts:?}");
    }
}

#[test]
fn bell() {
    assert_shares("bell", &[("00", 0.5), ("11", 0.5)]);
}

#[test]
fn grover() {
    assert_shares("grover", &[("101100", 0.997)]);
}

#[test]
fn qft() {
    let keys = [0, 1, 2, 3].map(|multiple| format!("{:020b}", multiple << 18));
    assert_shares("qft", &keys.each_ref().map(|key| (key.as_str(), 0.25)));
}

#[test]
fn teleportation() {
    assert_shares("teleportation", &["0 00", "0 01", "0 10", "0 11"].map(|key| (key, 0.25)));
}

#[test]
fn repetition() {
    // A round fails if two or three qubits flip, and an odd number of failures shows.
    let odd = |flip: f64| (1.0 - (1.0 - 2.0 * flip).powi(5)) / 2.0;
    let (encoded, bare) = (odd(3.0 * 0.05 * 0.05 * 0.95 + 0.05f64.powi(3)), odd(0.05));
    let expected = [
        ("111 1", (1.0 - encoded) * (1.0 - bare)),
        ("000 1", encoded * (1.0 - bare)),
        ("111 0", (1.0 - encoded) * bare),
    ];
    for method in ["stabilizer", "dense", "density"] {
        assert_shares_of(
            &format!("examples/repetition.qasm --noise examples/flips.json --method {method}"),
            &expected,
        );
    }
}
