#!/usr/bin/env python3
"""Time ketmill on circuits that are far too wide for a state vector, and against Stim on a surface code.

    structured.py KETMILL [--distance D] [--shots N] [--repeats N]

Stim is the package `stim`. It fails if one of ketmill's shots sets off a detector of the code.
"""

import argparse
import json
import math
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import stim
import workloads
from workloads import Gate, cx


def basis_state(qubits: range, rng: random.Random) -> Iterator[Gate]:
    return (Gate("x", (), (q,)) for q in qubits if rng.random() < 0.5)


def fourier(qubits: range) -> Iterator[Gate]:
    """Without the final swaps."""
    for high in reversed(qubits):
        yield Gate("h", (), (high,))
        yield from (Gate("cu1", (math.pi / 2 ** (high - low),), (low, high)) for low in range(qubits.start, high))


def ripple_adder(n: int) -> Iterator[Gate]:
    """Cuccaro's, from the qubits 1 to n into those above, with the carry in qubit 0."""
    for i in range(n):
        yield from (cx(i + 1, n + i + 1), cx(i + 1, i), Gate("ccx", (), (i, n + i + 1, i + 1)))
    for i in reversed(range(n)):
        yield from (Gate("ccx", (), (i, n + i + 1, i + 1)), cx(i + 1, i), cx(i, n + i + 1))


def fourier_adder(n: int) -> Iterator[Gate]:
    """Draper's, from the first n qubits into the next."""
    transform = list(fourier(range(n, 2 * n)))
    yield from transform
    yield from (Gate("cu1", (math.pi / 2 ** (b - a),), (a, n + b)) for b in range(n) for a in range(b + 1))
    yield from (Gate(name, tuple(-angle for angle in params), qubits) for name, params, qubits in reversed(transform))


def programs() -> Iterator[tuple[str, list[Gate], int]]:
    rng = random.Random(1)
    yield "GHZ state", [Gate("h", (), (0,)), *(cx(q, q + 1) for q in range(4999))], 5000
    yield "Fourier transform of a basis state", [*basis_state(range(100), rng), *fourier(range(100))], 100
    yield "Ripple-carry adder of 64 bits", [*basis_state(range(1, 129), rng), *ripple_adder(64)], 129
    yield "Fourier adder of 64 bits", [*basis_state(range(128), rng), *fourier_adder(64)], 128
    blocks = ((block, gate) for block in range(50) for gate in workloads.gates("qv", 10, block))
    side_by_side = [gate._replace(qubits=tuple(10 * block + q for q in gate.qubits)) for block, gate in blocks]
    yield "50 circuits of `qv`", side_by_side, 500


def run(ketmill: str, program: str, shots: int) -> tuple[float, dict[str, Any]]:
    """The time of the whole process, and what it printed."""
    command, started = [ketmill, "run", "-", "--json", "--device", "cpu", "--shots", str(shots)], time.perf_counter()
    output = subprocess.run(command, input=program.encode(), stdout=subprocess.PIPE, check=True).stdout
    return time.perf_counter() - started, json.loads(output)


def to_qasm(code: stim.Circuit) -> str:
    lines = [f"qubit[{code.num_qubits}] q; bit[{code.num_measurements}] m;"]
    records = iter(range(code.num_measurements))
    for instruction in code.flattened():
        name, qubits = instruction.name, [f"q[{target.value}]" for target in instruction.targets_copy()]
        if name == "CX":
            lines += [f"cx {control}, {target};" for control, target in zip(qubits[::2], qubits[1::2], strict=True)]
        elif name == "H":
            lines += [f"h {qubit};" for qubit in qubits]
        elif name in ("M", "MR", "R"):
            lines += [f"m[{next(records)}] = measure {qubit};" for qubit in qubits if "M" in name]
            lines += [f"reset {qubit};" for qubit in qubits if "R" in name]
        elif name not in ("QUBIT_COORDS", "DETECTOR", "OBSERVABLE_INCLUDE", "TICK"):
            sys.exit(f"Stim's circuit has the instruction {name}")
    return "\n".join(lines)


def compare_with_stim(args: argparse.Namespace) -> None:
    code = stim.Circuit.generated("surface_code:rotated_memory_z", distance=args.distance, rounds=args.distance)
    ours, theirs = [], []
    for _ in range(args.repeats):
        result = run(args.ketmill, to_qasm(code), args.shots)[1]
        ours.append(sum(result["seconds"].values()))
        started = time.perf_counter()
        # Its fastest way. Making a NumPy array with `sample` takes ten times as long.
        code.compile_sampler().sample_write(args.shots, filepath=os.devnull, format="b8")
        theirs.append(time.perf_counter() - started)

    digits = np.frombuffer("".join(result["counts"]).encode(), np.uint8).reshape(-1, code.num_measurements)
    if code.compile_m2d_converter().convert(measurements=digits[:, ::-1] == ord("1"), append_observables=True).any():
        sys.exit("a shot sets off a detector, or flips the logical qubit")
    own, other = statistics.median(ours), statistics.median(theirs)
    print(f"\nA surface code of distance {args.distance}, {args.shots} shots with {len(digits)} outcomes:")
    print(f"ketmill {1e3 * own:.1f} ms, Stim {stim.__version__} {1e3 * other:.1f} ms, ratio {own / other:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ketmill")
    parser.add_argument("--distance", type=int, default=11)
    parser.add_argument("--shots", type=int, default=100_000, help="of the surface code; the others have 1000")
    parser.add_argument("--repeats", type=int, default=7)
    args = parser.parse_args()

    print("| Circuit | Qubits | Method | Outcomes | Whole process, ms |\n| --- | ---: | --- | ---: | ---: |")
    for name, gates, qubits in programs():
        runs = [run(args.ketmill, workloads.to_qasm(gates, qubits), 1000) for _ in range(args.repeats)]
        seconds, result = statistics.median(seconds for seconds, _ in runs), runs[0][1]
        print(f"| {name} | {qubits} | {result['method']} | {len(result['counts'])} | {1e3 * seconds:.1f} |")
    compare_with_stim(args)


if __name__ == "__main__":
    main()
