#!/usr/bin/env python3
"""Time gradients, batches of parameters and noisy shots, in ketmill and its peers, and print a table.

    daily.py target/release/examples/daily [--devices cpu,cuda] [--jobs gradient,batch,noise] [--no-peers]

The peers are qiskit-aer and pennylane-lightning, each at the best of a few settings. All is in f64.
It fails if any result disagrees with that of ketmill on the first device.
"""

import argparse
import json
import math
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import workloads

SHOTS = 10_000
DEPOLARIZING = {"u3": (1, 0.001), "cz": (2, 0.01)}
READOUT = [[0.99, 0.01], [0.02, 0.98]]

Term = tuple[float, dict[int, str]]


class Job(NamedTuple):
    title: str
    qubits: int
    gates: list[workloads.Gate]
    terms: list[Term]
    sets: list[list[float]]

    def places(self) -> dict[float, int]:
        """Each distinct angle of the family's circuit becomes a parameter."""
        angles = dict.fromkeys(angle for gate in self.gates for angle in gate.params)
        return {angle: place for place, angle in enumerate(angles)}


class Result(NamedTuple):
    seconds: float
    result: Any
    again: float | None = None


def variational(title: str, family: str, qubits: int, sets: int, terms: int) -> Job:
    """With so many random terms on two to four qubits, or with none for the cut of the circuit's own graph."""
    rng, gates = random.Random(1), workloads.gates(family, qubits, 1)
    edges = dict.fromkeys(gate.qubits for gate in gates if gate.name == "cx")
    strings = [{q: rng.choice("XYZ") for q in rng.sample(range(qubits), rng.randint(2, 4))} for _ in range(terms)]
    observable = [(rng.uniform(-1, 1), string) for string in strings] or [(0.5, dict.fromkeys(e, "Z")) for e in edges]
    job = Job(title, qubits, gates, observable, [])
    return job._replace(sets=[[rng.uniform(-math.pi, math.pi) for _ in job.places()] for _ in range(sets)])


def noise_json() -> str:
    def entry(name: str, qubits: int, share: float) -> dict[str, Any]:
        strings = ["".join(letters) for letters in product("IXYZ", repeat=qubits)]
        each = share / len(strings)
        return {
            "type": "qerror",
            "operations": [name],
            "instructions": [[{"name": "pauli", "qubits": [*range(qubits)], "params": [s]}] for s in strings],
            "probabilities": [1 - share + each] + [each] * (len(strings) - 1),
        }

    readout = {"type": "roerror", "operations": ["measure"], "probabilities": READOUT}
    return json.dumps({"errors": [entry(name, *how) for name, how in DEPOLARIZING.items()] + [readout]})


def ketmill(program: str, device: str, what: str, job: Job) -> Result:
    if what == "shots":
        texts = [workloads.to_qasm(job.gates, job.qubits) + f"creg c[{job.qubits}]; measure q -> c;", noise_json()]
    else:
        places = job.places()
        lines = ["OPENQASM 3.0;", f"qubit[{job.qubits}] q;", *(f"input float p{place};" for place in places.values())]
        for name, params, qubits in job.gates:
            angles = f"({','.join(f'p{places[angle]}' for angle in params)})" if params else ""
            lines.append(f"{name}{angles} {','.join(f'q[{q}]' for q in qubits)};")
        terms = [f"{weight}*" + " ".join(f"{p}{q}" for q, p in string.items()) for weight, string in job.terms]
        texts = ["\n".join(part) for part in (lines, terms, [" ".join(map(repr, values)) for values in job.sets])]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, str(number)) for number in range(len(texts))]
        for file, text in zip(files, texts):
            file.write_text(text)
        command = [program, device, what, *map(str, files)] + [str(SHOTS)] * (what == "shots")
        return Result(**json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))


def timed(work: Callable[[], Any]) -> Result:
    """The fastest run within some seconds, and at least one."""
    times: list[float] = []
    while sum(times) < 5 and len(times) < 5:
        started = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - started)
    return Result(min(times), result)


def with_rzz(gates: list[workloads.Gate]) -> list[workloads.Gate]:
    """The peers get each `cx rz cx` as the one gate that it is."""
    merged: list[workloads.Gate] = []
    for gate in gates:
        if gate.name == "cx" and merged[-2:-1] == [gate] and merged[-1].name == "rz":
            gate = workloads.Gate("rzz", merged[-1].params, gate.qubits)
            del merged[-2:]
        merged.append(gate)
    return merged


def lightning(job: Job) -> Result:
    import pennylane as qml

    named = {"h": qml.H, "cx": qml.CNOT, "rx": qml.RX, "ry": qml.RY, "rz": qml.RZ, "rzz": qml.IsingZZ}
    places, gates = job.places(), with_rzz(job.gates)
    observable = qml.Hamiltonian([w for w, _ in job.terms], [qml.pauli.PauliWord(s).operation() for _, s in job.terms])
    device = qml.device("lightning.qubit", wires=job.qubits)

    def tape(values: list[float]) -> Any:
        operations = [named[name](*(values[places[a]] for a in params), wires=qubits) for name, params, qubits in gates]
        count = sum(len(gate.params) for gate in gates)
        return qml.tape.QuantumScript(operations, [qml.expval(observable)], trainable_params=range(count))

    # The tapes are built beforehand, and go straight to the device.
    tapes = [tape(values) for values in job.sets]
    if len(tapes) > 1:
        return timed(lambda: device.execute(tapes))
    seconds, ([energy], [derivatives]), _ = timed(lambda: device.execute_and_compute_derivatives(tapes))
    return Result(seconds, [energy, *derivatives])


def qiskit_circuit(job: Job, angle: Callable[[float], Any]) -> Any:
    from qiskit import QuantumCircuit

    circuit = QuantumCircuit(job.qubits)
    for name, params, qubits in with_rzz(job.gates):
        getattr(circuit, "u" if name == "u3" else name)(*map(angle, params), *qubits)
    return circuit


def aer_batch(job: Job) -> Result:
    from qiskit.circuit import ParameterVector
    from qiskit.quantum_info import SparsePauliOp
    from qiskit_aer import AerSimulator

    places = job.places()
    symbols = ParameterVector("p", len(places))
    circuit = qiskit_circuit(job, lambda angle: symbols[places[angle]])
    terms = [("".join(string.values()), list(string), weight) for weight, string in job.terms]
    circuit.save_expectation_value(SparsePauliOp.from_sparse_list(terms, job.qubits), range(job.qubits))
    binds = [dict(zip(symbols, map(list, zip(*job.sets))))]

    def run(simulator: Any) -> list[float]:
        return [each.data.expectation_value for each in simulator.run(circuit, parameter_binds=binds).result().results]

    common = {"method": "statevector", "shots": 1, "max_parallel_experiments": 0}
    settings = [
        {"runtime_parameter_bind_enable": bind, "fusion_threshold": n} for bind in (True, False) for n in (1, 14)
    ]
    return min((timed(partial(run, AerSimulator(**common, **own))) for own in settings), key=lambda each: each.seconds)


def aer_noise(job: Job) -> Result:
    from qiskit_aer import AerSimulator
    from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error

    model, circuit = NoiseModel(), qiskit_circuit(job, float)
    for name, (qubits, share) in DEPOLARIZING.items():
        model.add_all_qubit_quantum_error(depolarizing_error(share, qubits), "u" if name == "u3" else name)
    model.add_all_qubit_readout_error(ReadoutError(READOUT))
    circuit.measure_all()

    def run(shots: int, own: dict[str, Any]) -> dict[str, int]:
        return (
            AerSimulator(method="statevector", noise_model=model, **own).run(circuit, shots=shots).result().get_counts()
        )

    # Branching gains with the shots, so it gets them all. The others are compared on a tenth.
    fusions = [{"fusion_enable": False}] + [{"fusion_threshold": 1, "fusion_max_qubit": width} for width in (2, 3, 4)]
    best = min(fusions, key=lambda own: timed(partial(run, SHOTS // 10, own)).seconds)
    settings = [best, best | {"shot_branching_enable": True}]
    return min((timed(partial(run, SHOTS, own)) for own in settings), key=lambda each: each.seconds)


def agree(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, list):
        return all(abs(a - b) < 1e-10 for a, b in zip(ours, theirs, strict=True))
    # Two sets of shots have a Poisson number of equal pairs, whose mean shows how much noise has flattened them.
    within = [sum(n * (n - 1) for n in counts.values()) / 2 for counts in (ours, theirs)]
    across = sum(n * theirs.get(key, 0) for key, n in ours.items()) / 2
    return all(abs(pairs - across) < 8 * math.sqrt(statistics.mean(within)) for pairs in within)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("--devices", default="cpu")
    parser.add_argument("--jobs", default="gradient,batch,noise")
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--qubits", type=int, default=20, help="of the gradient")
    parser.add_argument("--family", default="ansatz", help="of the gradient")
    parser.add_argument("--terms", type=int, default=200, help="of the gradient")
    args = parser.parse_args()
    title = f"`{args.family}` on {args.qubits} qubits, {args.terms} terms"
    gradient = variational(title, args.family, args.qubits, 1, args.terms)
    noisy = Job(f"{SHOTS:,} noisy shots of `rcs` on 14 qubits", 14, workloads.gates("rcs", 14, 1), [], [])
    batch = variational("2,000 energies of `qaoa` on 12 qubits", "qaoa", 12, 2000, 0)
    jobs: dict[str, list[tuple[str, Job, dict[str, Callable[[Job], Result]]]]] = {
        "gradient": [
            ("energy", gradient._replace(title=f"Energy of {gradient.title}"), {}),
            ("gradient", gradient._replace(title="The same with its gradient"), {"lightning.qubit": lightning}),
        ],
        "batch": [("energy", batch, {"lightning.qubit": lightning, "Aer": aer_batch})],
        "noise": [("shots", noisy, {"Aer": aer_noise})],
    }
    print("| Job | Simulator | ms | Prepared already, ms | Against the first |\n| --- | --- | ---: | ---: | ---: |")
    for what, job, peers in (each for name in args.jobs.split(",") for each in jobs[name]):
        results = {f"ketmill, {device}": ketmill(args.program, device, what, job) for device in args.devices.split(",")}
        results |= {name: peer(job) for name, peer in peers.items() if not args.no_peers}
        first = next(iter(results.values()))
        for name, each in results.items():
            if each is not first and not agree(first.result, each.result):
                sys.exit(f"{job.title}: {name} disagrees")
            title, again = job.title if each is first else "", f"{1e3 * each.again:.1f}" if each.again else ""
            print(f"| {title} | {name} | {1e3 * each.seconds:.1f} | {again} | {each.seconds / first.seconds:.2f} |")


if __name__ == "__main__":
    main()
