//! `ketmill run`: its output, and its exit status.

use std::fs;
use std::process::Stdio;

use serde_json::json;

use crate::{Output, command, finish, ketmill};

fn run_text(options: &str, program: &str) -> Output {
    finish(&mut command(&format!("run - {options}")), program)
}

#[test]
fn the_json_has_the_documented_fields_and_defaults() {
    let mut json = run_text("--json --amplitude 01 --amplitude 10", "qubit[2] q; y q[0];").json();
    let object = json.as_object_mut().unwrap();
    let seconds = object.remove("seconds").unwrap();
    assert!(
        ["parse", "setup", "simulate", "sample"].iter().all(|part| seconds[part].as_f64().unwrap() >= 0.0)
    );
    assert!(object.remove("seed").unwrap().is_u64());
    assert!(object.remove("peak_memory").unwrap().as_u64() >= Some(64));
    let shares = json!([{"rank": 0, "device": "cpu", "pages": 1, "host_pages": 0}]);
    assert_eq!(object.remove("placement").unwrap()["shares"], shares);
    let expected = json!({
        "subgroup_size": 1, "kernels_compiled": 0, "peak_host_memory": 0, "ranks": 1,
        "traffic": {"exchanges": 0, "within_devices": 0, "between_devices": 0, "with_host": 0},
        "counts": {"01": 1024}, "shots": 1024, "qubits": 2, "device": "cpu", "precision": "f64", "method": "dense",
        "amplitudes": {"01": [0.0, 1.0], "10": [0.0, 0.0]},
    });
    assert_eq!(json, expected);
}

#[test]
fn the_options_reach_the_run() {
    let run =
        |seed| ketmill(&format!("run examples/bell.qasm --json --shots 99999 --precision f32 --seed {seed}"));
    let json = run(5).json();
    assert_eq!(
        [&json["shots"], &json["seed"], &json["precision"]],
        [&json!(99999), &json!(5), &json!("f32")]
    );
    assert_eq!(json["counts"], run(5).json()["counts"]);
    assert_ne!(json["counts"], run(6).json()["counts"]);
}

#[test]
fn people_get_a_histogram_of_the_most_frequent_outcomes() {
    let out = run_text("--seed 3 --shots 10", "qubit q; x q;").out;
    assert!(out.starts_with(&format!(
        "1  10  100.0%  {}\n10 shots, 1 qubit, cpu, f64, stabilizer, seed 3, ",
        "█".repeat(30)
    )));
    let out = run_text("--shots 100000", "qubit[6] q; h q;").out;
    assert_eq!(out.lines().count(), 34);
    assert!(out.contains("and 32 more outcomes with 4"), "{out}");
}

#[test]
fn bad_input_exits_2_with_its_place_and_source_line() {
    let output = run_text("--json", "qubit[2] q;\nh q[2];\n");
    output.assert_fails(2, "<stdin>:2:3: index 2 is out of range");
    assert!(output.err.contains("2 | h q[2];"));
    run_text("--amplitude 0", "qubit q; h q; reset q;").assert_fails(2, "error: the circuit has no single");
    ketmill("run examples/bell.qasm --amplitude 012").assert_fails(2, "error: \"012\" names no amplitude");
    ketmill("run examples/bell.qasm --device abacus").assert_fails(2, "error: invalid value 'abacus'");
    ketmill("run absent.qasm").assert_fails(2, "error: cannot read");
}

#[test]
fn a_missing_device_or_too_little_memory_exits_1() {
    ketmill("run examples/bell.qasm --device cuda:99").assert_fails(1, "error: cannot use cuda:99: ");
    let entangled = "qubit[65] q; h q; for int i in [1:64] cp(1) q[i - 1], q[i];";
    run_text("--json", entangled).assert_fails(1, "error: 65 qubits in superposition need 2^69 bytes");
}

#[test]
fn a_state_file_is_written_only_by_a_run_that_succeeds() {
    let directory = tempfile::tempdir().unwrap();
    let run =
        |program| finish(command("run - --state out.npy").current_dir(directory.path()), program).status;
    assert_eq!((run("qubit[3] q; h q;"), run("qubit q; h q; reset q;")), (0, 2));
    let bytes = fs::read(directory.path().join("out.npy")).unwrap();
    assert!(bytes.starts_with(b"\x93NUMPY") && String::from_utf8_lossy(&bytes).contains("'shape': (8,"));
    ketmill("run examples/bell.qasm --state absent/out.npy")
        .assert_fails(1, "error: cannot write absent/out.npy");
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = command("run examples/bell.qasm").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn the_method_is_chosen_reported_and_obeyed() {
    let ghz = |more: &str| format!("qubit[300] q; h q[0];\nfor int i in [1:299] cx q[i - 1], q[i];\n{more}");
    let json = run_text("--json", &ghz("")).json();
    assert_eq!([&json["method"], &json["device"]], ["stabilizer", "cpu"]);
    assert_eq!(
        json["counts"].as_object().unwrap().keys().collect::<Vec<_>>(),
        [&"0".repeat(300), &"1".repeat(300)]
    );
    let amplitude = run_text(&format!("--json --amplitude {}", "1".repeat(300)), &ghz("s q[5];")).json();
    assert!((amplitude["amplitudes"]["1".repeat(300)][1].as_f64().unwrap() - 0.5f64.sqrt()).abs() < 1e-15);

    let explained = finish(&mut command("explain -"), &ghz("")).out;
    assert!(
        explained.contains("method          stabilizer\nqubits          300, with no state vector"),
        "{explained}"
    );
    run_text("--method dense", &ghz(""))
        .assert_fails(1, "error: 300 qubits in superposition need 2^304 bytes");
    run_text("--json", &ghz("t q[7];"))
        .assert_fails(1, "error: 300 qubits in superposition need 2^304 bytes");
    run_text("--method stabilizer", &ghz("t q[7];"))
        .assert_fails(2, "<stdin>:3:1: this `t` is not a Clifford gate");
    run_text("--method stabilizer --device cpu,cpu", &ghz(""))
        .assert_fails(2, "error: the method stabilizer runs on the CPU");
    run_text("--device cuda:99", &ghz("")).assert_fails(1, "error: cannot use cuda:99");
    run_text("--max-memory 1KiB", &ghz(""))
        .assert_fails(1, "error: the stabilizer tableau needs 48000 bytes");
    assert_eq!(ketmill("run examples/qft.qasm --json").json()["method"], "factored");
}
