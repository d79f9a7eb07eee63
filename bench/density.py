#!/usr/bin/env python3
"""Compare ketmill's density matrices with Qiskit's, under noise models that Aer has written, and print the differences.

    density.py target/release/ketmill [--device cpu] [--circuits 20]

It needs qiskit and qiskit-aer, and fails if an entry differs by more than 1e-10.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from qiskit import qasm3, transpile
from qiskit.circuit.random import random_circuit
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import DensityMatrix, Kraus, random_quantum_channel, random_unitary
from qiskit_aer import noise

QUBITS = 5


def every_kind(seed: int) -> Any:
    rng, model = np.random.default_rng(seed), noise.NoiseModel()
    shares = iter(rng.uniform(0, 0.1, 10))
    slow, fast = (noise.thermal_relaxation_error(1, t2, next(shares), next(shares)) for t2 in (1.7, 0.6))
    mixture = noise.mixed_unitary_error([(random_unitary(4, seed).data, 0.1), (np.eye(4), 0.9)])
    model.add_all_qubit_quantum_error(noise.amplitude_damping_error(next(shares)).compose(fast), "sx")
    model.add_all_qubit_quantum_error(noise.phase_damping_error(next(shares)), ["rz", "reset"])
    model.add_all_qubit_quantum_error(noise.reset_error(next(shares), next(shares)), "x")
    model.add_all_qubit_quantum_error(noise.depolarizing_error(next(shares), 2).compose(slow.tensor(fast)), "cx")
    model.add_quantum_error(
        noise.pauli_error([("XZ", 0.1), ("IY", 0.2), ("II", 0.7)]).compose(mixture), "cx", [0, 1], False
    )
    model.add_quantum_error(noise.kraus_error(Kraus(random_quantum_channel(4, seed=seed)).data), "cx", [3, 2], False)
    return model


def evolved(circuit: Any, model: Any) -> Any:
    state = DensityMatrix.from_int(0, 2**QUBITS)
    for step in circuit.data:
        qubits = tuple(circuit.find_bit(qubit).index for qubit in step.qubits)
        state = state.evolve(step.operation, list(qubits))
        # Aer has no public way to ask for the error of a gate.
        local, default = model._local_quantum_errors.get(step.name, {}), model._default_quantum_errors.get(step.name)
        if (error := local.get(qubits, default)) is not None:
            state = state.evolve(error.to_quantumchannel(), list(qubits))
    return state.data


def ketmill(command: list[str], circuit: Any, model: Any) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        errors, matrix = Path(folder, "noise.json"), Path(folder, "matrix.npy")
        errors.write_text(json.dumps(model.to_dict(serializable=True)))
        options = ["--method", "density", "--noise", str(errors), "--state", str(matrix)]
        subprocess.run(command + options, input=qasm3.dumps(circuit), text=True, stdout=subprocess.DEVNULL, check=True)
        return np.load(matrix)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("program")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--circuits", type=int, default=20)
    args = parser.parse_args()
    command, worst = [args.program, "run", "-", "--device", args.device], {"every kind": 0.0, "from a back end": 0.0}
    for seed in range(args.circuits):
        backend, free = GenericBackendV2(QUBITS, seed=seed), random_circuit(QUBITS, 8, reset=True, seed=seed)
        circuit = transpile(free, basis_gates=["cx", "rz", "sx", "x", "reset"], optimization_level=0)
        for name, model in zip(worst, (every_kind(seed), noise.NoiseModel.from_backend(backend))):
            worst[name] = max(worst[name], np.abs(ketmill(command, circuit, model) - evolved(circuit, model)).max())
    print("\n".join(f"{name}: {difference:.1e}" for name, difference in worst.items()))
    sys.exit(not all(difference <= 1e-10 for difference in worst.values()))


if __name__ == "__main__":
    main()
