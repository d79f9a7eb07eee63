//! States in pages, and states to start from.

use std::fs;

use serde_json::json;

use crate::devices::find;
use crate::{command, finish, ketmill};

/// Rotations and a ring of `cx`, three times.
pub fn ring(qubits: usize) -> String {
    format!(
        "qubit[{qubits}] q; for int i in [1:3 * {qubits}] {{ ry(i) q[i % {qubits}]; cx q[i % {qubits}], q[(i + 1) % {qubits}]; }}"
    )
}

#[test]
fn several_devices_report_their_pages_and_what_moved() {
    let json = |verb| finish(&mut command(&format!("{verb} - --device cpu,cpu --json")), &ring(12)).json();
    let (run, explained) = (json("run"), json("explain"));
    let share = json!({"rank": 0, "device": "cpu", "pages": 1, "host_pages": 0});
    assert_eq!(
        [&run["device"], &run["placement"]],
        [&json!("cpu,cpu"), &json!({"page_qubits": 11, "shares": [share, share]})]
    );
    assert!(
        run["traffic"]["exchanges"].as_u64() > Some(2)
            && run["traffic"]["between_devices"].as_u64() > Some(1 << 16)
    );
    assert!(["placement", "traffic", "peak_memory"].iter().all(|field| run[field] == explained[field]));
    ketmill("run examples/qft.qasm --method dense --device cpu,cpu --max-memory 15MiB").assert_fails(1, "error: 20 qubits in superposition need 16777216 bytes (16.0 MiB) in f64, and cpu,cpu have 15728640 bytes");
}

#[test]
fn a_plan_for_ranks_needs_neither_them_nor_their_memory() {
    let out = finish(&mut command("explain - --device cpu --ranks 128"), &ring(40)).out;
    for part in [
        "128.0 GiB on a device",
        "128 of 33 qubits",
        "1 on cpu of each rank from 0 to 127",
        "TiB between devices",
    ] {
        assert!(out.contains(part), "{out}");
    }
    ketmill("explain examples/bell.qasm --ranks 0")
        .assert_fails(2, "error: the number of ranks must be from 1");
    finish(&mut command("explain - --device cpu --ranks 8"), &ring(60))
        .assert_fails(1, "error: 60 qubits in superposition are past the limits of 59 qubits");
}

#[test]
fn the_memory_limit_sends_pages_to_the_host_unless_that_has_a_limit_too() {
    let Some(gpu) = find("opencl", "", &[]) else { return };
    let options =
        format!("- --device {} --precision f32 --max-memory 64KiB", gpu["device"].as_str().unwrap());
    let with = |verb: &str| finish(&mut command(&format!("{verb} {options}")), &ring(15));
    let run = with("run --json").json();
    assert_eq!([&run["peak_memory"], &run["peak_host_memory"]], [64 << 10, 240 << 10]);
    assert!(with("explain").out.contains(", and 15 that stream through it from host memory"));
    let bench = with("bench --json --repeats 1").json();
    assert!(bench["traffic"] == run["traffic"] && bench["pinned_share"].as_f64() > Some(0.0));
    let refused = with("run --max-host-memory 100KiB");
    refused.assert_fails(1, "error: 15 qubits in superposition need 262144 bytes");
    assert!(
        refused
            .err
            .contains("with 102400 bytes (100.0 KiB) for pages in host memory within the limit on that")
    );
}

#[test]
fn a_state_file_can_be_continued_into_itself() {
    let directory = tempfile::tempdir().unwrap();
    let run = |options: &str, program| {
        finish(command(&format!("run - --json {options}")).current_dir(directory.path()), program)
    };
    assert_eq!(run("--state s.npy", "qubit[3] q; h q;").status, 0);
    assert_eq!(run("--state s.npy --initial-state s.npy", "qubit[3] q; z q[1];").status, 0);
    assert_eq!(run("--initial-state s.npy", "qubit[3] q; h q;").json()["counts"], json!({"010": 1024}));

    let before = fs::read(directory.path().join("s.npy")).unwrap();
    run("--state s.npy --initial-state s.npy", "qubit[4] q;")
        .assert_fails(2, "error: s.npy has 2^3 amplitudes");
    assert_eq!(fs::read(directory.path().join("s.npy")).unwrap(), before);
}
