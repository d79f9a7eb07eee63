/* Teleports a qubit on a live register, and then runs an OpenQASM program. */

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "ketmill.h"

static void check(KetmillStatus status) {
    if (status != KETMILL_STATUS_OK) {
        fprintf(stderr, "error: %s\n", ketmill_last_error());
        exit(1);
    }
}

int main(int argc, char **argv) {
    KetmillSimulator *simulator;
    check(ketmill_simulator_new(&simulator));
    check(ketmill_simulator_set_device(simulator, argc > 1 ? argv[1] : "auto"));

    KetmillRegister *reg;
    const double angle = 1.2;
    check(ketmill_register_new(simulator, 3, &reg));
    check(ketmill_register_gate(reg, "ry", &angle, 1, (size_t[]){0}, 1));
    check(ketmill_register_gate(reg, "h", NULL, 0, (size_t[]){1}, 1));
    check(ketmill_register_gate(reg, "cx", NULL, 0, (size_t[]){1, 2}, 2));
    check(ketmill_register_gate(reg, "cx", NULL, 0, (size_t[]){0, 1}, 2));
    check(ketmill_register_gate(reg, "h", NULL, 0, (size_t[]){0}, 1));

    /* The qubit that is left is then qubit 0. */
    bool bits[2];
    check(ketmill_register_release(reg, (size_t[]){0, 1}, 2, bits));
    if (bits[1]) check(ketmill_register_gate(reg, "x", NULL, 0, (size_t[]){0}, 1));
    if (bits[0]) check(ketmill_register_gate(reg, "z", NULL, 0, (size_t[]){0}, 1));

    KetmillComplex state[2];
    check(ketmill_register_amplitudes(reg, state, 2));
    printf("sent %.6f %.6f, received %.6f %.6f\n", cos(angle / 2), sin(angle / 2), state[0].re, state[1].re);
    ketmill_register_free(reg);

    KetmillCircuit *circuit;
    KetmillRun *run;
    KetmillCounts *counts;
    size_t count;
    check(ketmill_circuit_from_qasm("qubit[2] q; h q[0]; cx q[0], q[1];", &circuit));
    check(ketmill_run(simulator, circuit, &run));
    check(ketmill_run_counts(run, &counts));
    check(ketmill_counts_count(counts, &count));
    for (size_t index = 0; index < count; index++) {
        KetmillOutcome outcome;
        check(ketmill_counts_at(counts, index, &outcome));
        printf("%s %" PRIu64 "\n", outcome.key, outcome.shots);
    }
    ketmill_counts_free(counts);
    ketmill_run_free(run);
    ketmill_circuit_free(circuit);
    ketmill_simulator_free(simulator);
    return hypot(state[0].re - cos(angle / 2), state[1].re - sin(angle / 2)) > 1e-12;
}
