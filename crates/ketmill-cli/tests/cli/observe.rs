//! Parameters, observables, gradients and noise.

use std::fs;

use serde_json::Value;

use crate::{command, finish, ketmill};

const ROTATIONS: &str = "run examples/rotations.qasm --param a=0.3 --param b=0.5";

#[track_caller]
fn assert_near(found: &Value, expected: f64) {
    assert!((found.as_f64().unwrap() - expected).abs() < 1e-12, "{found}, {expected}");
}

#[test]
fn a_mean_comes_with_its_variance_and_gradient() {
    let (json, mean) = (
        ketmill(&format!("{ROTATIONS} --observable -Z1+2 --variance --gradient --json")).json(),
        0.3f64.cos() * 1f64.cos(),
    );
    assert_near(&json["expectation"], 2.0 - mean);
    assert_near(&json["variance"], 1.0 - mean * mean);
    assert_near(&json["gradient"]["a"], 0.3f64.sin() * 1f64.cos());
    assert_near(&json["gradient"]["b"], 2.0 * 0.3f64.cos() * 1f64.sin());
    assert!(json.get("standard_error").is_none() && json["shots"] == 1024);
    let text = ketmill(&format!("{ROTATIONS} --observable Z1 --gradient")).out;
    assert!(text.contains("expectation: +5.16170") && text.contains("derivative by b: -1.60777"), "{text}");
}

#[test]
fn an_observable_may_be_a_file() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("terms.txt");
    fs::write(&file, b"\xef\xbb\xbf# \xe9nergie\r\n0.5*Z0 Z1\r\n-\tY0 Y1\r\n").unwrap();
    let output = finish(command("run examples/bell.qasm --json --observable").arg(&file), "");
    assert_near(&output.json()["expectation"], 1.5);
}

#[test]
fn a_whole_input_has_no_derivative() {
    let program = "input int n; input float t; qubit q; for int i in [1:n] rx(t) q;";
    let json =
        finish(&mut command("run - --param n=3 --param t=0.2 --observable Z0 --gradient --json"), program)
            .json();
    assert_near(&json["gradient"]["t"], -3.0 * 0.6f64.sin());
    assert_eq!(json["gradient"].as_object().unwrap().len(), 1);
}

#[test]
fn under_noise_a_mean_is_exact_unless_trajectories_are_asked_for() {
    let run = |options: &str| {
        let arguments =
            format!("run - --noise examples/flips.json --observable Z0 --seed 1 --json {options}");
        finish(&mut command(&arguments), "qubit q; ry(1) q; id q; id q;").json()
    };
    let (exact, drawn, mean) = (run("--shots 1"), run("--method dense"), 0.81 * 1f64.cos());
    assert_near(&exact["expectation"], mean);
    assert!(exact["method"] == "density" && exact.get("standard_error").is_none());
    let [value, error] = ["expectation", "standard_error"].map(|field| drawn[field].as_f64().unwrap());
    assert!((value - mean).abs() < 4.0 * error && error < 0.012, "{drawn}");
}

#[test]
fn a_density_matrix_is_saved_as_a_square_array() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("rho.npy");
    let mut run = command("run - --noise examples/flips.json --method density --state");
    assert_eq!(finish(run.arg(&file), "qubit[2] q; x q[1]; id q[0];").status, 0);
    let bytes = fs::read(&file).unwrap();
    let (header, entries) = bytes.split_at(bytes.len() - 16 * 16);
    assert!(String::from_utf8_lossy(header).contains("(4, 4"));
    for (place, part) in entries.as_chunks().0.iter().enumerate() {
        let expected =
            [(20, 0.95), (30, 0.05)].iter().find(|entry| entry.0 == place).map_or(0.0, |entry| entry.1);
        assert_near(&f64::from_le_bytes(*part).into(), expected);
    }
}

#[test]
fn faults_in_these_options_name_their_cause() {
    for (arguments, cause) in [
        ("run examples/rotations.qasm --param a=1".into(), "give one with --param b=VALUE"),
        (format!("{ROTATIONS} --param c=1"), "no parameter `c`"),
        (format!("{ROTATIONS} --observable Z2"), "qubit 2, which is out of range"),
        (format!("{ROTATIONS} --observable missing.txt"), "names no file"),
        (format!("{ROTATIONS} --gradient"), "--observable"),
        (format!("{ROTATIONS} --noise examples/bell.qasm"), "this is no noise model"),
        (format!("{ROTATIONS} --noise examples/flips.json --observable Z0 --gradient"), "noise"),
        (format!("{ROTATIONS} --noise examples/flips.json --amplitude 00"), "no single final state"),
        (format!("{ROTATIONS} --method density --precision f16"), "f32 or f64"),
    ] {
        let output = ketmill(&arguments);
        assert!(
            output.status == 2 && output.out.is_empty() && output.err.contains(cause),
            "{arguments}: {}",
            output.err
        );
    }
}
