// Keeps a 1 for five rounds in three qubits, mending flips as it goes, and in one bare qubit. Run it with
// `--noise examples/flips.json`, which flips an idle qubit with a probability of 5%. The bare qubit is then
// wrong in 20.5% of the shots, and the encoded one in 3.5%.
OPENQASM 3.0;
include "stdgates.inc";

qubit[3] data;
qubit[2] check;
qubit lone;

def syndrome(qubit[3] d, qubit[2] helper) -> bit[2] {
    reset helper;
    cx d[0:1], helper;
    cx d[1:2], helper;
    return measure helper;
}

x data;
x lone;
for int round in [1:5] {
    id data;
    id lone;
    bit[2] odd = syndrome(data, check);
    if (odd == 1) x data[0];
    if (odd == 3) x data[1];
    if (odd == 2) x data[2];
}
bit bare = measure lone;
bit[3] encoded = measure data;
